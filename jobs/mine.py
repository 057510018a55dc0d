"""spark-submit jobs/mine.py [flags of `cobought mine`]"""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent / "lib"))  # a checkout needs no install

from cobought.cli.main import main

sys.exit(main(["mine", *sys.argv[1:]]))
