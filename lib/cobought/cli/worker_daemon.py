"""Spark's Python daemon for local mode. It imports once what every forked worker would import.

This is the only module that uses `pyspark.daemon` and `pyspark.worker`, which are not public API.
It is tested with the versions of PySpark in conf/constraints-oldest.txt and conf/constraints.txt.
"""

import gc
import sys
from importlib import import_module
from importlib.machinery import PathFinder

_PRELOADED_MODULES = (
    "pyspark.worker",
    "cobought.preprocessing.basket_building",
    "cobought.classification.fitting",  # imports the search, rule and statistics modules
)


def _prefer_installed_pyspark() -> None:
    """Remove Spark's zipped sources from `sys.path`, if PySpark is also installed as a package.

    The archives hold no bytecode, and each task would read their directories again.
    """
    unzipped_entries = [
        entry for entry in sys.path if not entry.endswith((".jar", "pyspark.zip", "-src.zip"))
    ]
    if all(PathFinder.find_spec(name, unzipped_entries) for name in ("pyspark", "py4j")):
        sys.path[:] = unzipped_entries


def run_daemon() -> None:
    """Import the workers' modules, and then serve Spark's requests to fork."""
    gc.disable()  # imports create little garbage, but trigger many collections
    _prefer_installed_pyspark()
    for module_name in _PRELOADED_MODULES:
        import_module(module_name)
    import_module("cobought._kernels.numba_internals").initialize_compiler()
    gc.freeze()  # otherwise each worker's first collection would copy every page
    gc.enable()
    import_module("pyspark.daemon").manager()


if __name__ == "__main__":
    run_daemon()
