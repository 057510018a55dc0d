from decimal import Decimal

import pytest

from cobought.exceptions import CoboughtError
from cobought.fpm.options import MineOptions
from cobought.pipeline.option_types import parse_assignments, parse_names


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({"min_support": 5}, "min_support must be less than or equal to 1, got 5."),
        ({"top_k_per": "antecedent"}, "top_k_per needs top_k."),
        ({"min_cont": 1}, 'unknown option "min_cont". Did you mean "min_count"?'),
        ({"mine_by": "cosine"}, "mine_by must have the form NAME=VALUE, got 'cosine'."),
        ({"rank_by": "lft"}, "extra_value, got 'lft'. Did you mean \"lift\"?"),
    ],
)
def test_parse_error_names_keyword_constraint_and_value(values, expected):
    with pytest.raises(CoboughtError) as raised:
        MineOptions.parse(values)
    assert str(raised.value).endswith(expected)


def test_parse_reads_float_as_its_decimal_representation():
    assert MineOptions.parse({"min_support": 0.07}).min_support == Decimal("0.07")


def test_parse_treats_none_as_default():
    assert MineOptions.parse({"max_length": None}).max_length == 4


@pytest.mark.parametrize(
    ("value", "expected"),
    [('a, "b,c",', ["a", "b,c"]), (["a,b", 7], ["a,b", "7"]), (7, ["7"])],
)
def test_parse_names_accepts_text_iterable_and_scalar(value, expected):
    assert parse_names(value) == expected


def test_parse_assignments_splits_at_first_equals_sign():
    assert parse_assignments("a=1, b = x=y") == {"a": "1", "b": "x=y"}
