"""The stored form of run metadata, which must outlast any renaming of its fields.

Reading ignores unknown keys, so a field that is renamed without an alias would silently give stored
runs its default. The keys below are therefore literals. Add to them, but never change one.
"""

import json
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from cobought.preprocessing.config import ColumnEncoding, PreprocessingConfig
from cobought.registry import get_job_spec, list_job_specs

DETAILS_KEYS = {
    "id",
    "format",
    "recipe",
    "segment_by",
    "n_segments",
    "n_groups",
    "min_counts",
    "size_inflation",
    "n_customers",
    "evidence",
    "filled",
    "ranking",
    "verdicts",
    "rules_run",
    "rules_id",
    "rules_job",
    "has_external_rules",
    "replaced_rules_ids",
    "source_id",
    "n_holdout_baskets",
    "is_holdout",
    "ids",
    "target",
    "costs",
    "evaluation",
    "totals",
    "schemas",
    "database",
    "replacement_id",
}
RECIPE_KEYS = {
    "layout",
    "cuts",
    "fold_case",
    "excluded",
    "levels",
    "max_basket_size",
    "customer_col",
}
LAYOUT_KEYS = {"kind", "basket_cols", "item_col", "items_col", "item_separator", "ignore_cols"}

FIXTURE_DIRECTORY = Path(__file__).parents[1] / "fixtures/format2"
JOB_NAMES = [spec.name for spec in list_job_specs()]
STORED_RUN_DIRECTORIES = sorted(
    path.relative_to(FIXTURE_DIRECTORY).as_posix()
    for path in FIXTURE_DIRECTORY.glob("*/runs/job=*/run=*")
)


def dump_details(job_name, **field_values):
    """Return the parsed JSON that a new run of the job stores in `details`."""
    metadata = get_job_spec(job_name).load_metadata_type()(job_name, **field_values)
    return json.loads(metadata.to_row()["details"])


@pytest.fixture(params=STORED_RUN_DIRECTORIES)
def stored_row(request):
    """Each row of `runs` that release 0.2.0 wrote, with its partition columns."""
    run_directory = FIXTURE_DIRECTORY / request.param
    (path,) = run_directory.glob("*.parquet")
    (row,) = pq.read_table(path, partitioning=None).to_pylist()
    for map_column in ("versions", "dropped", "seconds"):
        row[map_column] = dict(row[map_column])
    row["job"] = run_directory.parent.name.removeprefix("job=")
    row["run"] = run_directory.name.removeprefix("run=")
    return row


def parse_and_dump_row(row):
    return get_job_spec(row["job"]).load_metadata_type().from_row(row).to_row()


@pytest.mark.parametrize("job_name", JOB_NAMES)
def test_to_row_stores_exactly_the_known_details_keys(job_name):
    details = dump_details(job_name, preprocessing=PreprocessingConfig())
    assert set(details) == DETAILS_KEYS
    assert set(details["recipe"]) == RECIPE_KEYS
    assert set(details["recipe"]["layout"]) == LAYOUT_KEYS


def test_to_row_stores_column_encoding_as_list():
    preprocessing = PreprocessingConfig(encodings={"age": ColumnEncoding("number", [30.0, 50.0])})
    details = dump_details("mine", preprocessing=preprocessing)
    assert details["recipe"]["cuts"] == {"age": ["number", [30.0, 50.0]]}


def test_fixtures_have_eight_jobs_in_two_formats():
    assert len(STORED_RUN_DIRECTORIES) == 16


def test_round_trip_preserves_every_stored_detail(stored_row):
    stored_details = json.loads(stored_row["details"])
    dumped_details = json.loads(parse_and_dump_row(stored_row)["details"])
    assert {key: dumped_details[key] for key in stored_details} == stored_details


def test_round_trip_preserves_settings_except_spark_conf(stored_row):
    expected_settings = json.loads(stored_row["settings"])
    del expected_settings["spark_conf"]  # it can contain credentials
    assert json.loads(parse_and_dump_row(stored_row)["settings"]) == expected_settings


def test_round_trip_preserves_other_columns(stored_row):
    dumped_row = parse_and_dump_row(stored_row)
    for name in stored_row.keys() - {"job", "run", "details", "settings"}:
        assert dumped_row[name] == stored_row[name], name
