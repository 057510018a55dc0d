"""The metadata of runs that fit or apply a rule list."""

from dataclasses import dataclass

from cobought.stats.losses import MisclassificationCosts
from cobought.storage.metadata import RunMetadata


@dataclass
class PredictMetadata(RunMetadata):
    """For a fit, `n_rules` counts the rules of the list, without the default rule."""

    target: str | None = None
    costs: MisclassificationCosts | None = None
