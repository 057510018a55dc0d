#!/usr/bin/env bash
# Sourced by the other scripts: checks the Java and Python versions, installs the project into .venv,
# puts .venv/bin on PATH, and sets $project_root. Arguments are the extras to install.
set -euo pipefail
project_root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv_directory=$project_root/.venv

java_command=${JAVA_HOME:+$JAVA_HOME/bin/}java
java_version=$("$java_command" -version 2>&1 | sed -n 's/.* version "\([0-9]*\).*/\1/p' || true)
if [ "${java_version:-0}" -lt 17 ]; then
  echo "cobought needs Java 17 or later, and found ${java_version:+version }${java_version:-none}." \
    "Install it (on Debian or Ubuntu: apt install openjdk-17-jre-headless), or set JAVA_HOME." >&2
  exit 2
fi

if [ ! -x "$venv_directory/bin/pip" ]; then
  if ! "${PYTHON:-python3}" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
    echo "cobought needs Python 3.11 or later. Install it, or set PYTHON to it." >&2
    exit 2
  fi
  "${PYTHON:-python3}" -m venv "$venv_directory"
fi

extras=$(IFS=,; echo "$*")
constraints_file=$project_root/conf/constraints.txt
# Install again only if the dependencies or the extras have changed.
dependency_checksum=$(cat "$project_root/pyproject.toml" "$constraints_file" | cksum | cut -d' ' -f1)
stamp_file=$venv_directory/.installed-$dependency_checksum-$extras
if [ ! -e "$stamp_file" ]; then
  echo "Installing into .venv; the first time takes a few minutes." >&2
  "$venv_directory/bin/pip" install --quiet --constraint "$constraints_file" \
    --editable "$project_root${extras:+[$extras]}" >&2
  touch "$stamp_file"
fi
export PATH=$venv_directory/bin:$PATH
