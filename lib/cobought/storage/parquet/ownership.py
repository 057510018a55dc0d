"""Refuse to replace or delete files in an output directory that cobought did not write."""

from cobought._execution.file_system import FileSystem
from cobought._messages import OPTION, format_list
from cobought.exceptions import CoboughtError
from cobought.storage.latest import LATEST_RUNS_FILE, LATEST_RUNS_TABLE
from cobought.storage.parquet.paths import RunPaths
from cobought.storage.runs_table import RUNS_TABLE, FileManifest, read_file_manifest

_MAX_LISTED_FILES = 3


def check_latest_runs_ownership(file_system: FileSystem, root: str) -> None:
    """Raise CoboughtError if `latest_runs` has a visible file that cobought did not write."""
    directory = f"{root}/{LATEST_RUNS_TABLE}"
    foreign_names = [
        name
        for name in file_system.list_names(directory)
        if name != LATEST_RUNS_FILE and not name.startswith((".", "_"))
    ]
    if foreign_names:
        raise _build_foreign_files_error(directory, foreign_names, OPTION.output)


def check_run_ownership(file_system: FileSystem, paths: RunPaths, database: str | None) -> None:
    """Check that the partitions of a run may be replaced or dropped.

    Parameters
    ----------
    file_system : FileSystem
        The file system of the output directory.
    paths : RunPaths
        The run. It need not exist.
    database : str or None
        The database whose tables the caller will update along with the files.

    Raises
    ------
    CoboughtError
        If a partition has a file that the run's metadata does not list, or if the run is
        registered in a database other than `database`.
    """
    manifest = _read_manifest(file_system, paths)
    owned_files = set(manifest.files)
    for table_name in paths.table_names:
        directory = paths.get_partition_directory(table_name)
        foreign_names = [
            name
            for name in file_system.list_names(directory)
            if f"{table_name}/{name}" not in owned_files
        ]
        if foreign_names:
            options = f"{OPTION.run} or {OPTION.output}"
            raise _build_foreign_files_error(directory, foreign_names, options)
    if manifest.database not in (None, database):
        raise CoboughtError(
            f"the run is registered in a catalog. Add {OPTION.output_database(manifest.database)}."
        )


def _read_manifest(file_system: FileSystem, paths: RunPaths) -> FileManifest:
    """Return the run's manifest, extended by the files of its partition of `runs`."""
    directory = paths.get_partition_directory(RUNS_TABLE)
    names = file_system.list_names(directory)
    writer_markers = [f"{RUNS_TABLE}/{name}" for name in names if name.startswith("_")]  # _SUCCESS
    metadata_name = next((name for name in names if name.endswith(".parquet")), None)
    if metadata_name is None:
        return FileManifest(files=writer_markers, database=None)
    manifest = read_file_manifest(file_system.read(f"{directory}/{metadata_name}"), paths.key)
    files = [*manifest.files, f"{RUNS_TABLE}/{metadata_name}", *writer_markers]
    return FileManifest(files=files, database=manifest.database)


def _build_foreign_files_error(directory: str, names: list[str], options: str) -> CoboughtError:
    return CoboughtError(
        f"{directory} contains {format_list(names, _MAX_LISTED_FILES)}, which cobought did not "
        f"write. Move that elsewhere, or choose another {options}."
    )
