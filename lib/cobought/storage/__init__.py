"""Run metadata, run keys, retention, and the stores that publish runs atomically."""
