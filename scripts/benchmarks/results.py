"""The rows of the benchmark table, and the check that two runs wrote the same rules."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from measurement import Measurement

SUPPORT_RELATIVE_TOLERANCE = 1e-9
# The weights differ, so that a rule and its reverse get different hashes.
HASH_WEIGHT_BY_SIDE = {"antecedent": 1, "consequent": 3}
TIMEOUT_NOTE = "the baseline timed out"


class ResultRow(NamedTuple):
    """The times of two configurations, which `label` names in the form "A / B"."""

    label: str
    seconds_a: float
    seconds_b: float
    note: str = ""


def compare_runs(label: str, run_a: Measurement, run_b: Measurement) -> ResultRow:
    """Build the row for two runs that must have written the same rules."""
    note = check_same_rules(run_a, run_b)
    peak_gb_a = run_a.usage.peak_total_gb
    peak_gb_b = run_b.usage.peak_total_gb
    if peak_gb_a and peak_gb_b:
        note += f"; {peak_gb_a:.1f} GB against {peak_gb_b:.1f}"
    return ResultRow(label, run_a.seconds, run_b.seconds, note)


def check_same_rules(run_a: Measurement, run_b: Measurement) -> str:
    """Check that two runs wrote the same rules, or pairs, with the same supports.

    Parameters
    ----------
    run_a, run_b : Measurement
        The check is skipped if `run_b` timed out.

    Returns
    -------
    str
        A note for the table, with the number of rules.

    Raises
    ------
    RuntimeError
        If the rules or their supports differ.
    """
    rules_a = _read_hashed_output(run_a.output_directory)
    if run_b.timed_out:
        return f"{len(rules_a):,} rules; {TIMEOUT_NOTE}"
    rules_b = _read_hashed_output(run_b.output_directory)
    if not np.array_equal(rules_a["hash"], rules_b["hash"]):
        raise RuntimeError(f"the rules differ: A has {len(rules_a):,}, and B has {len(rules_b):,}")
    if not np.allclose(
        rules_a["support"], rules_b["support"], rtol=SUPPORT_RELATIVE_TOLERANCE, atol=0
    ):
        raise RuntimeError(f"A and B have the same {len(rules_a):,} rules, but different supports")
    return f"the same {len(rules_a):,} rules"


def count_rules(run: Measurement) -> int:
    return ds.dataset(run.output_directory / "rules").count_rows()


def _read_hashed_output(output_directory: Path) -> pd.DataFrame:
    """Columns `hash` and `support`, sorted, with a row per pair or rule."""
    if (output_directory / "pairs").exists():
        table = _read_hashed_pairs(output_directory / "pairs")
    else:
        table = _read_hashed_rules(output_directory / "rules")
    return table.sort_values(["hash", "support"])


def _read_hashed_pairs(path: Path) -> pd.DataFrame:
    pairs = pd.read_parquet(path, columns=["item_a", "item_b", "n_both"])
    hashes = pd.util.hash_pandas_object(pairs[["item_a", "item_b"]], index=False)
    return pd.DataFrame({"hash": hashes, "support": pairs["n_both"]})


def _read_hashed_rules(path: Path) -> pd.DataFrame:
    """A rule's hash is a sum over its items, so it does not depend on their order."""
    rules = pq.read_table(path, columns=["antecedent", "consequent", "support"])
    hashes = np.zeros(len(rules), np.uint64)
    for side, weight in HASH_WEIGHT_BY_SIDE.items():
        item_lists = rules[side].combine_chunks()
        items = item_lists.flatten().cast("string").to_numpy(zero_copy_only=False)
        rule_indices = item_lists.value_parent_indices().to_numpy()
        np.add.at(hashes, rule_indices, pd.util.hash_array(items) * np.uint64(weight))
    return pd.DataFrame({"hash": hashes, "support": rules["support"]})
