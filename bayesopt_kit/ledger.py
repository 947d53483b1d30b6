"""The trials of a study, as the sum of its events. `docs/storage-format.md` lists them."""

from collections import defaultdict
from collections.abc import Hashable
from typing import Any

from bayesopt_kit.curve import Curve
from bayesopt_kit.goal import Goal
from bayesopt_kit.leases import Lease
from bayesopt_kit.space import Params, Space
from bayesopt_kit.storage import Event
from bayesopt_kit.trial import Revision, State, Trial

ADDED = "added"


class Ledger:
    """Applies events that were checked before they were recorded, so it refuses none.

    Attributes:
        trials: By id, in order.
        proposals: How many points policies have proposed. Retries do not count, so random draws
            keyed by it are those of an unbroken run.
        asked: How many asked trials are in each state.
        leases: Those of pending trials, by id.
        retries: The interrupted trials that wait to be offered again, by id.
        attempts: For a retry, how often its point has been handed out, less excused tries.
        with_curves: The trials that have reported intermediate values, by id.
        changes: For each change of the space, `proposals` at that time.
        related: The results of the studies that this one starts from.
        earlier: Likewise, its own results from when a constant was not what it is now.
    """

    def __init__(self, space: Space, goal: Goal) -> None:
        self.space, self.goal = space, goal
        self.sign = goal.signs[goal.first]
        self.trials: dict[int, Trial] = {}
        self.next_id = 0
        self.proposals = 0
        self.asked: dict[State, int] = defaultdict(int)
        self.leases: dict[int, Lease] = {}
        self.retries: dict[int, Trial] = {}
        self.attempts: dict[int, int] = {}
        self.with_curves: dict[int, Trial] = {}
        self.changes: list[int] = []
        self.related: list[dict[str, Any]] = []
        self.earlier: list[dict[str, Any]] = []
        # Both are brought up to date only when read, so replay pays for neither.
        self._visited: set[Hashable] = set()
        self._visited_until = 0
        self._best: dict[bool, Trial] | None = None

    def reward(self, trial: Trial) -> float:
        """A done trial's value, signed so that more is better."""
        assert trial.value is not None
        return self.sign * trial.value

    def best(self, outside: bool = False) -> Trial | None:
        """The best feasible trial inside (or outside) the space; of equals, the first."""
        if self._best is None:
            self._best = {}
            for trial in self.trials.values():
                if trial.state == "done":
                    self._rank(trial, self._best)
        return self._best.get(outside)

    @property
    def visited(self) -> set[Hashable]:
        """The keys of the points of the space that are taken. Retracting frees a point."""
        for trial_id in range(self._visited_until, self.next_id):
            trial = self.trials[trial_id]
            if trial.state != "retracted" and not trial.outside:
                self._visited.add(self.space.key(trial._params))
        self._visited_until = self.next_id
        return self._visited

    def apply(self, event: Event) -> Trial:
        """Apply an event about a trial, and return that trial."""
        kind = event["kind"]
        if kind == "ask" or kind == "add":
            return self._open(event)
        trial = self.trials[event["id"]]
        if kind == "tell" or kind == "correct":
            self._settle(trial, "done", event["value"], event.get("std"))
            if "outcomes" in event:
                trial._outcomes = event["outcomes"]
                trial.feasible = self.goal.within_limits(event["outcomes"])
            if self._best is not None:
                self._rank(trial, self._best)
        elif kind == "fail":
            self._settle(trial, "failed", reason=event["reason"])
        elif kind == "retract":
            self._settle(trial, "retracted")
        elif kind == "interrupt":
            self._settle(trial, "interrupted", reason=event["reason"])
            if event["retry"] and not trial.outside:
                self.retries[trial.id] = trial
            if event.get("excused"):
                self.attempts[trial.id] = self.attempts.get(trial.id, 1) - 1
        elif kind == "report":
            self._report(trial, event["points"])
        elif kind == "stop":
            self._settle(trial, "stopped")
        elif kind == "renew":
            self.leases[trial.id] = event["lease"]
        else:
            raise LookupError(f"unknown kind of event: {kind}")
        return trial

    def change_space(self, space: Space, fill: Params, outside: set[int]) -> None:
        self.space = space
        self.changes.append(self.proposals)
        for trial in self.trials.values():
            trial._params = space.carry_over(trial._params, fill)
            trial.outside = trial.id in outside
        self.retries = {key: trial for key, trial in self.retries.items() if not trial.outside}
        self._visited, self._visited_until, self._best = set(), 0, None

    def _report(self, trial: Trial, points: list[tuple[float, float]]) -> None:
        curve = trial._curve = trial._curve or Curve()
        self.with_curves[trial.id] = trial
        if trial.state == "stopped":  # Its owner has let it run on.
            self._settle(trial, "pending")
        for step, value in points:
            curve.append(step, value)

    def _new_trial(self, event: Event) -> Trial:
        trial = Trial(event["id"], event["params"], event.get("origin", ADDED))
        trial.outside = event.get("outside", False)
        return trial

    def _open(self, event: Event) -> Trial:
        trial = self._new_trial(event)
        self.trials[trial.id] = trial
        self.next_id = trial.id + 1
        if event["kind"] == "add":
            return trial
        self.asked["pending"] += 1
        if "lease" in event:
            self.leases[trial.id] = event["lease"]
        if "retry_of" in event:
            del self.retries[event["retry_of"]]
            self.attempts[trial.id] = self.attempts.get(event["retry_of"], 1) + 1
        else:
            self.proposals += 1
        return trial

    def _settle(
        self,
        trial: Trial,
        state: State,
        value: float | None = None,
        std: float | None = None,
        reason: str | None = None,
    ) -> None:
        if trial.state == "pending":
            self.leases.pop(trial.id, None)
        elif trial.state == "interrupted":
            self.retries.pop(trial.id, None)
        elif state != "pending":
            trial.revisions += (Revision(trial.state, trial._outcomes or trial.value),)
            trial._outcomes, trial.feasible = None, True
            self._best = None
        if state == "retracted" or trial.state == "retracted":
            self._visited, self._visited_until = set(), 0
        if trial.origin != ADDED:
            self.asked[trial.state] -= 1
            self.asked[state] += 1
        trial.state, trial.value, trial.std, trial.reason = state, value, std, reason

    def _rank(self, trial: Trial, best: dict[bool, Trial]) -> None:
        if not trial.feasible:
            return
        leader = best.setdefault(trial.outside, trial)
        if (self.reward(trial), -trial.id) > (self.reward(leader), -leader.id):
            best[trial.outside] = trial
