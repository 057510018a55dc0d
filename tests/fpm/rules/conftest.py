"""Every test in this directory runs with small batches."""
