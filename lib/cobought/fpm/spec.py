"""The specifications of `mine` and `pairs`."""

from cobought.fpm.options import MineOptions, PairsOptions
from cobought.pipeline.spec import JobSpec, TableSpec
from cobought.stats.columns import TEST_RESULT_COLUMNS

MINE = JobSpec(
    name="mine",
    options_type=MineOptions,
    example="--input sales --basket-col receipt --item-col sku --min-count 20 --output affinity",
    tables=(
        TableSpec("rules", TEST_RESULT_COLUMNS, row_count_field="n_rules"),
        TableSpec("itemsets", row_count_field="n_itemsets"),
        TableSpec("products"),
    ),
    job_path="cobought.fpm.mine:MineJob",
    metadata_path="cobought.fpm.metadata:MineMetadata",
    view_path="cobought.fpm.views:MineView",
    write_stage="score and write rules",
    catalog_table="products",
    has_report=True,
)

PAIRS = JobSpec(
    name="pairs",
    options_type=PairsOptions,
    example="--input sales --basket-col receipt --item-col sku --item-table products.csv "
    "--output affinity --report pairs.html",
    tables=(
        TableSpec("pairs", TEST_RESULT_COLUMNS, row_count_field="n_rules"),
        TableSpec("related", TEST_RESULT_COLUMNS),
        TableSpec("pair_items"),
        TableSpec("pair_products"),
    ),
    job_path="cobought.fpm.pairs:PairsJob",
    metadata_path="cobought.fpm.metadata:SearchMetadata",
    view_path="cobought.fpm.views:PairsView",
    write_stage="score and write pairs",
    catalog_table="pair_products",
    has_report=True,
)
