import ast
from pathlib import Path

import pytest

import cobought
from cobought.pipeline.job import Job
from cobought.registry import SPEC_PATHS, list_job_specs
from cobought.reporting.view import ReportableView, ValidationView
from cobought.storage.metadata import RunMetadata

SHARED_PACKAGES = ("cli", "pipeline", "reporting", "storage")


@pytest.mark.parametrize("spec", list_job_specs(), ids=lambda spec: spec.name)
def test_spec_paths_name_classes_with_declared_interfaces(spec):
    assert issubclass(spec.load_job_type(), Job)
    assert issubclass(spec.load_metadata_type(), RunMetadata)
    assert issubclass(spec.load_view_type(), ReportableView) == spec.has_report
    assert issubclass(spec.load_view_type(), ValidationView) == spec.validates_rules


def test_each_table_belongs_to_one_job():
    table_names = [name for spec in list_job_specs() for name in spec.table_names]
    assert len(table_names) == len(set(table_names))


@pytest.mark.parametrize("job_name", SPEC_PATHS)
def test_job_has_function_and_launcher(job_name):
    list_job_specs()  # importing a job's package must not shadow the function of the same name
    assert getattr(cobought, job_name).__name__ == job_name
    assert f'main(["{job_name}"' in (Path(__file__).parents[1] / f"jobs/{job_name}.py").read_text()


@pytest.mark.parametrize("package", SHARED_PACKAGES)
def test_shared_package_contains_no_job_name(package):
    job_names = {spec.name for spec in list_job_specs()}
    for path in Path(cobought.__path__[0], package).rglob("*.py"):
        nodes = ast.walk(ast.parse(path.read_text("utf-8")))
        constants = {node.value for node in nodes if isinstance(node, ast.Constant)}
        assert not constants & job_names, path
