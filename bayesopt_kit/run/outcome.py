"""One call of the objective, and what came of it."""

import pickle
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from bayesopt_kit.checks import as_number
from bayesopt_kit.space import Params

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


Outcome = float | Failure | Interruption


def evaluate(objective: Objective, params: Params) -> Outcome:
    try:
        return float(as_number(objective(params), "the objective's result"))
    except Exception as error:
        return Failure.of(error)


def _arrive(pickled: bytes, reason: str) -> Failure:
    error = pickle.loads(pickled)
    error.add_note(f"In the worker:\n{reason}")
    return Failure(error, reason)
