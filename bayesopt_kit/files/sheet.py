"""A CSV file as a header and rows of text, whatever its delimiter and whatever lies above it."""

import csv
import io
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice

from bayesopt_kit.errors import InvalidInput

File = str | os.PathLike[str]
Row = tuple[int, list[str]]  # Its number, as a spreadsheet shows it, and its cells.

MAX_BYTES = 200_000_000
MAX_ROWS = 1_000_000
MAX_COLUMNS = 20_000
MAX_HEADER_ROW = 100
DELIMITERS = (",", ";", "\t", "|")
DECLARED_DELIMITER = re.compile(r'"?sep=(.)"?\s*$', re.I)
SPLIT_NUMBER = re.compile(r"(^|,)-?\d+,\d+,")
OTHER_ENCODINGS = (
    "save it as CSV UTF-8, or give its encoding: cp1252 for Excel's plain CSV in Western "
    "languages, utf-16 for its Unicode Text"
)


@dataclass
class Sheet:
    delimiter: str
    header_row: int
    header: list[str]
    rows: list[Row]

    def column(self, index: int) -> list[str]:
        return [cells[index] if index < len(cells) else "" for _, cells in self.rows]


def read_sheet(
    path: File, encoding: str, delimiter: str | None, score: Callable[[list[str]], int]
) -> Sheet:
    """The header is the first of the rows that `score` highest, under any delimiter."""
    lines = io.StringIO(_text(path, encoding), newline="").readlines()
    if delimiter is None and lines and (declared := DECLARED_DELIMITER.match(lines[0])):
        delimiter = declared[1]
    candidates = DELIMITERS if delimiter is None else [checked_delimiter(delimiter)]
    with _long_cells_allowed():
        delimiter, header_row = _find_header(lines, candidates, score)
        rows = islice(_rows(lines, delimiter), header_row - 1, None)
        _, header = next(rows, (0, []))
        if not any(header):
            raise InvalidInput("it is empty")
        if len(header) > MAX_COLUMNS:
            raise InvalidInput(f"it has more than {MAX_COLUMNS:,} columns")
        body = list(islice(_body(rows, header), MAX_ROWS + 1))
    if len(body) > MAX_ROWS:
        raise InvalidInput(f"it has more than {MAX_ROWS:,} rows; split it")
    _check_widths(body, len(header), delimiter)
    return Sheet(delimiter, header_row, header, body)


def checked_delimiter(delimiter: str) -> str:
    if not (isinstance(delimiter, str) and re.fullmatch(r"[^\w\"'.+\r\n-]", delimiter)):
        raise InvalidInput(f"the delimiter must be one mark, such as ';'; got {delimiter!r}")
    return delimiter


def _text(path: File, encoding: str) -> str:
    with open(os.path.expanduser(path), "rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise InvalidInput(f"it is larger than {MAX_BYTES // 10**6} MB; split it")
    try:
        text = data.decode(encoding)
    except LookupError:
        raise InvalidInput(f"there is no encoding named {encoding!r}") from None
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InvalidInput(f"line {line} is not {encoding} text; {OTHER_ENCODINGS}") from None
    if "\0" in text:
        raise InvalidInput(f"it is not {encoding} text; {OTHER_ENCODINGS}")
    # Files that were joined end to end have a byte-order mark each.
    return text.removeprefix("\ufeff").replace("\n\ufeff", "\n")


@contextmanager
def _long_cells_allowed() -> Iterator[None]:
    """A learning curve or a traceback can pass the csv module's limit."""
    limit = csv.field_size_limit(MAX_BYTES)
    try:
        yield
    finally:
        csv.field_size_limit(limit)


def _find_header(
    lines: list[str], delimiters: tuple[str, ...] | list[str], score: Callable[[list[str]], int]
) -> tuple[str, int]:
    best, found = (0, 0), (delimiters[0], 1)
    for delimiter in delimiters:
        with suppress(InvalidInput):  # Under the wrong delimiter, quotes need not pair up.
            for number, cells in islice(_rows(lines, delimiter), MAX_HEADER_ROW):
                # If no name is known, the widest row is the likeliest to show in the error.
                known = score(cells[:MAX_COLUMNS])
                rank = (known, 0 if known else sum(map(bool, cells)))
                if rank > best:
                    best, found = rank, (delimiter, number)
    return found


def _rows(lines: list[str], delimiter: str) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    start = 0
    for number, cells in enumerate(reader, start=1):
        if reader.line_num > start + 1:  # A stray quote would swallow the rows that follow it.
            record = lines[start : reader.line_num]
            try:
                next(csv.reader(record, delimiter=delimiter, skipinitialspace=True, strict=True))
            except csv.Error:
                raise InvalidInput(f"row {number} opens a quote that it does not close") from None
        start = reader.line_num
        yield number, [cell.strip() for cell in cells]


def _body(rows: Iterator[Row], header: list[str]) -> Iterator[Row]:
    width = len(header)
    for number, cells in rows:
        if not any(cells) or cells == header:
            continue
        if cells[0].startswith("# ") and (len(cells) < width or not any(cells[1:])):
            continue  # A comment. A full row may well start with a label such as "# 12".
        yield number, cells


def _check_widths(body: list[Row], width: int, delimiter: str) -> None:
    """An unquoted 0,5 shifts the cells after it, even if all it pushes out is an empty one."""
    may_be_split = delimiter == "," and any(len(cells) == width for _, cells in body)
    for number, cells in body:
        if any(cells[width:]) or (
            len(cells) > width and may_be_split and SPLIT_NUMBER.search(",".join(cells))
        ):
            raise InvalidInput(
                f"row {number} has {len(cells)} cells and the header {width}; "
                "a cell that holds the delimiter, such as a decimal comma, needs quotes"
            )
