"""A study's trials as a CSV file that imports back unchanged."""

import csv
import io
from collections.abc import Iterator
from typing import Any

from bayesopt_kit.atomic import replacing
from bayesopt_kit.checks import check_option
from bayesopt_kit.errors import InvalidInput
from bayesopt_kit.files.cells import write_text, write_value
from bayesopt_kit.files.columns import OTHER_OUTCOME, OUTCOMES, PARAMS, headings
from bayesopt_kit.files.numbers import MARKS
from bayesopt_kit.files.sheet import File, checked_delimiter
from bayesopt_kit.optimizer import Optimizer
from bayesopt_kit.trial import Trial


def export_csv(study: Optimizer, path: File, *, delimiter: str = ",", decimal: str = ".") -> None:
    """Write a row per trial. The file is replaced whole or not at all."""
    text = to_csv(study, delimiter, decimal)
    # Without a byte-order mark, Excel garbles all but ASCII.
    with replacing(path, "utf-8" if text.isascii() else "utf-8-sig") as file:
        file.write(text)


def to_csv(study: Optimizer, delimiter: str, decimal: str) -> str:
    if study.policy == "LinTS":
        raise InvalidInput("a bandit's rounds have contexts: export its to_dataframe() instead")
    check_option(decimal, "the decimal mark", MARKS)
    text = io.StringIO()
    writer = csv.writer(text, delimiter=checked_delimiter(delimiter), lineterminator="\n")
    with study._reading():
        writer.writerows(_rows(study, decimal))
    return text.getvalue()


def _rows(study: Optimizer, decimal: str) -> Iterator[list[str]]:
    trials, goal = study.trials, study._goal
    params = list(dict.fromkeys([*study.space, *(name for t in trials for name in t._params)]))
    outcomes = list(dict.fromkeys([*goal.needed, *(n for t in trials for n in t._outcomes or ())]))
    with_curves = any(trial._curve for trial in trials)
    named = headings(params, goal)
    header = [
        *("id", "state"),
        *(named[PARAMS, name] for name in params),
        *(named.get((OUTCOMES, name), OTHER_OUTCOME + name) for name in outcomes),
        *("std", "reason", "origin"),
    ]
    yield [write_text(heading) for heading in header] + ["curve"] * with_curves

    def cells(values: dict[str, Any], names: list[str]) -> list[str]:
        return [write_value(values[name], decimal) if name in values else "" for name in names]

    for trial in trials:
        notes = (trial.std, trial.reason, trial.origin)
        yield [
            *(str(trial.id), trial.state),
            *cells(trial._params, params),
            *cells(trial.outcomes, outcomes),
            *("" if note is None else write_value(note, decimal) for note in notes),
        ] + [_curve(trial)] * with_curves


def _curve(trial: Trial) -> str:
    """In braces, or a spreadsheet would take `1:0.5` for a time of day."""
    pairs = " ".join(f"{step}:{value}" for step, value in trial.curve.items())
    return pairs and f"{{{pairs}}}"
