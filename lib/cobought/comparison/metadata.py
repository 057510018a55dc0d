"""The metadata of `compare` runs."""

from dataclasses import dataclass

from cobought.fpm.metadata import SearchMetadata


@dataclass
class CompareMetadata(SearchMetadata):
    """`n_rules` counts each compared rule once, whatever the number of groups."""

    n_groups: int | None = None
