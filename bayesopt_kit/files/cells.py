"""Values as cells that a spreadsheet leaves alone, and cells as values again."""

import json
import re
import reprlib
from collections import defaultdict
from contextlib import suppress
from typing import Any
from unicodedata import normalize

from bayesopt_kit.errors import InvalidInput
from bayesopt_kit.files.numbers import Numbers, is_rounding
from bayesopt_kit.space.axes import ListAxis

BLANKS = frozenset(["", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "?"]).union(
    ["na", "n/a", "n.a.", "#n/a", "<na>", "null", "none"]
)
# With the words that Excel writes in German, French, Spanish, Italian, Portuguese and Dutch.
TRUE = ("true", "yes", "y", "t", "on", "wahr", "vrai", "verdadero", "vero", "verdadeiro", "waar")
FALSE = ("false", "no", "n", "f", "off", "falsch", "faux", "falso", "onwaar")
# Text that starts with a letter, and that would still be taken for a date or another type.
LOOKS_TYPED = re.compile(
    r"true|false|none|nan|inf|infinity"
    r"|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[\s./-]*\d[\d\s,./-]*",
    re.I,
)


def write_text(text: str) -> str:
    """An apostrophe keeps `=1+1` or `007` as text. What a cell cannot show is a JSON string."""
    if not (text and text.isprintable() and text == text.strip()):
        return json.dumps(text)
    return text if text[0].isalpha() and not LOOKS_TYPED.fullmatch(text) else f"'{text}"


def read_text(cell: str) -> str:
    if cell.startswith('"'):
        with suppress(ValueError):
            return json.loads(cell)
    return cell.removeprefix("'")


def write_value(value: Any, decimal: str = ".") -> str:
    if type(value) is float:
        return repr(value).replace(".", decimal)
    if value is None or type(value) in (bool, int, tuple):
        return repr(value)
    return write_text(value if isinstance(value, str) else repr(value))


def is_blank(cell: str) -> bool:
    return cell.lower() in BLANKS


class Listed:
    """Finds the value of a `Choice` or an `Ordinal` that a cell stands for."""

    def __init__(self, axis: ListAxis, numbers: Numbers) -> None:
        self._axis, self._numbers = axis, numbers
        self._numeric = any(isinstance(value, int | float) for value in axis.values)
        self._known = {value: value for value in axis.values if isinstance(value, str)}
        self._known |= {write_value(value, numbers.mark or "."): value for value in axis.values}
        self._alike = defaultdict(list)
        for value in axis.values:
            for spelling in _spellings(value):
                self._alike[spelling].append(value)

    def __call__(self, cell: str) -> Any:
        if cell not in self._known:
            self._known[cell] = self._find(cell)
        return self._known[cell]

    def _find(self, cell: str) -> Any:
        if self._numeric and self._numbers.text(cell) is not None:
            with suppress(InvalidInput):
                number = self._numbers.exact(cell)
                others = () if self._axis.contains(number) else self._axis.values
                near = [value for value in others if is_rounding(number, value)]
                return self._axis.coerce(near[0] if len(near) == 1 else number)
        alike = self._alike.get(_loosely(read_text(cell)), [])
        if len(alike) == 1:
            return alike[0]
        if alike:
            raise InvalidInput(f"{reprlib.repr(cell)} could be any of {reprlib.repr(alike)}")
        problem = f"{reprlib.repr(cell)} is not" if cell else "it is empty, and must be"
        raise InvalidInput(f"{problem} one of {reprlib.repr(self._axis.values)}")


def _spellings(value: Any) -> set[str]:
    if value is None:
        return {*BLANKS, "nan"}
    if isinstance(value, bool):
        return set(TRUE if value else FALSE)
    if isinstance(value, tuple):
        return {_loosely(repr(value)), _loosely(repr(list(value)))}
    return {_loosely(value)} if isinstance(value, str) else set()


def _loosely(text: str) -> str:
    words = normalize("NFKC", text).casefold().split()
    return " ".join(words).replace(", ", ",").replace('"', "'")
