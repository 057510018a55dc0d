"""spark-submit jobs/compare.py [flags of `cobought compare`]"""

import sys
from pathlib import Path

if "__file__" in globals():  # Databricks runs a script without it
    sys.path.append(str(Path(__file__).resolve().parents[1] / "lib"))  # a checkout needs no install

from cobought.cli.main import main

if status := main(["compare", *sys.argv[1:]]):  # there, even sys.exit(0) fails the task
    sys.exit(status)
