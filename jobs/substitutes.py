"""spark-submit jobs/substitutes.py [flags of `cobought substitutes`]"""

import sys
from pathlib import Path

if "__file__" in globals():  # Databricks runs a script without it
    sys.path.append(str(Path(__file__).resolve().parents[1] / "lib"))  # a checkout needs no install

from cobought.cli.main import main

if status := main(["substitutes", *sys.argv[1:]]):  # there, even sys.exit(0) fails the task
    sys.exit(status)
