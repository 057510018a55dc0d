"""Build the JVM's class archive, which shortens its startup.

Usage: ``python -m cobought.cli.rehearsal``. It runs a small job in a JVM that saves its loaded
classes on exit.
"""

import os
import sys
import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from cobought.cli.jvm import get_class_archive_path
from cobought.cli.main import main
from cobought.cli.spark_settings import JAVA_OPTIONS, JAVA_OPTIONS_SETTING

_BASKET_COUNT = 90
_COMMAND_LINE = (
    "mine --input in.parquet --basket-col id --holdout 0.3 --output out --report out.html"
)


def build_class_archive() -> int:
    """Build the archive and print its path. Return the exit status."""
    archive_path = get_class_archive_path()
    archive_path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=archive_path.parent) as working_directory:
        os.chdir(working_directory)
        baskets = pa.table({"id": range(_BASKET_COUNT), "items": [["a", "b"]] * _BASKET_COUNT})
        pq.write_table(baskets, "in.parquet")
        setting = f"{JAVA_OPTIONS_SETTING}={JAVA_OPTIONS} -XX:ArchiveClassesAtExit=classes.jsa"
        if status := main([*_COMMAND_LINE.split(), "--spark-conf", setting]):
            return status
        Path("classes.jsa").replace(archive_path)
    print(archive_path)
    return 0


if __name__ == "__main__":
    sys.exit(build_class_archive())
