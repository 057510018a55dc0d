"""Collect the rules and item counts of a `mine` or `pairs` run for the recommenders."""

from typing import NamedTuple

import pyarrow as pa
from pyspark.sql import functions as F

from cobought._execution.arrow import flatten_lists
from cobought._execution.frames import collect_arrow_table
from cobought._execution.sql import to_column
from cobought._messages import OPTION
from cobought.exceptions import CoboughtError
from cobought.fpm.metadata import SearchMetadata
from cobought.fpm.rules.encoding import collect_rules
from cobought.fpm.rules.ranking import filter_rules
from cobought.fpm.stored_rules import select_stored_rules
from cobought.recommendation.options import RecommendOptions
from cobought.recommendation.pair_weights import build_weighted_rules
from cobought.recommendation.schema import RULE_COLUMNS
from cobought.stats.columns import SCORED_COLUMNS, select_ranking_column
from cobought.storage.run import Run


class LoadedRules(NamedTuple):
    """Rules on the driver."""

    table: pa.Table  # the segment columns, RULE_COLUMNS and `score`
    ranking: str  # what `score` is
    is_weighted: bool  # whether the scores of an item's rules add up, or only the best counts


def load_rules(run: Run, options: RecommendOptions) -> LoadedRules:
    """Collect the rules of a `mine` run, best first, or fit weights to those of a `pairs` run."""
    return _load_pair_weights(run, options) if _has_pairs(run) else _load_mined_rules(run, options)


def load_item_counts(run: Run, rules: pa.Table) -> pa.Table:
    """Return the segment columns, `items` and `count` of the one-item sets in the mined baskets.

    Best sellers are not counted in the input, where they would include the evaluation's hidden
    items.
    """
    segment_by = run.metadata.segment_by
    settings = run.metadata.settings
    if _has_pairs(run):
        single_items = run.tables["pair_items"].withColumn("items", F.array("item"))
    elif settings.get("itemsets") == "all" and not settings["antecedent_items"]:
        single_items = run.tables["itemsets"].where("length = 1")
    else:  # the table of itemsets is missing or incomplete
        consequents = rules.select([*segment_by, "consequent", "n_consequent"])
        consequents = consequents.rename_columns([*segment_by, "items", "count"])
        lengths, _ = flatten_lists(consequents["items"])
        return consequents.filter(lengths == 1)
    return collect_arrow_table(single_items.select(*map(to_column, segment_by), "items", "count"))


def _has_pairs(run: Run) -> bool:
    return "pairs" in run.tables


def _load_mined_rules(run: Run, options: RecommendOptions) -> LoadedRules:
    measure = options.rank_by or "confidence"
    score_columns = [
        name for name in (f"{measure}_low", measure) if name in (*SCORED_COLUMNS, "extra_value")
    ]
    columns = [*run.metadata.segment_by, *RULE_COLUMNS, "n_both", "n_consequent", *score_columns]
    rules = collect_rules(select_stored_rules(run, options.keep), columns, run.metadata.n_rules)

    computed_columns = [name for name in score_columns if rules[name].null_count < len(rules)]
    ranking = select_ranking_column(measure, ["confidence", *computed_columns])
    sort_keys = [(ranking, "descending"), ("n_both", "descending"), ("rule_id", "ascending")]
    scored = rules.append_column("score", rules[ranking]).sort_by(sort_keys)
    return LoadedRules(scored, ranking, is_weighted=False)


def _load_pair_weights(run: Run, options: RecommendOptions) -> LoadedRules:
    if options.rank_by:
        raise CoboughtError(
            f"recommendations from pairs are ranked by fitted weights. Omit {OPTION.rank_by}."
        )
    metadata = run.metadata
    assert isinstance(metadata, SearchMetadata)
    pairs = filter_rules(run.tables["pairs"], options.keep, metadata.computed_columns)
    rules = build_weighted_rules(pairs, metadata.segment_by)
    return LoadedRules(rules, "the sum of fitted weights", is_weighted=True)
