"""One call of the objective, and what came of it."""

import math
import pickle
import traceback
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

from bayesopt_kit.checks import as_number
from bayesopt_kit.curve import Curve
from bayesopt_kit.errors import InvalidInput
from bayesopt_kit.goal import Goal
from bayesopt_kit.space import Params
from bayesopt_kit.stopping import MAX_REPORTS, Marks, falls_short

Objective = Callable[[Params], Any]


@dataclass
class Failure:
    error: BaseException
    reason: str

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        reason = "".join(traceback.format_exception(error))
        # Its frames would keep the failed trial's memory, a GPU's too, from the next trial.
        link: BaseException | None = error
        while link is not None:
            traceback.clear_frames(link.__traceback__)
            link = link.__context__
        return cls(error, reason)

    @property
    def summary(self) -> str:
        return f"{type(self.error).__name__}: {self.error}"

    def __reduce__(self) -> tuple[Any, ...]:
        """An error that cannot make the trip from a worker would break the whole pool."""
        import cloudpickle

        try:
            error = pickle.loads(cloudpickle.dumps(self.error))
        except Exception:
            error = RuntimeError(self.summary)
        return _arrive, (cloudpickle.dumps(error), self.reason)


@dataclass
class Interruption:
    """The trial was cut short through no known fault of its own."""

    reason: str


@dataclass
class Result:
    """`value` is what to tell, or `None` if the trial was stopped. `curve` is what it yielded."""

    value: float | dict[str, float] | None
    curve: list[float] = field(default_factory=list)


Outcome = Result | Failure | Interruption


@dataclass
class Job:
    """All that a worker needs. With the marks, it can stop a trial without asking the study."""

    id: int
    params: Params
    goal: Goal
    marks: Marks


def evaluate(objective: Objective, job: Job) -> Outcome:
    try:
        returned = objective(job.params)
        if isinstance(returned, Generator):
            with closing(returned):
                return _follow(returned, job)
        return Result(_plain(returned, job))
    except Exception as error:
        return Failure.of(error)


def _follow(steps: Generator[Any, None, Any], job: Job) -> Result:
    """The result is what the generator returns or, failing that, what it last yielded."""
    curve, latest, sign = Curve(), None, job.goal.signs[job.goal.first]
    for step in range(1, MAX_REPORTS + 1):
        try:
            latest = next(steps)
        except StopIteration as end:
            return Result(_plain(latest if end.value is None else end.value, job), curve.values)
        value = job.goal.progress(latest, f"the value that trial {job.id} yielded")
        if not math.isfinite(value):
            return Result(value, curve.values)
        curve.append(step, value)
        if falls_short(curve, sign, job.marks):
            return Result(None, curve.values)
    raise InvalidInput(f"an objective may yield at most {MAX_REPORTS:,} values")


def _plain(returned: Any, job: Job) -> float | dict[str, float]:
    if job.goal.named:
        return job.goal.outcomes(job.id, returned)
    return float(as_number(returned, "the objective's result"))


def _arrive(pickled: bytes, reason: str) -> Failure:
    error = pickle.loads(pickled)
    error.add_note(f"In the worker:\n{reason}")
    return Failure(error, reason)
