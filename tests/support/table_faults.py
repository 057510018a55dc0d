"""Run a command with a fault injected into one call: table_faults.py FAULT INDEX ARGUMENT...

FAULT selects the calls that INDEX counts, and what happens instead of that call:

    kill      commits to a Delta or Iceberg table; the process exits with KILLED_STATUS
    fail      the same commits; the call raises
    look-up   catalog look-ups; the call raises

A command that succeeds without reaching that call exits with FAULT_NOT_REACHED_STATUS. An INDEX of
NO_FAULT_INDEX injects no fault.
"""

import itertools
import os
import sys

KILLED_STATUS = 137  # as a shell reports SIGKILL
FAULT_NOT_REACHED_STATUS = 99
NO_FAULT_INDEX = -1


def run_with_fault(fault, fault_index, arguments):
    """Run the command line `arguments`, and exit the process with its status."""
    # Tests import this module for its constants, also where Spark Connect is not installed.
    from pyspark.errors import AnalysisException
    from pyspark.sql import SparkSession
    from pyspark.sql.connect.catalog import Catalog
    from pyspark.sql.connect.readwriter import DataFrameWriter, DataFrameWriterV2

    from cobought.cli.main import main as run_command

    call_indexes = itertools.count()

    def inject_fault(target_class, method_name):
        method = getattr(target_class, method_name)

        def call_unless_faulty(self, *args, **kwargs):
            is_scratch_write = "cobought_scratch_" in str(args)
            if not is_scratch_write and next(call_indexes) == fault_index:
                if fault == "kill":
                    os._exit(KILLED_STATUS)
                raise AnalysisException("the service did not answer")
            return method(self, *args, **kwargs)

        setattr(target_class, method_name, call_unless_faulty)

    if fault == "look-up":
        inject_fault(Catalog, "tableExists")
    else:
        inject_fault(DataFrameWriter, "save")
        inject_fault(DataFrameWriterV2, "overwrite")
    if "SPARK_REMOTE" in os.environ:
        SparkSession.builder.getOrCreate()  # the command does not stop a session that it finds
    status = run_command(arguments)
    sys.stdout.flush()
    is_fault_reached = next(call_indexes) > fault_index
    if status == 0 and not is_fault_reached:
        status = FAULT_NOT_REACHED_STATUS
    os._exit(status)


if __name__ == "__main__":
    _, fault_argument, index_argument, *command_arguments = sys.argv
    run_with_fault(fault_argument, int(index_argument), command_arguments)
