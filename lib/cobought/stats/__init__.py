"""Interest measures, confidence intervals and significance tests from counts, without Spark."""
