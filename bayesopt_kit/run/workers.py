"""Where trials run: in this thread, on a user's executor, or in processes of our own."""

import os
from abc import ABC, abstractmethod
from concurrent import futures
from concurrent.futures import BrokenExecutor, Executor, Future
from typing import Any

from bayesopt_kit.errors import InvalidInput
from bayesopt_kit.run.outcome import Failure, Interruption, Job, Objective, Outcome, evaluate
from bayesopt_kit.run.processes import Slots, clone_slots, local_slots


class Workers(ABC):
    """Runs up to `width` trials at once. A trial is `running` until its outcome is recorded."""

    def __init__(self, width: int) -> None:
        self.width = width
        self.running: dict[int, Any] = {}

    @abstractmethod
    def start(self, job: Job) -> None: ...

    @abstractmethod
    def wait(self) -> None:
        """Return once a running trial has finished."""

    @abstractmethod
    def finished(self) -> dict[int, Outcome]:
        """The outcomes that are ready, by trial."""

    def forget(self, trial_id: int) -> None:
        del self.running[trial_id]

    def close(self) -> None:
        self.running.clear()


class ThisThread(Workers):
    def __init__(self, objective: Objective) -> None:
        super().__init__(1)
        self.objective = objective

    def start(self, job: Job) -> None:
        self.running[job.id] = job
        self._outcomes: dict[int, Outcome] = {}

    def wait(self) -> None:
        self._outcomes = {key: evaluate(self.objective, job) for key, job in self.running.items()}

    def finished(self) -> dict[int, Outcome]:
        return {key: self._outcomes[key] for key in self.running if key in self._outcomes}


class Pool(Workers):
    """Uses a shared executor, or slots. A shared pool of processes that breaks becomes slots."""

    running: dict[int, Future[Outcome]]

    def __init__(self, objective: Objective, width: int, executor: Executor | None) -> None:
        super().__init__(width)
        self.objective = objective
        self._executor = executor
        self._slots: Slots | None = local_slots(objective, width) if executor is None else None
        self._shared: set[int] = set()

    def start(self, job: Job) -> None:
        if self._slots is None:
            assert self._executor is not None
            try:
                self.running[job.id] = self._executor.submit(evaluate, self.objective, job)
                self._shared.add(job.id)
                return
            except BrokenExecutor:
                self._slots = clone_slots(self.objective, self._executor)
                if self._slots is None:
                    raise
        self.running[job.id] = self._slots.submit(job)

    def wait(self) -> None:
        # `wait` overlooks a future that was cancelled before it started.
        while not any(future.done() for future in self.running.values()):
            futures.wait(self.running.values(), timeout=1, return_when=futures.FIRST_COMPLETED)

    def finished(self) -> dict[int, Outcome]:
        return {key: self._outcome(key, f) for key, f in self.running.items() if f.done()}

    def forget(self, trial_id: int) -> None:
        super().forget(trial_id)
        if trial_id in self._shared:
            self._shared.remove(trial_id)
        elif self._slots is not None:
            self._slots.free(trial_id)

    def close(self) -> None:
        for trial_id in self._shared:
            self.running[trial_id].cancel()
        if self._slots is not None:
            self._slots.close()
        super().close()

    def _outcome(self, trial_id: int, future: Future[Outcome]) -> Outcome:
        error = futures.CancelledError() if future.cancelled() else future.exception()
        if error is None:
            return future.result()
        if isinstance(error, BrokenExecutor) and trial_id in self._shared:
            return Interruption("its executor broke")  # Any of its trials may be the cause.
        return Failure.of(error)


def make_workers(objective: Objective, n_jobs: int | None, executor: Executor | None) -> Workers:
    if executor is None:
        return ThisThread(objective) if n_jobs in (None, 1) else Pool(objective, n_jobs, None)
    if not isinstance(executor, Executor):
        raise InvalidInput(
            "executor must be a concurrent.futures.Executor, such as a Dask client's "
            f"get_executor(); got a {type(executor).__name__}"
        )
    if isinstance(executor, futures.ProcessPoolExecutor) and "<" in getattr(
        objective, "__qualname__", ""
    ):
        import loky

        # A <lambda>, or a function among another's <locals>, is beyond plain pickle.
        objective = loky.wrap_non_picklable_objects(objective, keep_wrapper=False)
    return Pool(objective, n_jobs or _width(executor), executor)


def _width(executor: Any) -> int:
    """`Executor` has no public way to tell; these cover the standard library, loky and Dask."""
    if hasattr(executor, "_max_workers"):
        return executor._max_workers
    if hasattr(executor, "_client"):
        return sum(executor._client.nthreads().values()) or 1
    return os.cpu_count() or 1
