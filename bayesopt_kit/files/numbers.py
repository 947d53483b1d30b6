"""Numbers as people write them: with a decimal point or comma, and with or without groups."""

import math
import re
import reprlib

from bayesopt_kit.errors import InvalidInput

MARKS = (".", ",")
NOT_FINITE = re.compile(r"[+-]?(nan|inf|infinity)", re.A | re.I)
TWO_MARKS = re.compile(r"[.,]\d{3}[.,]")
# The minus sign, and the full-width forms of East Asian keyboards.
TO_ASCII = {0x2212: "-"} | {ord(letter) + 0xFEE0: letter for letter in "0123456789.+-"}
SPACERS = " '\N{RIGHT SINGLE QUOTATION MARK}\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\u2009"


class Notation:
    """One of the two ways to write a number."""

    def __init__(self, mark: str) -> None:
        spacers = SPACERS + ("," if mark == "." else ".")
        self._mark = mark
        self._plain = re.compile(rf"[+-]?(\d+([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d+)?", re.A)
        # Groups of two, as in 12,34,567, are India's.
        self._grouped = re.compile(
            rf"[+-]?[1-9]\d{{0,2}}([{spacers}])((\d{{3}}\1)*|(?<=,)(\d\d,)+)\d{{3}}([{mark}]\d*)?",
            re.A,
        )

    def is_plain(self, text: str) -> bool:
        """Whether it is a number with no groups."""
        return bool(self._plain.fullmatch(text) or NOT_FINITE.fullmatch(text))

    def read(self, cell: str) -> str | None:
        """The number as Python writes it, or `None` if this notation has no such number."""
        if self._plain.fullmatch(cell):
            return cell.replace(self._mark, ".")
        if not cell.isascii() and (narrow := cell.translate(TO_ASCII)) != cell:
            return self.read(narrow)
        if grouped := self._grouped.fullmatch(cell):
            return cell.replace(grouped[1], "").replace(self._mark, ".")
        return cell if NOT_FINITE.fullmatch(cell) else None


POINT, COMMA = map(Notation, MARKS)


class Numbers:
    """Reads a column's numbers. The trouble is 1.234, which is about one or about a thousand.

    Args:
        mark: The decimal mark, if it is known.
        grouped: Whether the other mark is known to separate thousands.
        strict: Refuse a number with the other decimal mark.
    """

    def __init__(self, mark: str | None = ".", grouped: bool = False, strict: bool = True) -> None:
        self.mark = mark
        self._usual, self._other = (COMMA, POINT) if mark == "," else (POINT, COMMA)
        self._grouped, self._strict = grouped, strict

    def text(self, cell: str) -> str | None:
        """The number as Python writes it, if the cell is one."""
        usual = self._usual.read(cell)
        if usual is None:
            return None if self._strict else self._other.read(cell)
        settled = self.mark is not None and (self._grouped or self.mark in cell)
        if not settled and (other := self._other.read(cell)) not in (None, usual):
            raise InvalidInput(
                f"{cell!r} could be {usual} or {other}; give the decimal mark, '.' or ','"
            )
        return usual

    def real(self, cell: str) -> float:
        return float(self._required(cell))

    def exact(self, cell: str) -> int | float:
        """An int if it is written as one, since a float would round a long one."""
        text = self._required(cell)
        return int(text) if text.lstrip("+-").isdigit() and len(text) < 300 else float(text)

    def _required(self, cell: str) -> str:
        if (text := self.text(cell)) is not None:
            return text
        problem = f"{reprlib.repr(cell)} is not a number"
        if self._other.read(cell):
            problem += f" with the decimal mark {self.mark!r}"
        elif self.text(cell.removesuffix("%").strip()):
            problem += "; write it without the % sign, in the study's own units"
        raise InvalidInput(problem)


def is_rounding(saved: object, exact: object) -> bool:
    """A spreadsheet saves a float as it shows it, which may be just 1.23E-05."""
    if not (isinstance(saved, float) and isinstance(exact, float)):
        return saved is exact or repr(saved) == repr(exact)
    return math.isclose(saved, exact, rel_tol=1e-14) or (
        math.isclose(saved, exact, rel_tol=0.01)
        and any(saved == float(f"{exact:.{digits}g}") for digits in range(3, 16))
    )


def infer(columns: dict[int, set[str]], delimiter: str) -> dict[int, Numbers]:
    """A reader for each column of cells, from those cells that can be read in only one way."""
    shown = {index: _marks_shown(cells) for index, cells in columns.items()}
    in_file = set[str]().union(*shown.values())
    american = delimiter == "," and in_file == {"."}
    readers = {}
    for index, cells in columns.items():
        marks = shown[index] or in_file or ({"."} if delimiter == "," else set())
        grouped = american or any(map(TWO_MARKS.search, cells))
        readers[index] = Numbers(min(marks) if len(marks) == 1 else None, grouped, strict=False)
    return readers


def _marks_shown(cells: set[str]) -> set[str]:
    shown = set()
    for cell in cells:
        if "," in cell or cell.count(".") > ("." in shown):  # Others can show nothing new.
            point, comma = POINT.read(cell), COMMA.read(cell)
            if (point is None) != (comma is None):
                shown.add("," if point is None else ".")
    return shown
