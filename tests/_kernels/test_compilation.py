"""The disk cache of kernels, and the private Numba API that it depends on."""

import os
import shutil
from pathlib import Path

import numba
import pytest

from cobought._kernels import compilation

pytestmark = pytest.mark.core


def test_hash_package_sources_changes_with_any_source_file(tmp_path, monkeypatch):
    package = tmp_path / "edited_package"
    package.mkdir()
    (package / "__init__.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    hashes = set()
    for source in ("WIDTH = 16", "WIDTH = 32"):
        (package / "steps.py").write_text(source)
        hashes.add(compilation.hash_package_sources(package.name))
    assert len(hashes) == 2


def test_hash_package_sources_reads_a_zip_file(tmp_path, monkeypatch):
    source_directory = Path(compilation.__file__).parent
    shutil.copytree(
        source_directory, tmp_path / "zipped_package", ignore=shutil.ignore_patterns("__pycache__")
    )
    archive = shutil.make_archive(str(tmp_path / "archive"), "zip", tmp_path, "zipped_package")
    monkeypatch.syspath_prepend(archive)
    assert compilation.hash_package_sources("zipped_package") == compilation.SOURCE_HASH


def test_kernel_reuses_its_disk_cache_only_for_the_same_source_hash(tmp_path, monkeypatch):
    """The kernel's file is unchanged, so Numba alone would return the stale constant."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    path = tmp_path / "cached_kernel.py"
    path.write_text("def get_width():\n    return WIDTH\n")

    def run_kernel(source_hash, width):
        monkeypatch.setattr(compilation, "SOURCE_HASH", source_hash)
        namespace = {"__name__": __name__, "WIDTH": width}
        exec(compile(path.read_text(), path, "exec"), namespace)
        return compilation.kernel(namespace["get_width"])()

    assert run_kernel("first", width=16) == 16
    assert run_kernel("first", width=32) == 16
    assert run_kernel("second", width=32) == 32


def test_kernel_compiles_without_a_writable_cache_directory(monkeypatch):
    def raise_permission_error(*_arguments, **_keywords):
        raise PermissionError

    monkeypatch.setattr(os, "makedirs", raise_permission_error)
    assert compilation.kernel(lambda value: value + 1)(1) == 2
