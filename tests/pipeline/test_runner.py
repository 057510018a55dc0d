"""The runner, with a job that this module registers."""

import pytest

import cobought
from cobought import registry
from cobought._messages import OPTION, Interface
from cobought.exceptions import InputCheckError
from cobought.io.python_objects import to_input_table
from cobought.pipeline.context import JobInputs
from cobought.pipeline.inputs import resolve_job_columns
from cobought.pipeline.job import Job, JobOutput
from cobought.pipeline.options import InputOptions, PublishOptions
from cobought.pipeline.publishing import create_publisher
from cobought.pipeline.runner import run_job
from cobought.pipeline.spec import JobSpec, TableSpec
from cobought.preprocessing.config import AttributeColumns
from cobought.reporting.view import RunView
from cobought.storage.metadata import RunMetadata
from cobought.storage.run import Run


@pytest.fixture
def events():
    return []


@pytest.fixture
def spec(monkeypatch, events):
    class ItemCountJob(Job):
        def resolve_input(self):
            return resolve_job_columns(self.context, AttributeColumns())

        def build_schemas(self, resolved, baskets):
            return {}

        def compute_output(self, resolved, baskets):
            events.append("computed")
            self.context.caches.callback(events.append, "caches freed")
            metadata = self.context.create_metadata(RunMetadata, resolved, baskets)
            metadata.remarks = [f"See {OPTION.fold_case}."]
            table = self.context.spark.range(len(baskets.items), numPartitions=1)
            return JobOutput(Run(metadata, {"item_numbers": table}))

    class ItemCountView(RunView):
        def summarize(self):
            yield f"{self.run.get_totals('item_numbers')['rows']} item numbers."

        def get_export_order(self):
            return []

    monkeypatch.setattr(registry, "ItemCountJob", ItemCountJob, raising=False)
    monkeypatch.setattr(registry, "ItemCountView", ItemCountView, raising=False)
    spec = JobSpec(
        name="count_items",
        options_type=InputOptions,
        tables=(TableSpec("item_numbers"),),
        job_path="cobought.registry:ItemCountJob",
        metadata_path="cobought.storage.metadata:RunMetadata",
        view_path="cobought.registry:ItemCountView",
    )
    specs = {known.name: known for known in (*registry.list_job_specs(), spec)}
    monkeypatch.setattr(registry, "_load_specs", lambda: specs)
    return spec


def open_inputs():
    return JobInputs(to_input_table([["a", "b"], ["c"]]))


def test_run_job_passes_caches_to_result_without_publisher(spark, spec, events):
    result = run_job(spec, InputOptions(), open_inputs, Interface.PYTHON)
    assert result.record.remarks == ["See fold_case."]
    assert events == ["computed"]
    result.unpersist()
    assert events == ["computed", "caches freed"]


def test_run_job_publishes_new_job_without_change_to_shared_code(spark, spec, events, tmp_path):
    publisher = create_publisher(spark, PublishOptions(output=str(tmp_path), run="k"))
    run_job(spec, InputOptions(), open_inputs, Interface.COMMAND_LINE, publisher)
    assert events == ["computed", "caches freed"]
    assert cobought.read(spark, tmp_path).summary().endswith("See --fold-case.\n3 item numbers.")


def test_run_job_checks_input_before_computing(spark, spec, events, tmp_path):
    publisher = create_publisher(spark, PublishOptions(output=f"{tmp_path}/out", min_baskets=3))
    with pytest.raises(InputCheckError, match="2 baskets"):
        run_job(spec, InputOptions(), open_inputs, Interface.COMMAND_LINE, publisher)
    assert events == []
    assert not (tmp_path / "out").exists()


def test_run_job_claims_follow_up_before_computing(cli, tmp_path):
    (tmp_path / "in.dat").write_text("a b\n" * 20)
    foreign_file = tmp_path / "out/validations/run=k/notes.txt"
    foreign_file.parent.mkdir(parents=True)
    foreign_file.touch()
    log = cli("mine --input @in.dat --holdout 0.5 --output @out --run k", status=2).err
    assert "notes.txt" in log
    assert "mine itemsets" not in log
