"""The ask/tell protocol that every optimizer shares."""

import math
import warnings
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from bayesopt_kit.checks import as_finite, as_integer, as_number, as_positive
from bayesopt_kit.errors import (
    BayesOptKitWarning,
    ConflictingResult,
    InvalidInput,
    NoResults,
    SpaceExhausted,
    UnknownTrial,
)
from bayesopt_kit.leases import new_lease, why_lapsed
from bayesopt_kit.storage import Event
from bayesopt_kit.study import Study
from bayesopt_kit.table import to_dataframe
from bayesopt_kit.trial import Recommendation, Trial

if TYPE_CHECKING:
    import pandas as pd

MAX_ATTEMPTS = 3
MAX_BATCH = 100_000
OPEN = ("pending", "interrupted")


class Optimizer(Study):
    """Hands out trials and takes their results. A subclass supplies `_propose`.

    Threads may share one optimizer, and processes one `storage`.
    """

    @abstractmethod
    def _propose(self) -> Event:
        """The next point: `params`, `origin`, and optionally a plain `note` for `_observe`."""

    def _prepare(self) -> None:
        """Slow set-up for proposing, done before other workers are locked out."""

    def ask(self, lease: float | None = None) -> Trial:
        """A new pending trial.

        With a `lease`, in seconds, its point is offered again if the lease lapses or this
        process ends first. Raises `SpaceExhausted` once a finite space is used up.
        """
        seconds = lease_seconds(lease)
        self._prepare()
        with self._writing():
            self._reclaim()
            return self._hand_out(self._next_point(), seconds)

    def ask_batch(self, n: int, lease: float | None = None) -> list[Trial]:
        """`n` trials to run side by side, or as many as a finite space has left."""
        count, seconds = batch_size(n), lease_seconds(lease)
        trials: list[Trial] = []
        self._prepare()
        with self._writing():
            self._reclaim()
            try:
                while len(trials) < count:
                    trials.append(self._hand_out(self._next_point(), seconds))
            except SpaceExhausted:
                if not trials:
                    raise
        return trials

    def tell(self, trial: Trial | int, value: Any, std: float | None = None) -> None:
        """Record a result; NaN and ±inf record a failure. Telling it again does nothing."""
        with self._writing():
            known = self._find(trial)
            self._conclude(known, outcome_of(known.id, value, std))

    def fail(self, trial: Trial | int, reason: object = "failed") -> None:
        with self._writing():
            known = self._find(trial)
            self._conclude(known, {"kind": "fail", "id": known.id, "reason": str(reason)})

    def add(self, params: Mapping[str, Any], value: Any, std: float | None = None) -> Trial:
        """Record a result from elsewhere. One outside the space is kept, marked `outside`."""
        with self._writing():
            trial_id = self._ledger.next_id
            point, outcome = self.space.coerce(params), outcome_of(trial_id, value, std)
            self._record({"kind": "add", "id": trial_id, "params": point})
            self._record(outcome)
            return self._ledger.trials[trial_id]

    def correct(self, trial: Trial | int, value: Any, std: float | None = None) -> None:
        """Replace a trial's outcome. The old one stays in its `revisions`."""
        with self._writing():
            known = self._find(trial)
            if known.state in OPEN:
                raise InvalidInput(f"trial {known.id} has no result to correct; use tell")
            outcome = outcome_of(known.id, value, known.std if std is None else std)
            if outcome["kind"] == "fail":
                raise InvalidInput(f"trial {known.id} cannot be corrected to {value}; use retract")
            if (outcome["value"], outcome.get("std")) != (known.value, known.std):
                self._record(outcome | {"kind": "correct"})

    def retract(self, trial: Trial | int) -> None:
        """Withdraw a trial, finished or not. Its point may be asked again."""
        with self._writing():
            known = self._find(trial)
            if known.state != "retracted":
                self._record({"kind": "retract", "id": known.id})

    def renew(self, trial: Trial | int) -> None:
        """Start a pending trial's lease anew, held by this process."""
        with self._writing():
            known = self._find(trial)
            if (lease := self._ledger.leases.get(known.id)) is not None:
                renewed = new_lease(lease["seconds"], self._now(), lease.get("run"))
                self._record({"kind": "renew", "id": known.id, "lease": renewed})

    @property
    def trials(self) -> list[Trial]:
        """Every trial. One whose lease has lapsed shows as interrupted before an ask records it."""
        with self._reading():
            trials = self._ledger.trials.copy()
            for trial_id, reason in self._lapsed().items():
                trials[trial_id] = replace(trials[trial_id], state="interrupted", reason=reason)
            return list(trials.values())

    @property
    def best(self) -> Trial:
        """The trial in the space with the best observed value. Raises `NoResults` if none."""
        with self._reading():
            ledger = self._ledger
            best, outside = ledger.best(), ledger.best(outside=True)
        if best is None:
            where = "has a result" if outside is None else "inside the space has a result"
            raise NoResults(f"there is no best trial yet: no trial {where}")
        if outside is not None and ledger.reward(outside) > ledger.reward(best):
            warnings.warn(
                f"trial {outside.id} did better ({outside.value} at {outside.params}), "
                "but lies outside the space",
                BayesOptKitWarning,
                stacklevel=2,
            )
        return best

    def recommend(self) -> Recommendation:
        """The point to use. An optimizer with no model of noise takes results at their word."""
        best = self.best
        assert best.value is not None
        return Recommendation(best.params, best.value, best.std or 0.0)

    def to_dataframe(self) -> "pd.DataFrame":
        """A row per trial, with a column per parameter."""
        return to_dataframe(self.space, self.trials)

    def _next_point(self) -> Event:
        for lost in self._ledger.retries.values():
            return {"params": lost.params, "origin": f"retry of {lost.id}", "retry_of": lost.id}
        self._check_options_restored()
        return self._propose()

    def _hand_out(self, point: Event, lease: float | None, run: str | None = None) -> Trial:
        trial_id = self._ledger.next_id
        event = {"kind": "ask", "id": trial_id, **point}
        if lease is not None:
            event["lease"] = new_lease(lease, self._now(), run)
        self._record(event)
        return self._ledger.trials[trial_id]

    def _lapsed(self) -> dict[int, str]:
        """The pending trials whose leases have lapsed, each with the reason."""
        leases = self._ledger.leases
        now = self._now() if leases else 0.0
        return {key: why for key, lease in leases.items() if (why := why_lapsed(lease, now))}

    def _reclaim(self) -> None:
        if self._ledger.leases:
            for trial_id, reason in self._lapsed().items():
                self._interrupt(trial_id, reason)

    def _interrupt(self, trial_id: int, reason: str, excused: bool = False) -> None:
        """An `excused` try was not the point's fault, and does not count towards its cap."""
        retry = excused or self._ledger.attempts.get(trial_id, 1) < MAX_ATTEMPTS
        event = {"kind": "interrupt", "id": trial_id, "reason": reason, "retry": retry}
        self._record(event | {"excused": excused})

    def _conclude(self, trial: Trial, outcome: Event) -> None:
        # A late result is still a result, so an interrupted trial takes one too.
        if trial.state in OPEN:
            self._record(outcome)
        elif trial.state == "retracted" or trial.value != outcome.get("value"):
            has = (
                f"the result {trial.value}" if trial.state == "done" else f"the state {trial.state}"
            )
            raise ConflictingResult(
                f"trial {trial.id} already has {has}, so {outcome.get('value', 'a failure')} was "
                f"not recorded; change it with correct({trial.id}, value) or retract({trial.id})"
            )

    def _find(self, trial: Trial | int) -> Trial:
        trial_id = trial.id if isinstance(trial, Trial) else as_integer(trial, "a trial's id")
        known = self._ledger.trials.get(trial_id)
        if known is None:
            raise self._unknown(trial_id)
        if isinstance(trial, Trial) and trial is not known and not trial.same_point(known):
            raise UnknownTrial(f"trial {trial_id} is from another study: here it is {known.params}")
        return known

    def _unknown(self, trial_id: int) -> UnknownTrial:
        return UnknownTrial(f"this study has no trial {trial_id}")


def lease_seconds(lease: float | None) -> float | None:
    return None if lease is None else as_positive(lease, "lease")


def batch_size(n: int) -> int:
    count = as_integer(n, "the size of a batch", minimum=0)
    if count > MAX_BATCH:
        raise InvalidInput(f"a batch holds at most {MAX_BATCH:,} trials, got {count:,}")
    return count


def outcome_of(trial_id: int, value: Any, std: float | None) -> Event:
    if not isinstance(value, float):
        value = as_number(value, f"the result of trial {trial_id}")
    value = float(value)
    if not math.isfinite(value):
        return {"kind": "fail", "id": trial_id, "reason": f"the result was {value}"}
    outcome = {"kind": "tell", "id": trial_id, "value": value}
    if std is not None:
        outcome["std"] = as_finite(std, f"the std of trial {trial_id}", minimum=0)
    return outcome
