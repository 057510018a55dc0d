"""spark-submit jobs/validate.py [flags of `cobought validate`]"""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent / "lib"))  # a checkout needs no install

from cobought.cli.main import main

sys.exit(main(["validate", *sys.argv[1:]]))
