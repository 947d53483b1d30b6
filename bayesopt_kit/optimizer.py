"""The ask/tell protocol that every optimizer shares."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any

from bayesopt_kit import stopping
from bayesopt_kit.checks import as_integer, as_number, as_positive
from bayesopt_kit.earlier import EarlierTrial
from bayesopt_kit.errors import (
    ConflictingResult,
    InvalidInput,
    NoFeasiblePoint,
    SpaceExhausted,
    UnknownTrial,
)
from bayesopt_kit.leases import new_lease
from bayesopt_kit.overview import Overview
from bayesopt_kit.storage import Event
from bayesopt_kit.storage.signals import ctrl_c_deferred
from bayesopt_kit.trial import Trial

MAX_ATTEMPTS = 3
MAX_BATCH = 100_000
OPEN = ("pending", "interrupted")


class Optimizer(Overview):
    """Hands out trials and takes their results. A subclass supplies `_propose`.

    Threads may share one optimizer, and processes one `storage`.

    Args:
        space: A dict of parameters, or a `Space`.
        direction: `"minimize"` or `"maximize"`, or a dict of these by the name of an outcome.
        constraints: Inclusive limits `(low, high)` by the name of an outcome; `None` is no bound.
        warm_start: Related studies, or their storages, to learn from.
        seed: By default a stored study's, or else a random one.
        storage: A file's path or a `postgresql://` URL. The study there is created or reopened.
        name: Which study it is, of several in one database.
    """

    abilities = frozenset[str]()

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
            except (SpaceExhausted, NoFeasiblePoint):
                if not trials:
                    raise
            except BaseException:
                # Nobody will receive them. With storage, all is undone anyway.
                for trial in trials:
                    self._interrupt(trial.id, "its batch was not completed", excused=True)
                raise
        return trials

    def tell(self, trial: Trial | int, value: Any, std: float | None = None) -> None:
        """Record a result: a number, or a dict of outcomes if the study names any.

        NaN and ±inf record a failure. Telling the same result again does nothing.
        """
        with self._writing():
            known = self._find(trial)
            self._conclude(known, self._goal.result(known.id, value, std))

    def fail(self, trial: Trial | int, reason: object = "failed") -> None:
        """Record that a trial gave no result, and why."""
        with self._writing():
            known = self._find(trial)
            self._conclude(known, {"kind": "fail", "id": known.id, "reason": str(reason)})

    def report(self, trial: Trial | int, step: float, value: Any) -> bool:
        """Record an intermediate value. True means that the trial is over: do not go on with it.

        It is then `"stopped"` (or `"failed"`, for NaN and ±inf), and needs no `tell`.
        """
        with self._writing():
            known = self._find(trial)
            if known.state in ("failed", "retracted"):
                return True
            if known.state == "done":
                raise ConflictingResult(f"trial {known.id} is done, and takes no more reports")
            self._require("early stopping")
            report = self._goal.report(known.id, step, value)
            if known._curve and len(known._curve.steps) >= stopping.MAX_REPORTS:
                raise InvalidInput(f"a trial takes at most {stopping.MAX_REPORTS:,} reports")
            self._record(report)
            curve = known._curve
            if curve and known.state in OPEN and len(curve.steps) in stopping.CHECKPOINTS:
                needed = stopping.marks(self._ledger, curve.steps[-1:])
                if stopping.falls_short(curve, self._ledger.sign, needed):
                    self._record({"kind": "stop", "id": known.id})
            return known.state not in OPEN

    def stop(self, trial: Trial | int) -> None:
        """Record that you gave up on a trial. What it reported tells the model how it was going."""
        self._require("early stopping")
        with self._writing():
            known = self._find(trial)
            if known.state in OPEN:
                self._record({"kind": "stop", "id": known.id})
            elif known.state != "stopped":
                raise ConflictingResult(f"trial {known.id} is {known.state}, and cannot be stopped")

    def add(
        self,
        params: Mapping[str, Any],
        value: Any,
        std: float | None = None,
        *,
        stopped_at: float | None = None,
    ) -> Trial:
        """Record a result from elsewhere. One outside the space is kept, marked `outside`.

        With `stopped_at`, `value` is the partial one of a trial that was stopped at that step.
        """
        if stopped_at is None:
            earlier = EarlierTrial(params, value, std)
        else:
            step = as_number(stopped_at, "a step")
            earlier = EarlierTrial(params, state="stopped", curve={step: value})
        with self._writing():
            self._check_rules_restored()
            trial_id = self._ledger.next_id
            for event in self._events_of(earlier, trial_id):
                self._record(event)
            return self._ledger.trials[trial_id]

    def add_all(self, trials: Iterable[EarlierTrial | tuple[Any, ...]]) -> list[Trial]:
        """As `add`, for many in one write. If any is refused, none is recorded.

        Each is an `EarlierTrial`, or just `(params, value)`.
        """
        listed = list(trials)
        with ctrl_c_deferred(), self._writing():
            self._check_rules_restored()
            first, events = self._ledger.next_id, []
            for index, earlier in enumerate(listed):
                try:
                    events += self._events_of(EarlierTrial.of(earlier), first + index)
                except InvalidInput as error:
                    raise InvalidInput(f"nothing was added: in item {index}, {error}") from None
            for event in events:
                self._record(event)
            return [self._ledger.trials[first + index] for index in range(len(listed))]

    def correct(self, trial: Trial | int, value: Any, std: float | None = None) -> None:
        """Replace a trial's outcome. The old one stays in its `revisions`."""
        with self._writing():
            known = self._find(trial)
            if known.state in OPEN:
                raise InvalidInput(f"trial {known.id} has no result to correct; use tell")
            outcome = self._goal.result(known.id, value, known.std if std is None else std)
            if outcome["kind"] == "fail":
                raise InvalidInput(f"trial {known.id} cannot be corrected to {value}; use retract")
            if not _has_result(known, outcome) or outcome.get("std") != known.std:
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

    def _next_point(self) -> Event:
        self._check_rules_restored()
        for lost in self._ledger.retries.values():
            params = self.space.own_part(lost._params)
            return {"params": params, "origin": f"retry of {lost.id}", "retry_of": lost.id}
        self._check_options_restored()
        return self._propose()

    def _hand_out(self, point: Event, lease: float | None, run: str | None = None) -> Trial:
        trial_id = self._ledger.next_id
        event = {"kind": "ask", "id": trial_id, **point}
        if lease is not None:
            event["lease"] = new_lease(lease, self._now(), run)
        self._record(event)
        return self._ledger.trials[trial_id]

    def _events_of(self, earlier: EarlierTrial, trial_id: int) -> list[Event]:
        self._require("early stopping", earlier.state == "stopped" or earlier.curve)
        return earlier.events(trial_id, self.space, self._goal)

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
        elif trial.state == "stopped" and outcome.get("value") in trial.curve.values():
            return  # A loop that breaks and then tells what it last saw.
        elif not _has_result(trial, outcome):
            has = f"the state {trial.state}"
            if trial.state == "done":
                has = f"the result {trial._outcomes or trial.value}"
            told = outcome.get("outcomes", outcome.get("value", "a failure"))
            raise ConflictingResult(
                f"trial {trial.id} already has {has}, so {told} was not recorded; "
                f"change it with correct({trial.id}, value) or retract({trial.id})"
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


def _has_result(trial: Trial, outcome: Event) -> bool:
    if outcome["kind"] == "fail":
        return trial.state == "failed"
    if "outcomes" in outcome:  # As text, since an extra outcome may be NaN.
        return repr(sorted(trial.outcomes.items())) == repr(sorted(outcome["outcomes"].items()))
    return trial.value == outcome["value"]
