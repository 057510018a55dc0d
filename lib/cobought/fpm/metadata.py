"""The metadata of runs that searched for itemsets."""

from dataclasses import dataclass, field
from typing import Any

from cobought.fpm.rules.ranking import RuleOrder
from cobought.storage.metadata import RunMetadata


@dataclass
class SearchMetadata(RunMetadata):
    """How itemsets were searched for, and how their rules were scored and ranked."""

    min_counts: tuple[int, int] | None = None  # the lowest and highest of the segments' thresholds
    size_inflation: float | None = None  # the median segment's factor on a pair's expected count
    # The scored columns that are not NULL.
    computed_columns: tuple[str, ...] = field(default=(), metadata={"alias": "filled"})
    ranking: str = "confidence"
    # The test results that precede `ranking` in the sort order.
    ranking_tests: tuple[str, ...] = field(default=(), metadata={"alias": "verdicts"})

    @property
    def order(self) -> RuleOrder:
        return RuleOrder(self.ranking, self.ranking_tests)

    @classmethod
    def migrate_format_1(cls, values: dict[str, Any]) -> dict[str, Any]:
        """Format 1 did not store the tests that precede the ranking: they were the default."""
        default_order = RuleOrder.from_options(None, values["filled"])
        return super().migrate_format_1(values) | {"verdicts": default_order.test_columns}


@dataclass
class MineMetadata(SearchMetadata):
    """The metadata of a `mine` run. `n_baskets` counts only the baskets that were mined."""

    n_holdout_baskets: int = 0

    @property
    def input_basket_count(self) -> int:
        return self.n_baskets + self.n_holdout_baskets
