"""The loop that keeps workers busy and records what they find."""

import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import TypeVar

from bayesopt_kit.errors import ConflictingResult, InvalidInput, StorageError, UnknownTrial
from bayesopt_kit.run.claims import Claims, logger
from bayesopt_kit.run.outcome import Failure, Interruption, Outcome, Result
from bayesopt_kit.run.progress import Progress
from bayesopt_kit.run.workers import Workers
from bayesopt_kit.storage.signals import ctrl_c_deferred

T = TypeVar("T")

OPENING_TRIALS = 5
POLL_SECONDS = 0.5
# Storage that fails is tried for as long as the run has lasted, within these bounds.
MIN_PATIENCE, MAX_PATIENCE = 5.0, 3600.0


class Loop:
    def __init__(self, claims: Claims, workers: Workers, timeout: float) -> None:
        self._claims = claims
        self._study = claims.study
        self._workers = workers
        self._started = time.monotonic()
        self._deadline = self._started + timeout
        # The first trials to start. Those to finish first would be the ones that fail fastest.
        self._opening: dict[int, Outcome | None] = {}
        self._has_worked = False

    def run(self, show_progress: bool | None) -> bool:
        """False if Ctrl-C cut it short."""
        try:
            with (
                self._claims,
                closing(self._workers),
                closing(Progress(self._claims, show_progress)) as progress,
            ):
                try:
                    while self._step():
                        progress.update()
                finally:
                    self._salvage()
        except KeyboardInterrupt:
            logger.warning("stopped by Ctrl-C, with %d trials finished", self._claims.finished)
            return False
        if self._opening and not self._study._ledger.asked["done"]:
            self._raise_if_all_failed()
        if self._claims.exhausted:
            logger.warning("nothing is left to run: %s", self._claims.exhausted)
        return True

    def _step(self) -> bool:
        """Fill the free workers and record the next outcomes. False once nothing is left."""
        workers = self._workers
        while len(workers.running) < workers.width and self._has_time():
            job = self._patiently(partial(self._claims.next, workers.running), "a new trial")
            if job is None:
                break
            with ctrl_c_deferred():
                workers.start(job)
            if len(self._opening) < OPENING_TRIALS:
                self._opening[job.id] = None
        if not workers.running:
            if waiting := self._has_time() and self._claims.others_in_doubt():
                time.sleep(POLL_SECONDS)
            return waiting
        workers.wait()
        for trial_id, outcome in workers.finished().items():
            self._note(trial_id, outcome)
            self._patiently(partial(self._record, trial_id, outcome), _name(trial_id, outcome))
        if len(self._opening) == OPENING_TRIALS:
            self._raise_if_all_failed()
        return True

    def _has_time(self) -> bool:
        return time.monotonic() < self._deadline

    def _note(self, trial_id: int, outcome: Outcome) -> None:
        if isinstance(outcome, Failure):
            if isinstance(outcome.error, KeyboardInterrupt):
                raise KeyboardInterrupt
            logger.warning("trial %d failed: %s", trial_id, outcome.summary)
        if isinstance(outcome, Interruption):
            self._opening.pop(trial_id, None)
        elif trial_id in self._opening:
            self._opening[trial_id] = outcome

    def _record(self, trial_id: int, outcome: Outcome) -> None:
        try:
            if isinstance(outcome, Interruption):
                self._claims.give_back(trial_id, outcome.reason)
            elif isinstance(outcome, Failure):
                self._study.fail(trial_id, outcome.reason)
            else:
                self._claims.record(trial_id, outcome)
                self._has_worked = True
        except (ConflictingResult, UnknownTrial) as conflict:  # Someone settled it while it ran.
            logger.warning("%s", conflict)
        except InvalidInput as refusal:  # Such as a reward too large for a bandit.
            failure = Failure.of(refusal)
            self._note(trial_id, failure)
            self._study.fail(trial_id, failure.reason)
        self._workers.forget(trial_id)

    def _salvage(self) -> None:
        """When the run ends early, keep the results that have come in."""
        for trial_id, outcome in self._workers.finished().items():
            if isinstance(outcome, Result):
                try:
                    self._record(trial_id, outcome)
                except StorageError as error:
                    logger.error("could not store %s: %s", _name(trial_id, outcome), error)

    def _raise_if_all_failed(self) -> None:
        errors = [o.error for o in self._opening.values() if isinstance(o, Failure)]
        if len(errors) == len(self._opening) and not self._has_worked:
            errors[0].add_note(f"The first {len(errors)} trial(s) of this run all failed.")
            raise errors[0]

    def _patiently(self, write: Callable[[], T], what: str) -> T:
        """Outlast a spell in which the storage is unreachable or full."""
        now = time.monotonic()
        give_up_at = now + min(max(now - self._started, MIN_PATIENCE), MAX_PATIENCE)
        pause = 0.1
        while True:
            try:
                with ctrl_c_deferred():
                    return write()
            except StorageError as error:
                if time.monotonic() >= give_up_at:
                    raise StorageError(f"could not store {what}: {error}") from None
                logger.warning("could not store %s, and will try again: %s", what, error)
            time.sleep(pause)
            pause = min(2 * pause, 30.0)


def _name(trial_id: int, outcome: Outcome) -> str:
    what = f"result {outcome.value!r}" if isinstance(outcome, Result) else "outcome"
    return f"the {what} of trial {trial_id}"
