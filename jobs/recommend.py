"""spark-submit jobs/recommend.py [flags of `cobought recommend`]"""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent / "lib"))  # a checkout needs no install

from cobought.cli.main import main

sys.exit(main(["recommend", *sys.argv[1:]]))
