"""Which column holds what: the names that export writes, and those that import accepts."""

import re
import reprlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from unicodedata import normalize

from bayesopt_kit.errors import InvalidInput
from bayesopt_kit.files.cells import read_text
from bayesopt_kit.files.sheet import Sheet
from bayesopt_kit.goal import VALUE, Goal
from bayesopt_kit.space import Space

Renamed = Mapping[str, str | None]
Role = tuple[str, str]  # One of the three groups below, and a name.

PARAMS, OUTCOMES, FIELD = "params", "values", "field"
FIELDS = ("id", "state", "std", "reason", "origin", "curve")
OTHER_OUTCOME = "outcomes."  # Marks one that the goal does not name.
FAILURES = ("failed", "fail", "failure", "error", "crashed")


def headings(parameters: Iterable[str], goal: Goal) -> dict[Role, str]:
    """A name that is taken gets its group as a prefix."""
    named = {(FIELD, name): name for name in FIELDS}
    taken = set(FIELDS)
    for group, names in [(OUTCOMES, goal.needed), (PARAMS, parameters)]:
        for name in names:
            heading = name
            while heading in taken or heading.startswith(OTHER_OUTCOME):
                heading = f"{group}.{heading}"
            named[group, name] = heading
            taken.add(heading)
    return named


@dataclass
class Columns:
    """The position of each column that is read, and the headings of the rest."""

    params: dict[str, int]
    outcomes: dict[str, int]
    fields: dict[str, int]
    ignored: list[str]


class Matcher:
    """Matches a study's names to a file's headings: exactly if it can, and loosely if not."""

    def __init__(self, space: Space, goal: Goal, renamed: Renamed) -> None:
        self._space, self._goal = space, goal
        roles = headings(space, goal)
        by_name = {name: (group, name) for group, name in roles}
        by_name |= {heading: role for role, heading in roles.items() if heading not in by_name}
        if unknown := [name for name in renamed if name not in by_name]:
            raise InvalidInput(
                f"a column is given for {unknown[0]!r}, which is not one of {list(by_name)}"
            )
        self._given = {by_name[name]: heading for name, heading in renamed.items()}
        self._own = {role: heading for role, heading in roles.items() if role not in self._given}
        self._keys = {key for role in self._own for key in _keys(role)}
        self._keys |= {_loosely(h) for h in [*roles.values(), *renamed.values()] if h is not None}

    def score(self, cells: list[str]) -> int:
        """How many of the study's names a row holds."""
        return len(self._keys.intersection(_loosely(read_text(cell)) for cell in cells if cell))

    def match(self, sheet: Sheet) -> Columns:
        free = {index: read_text(cell) for index, cell in enumerate(sheet.header) if cell}
        found: dict[Role, int] = {}
        given = {role: heading for role, heading in self._given.items() if heading is not None}
        own = {role: heading for role, heading in self._own.items() if role[0] != FIELD}
        fields = {role: heading for role, heading in self._own.items() if role[0] == FIELD}
        for wanted in (given, own, fields):
            _claim({role: [heading] for role, heading in wanted.items()}, free, free, found)
            loose = {r: [_loosely(h)] if r in given else _keys(r) for r, h in wanted.items()}
            _claim(loose, {index: _loosely(text) for index, text in free.items()}, free, found)
        if self._goal.named:
            others = {
                (OUTCOMES, text.removeprefix(OTHER_OUTCOME)): [text]
                for text in free.values()
                if text.startswith(OTHER_OUTCOME)
            }
            _claim(others, free, free, found)
        if (FIELD, "state") in fields:
            statuses = [text for index, text in free.items() if _tells_of_failures(sheet, index)]
            _claim({(FIELD, "state"): statuses[:1]}, free, free, found)
        unnamed = isinstance(self._goal.direction, str) and (OUTCOMES, VALUE) in own
        if unnamed and len(free) == 1 and not (0 in free and _counts_rows(sheet.column(0))):
            _claim({(OUTCOMES, VALUE): list(free.values())}, free, free, found)
        self._check_complete(found, sheet.header)
        params, outcomes, read = (
            {name: index for (kind, name), index in found.items() if kind == group}
            for group in (PARAMS, OUTCOMES, FIELD)
        )
        return Columns(params, outcomes, read, list(free.values()))

    def _check_complete(self, found: dict[Role, int], header: list[str]) -> None:
        space, goal = self._space, self._goal
        needed = [role for role, heading in self._given.items() if heading is not None]
        needed += [(PARAMS, a.name) for a in space.free if a.name not in space.conditions]
        needed += [(OUTCOMES, name) for name in goal.needed]
        if missing := [self._given.get(r) or r[1] for r in dict.fromkeys(needed) if r not in found]:
            raise InvalidInput(
                f"there is no column {_listed(missing)} among {_listed(filter(None, header))}; "
                "rename one, or say which column holds it"
            )


def _claim(
    wanted: dict[Role, list[str]],
    keys: dict[int, str],
    free: dict[int, str],
    found: dict[Role, int],
) -> None:
    """Move the columns whose `keys` are wanted from `free` to `found`."""
    by_key: dict[str, list[int]] = {}
    for index, key in keys.items():
        by_key.setdefault(key, []).append(index)
    for role, accepted in wanted.items():
        matches = [index for key in accepted for index in by_key.get(key, ()) if index in free]
        if role in found or not matches:
            continue
        if len(matches) > 1:
            first, second = sorted(matches)[:2]
            raise InvalidInput(
                f"columns {first + 1} and {second + 1} are both named {free[first]!r}; "
                "rename the one that is not to be read"
            )
        found[role] = matches[0]
        del free[matches[0]]


def _tells_of_failures(sheet: Sheet, index: int) -> bool:
    """A status may be about anything. But were this one ignored, a crash's 0 could be the best."""
    is_status = sheet.header[index].lower().endswith("status")
    return is_status and any(cell.lower() in FAILURES for cell in sheet.column(index))


def _counts_rows(cells: list[str]) -> bool:
    return len(cells) > 1 and any(
        all(cell == str(number) for number, cell in enumerate(cells, first)) for first in (0, 1)
    )


def _keys(role: Role) -> list[str]:
    """`params_lr` and `values_loss` are how Optuna's tables name them."""
    group, name = role
    return [_loosely(name)] + ([] if group == FIELD else [_loosely(group + name)])


def _loosely(heading: str) -> str:
    """Without case, separators, or the # that NumPy puts before a header."""
    return re.sub(r"^#\s+|[\s_.-]+", "", normalize("NFKC", heading).casefold())


def _listed(names: Iterable[str]) -> str:
    shown = [reprlib.repr(name) for name in names]
    return ", ".join(shown[:20]) + (", ..." if len(shown) > 20 else "")
