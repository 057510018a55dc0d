import sys

from cobought.cli.main import run_program

sys.exit(run_program())
