"""Seeded generators of the benchmarks' synthetic tables. inputs.py writes them to files."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cobought._kernels.key_packing import pack_keys, unpack_high, unpack_low

# These approximate the FIMI retail data set.
ZIPF_BASKET_COUNT = 88_000
ZIPF_ITEM_COUNT = 16_000
ZIPF_BASKET_SIZE_PARAMETER = 0.09  # of a geometric distribution, whose mean is then 11

DENSE_BASKET_COUNT = 2000
RECORD_FEATURE_COUNT = 12  # half numeric and half categorical
SURVEY_ROW_COUNT = 20_000
SURVEY_QUESTION_COUNT = 300
SURVEY_ANSWER_COUNT = 3


def generate_zipf_baskets() -> pa.ListArray:
    """Baskets of string items with the size and skew of the retail data set."""
    rng = np.random.default_rng(0)
    basket_sizes = rng.geometric(ZIPF_BASKET_SIZE_PARAMETER, ZIPF_BASKET_COUNT)
    offsets = np.append(0, basket_sizes.cumsum()).astype(np.int32)
    weights = 1 / np.arange(1, ZIPF_ITEM_COUNT + 1)
    items = rng.choice(ZIPF_ITEM_COUNT, basket_sizes.sum(), p=weights / weights.sum())
    return pa.ListArray.from_arrays(offsets, pa.array(items).cast(pa.string()))


def blend_baskets(
    source_baskets: pa.ListArray, basket_count: int, rng: np.random.Generator
) -> pa.ListArray:
    """Build each basket from two random source baskets, keeping each item with probability 1/2."""
    parents = source_baskets.take(rng.integers(len(source_baskets), size=2 * basket_count))
    encoded_items = pc.dictionary_encode(parents.flatten())
    basket_indices = parents.value_parent_indices().to_numpy() // 2
    keys = pack_keys(basket_indices, encoded_items.indices.to_numpy())
    keys = np.sort(keys[rng.random(len(keys)) < 0.5])
    is_first_occurrence = np.diff(keys, prepend=-1) > 0
    keys = keys[is_first_occurrence]
    items = encoded_items.dictionary.take(unpack_low(keys))
    return _group_items(unpack_high(keys), items, basket_count)


def generate_large_baskets(basket_count: int) -> pa.Table:
    """Baskets of about 200 items, out of 5,000 with power-law frequencies."""
    shifted_ranks = 30 + np.arange(5000)
    item_probabilities = np.minimum(26 / shifted_ranks**0.95, 0.5)
    return _generate_independent_items(basket_count, item_probabilities)


def generate_dense_baskets(rule_count: int) -> pa.Table:
    """Baskets in which every itemset of four items is frequent, with about `rule_count` rules."""
    # k items form about k^4 / 24 such itemsets, and each gives four rules.
    item_count = round((6 * rule_count) ** 0.25 + 1)
    return _generate_independent_items(DENSE_BASKET_COUNT, np.full(item_count, 0.5))


def generate_labeled_records(row_count: int) -> pa.Table:
    """Numeric and categorical features with a common factor, and a boolean column `outcome`."""
    rng = np.random.default_rng(row_count)
    noise = rng.normal(size=(RECORD_FEATURE_COUNT, row_count))
    common_factor = rng.normal(size=row_count)
    features = noise + common_factor
    numeric_count = RECORD_FEATURE_COUNT // 2
    columns = {}
    for index, values in enumerate(features):
        if index < numeric_count:
            columns[f"number{index}"] = values.round(2)
        else:
            columns[f"kind{index}"] = values.astype(int).astype(str)
    interaction = features[1] * (features[numeric_count] > 0)
    columns["outcome"] = features[0] + interaction + rng.normal(size=row_count) > 1
    return pa.table(columns)


def generate_survey() -> pa.Table:
    """A wide table of independent, uniformly distributed categorical columns."""
    rng = np.random.default_rng(0)
    answers = rng.integers(SURVEY_ANSWER_COUNT, size=(SURVEY_QUESTION_COUNT, SURVEY_ROW_COUNT))
    return pa.table({f"q{index}": column for index, column in enumerate(answers.astype(str))})


def add_sales_columns(lines: pa.Table) -> pa.Table:
    """Add six columns typical of a sales export to the integer columns `id` and `item`."""
    basket_ids = lines["id"].to_numpy()
    items = lines["item"].to_numpy()
    product_names = pa.array([_format_product_name(item) for item in range(items.max() + 1)])
    till_names = pa.array([f"Main street till {index}" for index in range(40)])
    days_since_epoch = pa.array(20_000 + basket_ids % 365, pa.int32())
    return pa.table(
        {
            "id": basket_ids,
            "item": items,
            "name": product_names.take(items),
            "day": days_since_epoch.cast(pa.date32()),
            "till": till_names.take(basket_ids % len(till_names)),
            "quantity": 1 + items % 3,
            "price": items % 2000 / 100,
            "tax": items % 2 * 0.19,
        }
    )


def _format_product_name(item: int) -> str:
    """Every name contains a comma, and one in 50 a line break, to exercise CSV quoting."""
    name = f"Product {item}, {item % 900} g"
    return f"{name}\nnew" if item % 50 == 0 else name


def _generate_independent_items(basket_count: int, item_probabilities: np.ndarray) -> pa.Table:
    rng = np.random.default_rng(basket_count)
    draws = rng.random((basket_count, len(item_probabilities)), np.float32)
    basket_indices, items = np.nonzero(draws < item_probabilities)
    item_names = pa.array(items).cast(pa.string())
    return pa.table({"items": _group_items(basket_indices, item_names, basket_count)})


def _group_items(basket_indices: np.ndarray, items: pa.Array, basket_count: int) -> pa.ListArray:
    """One list per basket. `basket_indices` gives each item's basket, and must be sorted."""
    offsets = np.searchsorted(basket_indices, np.arange(basket_count + 1)).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, items)
