"""Earlier results from a CSV file."""

import warnings
from collections import Counter
from dataclasses import dataclass

from bayesopt_kit.earlier import EarlierTrial
from bayesopt_kit.errors import BayesOptKitWarning, ConflictingResult
from bayesopt_kit.files.columns import Renamed
from bayesopt_kit.files.merging import Merger, Plan
from bayesopt_kit.files.reading import Contents, read_trials
from bayesopt_kit.files.sheet import File
from bayesopt_kit.optimizer import Optimizer
from bayesopt_kit.text import counted
from bayesopt_kit.trial import Trial


@dataclass(repr=False)
class Imported:
    """What an import did. `str()` says it in words.

    Attributes:
        added: The new trials.
        finished: The pending trials that the file had results for.
        known: How many rows the study had already.
        blank_rows: The numbers of the rows that were left out for having no result.
    """

    added: list[Trial]
    finished: list[Trial]
    known: int
    blank_rows: list[int]
    result_columns: list[str]
    ignored_columns: list[str]

    def __repr__(self) -> str:
        counts = Counter[str](trial.state for trial in self.added if trial.state != "done")
        counts["outside the space"] = sum(trial.outside for trial in self.added)
        of_which = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
        lines = {
            "Trials added": f"{len(self.added):,}" + (f" ({of_which})" if of_which else ""),
            "Pending trials finished": self.finished and f"{len(self.finished):,}",
            "Rows that the study had already": self.known and f"{self.known:,}",
            "Results read from": ", ".join(map(repr, self.result_columns)),
            "Columns ignored": ", ".join(map(repr, self.ignored_columns)),
        }
        return "\n".join(f"{what}: {text}" for what, text in lines.items() if text)


def import_csv(
    study: Optimizer,
    path: File,
    *,
    columns: Renamed | None = None,
    decimal: str | None = None,
    delimiter: str | None = None,
    encoding: str = "utf-8",
    again: bool = False,
) -> Imported:
    """Add a file's rows to a study: all of them or, with an error that says where, none.

    Args:
        columns: The file's heading for a parameter, an outcome or a field such as `"std"`,
            where it is not that name. `None` in its place has a field's column ignored.
        decimal, delimiter: Needed only if the file leaves them in doubt.
        again: Also add the rows that the study has already, as new measurements.
    """
    with study._reading():  # Catching up may change the space.
        contents = read_trials(study, path, columns, decimal, delimiter, encoding)
    return record(study, path, contents, again)


def record(study: Optimizer, path: File, contents: Contents, again: bool) -> Imported:
    entries, blank = contents.entries, contents.blank_rows
    with study._writing():
        try:
            plan = Plan([e.trial for e in entries]) if again else Merger(study).plan(entries)
        except ConflictingResult as conflict:
            raise ConflictingResult(f"{path}: {conflict}") from None
        added = study.add_all(plan.new)
        for trial, ending in plan.finishing:
            _finish(study, trial, ending)
    if blank:
        rows = ", ".join(map(str, blank[:10])) + (", ..." if len(blank) > 10 else "")
        warnings.warn(
            f"{path}: left out {counted(len(blank), 'row')} with nothing in column "
            f"{contents.result_columns[0]!r}: row {rows}. Write 'failed' for a trial that failed",
            BayesOptKitWarning,
            stacklevel=3,
        )
    finished = [trial for trial, _ in plan.finishing]
    return Imported(
        added, finished, plan.known, blank, contents.result_columns, contents.ignored_columns
    )


def _finish(study: Optimizer, trial: Trial, ending: EarlierTrial) -> None:
    if ending.state == "done":
        study.tell(trial, ending.value, ending.std)
    elif ending.state == "failed":
        study.fail(trial, ending.reason or "failed")
    elif ending.state == "stopped":
        study.stop(trial)
    else:
        study.retract(trial)
