"""`recommend` and `validate` reject rules above their length limits, in a frame or a stored run."""

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import cobought

ITEM_NAMES = [f"item{index}" for index in range(81)]
LIMIT_ERRORS = [
    ("recommend", 81, "a rule has 81 items, 80 of them in its antecedent; the limit is 40"),
    ("validate", 30, "a rule has 30 items; the limit is 24"),
]


def build_rules(*rule_lengths):
    return pd.DataFrame(
        {
            "antecedent": [ITEM_NAMES[1:length] for length in rule_lengths],
            "consequent": [ITEM_NAMES[:1]] * len(rule_lengths),
            "confidence": 1.0,
        }
    )


@pytest.fixture
def baskets(spark):
    schema = "id int, items array<string>"
    return spark.createDataFrame([(1, ITEM_NAMES), (2, ITEM_NAMES[1:])], schema)


@pytest.mark.parametrize("frame_type", ["pandas", "spark"])
@pytest.mark.parametrize(("job", "rule_length", "message"), LIMIT_ERRORS, ids=["81", "30"])
def test_job_raises_for_a_long_rule_in_a_frame(
    spark, baskets, frame_type, job, rule_length, message
):
    rules = build_rules(2, rule_length)
    if frame_type == "spark":
        rules = spark.createDataFrame(rules.to_dict("records"))
    with pytest.raises(cobought.CoboughtError, match=message):
        getattr(cobought, job)(rules, baskets, basket_col="id")


def test_job_exits_with_status_2_for_a_long_rule_in_a_stored_run(cli, tmp_path):
    (tmp_path / "baskets.dat").write_text("a item0\n" * 5)
    cli("mine --input @baskets.dat --min-count 1 --consequent-items item0 --output @out")
    [path] = [
        path
        for path in (tmp_path / "out" / "rules").rglob("*.parquet")
        if pq.read_metadata(path).num_rows
    ]
    for checksum_path in path.parent.glob(".*.crc"):
        checksum_path.unlink()
    rules = pq.ParquetFile(path).read()
    index = rules.schema.get_field_index("antecedent")
    field = rules.schema.field(index)
    for job, rule_length, message in LIMIT_ERRORS:
        antecedents = pa.array([ITEM_NAMES[1:rule_length]], field.type)
        pq.write_table(rules.set_column(index, field, antecedents), path)
        outcome = cli(f"{job} --rules @out --input @baskets.dat --output @out", status=2)
        assert message in " ".join(outcome.err.split())


def test_recommend_applies_the_keep_condition_that_its_error_suggests(baskets):
    keep = "size(antecedent) <= 40"
    result = cobought.recommend(build_rules(41, 81), baskets, basket_col="id", keep=keep)
    recommendations = result.recommendations.where("not best_seller").collect()
    assert [(row.id, row.item, len(row.antecedent)) for row in recommendations] == [
        (2, "item0", 40)
    ]


def test_validate_applies_the_keep_condition_that_its_error_suggests(baskets):
    keep = "size(antecedent) + size(consequent) <= 24"
    [row] = cobought.validate(build_rules(24, 30), baskets, keep=keep).validations.collect()
    assert (len(row.antecedent), row.n_antecedent, row.n_both) == (23, 2, 1)
