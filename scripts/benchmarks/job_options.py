"""Job options that several workloads share."""

from baseline_programs import NULL_INVARIANT_MEASURES

THRESHOLDS_500K = {"min_count": 50, "min_confidence": 0.3}
THRESHOLDS_3M = {"min_count": 150, "min_confidence": 0.3}
THRESHOLDS_10M = {"min_count": 500, "min_confidence": 0.3}

NO_LENGTH_LIMIT = {"max_length": 0}  # the baselines have none
# The same rules and measures as the MLlib baseline.
MLLIB_EQUIVALENT = {"measures": ",".join(NULL_INVARIANT_MEASURES), **NO_LENGTH_LIMIT}
