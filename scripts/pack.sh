#!/usr/bin/env bash
# Builds the artifacts for spark-submit, into dist/ or the directory given as the first argument:
#   cobought.zip         the code, for --py-files where the nodes have the dependencies
#   cobought-env.tar.gz  the code and its dependencies except PySpark, for --archives
#   cobought-*.whl       a wheel that does not require PySpark, for platforms that provide it
# Build on the nodes' platform: the archive contains compiled wheels, and links to this Python.
set -euo pipefail
project_root=$(cd "$(dirname "$0")/.." && pwd)
output_directory=${1:-$project_root/dist}
mkdir -p "$output_directory"
output_directory=$(cd "$output_directory" && pwd)
code_archive=$output_directory/cobought.zip
environment_archive=$output_directory/cobought-env.tar.gz

build_directory=$(mktemp -d)
trap 'rm -rf "$build_directory"' EXIT
source_directory=$build_directory/source
wheel_directory=$build_directory/wheel
packed_venv=$build_directory/env
tools_venv=$build_directory/tools
"${PYTHON:-python3}" -m venv "$packed_venv"
"${PYTHON:-python3}" -m venv "$tools_venv"
python=$packed_venv/bin/python

# Copy the source without its dependency on PySpark. Databricks serverless stops the session when an
# installed package requires pyspark.
mkdir "$source_directory"
cp -R "$project_root/lib" "$project_root/README.md" "$source_directory"
sed '/^ *"pyspark[^"]*",/d' "$project_root/pyproject.toml" >"$source_directory/pyproject.toml"
find "$source_directory" -name __pycache__ -prune -exec rm -rf {} +

(cd "$source_directory/lib" && "$python" -m zipfile --create "$code_archive" cobought)

"$python" -m pip wheel --quiet --no-deps --wheel-dir "$wheel_directory" "$source_directory"
wheel=$output_directory/$(basename "$wheel_directory"/*.whl)
cp "$wheel_directory"/*.whl "$wheel"

"$python" -m pip install --quiet --constraint "$project_root/conf/constraints.txt" "$wheel"
"$tools_venv/bin/pip" install --quiet venv-pack2 setuptools
"$tools_venv/bin/venv-pack" --quiet --force --compress-level 1 --prefix "$packed_venv" \
  --output "$environment_archive"

ls -lh "$code_archive" "$environment_archive" "$wheel"
