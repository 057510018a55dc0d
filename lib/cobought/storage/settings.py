"""The options that a run's metadata may store. `spark_conf` is not one: it can hold credentials."""

from collections.abc import Mapping
from typing import Any

from cobought._redaction import redact_uris
from cobought.registry import get_job_spec

LOCATION_OPTIONS = frozenset({"export", "input", "item_table", "output", "report", "rules"})
# The options that a command has in addition to those of its job.
STORED_COMMAND_OPTIONS = LOCATION_OPTIONS | {
    "date_order",
    "decimal_mark",
    "delimiter",
    "encoding",
    "format",
    "input_table",
    "max_input_drop",
    "min_baskets",
    "no_header",
    "output_database",
    "output_format",
    "retain",
    "rules_run",
    "run",
    "runtime",
    "sheet",
}


def select_stored_settings(job_name: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the known options among `options`, without the credentials in their URIs."""
    job_options = get_job_spec(job_name).options_type.model_fields
    return {
        name: redact_uris(value) if name in LOCATION_OPTIONS and value else value
        for name, value in options.items()
        if name in job_options or name in STORED_COMMAND_OPTIONS
    }
