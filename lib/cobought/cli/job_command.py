"""Run the commands that need Spark, and assemble their summaries."""

from functools import partial

from pyspark.sql import SparkSession

from cobought._messages import OPTION, Interface
from cobought._redaction import redact_uris
from cobought.cli.inputs import open_input, open_item_table
from cobought.cli.options import JobCommand, ReportCommand, ReportFlags, RulesFlags
from cobought.cli.output_checks import check_outputs_outside_input
from cobought.pipeline.context import JobInputs
from cobought.pipeline.publishing import create_publisher
from cobought.pipeline.reading import read_rules_run
from cobought.pipeline.reports import check_report_path, run_report_command, write_stored_run_report
from cobought.pipeline.runner import run_job
from cobought.pipeline.spec import JobSpec
from cobought.pipeline.stages import StageTimer
from cobought.reporting.export import check_export_path
from cobought.reporting.summary import SummaryPart
from cobought.storage.store import explain_failure_after_commit


def execute_report_command(spark: SparkSession, command: ReportCommand) -> list[SummaryPart]:
    """Write the report of a stored run, and return the line that names its file."""
    with StageTimer().run_stage("write report"):
        run_report_command(spark, command.rules, command.rules_run, command.output)
    return [f"Report: {redact_uris(command.output)}"]


def execute_job_command(spark: SparkSession, command: JobCommand) -> list[SummaryPart]:
    """Run and publish a job, write its export and report, and return its summary."""
    has_rules = isinstance(command, RulesFlags) and bool(command.rules)
    spec = command.spec.select_variant(has_rules=has_rules)
    publisher = create_publisher(spark, command)
    open_inputs = partial(_open_inputs, spark, command, spec)
    result = run_job(spec, command.job_options, open_inputs, Interface.COMMAND_LINE, publisher)

    with explain_failure_after_commit(publisher.key), StageTimer().run_stage("summarize"):
        runs = list(result.runs.values())
        parts = [*result.iterate_summary_parts(), *publisher.messages]
        table_names = ", ".join(table_name for run in runs for table_name in run.tables)
        location = redact_uris(str(command.output or command.output_database))
        parts.append(f"Results: {location} (run {publisher.key}; tables {table_names}, runs)")
        if command.export:
            parts.append(result.export(command.export))
        if isinstance(command, ReportFlags) and command.report:
            write_stored_run_report(publisher.store, runs[0], command.report)
            parts.append(f"Report: {redact_uris(command.report)}")
    return parts


def _open_inputs(spark: SparkSession, command: JobCommand, spec: JobSpec) -> JobInputs:
    """Open the inputs, after rejecting the output paths that could not be written at the end."""
    check_outputs_outside_input(spark, command)
    if isinstance(command, ReportFlags) and command.report:
        check_report_path(spark, command.report, OPTION.report)
    if command.export:
        check_export_path(spark, command.export)

    rules_run = None
    if isinstance(command, RulesFlags) and command.rules:
        rules_run = read_rules_run(spark, command.rules, spec.rule_sources, command.rules_run)
    table = open_input(spark, command, rules_run, needs_line_ids=spec.has_rows_per_basket)
    return JobInputs(table, open_item_table(spark, command), rules_run)
