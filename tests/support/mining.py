"""Call `cobought.mine` on small baskets, written in the notation of `baskets.parse_baskets`."""

import pytest

import cobought
from support.baskets import create_basket_frame, parse_baskets

NO_THRESHOLDS = {"min_count": 1, "min_confidence": 0, "max_length": 0}

ENGINES = ["numba", pytest.param("mllib", marks=pytest.mark.jvm)]


def mine_baskets(spark, baskets, **options):
    """Mine `baskets` with no thresholds or length limit but those in `options`."""
    return cobought.mine(create_basket_frame(spark, baskets), **NO_THRESHOLDS | options)


def mine_segments(spark, baskets_by_store, **options):
    """Mine each store's baskets as a segment of the column `store`."""
    data = [
        (store, basket)
        for store, text in baskets_by_store.items()
        for basket in parse_baskets(text)
    ]
    frame = spark.createDataFrame(data, "store string, items array<string>")
    return cobought.mine(frame, segment_by="store", **options)


def parse_rule(text):
    """Convert "ab->c" to (("a", "b"), ("c",)), the rule's key in `results.index_by_sides`."""
    antecedent, consequent = text.split("->")
    return tuple(antecedent), tuple(consequent)


def parse_rules(*texts):
    return {parse_rule(text) for text in texts}
