"""spark-submit jobs/report.py [flags of `cobought report`]"""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent / "lib"))  # a checkout needs no install

from cobought.cli.main import main

sys.exit(main(["report", *sys.argv[1:]]))
