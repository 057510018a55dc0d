"""The metadata of `substitutes` runs."""

from dataclasses import dataclass

from cobought.storage.metadata import RunMetadata


@dataclass
class SubstitutesMetadata(RunMetadata):
    """`n_rules` counts the pairs that were written."""

    ranking: str = "confidence"  # the default is that of every job's `details`
