"""Distributed execution: block datasets, caching, file systems and platform capabilities."""
