"""The loop of `minimize`, with programs for workers."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from concurrent import futures
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from bayesopt_kit.cli import watchdog
from bayesopt_kit.cli.child import Child, Ending
from bayesopt_kit.cli.results import ResultReader, last_line
from bayesopt_kit.cli.template import Template
from bayesopt_kit.errors import BayesOptKitError, InvalidInput
from bayesopt_kit.goal import VALUE
from bayesopt_kit.optimizer import Optimizer
from bayesopt_kit.run.claims import Claims, logger
from bayesopt_kit.run.loop import Loop
from bayesopt_kit.run.outcome import Failure, Job, Outcome, Result
from bayesopt_kit.run.processes import thread_limits
from bayesopt_kit.run.workers import Workers
from bayesopt_kit.text import assignments

LEASE_SECONDS = 60.0
REASON_LENGTH = 2_000


class ProgramError(BayesOptKitError):
    """The program gave no result."""


class Programs(Workers):
    """Runs a program for each trial, with a thread to read its output and keep its time.

    Attributes:
        broken: The trials whose programs failed, other than by taking too long.
    """

    running: dict[int, tuple[Job, Child, futures.Future[Outcome]]]

    def __init__(
        self, template: Template, reader: ResultReader, width: int, limit: float, logs: str | None
    ) -> None:
        super().__init__(width)
        self.broken: list[int] = []
        self._template, self._reader, self._limit = template, reader, limit
        self._logs = None if logs is None else Path(logs)
        if self._logs is not None:
            self._logs.mkdir(parents=True, exist_ok=True)
        self._environment = {**os.environ, **(thread_limits(width) if width > 1 else {})}
        self._threads = futures.ThreadPoolExecutor(width)
        self._watchdog = subprocess.Popen(
            [sys.executable, "-I", "-S", watchdog.__file__],
            stdin=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
        )

    def start(self, job: Job) -> None:
        """An error here ends the run, and the trial goes back uncounted."""
        words = self._template.fill(job.id, job.params)
        try:
            child = Child(words, self._environment)
        except (OSError, ValueError) as error:
            why = getattr(error, "strerror", error)
            if isinstance(error, OSError) and os.path.isfile(words[0]):
                why = f"{why}; a script needs a #! line that names its interpreter"
            raise InvalidInput(f"cannot run {words[0]!r}: {why}") from None
        self._watch(f"+{child.group}")
        self.running[job.id] = job, child, self._threads.submit(self._follow, job, child)

    def wait(self) -> None:
        running = [future for _, _, future in self.running.values()]
        futures.wait(running, return_when=futures.FIRST_COMPLETED)

    def finished(self) -> dict[int, Outcome]:
        return {
            key: future.result() for key, (_, _, future) in self.running.items() if future.done()
        }

    def forget(self, trial_id: int) -> None:
        job, _, future = self.running.pop(trial_id)
        if isinstance(outcome := future.result(), Result):
            outcomes = outcome.value if isinstance(outcome.value, dict) else {VALUE: outcome.value}
            logger.info(
                "trial %d: %s at %s", trial_id, assignments(outcomes), assignments(job.params)
            )

    def close(self) -> None:
        for _, child, _ in self.running.values():
            child.cancelled.set()
        try:
            self._threads.shutdown()
        finally:  # After a second Ctrl-C, the watchdog ends them at once.
            with self._watchdog:
                super().close()

    def _follow(self, job: Job, child: Child) -> Outcome:
        try:
            ending = child.wait(self._limit, self._logs and self._logs / f"trial-{job.id}")
        finally:
            self._watch(f"-{child.group}")
        if ending.timed_out:
            return _failure(f"it passed the time limit of {self._limit:g} s", "")
        try:
            _check_status(ending)
            return Result(self._reader.read(ending.output))
        except InvalidInput as error:
            self.broken.append(job.id)
            return _failure(str(error), ending.errors)

    def _watch(self, line: str) -> None:
        assert self._watchdog.stdin is not None
        with suppress(OSError, ValueError):  # The run does not depend on it.
            self._watchdog.stdin.write(f"{line}\n".encode())


def tune(study: Optimizer, programs: Programs, budget: float, timeout: float) -> None:
    claims = Claims(study, budget, LEASE_SECONDS)
    if claims.finished >= budget:
        logger.warning("nothing is left to run: %d trials are finished", claims.finished)
        return
    try:
        with _stopping_as_on_ctrl_c():
            if not Loop(claims, programs, timeout).run(show_progress=False):
                raise KeyboardInterrupt
    except ProgramError as error:
        uncounted = _excuse(study, sorted(programs.broken))
        spared = f" ({uncounted} not counted)" if uncounted else ""
        raise ProgramError(f"the first trials all failed{spared}: {error}") from None


def _excuse(study: Optimizer, trial_ids: list[int]) -> int:
    """When every trial fails, the fault is the command's and not the points'.

    The first is tried again, since it may be the defaults. The rest make way for new points, so
    that a space in which most points do fail is still searched.
    """
    with study._writing():
        failed = [key for key in trial_ids if study._find(key).state == "failed"]
        for trial_id in failed[:1]:
            study._interrupt(trial_id, study._find(trial_id).reason or "", excused=True)
        for trial_id in failed[1:]:
            study.retract(trial_id)
    return len(failed)


@contextmanager
def _stopping_as_on_ctrl_c() -> Iterator[None]:
    """A scheduler's SIGTERM and a closed terminal's SIGHUP, unless `nohup` has it ignored."""
    with ExitStack() as restore:
        # A shell starts a background job with SIGINT ignored.
        previous = signal.signal(signal.SIGINT, signal.default_int_handler)
        restore.callback(signal.signal, signal.SIGINT, previous)
        for number in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) is signal.SIG_DFL:
                signal.signal(number, lambda *_: signal.raise_signal(signal.SIGINT))
                restore.callback(signal.signal, number, signal.SIG_DFL)
        yield


def _check_status(ending: Ending) -> None:
    if ending.status:
        status = ending.status
        how = f"exit status {status}" if status > 0 else f"signal {-status}"
        said = last_line(ending.errors or ending.output)[-200:]
        raise InvalidInput(f"{how}: {said}" if said else how)


def _failure(summary: str, errors: str) -> Failure:
    return Failure(ProgramError(summary), f"{errors[-REASON_LENGTH:].strip()}\n{summary}".strip())
