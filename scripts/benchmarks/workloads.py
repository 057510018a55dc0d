"""The workloads that run.py accepts, by name. A workload yields rows of the benchmark table."""

from collections.abc import Callable, Iterator
from functools import partial

import baseline_workloads
import feature_workloads
import scale_workloads
from inputs import Inputs
from results import ResultRow
from runner import Runner
from shard_workload import benchmark_shard_balance
from sweep import benchmark_all_jobs

Workload = Callable[[Inputs, Runner], Iterator[ResultRow]]


def build_fimi_workload(name: str, *, min_count: int, min_confidence: float) -> Workload:
    return partial(
        baseline_workloads.benchmark_fimi_dataset,
        name=name,
        min_count=min_count,
        min_confidence=min_confidence,
    )


def benchmark_rule_application(inputs: Inputs, runner: Runner) -> Iterator[ResultRow]:
    yield from feature_workloads.benchmark_validate(inputs, runner)
    yield from baseline_workloads.benchmark_recommend(inputs, runner)


WORKLOADS: dict[str, Workload] = {
    "500k": baseline_workloads.benchmark_500k_baskets,
    "first-run": feature_workloads.benchmark_kernel_compilation,
    "tiny": baseline_workloads.benchmark_startup,
    "retail": build_fimi_workload("retail", min_count=9, min_confidence=0.5),
    "T10I4D100K": build_fimi_workload("T10I4D100K", min_count=10, min_confidence=0.5),
    "chess": build_fimi_workload("chess", min_count=1900, min_confidence=0.95),
    "mushroom": build_fimi_workload("mushroom", min_count=1400, min_confidence=0.95),
    "3m": baseline_workloads.benchmark_3m_baskets,
    "layouts": feature_workloads.benchmark_layouts_and_cores,
    "shards": benchmark_shard_balance,
    "10m": baseline_workloads.benchmark_10m_baskets,
    "pairs": baseline_workloads.benchmark_pairs,
    "100m": scale_workloads.benchmark_100m_baskets,
    "many-itemsets": scale_workloads.benchmark_many_itemsets,
    "many-rules": scale_workloads.benchmark_many_rules,
    "one-csv": scale_workloads.benchmark_large_csv,
    "awkward": scale_workloads.benchmark_pathological_inputs,
    "customers": feature_workloads.benchmark_customer_counts,
    "journey": feature_workloads.benchmark_substitutes,
    "stores": baseline_workloads.benchmark_store_segments,
    "retail-by-measure": baseline_workloads.benchmark_retail_by_cosine,
    "journey-by-measure": baseline_workloads.benchmark_journey_by_cosine,
    "using-rules": benchmark_rule_application,
    "sweep": benchmark_all_jobs,
}
