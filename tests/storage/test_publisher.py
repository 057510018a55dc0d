"""The keys and references that publishing gives to runs."""

import pytest

import cobought
from support.baskets import parse_baskets

pytestmark = pytest.mark.core


def test_publish_links_holdout_validation_to_its_rules(spark, tmp_path):
    result = cobought.mine(parse_baskets("ab*200, cd*200"), holdout=0.3, max_length=2)
    cobought.publish(result, tmp_path, run="k")
    runs = cobought.read(spark, tmp_path).runs
    assert runs["validate"].metadata.details["rules_run"] == "k"
    assert runs["validate"].metadata.rules_id == runs["mine"].metadata.id


def test_publish_rejects_key_outside_output_directory(spark, tmp_path):
    result = cobought.mine(parse_baskets("ab*6"))
    with pytest.raises(cobought.CoboughtError, match="`run`"):
        cobought.publish(result, tmp_path / "out", run="../k")
    assert not list(tmp_path.iterdir())
