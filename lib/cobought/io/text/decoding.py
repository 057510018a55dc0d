"""Decode a file's bytes to delimited text.

This extracts archives, converts workbooks and JSON arrays to CSV, and detects the encoding and the
delimiter.
"""

import csv
import gzip
import io
import json
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from datetime import datetime, time
from functools import partial
from itertools import islice
from typing import IO, Any, NamedTuple, cast

from cobought._execution.errors import explain_read_error
from cobought._messages import OPTION, format_list
from cobought.exceptions import CoboughtError
from cobought.io.column_names import normalize_column_name, normalize_column_names
from cobought.io.file_formats import build_unsupported_format_error, detect_file_format
from cobought.io.input_files import FileSplit, InputFile, build_empty_file_error

MAX_IN_MEMORY_BYTES = 1 << 30  # limit for a file that cannot be streamed
SCAN_BYTES = 1 << 22
SAMPLE_LINES = 2000
SAMPLE_CHARACTERS = 30_000
_HEADER_SEARCH_ROWS = 50  # per sheet of a workbook
_ZIP_ENCRYPTED_FLAG = 0x1
_CONTEXT_BYTES = 20  # of ASCII before a non-ASCII byte, for the encoding detector
_ENCODING_BY_BOM = {
    b"\xef\xbb\xbf": "utf-8-sig",
    b"\xff\xfe\0\0": "utf-32",
    b"\xff\xfe": "utf-16",
    b"\xfe\xff": "utf-16",
}
# A long line is truncated after an ASCII byte, which ends a character in any encoding.
_NON_ASCII_SPAN = re.compile(rb"[\x80-\xff][^\r\n]{0,2000}[\x80-\xff]*[^\r\n]?")
_UTF_8_ACCENT = re.compile(rb"\xc3[\xa0-\xbf]|\xe2\x80[\x80-\xbf]")
_UNSUPPORTED_FORMAT_SIGNATURES = {
    "Weka's ARFF": re.compile(r"^@(relation|attribute)\s", re.IGNORECASE | re.MULTILINE),
    "SPMF's": re.compile(r"^@(ITEM=|CONVERTED_FROM)|\A(\d+ )+-1 .*-2$", re.MULTILINE),
}


@dataclass(frozen=True)
class TextFormat:
    """The user's settings for text files. An encoding or delimiter of None is detected."""

    encoding: str | None = None
    delimiter: str | None = None
    expected_columns: tuple[
        str, ...
    ] = ()  # column names from the options, which identify the header
    no_header: bool = False
    sheets: tuple[str, ...] = ()
    legacy_encoding: str | None = None  # applies only to a file that is not Unicode
    # The first file's header line and delimiter. A file with the same header is not sniffed.
    header_and_delimiter: tuple[str, str] | None = None


Opener = Callable[[], AbstractContextManager[IO[bytes]]]


class TextFile(NamedTuple):
    """A source of delimited text, with its detected encoding and delimiter."""

    path: str
    open: Opener
    encoding: str
    delimiter: str
    format: str = ""  # the source's format, if it was converted to delimited text
    split: FileSplit | None = None  # the byte range that this task reads
    first_line: str = ""

    @property
    def preceding_line_count(self) -> int:
        return self.split.preceding_line_count if self.split else 0

    @contextmanager
    def open_text(self) -> Iterator[io.TextIOWrapper]:
        """Open the file, or its split, as text. Read and decoding errors name the path."""
        with _explain_read_errors(self.path), self.open() as stream:
            if self.split:
                stream.seek(self.split.start)
                stream = io.BytesIO(stream.read(self.split.stop - self.split.start))
            try:
                yield io.TextIOWrapper(stream, self.encoding)
            except UnicodeError:
                raise _build_decoding_error(self.path, self.encoding) from None


def open_text_sources(file: InputFile, text_format: TextFormat) -> Iterator[TextFile]:
    """Yield the delimited text in `file`: one source per archive member or selected sheet.

    Raises `CoboughtError` if the file is empty, corrupt or too large, or its encoding is uncertain.
    """
    if file.content is not None:
        _check_size(file.path, file.size, "a text file in remote storage")
    if file.split:
        text_format = replace(text_format, encoding=file.split.encoding)
    return (
        member._replace(split=file.split)
        for member in _iter_text_sources(file.path, file.open, text_format)
    )


def is_splittable(path: str) -> bool:
    """Return whether the file needs no decompression or conversion, so that it can be split."""
    return (
        not _get_extension(path).startswith(("gz", "zip", "xls", "ods"))
        and detect_file_format(path) != "json"
    )


def _get_extension(path: str) -> str:
    return path.lower().rpartition(".")[2]


def _build_decoding_error(path: str, encoding: str) -> CoboughtError:
    name = encoding.removesuffix("-sig")
    return CoboughtError(f"{path} is not {name} text. Set {OPTION.encoding}, or {OPTION.format}.")


@contextmanager
def _explain_read_errors(path: str) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile, NotImplementedError) as error:
        raise explain_read_error(error, path, f"{error}. Repair or remove it.") from None


def _iter_text_sources(path: str, opener: Opener, text_format: TextFormat) -> Iterator[TextFile]:
    extension = _get_extension(path)
    with _explain_read_errors(path):
        if extension == "gz":
            yield _detect_text_format(path, partial(_open_gzip, opener), text_format)
        elif extension == "zip":
            with opener() as stream:
                yield from _iter_archive_members(path, zipfile.ZipFile(stream), text_format)
        elif extension.startswith(("xls", "ods")):
            yield from _iter_sheets(path, _read_all_bytes(path, opener, "a workbook"), text_format)
        else:
            yield _detect_text_format(path, opener, text_format)


@contextmanager
def _open_gzip(opener: Opener) -> Iterator[IO[bytes]]:
    with opener() as compressed_stream, gzip.open(compressed_stream) as stream:
        yield cast(IO[bytes], stream)


def _read_all_bytes(path: str, opener: Opener, description: str) -> bytes:
    with opener() as stream:
        data = stream.read(MAX_IN_MEMORY_BYTES + 1)
    _check_size(path, len(data), description)
    return data


def _iter_archive_members(
    path: str, archive: zipfile.ZipFile, text_format: TextFormat
) -> Iterator[TextFile]:
    members = [
        member
        for member in archive.infolist()
        if not (member.is_dir() or re.search(r"(^|/)[._]", member.filename))
    ]
    if not members:
        raise build_empty_file_error(path)
    for member in members:
        if (
            detect_file_format(member.filename) not in ("csv", "dat")
            or member.flag_bits & _ZIP_ENCRYPTED_FLAG
        ):
            raise CoboughtError(
                f"{path} contains {member.filename}, which is encrypted, or is neither delimited "
                f"text nor a workbook. Extract the archive, and set {OPTION.input} to its data."
            )
    for member in members:
        yield from _iter_text_sources(
            f"{path}: {member.filename}", partial(archive.open, member), text_format
        )


def _iter_sheets(path: str, data: bytes, text_format: TextFormat) -> Iterator[TextFile]:
    """Convert the requested sheets, or else the only one with the expected columns, to CSV."""
    import python_calamine

    try:
        workbook = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = {name: workbook.get_sheet_by_name(name) for name in workbook.sheet_names}
    except python_calamine.CalamineError as error:
        raise OSError(error) from None
    non_empty_sheets = [name for name, sheet in sheets.items() if sheet.height]
    if not non_empty_sheets:
        raise build_empty_file_error(path)
    expected_names = normalize_column_names(text_format.expected_columns)
    matching_sheets = [
        name
        for name in non_empty_sheets
        if expected_names
        & {
            normalize_column_name(str(cell))
            for row in sheets[name].to_python(nrows=_HEADER_SEARCH_ROWS)
            for cell in row
        }
    ]
    selected_sheets = list(text_format.sheets) or matching_sheets or non_empty_sheets
    if not set(selected_sheets) <= sheets.keys() or (
        len(selected_sheets) > 1 and not text_format.sheets
    ):
        raise CoboughtError(
            f"{path} has the sheets {format_list(non_empty_sheets)}. "
            f"Set {OPTION.sheet} to one or more."
        )
    for name in selected_sheets:
        rows = (map(_to_displayed_value, row) for row in sheets[name].iter_rows())
        yield from_rows(
            f"{path}, sheet {name}", rows, f"Excel, sheet {format_list(selected_sheets)}"
        )


def _to_displayed_value(cell: Any) -> Any:
    """Restore integers and dates, which a workbook stores as floats and datetimes."""
    if isinstance(cell, float) and cell.is_integer():
        return int(cell)
    return cell.date() if isinstance(cell, datetime) and cell.time() == time() else cell


def from_rows(
    path: str, rows: Iterable[Iterable[Any]], source_format: str, delimiter: str = ","
) -> TextFile:
    """Serialize `rows` as in-memory delimited text."""
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows(rows)
    return TextFile(
        path, partial(io.BytesIO, text.getvalue().encode()), "utf-8", delimiter, source_format
    )


def _detect_text_format(path: str, opener: Opener, text_format: TextFormat) -> TextFile:
    import clevercsv

    encoding = text_format.encoding or _detect_encoding(path, opener, text_format.legacy_encoding)
    file = TextFile(path, opener, "utf-8-sig" if encoding == "utf-8" else encoding, ",")
    if detect_file_format(path) == "json":
        return _convert_json_arrays(file)
    with file.open_text() as lines:
        sample = "".join(lines.readlines(SAMPLE_CHARACTERS))[: 2 * SAMPLE_CHARACTERS]
    if not sample.strip():
        raise build_empty_file_error(path)
    if sample.count("\0") > len(sample) / 4:
        raise _build_decoding_error(path, file.encoding)
    for format_name, signature in _UNSUPPORTED_FORMAT_SIGNATURES.items():
        if signature.search(sample):
            raise build_unsupported_format_error(path, format_name)
    delimiter = text_format.delimiter or (" " if detect_file_format(path) == "dat" else None)
    if not delimiter and text_format.header_and_delimiter:
        known_header, known_delimiter = text_format.header_and_delimiter
        if sample.startswith(known_header):
            delimiter = known_delimiter  # sniffing takes longer than parsing a small file
    dialect = None if delimiter else clevercsv.Sniffer().sniff(sample.replace("\0", ""), ",;\t|")
    delimiter = delimiter or getattr(dialect, "delimiter", "") or ","
    return file._replace(delimiter=delimiter, first_line=sample.partition("\n")[0] + "\n")


def _convert_json_arrays(file: TextFile) -> TextFile:
    """Convert baskets that are JSON arrays, one per line or in an outer array, to CSV."""
    with file.open_text() as lines:
        text = lines.read(MAX_IN_MEMORY_BYTES + 1)
    _check_size(file.path, len(text), "a file of JSON arrays")
    text = text.strip()
    if not re.match(r"\[\s*\[", text):
        text = "[" + re.sub(r"\]\s*\n\s*\[", "],[", text) + "]"
    try:
        rows = json.loads(text, parse_float=str)
    except ValueError as error:
        raise CoboughtError(f"{file.path} is not well-formed JSON: {error}. Repair it.") from None
    if not all(isinstance(row, list) and not {dict, list} & set(map(type, row)) for row in rows):
        raise CoboughtError(f"{file.path} must contain JSON objects, or arrays of scalar items.")
    return from_rows(file.path, rows, "json")


def _iter_non_ascii_lines(stream: IO[bytes]) -> Iterator[bytes]:
    """Yield the lines that are not ASCII, each from shortly before its first non-ASCII byte."""
    while data := bytearray(stream.read(SCAN_BYTES)):
        while data[-1] > 0x7F and (byte := stream.read(1)):
            data += byte
        end = 0
        for match in [] if data.isascii() else _NON_ASCII_SPAN.finditer(data):
            start = max(match.start() - _CONTEXT_BYTES, end)
            end = match.end()
            yield bytes(data[start:end].splitlines()[-1])


def _detect_encoding(path: str, opener: Opener, legacy_encoding: str | None) -> str:
    """Detection of legacy encodings is unreliable, so only cp1252 is accepted without asking."""
    import chardetng_py

    with opener() as stream:
        first_bytes = stream.read(4)
        if bom_encoding := next(
            (name for bom, name in _ENCODING_BY_BOM.items() if first_bytes.startswith(bom)), None
        ):
            return bom_encoding
        stream.seek(0)
        sample = b"\n".join(islice(_iter_non_ascii_lines(stream), SAMPLE_LINES))
    if not sample:
        return "utf-8"
    detected = chardetng_py.detect(sample, allow_utf8=True).lower()
    if detected != "utf-8" and legacy_encoding and not legacy_encoding.startswith("utf"):
        return legacy_encoding
    if (
        detected != "utf-8"
        and _UTF_8_ACCENT.search(sample)
        and not detected.startswith(("gb", "big"))
    ):
        raise CoboughtError(
            f"{path} mixes UTF-8 with another encoding. Save it again, or set {OPTION.encoding}."
        )
    if detected not in ("utf-8", "windows-1252"):
        word = re.findall(r"\w*[^\0-\x7f]\w*", sample.decode(detected, "replace"))[0]
        raise CoboughtError(
            f'{path} is not UTF-8. As {detected} it holds "{word}". If that is right, add '
            f"{OPTION.encoding(detected)}; or else name its encoding, such as "
            f"{OPTION.encoding('cp1252')}."
        )
    return detected.replace("windows-", "cp")


def _check_size(path: str, size: int, description: str) -> None:
    if size > MAX_IN_MEMORY_BYTES:
        raise CoboughtError(
            f"{path} is larger than {MAX_IN_MEMORY_BYTES >> 30} GiB, the limit for {description}. "
            "Split it into several files, or convert it to Parquet."
        )
