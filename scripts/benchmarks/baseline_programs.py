"""The baseline programs: MLlib, pyfim, DuckDB and Spark SQL. See run_program.py for conventions."""

import os
import shutil
import sys
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from run_program import CORE_COUNT, create_session, report_duration

if TYPE_CHECKING:
    from pyspark.ml.fpm import FPGrowthModel
    from pyspark.sql import DataFrame

NULL_INVARIANT_MEASURES = [
    "all_confidence",
    "max_confidence",
    "kulczynski",
    "cosine",
    "jaccard",
    "imbalance_ratio",
]
DEFAULT_MIN_COUNT = 5  # cobought's lower bound on the count that `min_support` implies
ROUNDING_MARGIN = 1e-9  # keeps a value that is exactly on a threshold from being rounded past it

# Each gives one row per occurrence of a pair, from the view `lines`.
DUCKDB_PAIR_QUERIES = {
    "self-join": """
        with frequent as (select item from lines group by item having count(*) >= {min_count}),
        filtered as materialized (select id, item from lines semi join frequent using (item))
        select a.item as item_a, b.item as item_b
        from filtered a join filtered b on a.id = b.id and a.item < b.item""",
    "lists": """
        with baskets as (select list(item::int) as items from lines group by id),
        exploded as (select unnest(items) as item_a, items from baskets)
        from (select item_a, unnest(items) as item_b from exploded) where item_a < item_b""",
}


def build_baskets(frame: "DataFrame", *segment_columns: str) -> "DataFrame":
    """Give an array column `items`, from the list layout or from The Complete Journey's lines."""
    from pyspark.sql import functions as F

    if "items" in frame.columns:
        return frame.select("items").repartition(CORE_COUNT)
    items = F.collect_set("product_id").alias("items")
    return frame.groupBy(*segment_columns, "basket_id").agg(items)


def fit_fp_growth(baskets: "DataFrame", min_count: int, min_confidence: float) -> "FPGrowthModel":
    from pyspark.ml.fpm import FPGrowth

    # MLlib rounds min_support * basket_count up, which gives exactly min_count.
    min_support = (min_count - 0.5) / baskets.cache().count()
    estimator = FPGrowth(
        minSupport=min_support, minConfidence=min_confidence, numPartitions=CORE_COUNT
    )
    return estimator.fit(baskets)


def compute_measures(support: pd.Series, confidence: pd.Series, lift: pd.Series) -> pd.DataFrame:
    """Derive NULL_INVARIANT_MEASURES from the three measures that MLlib provides."""
    antecedent_support = support / confidence
    consequent_support = confidence / lift
    reverse_confidence = support / consequent_support
    union_support = antecedent_support + consequent_support - support
    return pd.DataFrame(
        {
            "all_confidence": np.minimum(confidence, reverse_confidence),
            "max_confidence": np.maximum(confidence, reverse_confidence),
            "kulczynski": (confidence + reverse_confidence) / 2,
            "cosine": np.sqrt(confidence * reverse_confidence),
            "jaccard": support / union_support,
            "imbalance_ratio": abs(antecedent_support - consequent_support) / union_support,
        }
    )


def write_model(
    model: "FPGrowthModel", output: str, rule_filter: str | None = None, mode: str = "error"
) -> None:
    """Write the itemsets, and the rules with their measures that meet the SQL `rule_filter`."""
    from pyspark import cloudpickle
    from pyspark.sql import functions as F

    # Spark's workers cannot import this module, so they need the UDF's code.
    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    schema = ", ".join(f"{name} double" for name in NULL_INVARIANT_MEASURES)
    measures_udf = F.pandas_udf(compute_measures, schema)  # type: ignore[call-overload]
    model.freqItemsets.cache().write.mode(mode).parquet(f"{output}/itemsets")
    measures = measures_udf("support", "confidence", "lift")
    rules = model.associationRules.withColumn("measures", measures)
    rules = rules.select("*", "measures.*").drop("measures")
    if rule_filter:
        rules = rules.where(rule_filter)
    rules.write.mode(mode).parquet(f"{output}/rules")


def mine_with_mllib(
    input: str,
    output: str,
    min_count: int,
    min_confidence: float,
    repeat_count: int = 1,
    rule_filter: str | None = None,
) -> None:
    spark = create_session()
    for _ in range(repeat_count):
        shutil.rmtree(output, ignore_errors=True)
        with report_duration():
            baskets = build_baskets(spark.read.parquet(input))
            model = fit_fp_growth(baskets, min_count, min_confidence)
            write_model(model, output, rule_filter)
        spark.catalog.clearCache()


def mine_stores_with_mllib(
    input: str, output: str, where: str, min_support: float, min_confidence: float
) -> None:
    """Fit one model per store, as MLlib has no segments."""
    lines = create_session().read.parquet(input).where(where)
    baskets = build_baskets(lines, "store_id").cache()
    for store_id, basket_count in baskets.groupBy("store_id").count().collect():
        store_baskets = baskets.where(f"store_id = {store_id}")
        support_count = int(np.ceil(min_support * basket_count - ROUNDING_MARGIN))
        model = fit_fp_growth(store_baskets, max(DEFAULT_MIN_COUNT, support_count), min_confidence)
        write_model(model, output, mode="append")
        model.freqItemsets.unpersist()
        store_baskets.unpersist()


def recommend_with_mllib(
    input: str, output: str, min_count: int, min_confidence: float, test_input: str
) -> None:
    """Fit on `input`, print the number of rules, and time only the transform of `test_input`."""
    spark = create_session()
    model = fit_fp_growth(build_baskets(spark.read.parquet(input)), min_count, min_confidence)
    print(f"rules: {model.associationRules.cache().count():,}")
    with report_duration():
        model.transform(spark.read.parquet(test_input)).drop("items").write.parquet(output)


def mine_with_pyfim(input: str, output: str, min_count: int, min_confidence: float) -> None:
    import fim

    baskets = pq.read_table(input, columns=["items"])["items"].to_pylist()
    rules = fim.fpgrowth(
        baskets,
        target="r",  # rules, as (consequent item, antecedent, support)
        supp=-min_count,  # a negative value is an absolute count
        conf=100 * min_confidence - ROUNDING_MARGIN,  # a percentage
        zmin=2,  # no rule with an empty antecedent
        report="s",
        mode="o",  # the support of the whole rule, not of its antecedent
    )
    consequent_items, antecedents, supports = zip(*rules, strict=True)
    columns = {
        "antecedent": antecedents,
        "consequent": [[item] for item in consequent_items],
        "support": supports,
    }
    os.makedirs(f"{output}/rules")
    pq.write_table(pa.table(columns), f"{output}/rules/rules.parquet")


def count_pairs_with_duckdb(input: str, output: str, min_count: int, query_name: str) -> None:
    import duckdb

    os.makedirs(f"{output}/pairs")
    connection = duckdb.connect(config={"preserve_insertion_order": False})
    connection.read_parquet(f"{input}/*.parquet").create_view("lines")
    pair_query = DUCKDB_PAIR_QUERIES[query_name].format(min_count=min_count)
    pair_counts = connection.sql(
        "select item_a::bigint as item_a, item_b::bigint as item_b, n_both from ("
        f"select item_a, item_b, count(*) as n_both from ({pair_query}) "
        f"group by all having n_both >= {min_count})"
    )
    pair_counts.write_parquet(f"{output}/pairs/pairs.parquet")


def count_pairs_with_spark_sql(input: str, output: str, min_count: int) -> None:
    from pyspark.sql import functions as F

    lines = create_session().read.parquet(input)
    baskets = lines.groupBy("id").agg(F.collect_set("item").alias("items"))
    pairs = (
        baskets.withColumn("item_a", F.explode("items"))
        .withColumn("item_b", F.explode("items"))
        .where("item_a < item_b")
    )
    pair_counts = pairs.groupBy("item_a", "item_b").agg(F.count("*").alias("n_both"))
    pair_counts.where(F.col("n_both") >= min_count).write.parquet(f"{output}/pairs")


def group_lines_with_spark_sql(input: str, output: str) -> None:
    """Time Spark's own grouping of lines into baskets. Nothing is written to `output`."""
    from pyspark.sql import functions as F

    baskets = create_session().read.parquet(input).groupBy("id").agg(F.collect_set("item"))
    with report_duration():
        baskets.write.format("noop").mode("overwrite").save()


def run_minimal_spark_job(input: str, output: str) -> None:
    """The fixed cost of any such job: start PySpark, run one pandas UDF, and write Parquet."""
    from pyspark.sql import functions as F

    def double_values(values: pd.Series) -> pd.Series:
        return 2 * values

    baskets = create_session("-XX:TieredStopAtLevel=1").read.parquet(input)
    double_udf = F.pandas_udf(double_values, "int")  # type: ignore[call-overload]
    baskets.select(double_udf(F.size("items")).alias("n")).write.parquet(output)
