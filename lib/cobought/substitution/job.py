"""The `substitutes` job: find products that the same customers buy in different baskets."""

from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.types import StructType
from scipy.sparse import csr_matrix

from cobought._execution.arrow import find_indices
from cobought._execution.block_dataset import BlockDataset
from cobought._execution.schemas import to_spark_schema
from cobought._execution.spark_dataset import SparkBlockDataset
from cobought._kernels.compilation import Array
from cobought._messages import OPTION
from cobought.exceptions import CoboughtError
from cobought.fpm.rules.ranking import RuleOrder, with_rank
from cobought.pipeline.api import call_job
from cobought.pipeline.inputs import resolve_job_columns, with_encodings, with_item_catalog
from cobought.pipeline.job import Job, JobOutput
from cobought.pipeline.result import Result
from cobought.preprocessing.column_resolution import ResolvedInput
from cobought.preprocessing.config import NO_CUSTOMER_COLUMN, AttributeColumns
from cobought.preprocessing.dataset_statistics import BasketDataset
from cobought.preprocessing.item_catalog import (
    build_item_name_table,
    describe_uncataloged_items,
    list_ancestor_pairs,
)
from cobought.storage.run import Run
from cobought.substitution.availability import build_availability_profiles
from cobought.substitution.metadata import SubstitutesMetadata
from cobought.substitution.options import SubstitutesOptions
from cobought.substitution.pair_tests import PAIR_STATISTICS_SCHEMA, CandidateItems
from cobought.substitution.purchases import build_customer_purchases
from cobought.substitution.search import find_substitutes, with_item_names
from cobought.substitution.spec import SUBSTITUTES

_ORDER = RuleOrder("z", ("rarely_together",))
_NO_CUSTOMERS_MESSAGE = f"substitutes needs customer ids. Set {OPTION.customer_col}."


def substitutes(baskets: Any, item_table: Any = None, **options: Any) -> Result:
    """Find substitutes: products that the same customers buy, but in different baskets.

    Parameters
    ----------
    baskets : DataFrame
        A Spark or pandas DataFrame in any supported layout, with a column of customer ids.
    item_table : DataFrame, optional
        One row per product, with its label and its groups.
    **options
        The flags of ``cobought substitutes`` as keywords, such as `customer_col`.

    Returns
    -------
    Result
        The table `substitutes`, with one row per pair of products.

    Raises
    ------
    CoboughtError
        If the input has no customers, or more candidate pairs than `max_candidates`.

    Examples
    --------
    >>> result = cobought.substitutes(sales, customer_col="household")  # doctest: +SKIP
    >>> result.substitutes.where("significant").show()  # doctest: +SKIP
    """
    return call_job(SUBSTITUTES, baskets, options, item_table=item_table)


class SubstitutesJob(Job[SubstitutesOptions]):
    """Tests every pair of the products that have `min_customers`."""

    def resolve_input(self) -> ResolvedInput:
        attributes = AttributeColumns(strata=self.options.control_for, uses_customers=True)
        resolved = resolve_job_columns(self.context, attributes)
        if resolved.config.customer_col in (None, NO_CUSTOMER_COLUMN):
            raise CoboughtError(_NO_CUSTOMERS_MESSAGE)
        return with_encodings(with_item_catalog(resolved, self.context), self.options)

    def build_schemas(
        self, resolved: ResolvedInput, baskets: BasketDataset
    ) -> dict[str, StructType]:
        if not baskets.has_customers:
            raise CoboughtError(_NO_CUSTOMERS_MESSAGE)
        schema = _build_unranked_schema(baskets.items.type).insert(0, pa.field("rank", pa.int64()))
        return {"substitutes": to_spark_schema(schema)}

    def compute_output(self, resolved: ResolvedInput, baskets: BasketDataset) -> JobOutput:
        context = self.context
        options = self.options
        with context.run_stage("count customers"):
            purchases = build_customer_purchases(baskets, context.caches)
            item_indices = np.flatnonzero(purchases.customer_counts >= options.min_customers)
            self._check_candidate_limit(purchases.customer_counts, len(item_indices))
        with context.run_stage("compare products"):
            items = baskets.items.take(item_indices)
            profiles = build_availability_profiles(baskets, options.control_for, item_indices)
            baskets.unpersist()
            candidates = CandidateItems(
                item_indices=item_indices,
                customer_counts=purchases.customer_counts[item_indices],
                availability_profiles=profiles,
                ancestor_matrix=_build_ancestor_matrix(resolved, items),
            )
            pairs = find_substitutes(purchases, candidates, options.alpha, context.caches)
            purchases.unpersist()

        metadata = context.create_metadata(SubstitutesMetadata, resolved, baskets)
        metadata.ranking = _ORDER.ranking_column
        metadata.remarks.append(
            f"{len(items):,} products have the {options.min_customers:,} customers that "
            f"{OPTION.min_customers} requires."
        )
        if options.control_for:
            metadata.remarks.append(
                f"{pairs.excluded_count:,} pairs were excluded, because they were rarely on sale "
                f"in the same {' and '.join(options.control_for)}."
            )
        if resolved.catalog is not None:
            metadata.remarks += describe_uncataloged_items(baskets, resolved.catalog)
        item_names = build_item_name_table(items, resolved.catalog)
        ranked_pairs = self._rank_pairs(pairs.tables, item_names)
        return JobOutput(Run(metadata, {"substitutes": ranked_pairs}))

    def _rank_pairs(self, tables: BlockDataset, item_names: pa.Table) -> DataFrame:
        schema = _build_unranked_schema(item_names["item"].type)
        named = tables.map(partial(with_item_names, item_names=item_names))
        assert isinstance(named, SparkBlockDataset)
        ranked = with_rank(named.to_frame(to_spark_schema(schema)), (), _ORDER, "item_a", "item_b")
        ranked = ranked.select("rank", *schema.names)
        top_pairs = self.options.top_pairs
        return ranked.where(f"rank <= {top_pairs}") if top_pairs else ranked

    def _check_candidate_limit(self, customer_counts: Array, item_count: int) -> None:
        max_candidates = self.options.max_candidates
        if item_count * (item_count - 1) // 2 <= max_candidates:
            return
        max_item_count = int((2 * max_candidates) ** 0.5)
        sufficient_threshold = np.sort(customer_counts)[-max_item_count - 1] + 1
        raise CoboughtError(
            f"{item_count:,} products would exceed {OPTION.max_candidates} ({max_candidates:,} "
            f"pairs). Raise that, set {OPTION.min_customers(sufficient_threshold)}, or use "
            f"{OPTION.levels}."
        )


def _build_unranked_schema(item_type: pa.DataType) -> pa.Schema:
    item_columns = dict.fromkeys(("item_a", "item_b"), item_type)
    name_columns = dict.fromkeys(("label_a", "label_b", "group_a", "group_b"), pa.string())
    return pa.schema([*item_columns.items(), *name_columns.items(), *PAIR_STATISTICS_SCHEMA])


def _build_ancestor_matrix(resolved: ResolvedInput, items: pa.Array) -> csr_matrix:
    """Return the upper triangular matrix that marks each pair of an item and its own ancestor."""
    shape = (len(items), len(items))
    if not resolved.config.has_levels:
        return csr_matrix(shape, dtype=bool)
    pairs = list_ancestor_pairs(resolved.catalog)
    rows, columns = np.sort([find_indices(side, items) for side in pairs.columns], axis=0)
    is_candidate = rows >= 0
    coordinates = (rows[is_candidate], columns[is_candidate])
    return csr_matrix((np.ones(is_candidate.sum(), bool), coordinates), shape)
