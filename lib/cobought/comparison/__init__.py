"""The `compare` job: find the associations that differ between groups of baskets."""
