"""A trial that was run elsewhere, as `add_all` takes it."""

import reprlib
from collections.abc import Mapping
from typing import Any, NamedTuple, get_args

from bayesopt_kit.checks import as_number, check_option
from bayesopt_kit.errors import InvalidInput
from bayesopt_kit.goal import Goal
from bayesopt_kit.space import Space
from bayesopt_kit.stopping import MAX_REPORTS
from bayesopt_kit.storage import Event
from bayesopt_kit.trial import State

STATES: tuple[State, ...] = get_args(State)


class EarlierTrial(NamedTuple):
    """A point and what became of it.

    Attributes:
        value: As for `tell`. Only a trial that is done has one.
        reason: Why it failed or was interrupted.
        curve: Intermediate values by step. NaN and ±inf are left out, but make a failure of
            a stopped trial that ends with one.
    """

    params: Mapping[str, Any]
    value: Any = None
    std: float | None = None
    state: State = "done"
    reason: object = None
    curve: Mapping[float, Any] | None = None

    @classmethod
    def of(cls, given: object) -> "EarlierTrial":
        if isinstance(given, EarlierTrial):
            return given
        if isinstance(given, tuple | list) and len(given) == 2:
            return cls(*given)
        raise InvalidInput(f"expected an EarlierTrial or (params, value): {reprlib.repr(given)}")

    def events(self, trial_id: int, space: Space, goal: Goal) -> list[Event]:
        """What a study records of it, checked."""
        point = space.coerce(self.params)
        outside = not space.admits(point)
        events = [{"kind": "add", "id": trial_id, "params": point, "outside": outside}]
        if self.curve:
            reports = [goal.report(trial_id, *pair) for pair in self._checked_curve()]
            if points := [pair for report in reports for pair in report.get("points", ())]:
                events.append({"kind": "report", "id": trial_id, "points": points})
            if self.state == "stopped" and reports[-1]["kind"] == "fail":
                return [*events, reports[-1]]
        return events + self._ending(trial_id, goal)

    def _checked_curve(self) -> list[tuple[float, Any]]:
        if not (isinstance(self.curve, Mapping) and len(self.curve) <= MAX_REPORTS):
            raise InvalidInput(f"a curve is a dict of at most {MAX_REPORTS:,} values by step")
        return sorted(self.curve.items(), key=lambda pair: as_number(pair[0], "a step"))

    def _ending(self, trial_id: int, goal: Goal) -> list[Event]:
        """The event that takes a pending trial to this one's state, if it needs any."""
        if self.state == "done":
            return [goal.result(trial_id, self.value, self.std)]
        check_option(self.state, "a state", STATES)
        if self.value is not None or self.std is not None:
            raise InvalidInput(f"a {self.state} trial has no result; a partial one goes in curve")
        reason = str(self.state if self.reason is None else self.reason)
        endings: dict[State, Event] = {
            "failed": {"kind": "fail", "reason": reason},
            "stopped": {"kind": "stop"},
            "interrupted": {"kind": "interrupt", "reason": reason, "retry": False},
            "retracted": {"kind": "retract"},
        }
        return [endings[self.state] | {"id": trial_id}] if self.state in endings else []
