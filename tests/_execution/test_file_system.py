import errno
import os

import pytest

from cobought._execution.file_system import LocalFileSystem


def test_local_exists_returns_false_for_missing_path(tmp_path):
    assert not LocalFileSystem().exists(str(tmp_path / "runs"))


def test_local_exists_raises_on_io_error(monkeypatch):
    def raise_io_error(path):
        raise OSError(errno.EIO, "Input/output error")

    with monkeypatch.context() as patch:
        patch.setattr(os, "stat", raise_io_error)
        with pytest.raises(OSError, match="Input/output"):
            LocalFileSystem().exists("runs")
