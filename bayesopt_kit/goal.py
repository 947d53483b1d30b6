"""What a study is after: its objectives, and the limits on its outcomes."""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from bayesopt_kit.checks import as_finite, as_number, check_option
from bayesopt_kit.errors import InvalidInput
from bayesopt_kit.space.axes import Array
from bayesopt_kit.storage import Event

Direction = str | Mapping[str, str]
Constraints = Mapping[str, tuple[float | None, float | None]]

VALUE = "value"  # The name of an objective that was given none.
MAX_OUTCOMES = 100


class Goal:
    """The user's `direction` and `constraints`, checked.

    Attributes:
        signs: For each objective, 1 if it is maximised and -1 if not.
        limits: For each limited outcome, its inclusive bounds.
        needed: The outcomes that every result must hold: the objectives, then the limited ones.
        named: Whether a result is a dict of outcomes.
    """

    def __init__(self, direction: Direction, constraints: Constraints | None = None) -> None:
        self.direction = dict(direction) if isinstance(direction, Mapping) else direction
        directions = self.direction if isinstance(self.direction, dict) else {VALUE: direction}
        if not isinstance(constraints, Mapping | None):
            raise InvalidInput("constraints must be a dict, such as {'latency': (None, 20.0)}")
        names = [*directions, *(constraints or {})]
        if not (directions and len(names) <= MAX_OUTCOMES and all(type(n) is str for n in names)):
            raise InvalidInput(f"a study needs 1 to {MAX_OUTCOMES} outcomes, named by strings")
        for name, way in directions.items():
            what = "direction" if name == VALUE else f"the direction of {name!r}"
            check_option(way, what, ("minimize", "maximize"))
        self.signs = {name: 1.0 if way == "maximize" else -1.0 for name, way in directions.items()}
        self.limits = {name: _bounds(name, pair) for name, pair in (constraints or {}).items()}
        self.needed = list(self.signs | self.limits)
        self.first = next(iter(self.signs))
        self.named = isinstance(self.direction, dict) or bool(self.limits)

    def describe(self) -> Event:
        return {"direction": self.direction} | ({"constraints": self.limits} if self.limits else {})

    def within_limits(self, outcomes: Mapping[str, float]) -> bool:
        return all(
            (low is None or low <= outcomes[name]) and (high is None or outcomes[name] <= high)
            for name, (low, high) in self.limits.items()
        )

    def result(self, trial_id: int, value: Any, std: float | None) -> Event:
        """The event that records what a user tells."""
        outcomes = self.outcomes(trial_id, value) if self.named else None
        if outcomes is not None:
            for name in self.needed:
                if not math.isfinite(outcomes[name]):
                    return _failure(trial_id, name, outcomes[name])
            value = outcomes[self.first]
        elif not isinstance(value, float):
            value = as_number(value, f"the result of trial {trial_id}")
        value = float(value)
        if not math.isfinite(value):
            return _failure(trial_id, "the result", value)
        event = {"kind": "tell", "id": trial_id, "value": value}
        if std is not None:
            if len(self.signs) > 1:
                raise InvalidInput(f"trial {trial_id}: std cannot be told with several objectives")
            event["std"] = as_finite(std, f"the std of trial {trial_id}", minimum=0)
        if outcomes is not None:
            event["outcomes"] = outcomes
        return event

    def report(self, trial_id: int, step: float, value: Any) -> Event:
        """The event that records an intermediate value."""
        if len(self.signs) > 1:
            raise InvalidInput("early stopping needs a single objective")
        as_finite(step, "a step", minimum=0)
        number = self.progress(value, f"the intermediate value of trial {trial_id}")
        if not math.isfinite(number):
            return _failure(trial_id, f"the value at step {step}", number)
        return {"kind": "report", "id": trial_id, "points": [(as_number(step, "a step"), number)]}

    def progress(self, value: Any, what: str) -> float:
        """The objective in an intermediate result, which need not hold the other outcomes."""
        if self.named and isinstance(value, Mapping):
            value = self._with_objective(dict(value)).get(self.first)
        return float(as_number(value, what))

    def outcomes(self, trial_id: int, value: Any) -> dict[str, float]:
        if not hasattr(value, "keys"):
            with suppress(InvalidInput):  # A bare NaN is a failure here too.
                if not math.isfinite(number := as_number(value, "")):
                    return dict.fromkeys(self.needed, number)
            raise InvalidInput(f"the result of trial {trial_id} must be a dict with {self.needed}")
        given = self._with_objective(dict(value))
        if missing := [name for name in self.needed if name not in given]:
            raise InvalidInput(
                f"the result of trial {trial_id} lacks {missing}; it has {list(given)}"
            )
        return {
            str(name): float(as_number(number, f"outcome {name!r} of trial {trial_id}"))
            for name, number in given.items()
        }

    def _with_objective(self, given: dict[str, Any]) -> dict[str, Any]:
        """An objective with no name is the one outcome that has no limit."""
        unlimited = [name for name in given if name not in self.limits]
        if isinstance(self.direction, str) and VALUE not in given and len(unlimited) == 1:
            return given | {VALUE: given[unlimited[0]]}
        return given


def undominated(rewards: Array) -> list[int]:
    """The rows of `(n, objectives)` rewards that no other row beats, best first by column 0."""
    order = np.lexsort(-rewards.T[::-1])
    front: list[int] = []
    while len(order):
        top, rest = rewards[order[0]], rewards[order[1:]]
        front.append(int(order[0]))
        order = order[1:][(rest > top).any(1) | (rest == top).all(1)]
    return front


def _failure(trial_id: int, what: str, number: float) -> Event:
    return {"kind": "fail", "id": trial_id, "reason": f"{what} was {number}"}


def _bounds(name: str, pair: Any) -> tuple[float | None, float | None]:
    if not (isinstance(pair, tuple | list) and len(pair) == 2):
        raise InvalidInput(f"the limit on {name!r} must be (low, high), with None for no bound")
    low, high = (
        None if bound in (None, infinity) else as_finite(bound, f"the limit on {name!r}")
        for bound, infinity in zip(pair, (-math.inf, math.inf), strict=True)
    )
    if (low is None and high is None) or (low is not None and high is not None and low > high):
        raise InvalidInput(f"the limit on {name!r} needs a bound, and low <= high; got {pair}")
    return low, high
