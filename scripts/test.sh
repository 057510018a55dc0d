#!/usr/bin/env bash
# Runs the tests. Arguments are passed to pytest: `-m slow` selects the tests that start clusters and browsers.
source "$(dirname "$0")/setup.sh" test
cd "$project_root"
exec pytest --numprocesses 2 --dist loadscope "$@"
