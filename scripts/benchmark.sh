#!/usr/bin/env bash
# Benchmarks cobought against its baselines. See --help, and docs/performance.md for the method.
source "$(dirname "$0")/setup.sh" benchmark
exec python "$project_root/scripts/benchmarks/run.py" "$@"
