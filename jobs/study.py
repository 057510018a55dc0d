"""spark-submit jobs/study.py [flags of `cobought study`]"""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent / "lib"))  # a checkout needs no install

from cobought.cli.main import main

sys.exit(main(["study", *sys.argv[1:]]))
