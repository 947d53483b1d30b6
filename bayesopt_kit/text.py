"""Numbers, points and tables as people read them, in plain text and in HTML."""

import math
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any

from bayesopt_kit.space import Float, Params, Space

MAX_LENGTH = 200


def printable(text: str, limit: int = MAX_LENGTH) -> str:
    """One line, with control characters spelled out, and its middle cut if it is too long."""
    if len(text) > limit:
        text = f"{text[: limit // 2]}…{text[-((limit - 1) // 2) :]}"
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def shown(value: Any, digits: int = 6) -> str:
    if isinstance(value, float):
        return f"{value:.{digits}g}"
    return printable(getattr(value, "__name__", None) or str(value) or "''")


def shown_point(space: Space, params: Params) -> dict[str, str]:
    """With more digits where a range is narrow for its size, such as 1000 to 1000.01."""

    def digits(declared: Any) -> int:
        if not isinstance(declared, Float) or declared.low == declared.high:
            return 15
        return 6 + int(math.log10(max(1, abs(declared.low) / (declared.high - declared.low))))

    return {name: shown(v, digits(space[name])) for name, v in space.own_part(params).items()}


def assignments(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{printable(name)}={shown(value)}" for name, value in values.items())


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def html_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    def line(tag: str, cells: Sequence[Any]) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(shown(cell))}</{tag}>' for cell in cells)}</tr>"

    body = "\n".join(line("td", row) for row in rows)
    return f"<table><thead>{line('th', header)}</thead>\n<tbody>{body}</tbody></table>"
