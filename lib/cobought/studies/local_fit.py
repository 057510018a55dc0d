"""Fit the rule list of `predict` to NumPy arrays in this process, without Spark."""

from collections.abc import Mapping

import pyarrow as pa

from cobought._execution.local_dataset import LocalBlockDataset
from cobought._kernels.compilation import Array
from cobought.classification.fitting import RuleListFit, fit_rule_list
from cobought.classification.options import PredictOptions
from cobought.classification.splits import SPLIT_ID_COLUMN
from cobought.classification.target import LABEL_COLUMN
from cobought.fpm.search.criteria import SearchCriteria
from cobought.fpm.search_setup import DEFAULT_MIN_COUNT
from cobought.preprocessing.basket_block import BasketBlock
from cobought.preprocessing.config import ColumnEncoding
from cobought.preprocessing.wide_layout import list_redundant_pairs, pack_wide_rows

DEFAULT_ALPHA = PredictOptions.model_fields["alpha"].default
DEFAULT_MAX_RULES = PredictOptions.model_fields["max_rules"].default


def build_basket_block(
    features: Array, encodings: Mapping[str, ColumnEncoding], **attributes: Array
) -> BasketBlock:
    """Encode a feature matrix as baskets.

    Parameters
    ----------
    features : ndarray of shape (row_count, len(encodings))
        One row per basket.
    encodings : mapping of str to ColumnEncoding
        The name and encoding of each column of `features`, in order.
    **attributes : ndarray of shape (row_count,)
        Columns that become basket attributes instead of items.

    Returns
    -------
    BasketBlock
    """
    feature_columns = dict(zip(encodings, features.T, strict=True))
    table = pa.table(feature_columns | attributes)
    return pack_wide_rows(table, encodings, list(attributes))


def fit_rule_list_locally(
    features: Array,
    labels: Array,
    splits: Array,
    encodings: Mapping[str, ColumnEncoding],
    max_antecedent_length: int,
) -> RuleListFit:
    """Fit rule lists with the default options of `predict`.

    Parameters
    ----------
    features : ndarray of shape (row_count, len(encodings))
    labels : ndarray of bool, of shape (row_count,)
    splits : ndarray of shape (row_count,)
        The split of each row, such as `TRAINING` or `VALIDATION`.
    encodings : mapping of str to ColumnEncoding
        The name and encoding of each column of `features`, in order.
    max_antecedent_length : int
        The maximum number of conditions in a rule.

    Returns
    -------
    RuleListFit
        One rule list per length from 0 to `max_antecedent_length`, and the validation curve.

    Raises
    ------
    CoboughtError
        If the training labels are constant, or there is no validation row.
    """
    attributes = {LABEL_COLUMN: labels, SPLIT_ID_COLUMN: splits}
    block = build_basket_block(features, encodings, **attributes)
    criteria = SearchCriteria(
        DEFAULT_MIN_COUNT,
        max_length=max_antecedent_length + 1,  # an itemset also contains the label
        forbidden_pairs=list_redundant_pairs(encodings),
    )
    return fit_rule_list(LocalBlockDataset([[block]]), criteria, DEFAULT_ALPHA, DEFAULT_MAX_RULES)
