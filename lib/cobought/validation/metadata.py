"""The metadata of `validate` runs."""

from dataclasses import dataclass

from cobought.storage.metadata import RunMetadata


@dataclass
class ValidateMetadata(RunMetadata):
    """`n_rules` counts the rules that were recounted."""

    is_holdout: bool = False  # whether the baskets are those that the rules' own run held out

    @property
    def has_own_input(self) -> bool:
        return not self.is_holdout
