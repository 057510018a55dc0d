"""The metadata of `recommend` runs."""

from dataclasses import dataclass, field

from cobought.storage.metadata import RunMetadata


@dataclass
class RecommendMetadata(RunMetadata):
    """`n_rules` counts the rules that were applied."""

    ranking: str = "confidence"  # what `score` is
    # The columns that identify a basket.
    id_columns: tuple[str, ...] = field(default=(), metadata={"alias": "ids"})
    evaluation: dict[str, dict[str, float]] | None = None  # by recommender, then by metric
