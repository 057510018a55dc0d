"""Convert labeled baskets to the DataFrame on which the baselines are fitted and evaluated.

The baselines get numeric columns as numbers, instead of the threshold items of the rule list.
"""

from collections.abc import Iterator, Mapping

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, DoubleType, IntegerType, StringType, StructType

from cobought._execution.arrow import (
    build_list_array,
    find_indices,
    to_contiguous_array,
    to_nullable_floats,
)
from cobought._execution.spark_dataset import SparkBlockDataset
from cobought.classification.rule_list import RuleList
from cobought.classification.splits import SPLIT_ID_COLUMN, TRAINING
from cobought.classification.target import drop_item_codes, get_labels
from cobought.preprocessing.basket_block import BasketBlock
from cobought.preprocessing.config import ColumnEncoding
from cobought.preprocessing.numeric_values import to_float_array
from cobought.preprocessing.wide_layout import list_threshold_items

MAX_ITEM_FEATURES = 1000  # the most frequent items; a decision tree stores every row densely
MAX_COLUMNS_FOR_NUMERIC_QUANTITIES = 100
RULE_PROBABILITY_COLUMN = "rule_probability"
NUMERIC_FEATURE_PREFIX = "numeric_"


def list_numeric_columns(encodings: Mapping[str, ColumnEncoding]) -> list[str]:
    """List the columns of a wide table that the baselines get as numbers.

    Parameters
    ----------
    encodings : mapping of str to ColumnEncoding
        The encoding of each feature column.

    Returns
    -------
    list of str
        The columns with thresholds, and those with quantities unless the table has more than
        `MAX_COLUMNS_FOR_NUMERIC_QUANTITIES` columns. A large basket matrix thus remains items.
    """
    numeric_methods = {"thresholds"}
    if len(encodings) <= MAX_COLUMNS_FOR_NUMERIC_QUANTITIES:
        numeric_methods.add("quantity")
    return [name for name, encoding in encodings.items() if encoding.method in numeric_methods]


def build_row_frame(
    labeled: SparkBlockDataset, rule_list: RuleList, encodings: Mapping[str, ColumnEncoding]
) -> DataFrame:
    """Convert blocks to a DataFrame with a row per basket.

    Parameters
    ----------
    labeled : SparkBlockDataset of BasketBlock
        Rows whose attributes include the label, the split and the `list_numeric_columns`.
    rule_list : RuleList
        Its predictions are included, as only blocks can be matched against it.
    encodings : mapping of str to ColumnEncoding
        The encoding of each feature column.

    Returns
    -------
    DataFrame
        Columns `SPLIT_ID_COLUMN`, `items` (without threshold items), `label` (0 or 1) and
        `RULE_PROBABILITY_COLUMN`, and a column with `NUMERIC_FEATURE_PREFIX` per numeric column.
    """
    numeric_columns = list_numeric_columns(encodings)
    column_by_feature = {
        f"{NUMERIC_FEATURE_PREFIX}{index}": name for index, name in enumerate(numeric_columns)
    }
    threshold_items = pa.array(
        [item for name in numeric_columns for item in list_threshold_items(name, encodings[name])],
        pa.string(),
    )

    def convert_blocks(blocks: Iterator[BasketBlock]) -> Iterator[pa.Table]:
        for block in blocks:
            is_threshold_item = find_indices(block.items, threshold_items) >= 0
            columns = {
                SPLIT_ID_COLUMN: block.attributes[SPLIT_ID_COLUMN],
                "items": build_list_array(drop_item_codes(block, is_threshold_item), block.items),
                "label": get_labels(block),
                RULE_PROBABILITY_COLUMN: rule_list.predict_probabilities(block),
            }
            for feature_name, column_name in column_by_feature.items():
                columns[feature_name] = _read_finite_numbers(block, column_name)
            yield pa.table(columns)

    schema = StructType()
    schema.add(SPLIT_ID_COLUMN, IntegerType())
    schema.add("items", ArrayType(StringType()))
    for name in ("label", RULE_PROBABILITY_COLUMN, *column_by_feature):
        schema.add(name, DoubleType())
    return labeled.map(convert_blocks).to_frame(schema)


def assemble_features(rows: DataFrame) -> DataFrame:
    """Build the feature vectors for pyspark.ml, with statistics from the training split only.

    Parameters
    ----------
    rows : DataFrame
        The result of `build_row_frame`.

    Returns
    -------
    DataFrame
        Columns `SPLIT_ID_COLUMN`, `label`, `RULE_PROBABILITY_COLUMN` and `features`. The features
        are indicators of the most frequent items, and the numeric columns with mean imputation.
    """
    from pyspark.ml.feature import CountVectorizer, VectorAssembler

    numeric_features = [name for name in rows.columns if name.startswith(NUMERIC_FEATURE_PREFIX)]
    training = rows.where(F.col(SPLIT_ID_COLUMN) == TRAINING)
    if numeric_features:
        means = training.agg(*(F.avg(name).alias(name) for name in numeric_features))
        [mean_row] = means.fillna(0).collect()  # a column with only nulls has no mean
        rows = rows.fillna(mean_row.asDict())

    vectorizer = CountVectorizer(
        inputCol="items", outputCol="item_indicators", vocabSize=MAX_ITEM_FEATURES, binary=True
    )
    assembler = VectorAssembler(
        inputCols=["item_indicators", *numeric_features], outputCol="features"
    )
    rows = vectorizer.fit(training).transform(rows)
    rows = assembler.transform(rows)
    return rows.select(SPLIT_ID_COLUMN, "label", RULE_PROBABILITY_COLUMN, "features")


def _read_finite_numbers(block: BasketBlock, column_name: str) -> pa.Array:
    """Convert an attribute to float64, with nulls for missing and infinite values."""
    values = to_float_array(column_name, to_contiguous_array(block.attributes[column_name]))
    return to_nullable_floats(np.where(np.isinf(values), np.nan, values))
