"""Infer the format of input files from their names."""

import re
from collections import Counter

from cobought._execution.paths import to_local_path
from cobought._messages import format_list
from cobought.exceptions import CoboughtError
from cobought.io.input_directory import InputDirectory, get_base_name

# "csv" stands for every file that the text reader opens, including archives and workbooks.
_EXTENSIONS_BY_FORMAT = {
    "csv": ("csv", "tsv", "tab", "txt", "psv", "zip", "xlsx", "xlsm", "xls", "xlsb", "ods"),
    "json": ("json", "jsonl", "ndjson"),
    "parquet": ("parquet", "parq", "pq"),
    "orc": ("orc",),
    "dat": ("dat",),
}
_FORMAT_BY_EXTENSION = {
    extension: file_format
    for file_format, extensions in _EXTENSIONS_BY_FORMAT.items()
    for extension in extensions
}
_UNSUPPORTED_FORMAT_NAMES = {
    "arff": "Weka's ARFF",
    "basket": "Orange's basket",
    "avro": "Avro",
    "xml": "XML",
}
_DEFAULT_FORMAT = "parquet"
_COMPRESSION_SUFFIX = re.compile(r"\.(gz|bz2|snappy|zst|deflate)$")
# Documentation, and the lock files of Microsoft Office.
_NON_DATA_NAME = re.compile(r"(readme|licen[cs]e|changelog)\b|~\$", re.IGNORECASE)
_MAX_LISTED_FILES = 5


def detect_file_format(path: str) -> str:
    """Infer a file's format from its extension, ignoring a compression suffix.

    Returns
    -------
    str
        A supported format; "note" for a file such as a README; or else the extension itself,
        which is empty if the name has none.
    """
    name = get_base_name(path).lower()
    if _NON_DATA_NAME.match(name):
        return "note"
    _, dot, extension = _COMPRESSION_SUFFIX.sub("", name).rpartition(".")
    return _FORMAT_BY_EXTENSION.get(extension, extension) if dot else ""


def detect_directory_format(directory: InputDirectory, requested_format: str | None) -> str:
    """Determine the one format of all the input files.

    Parameters
    ----------
    directory : InputDirectory
        Files without an extension are assumed to have the format of the others.
    requested_format : str or None
        The format that the user gave, which overrides the extensions.

    Returns
    -------
    str
        "csv", "dat", "json", "orc" or "parquet", which is the default.

    Raises
    ------
    CoboughtError
        If the format is known to be unsupported, or the extensions indicate several formats: a
        backup or a README would otherwise be read as baskets.
    """
    format_by_uri = {uri: detect_file_format(uri) for uri in directory.files}
    file_counts = Counter(filter(None, format_by_uri.values()))

    def get_priority(file_format: str) -> tuple[bool, bool, int]:
        is_supported = file_format in _EXTENSIONS_BY_FORMAT
        return file_format == requested_format, is_supported, file_counts[file_format]

    main_format = max(file_counts, key=get_priority, default="")
    if main_format in _UNSUPPORTED_FORMAT_NAMES:
        raise build_unsupported_format_error(directory.path, _UNSUPPORTED_FORMAT_NAMES[main_format])
    other_files = [uri for uri in directory.files if format_by_uri[uri] not in ("", main_format)]
    if other_files:
        example_uri = next(uri for uri in directory.files if format_by_uri[uri] == main_format)
        raise _build_mixed_formats_error(directory, example_uri, other_files)
    return requested_format or _FORMAT_BY_EXTENSION.get(main_format, _DEFAULT_FORMAT)


def build_unsupported_format_error(path: str, format_name: str) -> CoboughtError:
    """Build the error for a file in a recognized format that has no reader."""
    return CoboughtError(
        f"{path} is in {format_name} format, which cobought does not read. Save it as CSV."
    )


def _build_mixed_formats_error(
    directory: InputDirectory, example_uri: str, other_files: list[str]
) -> CoboughtError:
    """Name `other_files`, and suggest a glob pattern for the files like `example_uri`."""
    depth = len(directory.list_subdirectories(example_uri))
    extension = example_uri.rpartition(".")[2]
    pattern = f"{to_local_path(directory.base_uri)}/{'*/' * depth}*.{extension}"
    other_names = format_list(map(directory.get_relative_path, other_files), _MAX_LISTED_FILES)
    return CoboughtError(
        f"{directory.path} also contains {other_names}, in another format than its other files. "
        f"Move those elsewhere, or use a pattern such as '{pattern}'."
    )
