"""The metadata that every run has, and its row in the table `runs`."""

import json
import re
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from typing import Any, Self

import pyarrow as pa
from pydantic import TypeAdapter

from cobought._messages import Interface, render_options
from cobought._redaction import redact_uris
from cobought.preprocessing.config import PreprocessingConfig
from cobought.registry import list_job_specs
from cobought.storage.settings import select_stored_settings

FORMAT_VERSION = 2
# `job` and `run` are partition columns, so files do not contain them.
RUNS_SCHEMA = pa.schema(
    {
        "format_version": pa.int32(),
        "finished_at": pa.timestamp("us", "UTC"),
        "versions": pa.map_(pa.string(), pa.string()),
        "settings": pa.string(),
        "input": pa.string(),
        "layout": pa.string(),
        "n_baskets": pa.int64(),
        "n_items": pa.int64(),
        "n_itemsets": pa.int64(),
        "n_rules": pa.int64(),
        "dropped": pa.map_(pa.string(), pa.int64()),
        "seconds": pa.map_(pa.string(), pa.float64()),
        "remarks": pa.list_(pa.string()),
        "details": pa.string(),
        "files": pa.list_(pa.string()),
    }
)
_DDL_COLUMN = re.compile(r"`((?:[^`]|``)*)` (.+?)(?=, `|$)")
_FORMAT_1_ID_FILE_COUNT = 3


@dataclass
class RunMetadata:
    """How a run's tables were made. Each job's subclass adds its own details.

    A field that is not a column of `runs` is stored in the JSON column `details`, under its name
    or its alias. Reading ignores unknown keys, so a renamed field without an alias would silently
    give older runs its default value.
    """

    job: str
    run: str | None = None  # the key; None until the run is published
    format_version: int = FORMAT_VERSION
    finished_at: datetime | None = None
    versions: dict[str, str] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    input: str = ""
    layout: str = ""
    n_baskets: int = 0
    n_items: int = 0
    n_itemsets: int | None = None
    n_rules: int | None = None
    dropped: dict[str, int] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)  # the summary's warnings
    files: list[str] = field(default_factory=list)  # "table/name" of every file that the run wrote

    # Details of the input.
    id: str = field(default_factory=lambda: uuid.uuid4().hex)  # unlike the key, never reused
    format: str = ""
    preprocessing: PreprocessingConfig | None = field(default=None, metadata={"alias": "recipe"})
    segment_by: tuple[str, ...] = ()
    n_segments: int = 1
    n_customers: int | None = None
    # A sentence that says whether the tests treated baskets or customers as independent.
    sampling_unit: str | None = field(default=None, metadata={"alias": "evidence"})

    # Details of the run whose rules this run applied.
    rules_run: str | None = None
    rules_id: str | None = None
    rules_job: str | None = None
    has_external_rules: bool = False  # whether that run is in another store

    # Details that publishing sets.
    replaced_rules_ids: tuple[str, ...] = ()  # replaced runs whose rules other jobs have applied
    source_id: str | None = None  # see `compute_source_id`
    totals: dict[str, dict[str, int | None]] = field(default_factory=dict)  # see `Run.get_totals`
    schemas: dict[str, str] = field(default_factory=dict)  # DDL by table
    database: str | None = None
    replacement_id: str | None = None  # the run that began to overwrite this run's partitions

    def __post_init__(self) -> None:
        # This also applies on reading, because an earlier release stored credentials.
        self.settings = select_stored_settings(self.job, self.settings)
        self.input = redact_uris(self.input)
        self.remarks = [redact_uris(remark) for remark in self.remarks]

    @property
    def input_basket_count(self) -> int:
        """The number of baskets that were read, which the input check tests."""
        return self.n_baskets

    @property
    def has_own_input(self) -> bool:
        """False if another run read the baskets, so that the input check does not apply."""
        return True

    @property
    def details(self) -> dict[str, Any]:
        """The content of `runs.details`. All jobs store the same keys, as if they were columns."""
        return _get_default_details() | self._dump_details()

    def get_column_types(self, table_name: str) -> dict[str, str]:
        """Return the SQL type of each column of a published table."""
        columns = _DDL_COLUMN.findall(self.schemas[table_name])
        return {name.replace("``", "`"): sql_type for name, sql_type in columns}

    def render_messages(self, interface: Interface) -> None:
        """Spell the options that the stored sentences name."""
        self.remarks = [render_options(remark, interface) for remark in self.remarks]
        if self.sampling_unit:
            self.sampling_unit = render_options(self.sampling_unit, interface)

    def to_row(self) -> dict[str, Any]:
        """Return the values of the columns in `RUNS_SCHEMA`."""
        row = {name: getattr(self, name) for name in RUNS_SCHEMA.names}
        row["settings"] = json.dumps(row["settings"], default=str)
        row["details"] = json.dumps(row["details"], default=str)
        return row

    @classmethod
    def from_row(cls, row: dict[str, Any]) -> Self:
        """Parse a row of `runs`, with its partition columns, in any supported format version."""
        values = row | json.loads(row["details"])
        values["settings"] = json.loads(row["settings"])
        if values["format_version"] == 1:
            values = cls.migrate_format_1(values)
        return _get_adapter(cls).validate_python(values)

    @classmethod
    def migrate_format_1(cls, values: dict[str, Any]) -> dict[str, Any]:
        """Add the keys that format 1 lacks. It identified a run by its first files."""
        run_id = " ".join(values["files"][:_FORMAT_1_ID_FILE_COUNT])
        rules_id = " ".join(values["rules_files"]) if "rules_files" in values else None
        return values | {"id": run_id, "rules_id": rules_id}

    def _dump_details(self) -> dict[str, Any]:
        column_names = {"job", "run", *RUNS_SCHEMA.names}
        adapter = _get_adapter(type(self))
        return adapter.dump_python(self, by_alias=True, exclude=column_names, warnings=False)


def _get_default_details() -> dict[str, Any]:
    """Return the default value of every key that any job stores in `details`."""
    defaults: dict[str, Any] = {}
    for spec in list_job_specs():
        defaults |= spec.load_metadata_type()(job=spec.name)._dump_details()
    return defaults


_get_adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)
