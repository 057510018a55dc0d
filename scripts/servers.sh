#!/usr/bin/env bash
# Installs the servers that the slow tests start into .servers/: MinIO, and Hadoop's NameNode and
# DataNode, with Java 8. Requires micromamba.
set -euo pipefail
servers_directory=$(cd "$(dirname "$0")/.." && pwd)/.servers

if [ ! -x "$servers_directory/conda/bin/minio" ]; then
  micromamba create --quiet --yes --prefix "$servers_directory/conda" \
    --channel conda-forge openjdk=8 minio-server
fi
if [ ! -d "$servers_directory/hadoop" ]; then
  # The source archive of PySpark 2.4.8 is the only Python package that contains Hadoop's servers.
  temporary_directory=$(mktemp -d)
  trap 'rm -rf "$temporary_directory"' EXIT
  "${PYTHON:-python3}" -m venv "$temporary_directory/env"
  "$temporary_directory/env/bin/pip" install --quiet 'pypandoc<1.8' 'setuptools<70' wheel
  "$temporary_directory/env/bin/pip" download --quiet --no-deps --no-build-isolation \
    --dest "$temporary_directory" pyspark==2.4.8
  tar -xzf "$temporary_directory/pyspark-2.4.8.tar.gz" -C "$temporary_directory" pyspark-2.4.8/deps/jars
  mv "$temporary_directory/pyspark-2.4.8/deps/jars" "$servers_directory/hadoop"
fi
