"""A sheet's rows as trials. Every refusal names the row and the column."""

import math
import reprlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from bayesopt_kit.checks import as_finite, check_option
from bayesopt_kit.earlier import STATES, EarlierTrial
from bayesopt_kit.errors import InvalidInput
from bayesopt_kit.files.cells import Listed, is_blank, read_text
from bayesopt_kit.files.columns import FAILURES, Columns, Matcher, Renamed
from bayesopt_kit.files.numbers import MARKS, Numbers, infer
from bayesopt_kit.files.sheet import File, Sheet, read_sheet
from bayesopt_kit.goal import VALUE
from bayesopt_kit.optimizer import OPEN, Optimizer
from bayesopt_kit.space import Params
from bayesopt_kit.space.axes import Axis, ListAxis, RangeAxis
from bayesopt_kit.trial import State

STATE_WORDS: dict[str, State] = {
    **{state: state for state in STATES},
    **dict.fromkeys(["complete", "completed", "finished", "ok", "success"], "done"),
    **dict.fromkeys(FAILURES, "failed"),
    **dict.fromkeys(["running", "waiting"], "pending"),
    "pruned": "stopped",
}
SUMMARIES = frozenset(["total", "totals", "sum", "mean", "average", "avg", "median"])


class Entry(NamedTuple):
    """A row's trial, with the id and origin that it had if the file is an export."""

    row: int
    trial: EarlierTrial
    id: int | None
    origin: str


@dataclass
class Contents:
    entries: list[Entry]
    blank_rows: list[int]
    result_columns: list[str]
    ignored_columns: list[str]


def read_trials(
    study: Optimizer,
    path: File,
    columns: Renamed | None,
    decimal: str | None,
    delimiter: str | None,
    encoding: str,
) -> Contents:
    """What a file holds for a study of this space and goal. The study is not changed."""
    if decimal is not None:
        check_option(decimal, "the decimal mark", MARKS)
    matcher = Matcher(study.space, study._goal, columns or {})
    try:
        sheet = read_sheet(path, encoding, delimiter, matcher.score)
        try:
            found = matcher.match(sheet)
        except InvalidInput as error:
            raise InvalidInput(f"row {sheet.header_row}: {error}") from None
        return _Reader(study, sheet, found, decimal).contents()
    except InvalidInput as error:
        raise InvalidInput(f"{path}: {error}") from None


class _Reader:
    def __init__(
        self, study: Optimizer, sheet: Sheet, columns: Columns, decimal: str | None
    ) -> None:
        self._study, self._sheet, self._columns = study, sheet, columns
        self._needed = study._goal.needed
        self._numbers = _column_numbers(study, sheet, columns, decimal)
        self._constants = {a.name: a.value_at(0.0) for a in study.space.axes if a.size == 1}
        self._parsers = [
            (axis.name, index, parser_of(axis, self._numbers[index]))
            for axis in study.space.axes
            if (index := columns.params.get(axis.name)) is not None
        ]
        self._without_column = {
            axis.name: InvalidInput(f"the point needs {axis.label}, which has no column")
            for axis in study.space.free
            if axis.name not in columns.params
        }
        self._row, self._cells = 0, sheet.header

    def contents(self) -> Contents:
        columns, header = self._columns, self._sheet.header
        entries, blank_rows = [], []
        for row in self._sheet.rows:
            self._row, self._cells = row
            if (state := self._state()) is not None:
                entries.append(self._entry(state))
            elif any(map(self._cell, columns.params.values())):
                blank_rows.append(self._row)
        self._check_no_summary(entries)
        results = [read_text(header[index]) for index in columns.outcomes.values()]
        return Contents(entries, blank_rows, results, columns.ignored)

    def _state(self) -> State | None:
        """`None` for a row that says nothing of how its trial went."""
        told = [self._cell(self._columns.outcomes[name]).lower() for name in self._needed]
        stated = self._field("state").lower()
        if not is_blank(stated) and stated not in STATE_WORDS:
            problem = f"{reprlib.repr(stated)} is not one of {', '.join(STATES)}"
            raise self._refusal(self._columns.fields["state"], problem)
        state = STATE_WORDS.get(stated)
        # It has been filled in, unless by a tracker that shows a run's latest value.
        if state in (None, *OPEN) and stated != "running" and not all(map(is_blank, told)):
            return "failed" if any(cell in FAILURES for cell in told) else "done"
        if state == "stopped":
            self._read(self._columns.fields["state"], self._check_stoppable)
        return state

    def _entry(self, state: State) -> Entry:
        params, fields = self._params(), self._columns.fields
        value = std = curve = None
        if state == "done":
            value = self._result()
            if not is_blank(self._field("std")):
                std = self._read(fields["std"], self._std)
        if self._field("curve"):
            curve = self._read(fields["curve"], self._curve)
        reason = read_text(self._field("reason")) if self._field("reason") else None
        trial, number = EarlierTrial(params, value, std, state, reason, curve), self._field("id")
        trial_id = int(number) if number.isdecimal() and len(number) < 20 else None
        return Entry(self._row, trial, trial_id, read_text(self._field("origin")))

    def _params(self) -> Params:
        """What stands in the cell of an inactive parameter does not matter."""
        point = self._constants | self._without_column
        for name, index, parse in self._parsers:
            cell = self._cell(index)
            if cell or name not in self._constants:
                try:
                    point[name] = parse(cell)
                except InvalidInput as error:
                    point[name] = error
        point = self._study.space.active(point)
        for name, value in point.items():
            if isinstance(value, InvalidInput):
                raise self._refusal(self._columns.params.get(name), value)
        return point

    def _result(self) -> float | dict[str, float]:
        outcomes = {
            name: self._read(index, partial(_number, self._numbers[index].real))
            for name, index in self._columns.outcomes.items()
            if name in self._needed or not is_blank(self._cell(index))
        }
        return outcomes if self._study._goal.named else outcomes[VALUE]

    def _std(self, cell: str) -> float | None:
        if math.isnan(std := self._numbers[self._columns.fields["std"]].real(cell)):
            return None
        if len(self._study._goal.signs) > 1:
            raise InvalidInput("a study with several objectives takes no std")
        return as_finite(std, "a std", minimum=0)

    def _curve(self, cell: str) -> dict[float, float]:
        self._check_stoppable(cell)
        if len(self._study._goal.signs) > 1:
            raise InvalidInput("a study with several objectives takes no curve")
        numbers, pairs = Numbers(), (pair.partition(":") for pair in cell.strip("{}").split())
        curve = {numbers.exact(step): numbers.real(value) for step, _, value in pairs}
        for step in curve:
            as_finite(step, "a step", minimum=0)
        return curve

    def _check_stoppable(self, cell: str) -> None:
        self._study._require("early stopping")

    def _check_no_summary(self, entries: list[Entry]) -> None:
        """A closing row of means would pass for one more trial."""
        rows = self._sheet.rows
        last = {entry.row for entry in entries[-3:]}
        for self._row, cells in rows[-10:]:
            for index, cell in enumerate(cells):
                is_label = index not in self._columns.params.values() and self._row in last
                if is_label and cell.lower().rstrip(":") in SUMMARIES:
                    column = list(map(str.lower, self._sheet.column(index)))
                    if len(rows) > 1 and not SUMMARIES.intersection(column[:-3] or column[:1]):
                        problem = f"{cell!r} looks like a summary of the others; delete the row"
                        raise self._refusal(index, problem)

    def _cell(self, index: int) -> str:
        return self._cells[index] if index < len(self._cells) else ""

    def _field(self, name: str) -> str:
        index = self._columns.fields.get(name)
        return "" if index is None else self._cell(index)

    def _read(self, index: int, parse: Callable[[str], Any]) -> Any:
        try:
            return parse(self._cell(index))
        except InvalidInput as error:
            raise self._refusal(index, error) from None

    def _refusal(self, index: int | None, problem: object) -> InvalidInput:
        column = "" if index is None else f", column {self._sheet.header[index] or index + 1!r}"
        if index in self._columns.fields.values():
            problem = f"{problem}; if the column means something else, rename it"
        return InvalidInput(f"row {self._row}{column}: {problem}")


def _column_numbers(
    study: Optimizer, sheet: Sheet, columns: Columns, decimal: str | None
) -> dict[int, Numbers]:
    indices = [*columns.params.values(), *columns.outcomes.values()]
    indices += [columns.fields["std"]] if "std" in columns.fields else []
    if decimal is not None:
        return dict.fromkeys(indices, Numbers(decimal, grouped=True))
    cells = {index: set(sheet.column(index)) for index in indices}
    for axis in study.space.axes:  # A label such as "1.5" says nothing of the numbers.
        if isinstance(axis, ListAxis) and axis.name in columns.params:
            cells[columns.params[axis.name]] -= {v for v in axis.values if isinstance(v, str)}
    return infer(cells, sheet.delimiter)


def parser_of(axis: Axis, numbers: Numbers) -> Callable[[str], Any]:
    if isinstance(axis, ListAxis):
        return Listed(axis, numbers)
    assert isinstance(axis, RangeAxis)
    read = numbers.exact if axis.integer else numbers.real
    return lambda cell: axis.coerce(_number(read, cell))


def _number(read: Callable[[str], float], cell: str) -> float:
    if not cell:
        raise InvalidInput("it is empty, and must be a number")
    return read(cell)
