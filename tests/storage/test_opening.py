"""How a location is resolved to a directory or a database."""

import os

from pyspark.errors import IllegalArgumentException

from cobought.storage import opening
from cobought.storage.transactional.reader import TableReader


def test_open_reader_opens_database_when_platform_rejects_relative_paths(spark, monkeypatch):
    def raise_databricks_error(spark, path):
        raise IllegalArgumentException(f"Path must be absolute: {path}")

    monkeypatch.setattr(opening, "has_directory", raise_databricks_error)
    assert isinstance(opening.open_reader(spark, "main.affinity"), TableReader)


def test_open_store_resolves_relative_table_location_in_working_directory(spark):
    store = opening.open_store(spark, "delta", root="out", database="shop")
    assert store.tables._get_path("rules").endswith(f"{os.getcwd()}/out/rules")
