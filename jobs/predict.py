"""spark-submit jobs/predict.py [flags of `cobought predict`]"""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent / "lib"))  # a checkout needs no install

from cobought.cli.main import main

sys.exit(main(["predict", *sys.argv[1:]]))
