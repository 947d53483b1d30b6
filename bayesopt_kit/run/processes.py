"""Worker processes with an executor each, so that a crash is pinned on one trial."""

import os
import pickle
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor
from contextlib import suppress
from functools import cache, partial
from typing import Any

import psutil

from bayesopt_kit.errors import InvalidInput
from bayesopt_kit.run.outcome import Job, Objective, Outcome, evaluate
from bayesopt_kit.space import Params

THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


class Slots:
    """One-process executors, made on demand and replaced when they break."""

    def __init__(self, objective: Objective, new_executor: Callable[[], Executor]) -> None:
        self._objective = objective
        self._new_executor = new_executor
        self._idle: list[Executor] = []
        self._busy: dict[int, Any] = {}

    def submit(self, job: Job) -> Future[Outcome]:
        while True:
            executor = self._idle.pop() if self._idle else self._new_executor()
            self._busy[job.id] = executor
            try:
                return executor.submit(evaluate, self._objective, job)
            except BrokenExecutor:
                executor.shutdown()

    def free(self, trial_id: int) -> None:
        self._idle.append(self._busy.pop(trial_id))

    def close(self) -> None:
        for executor in self._busy.values():
            for pid in list(executor._processes or ()):
                _kill_with_children(pid)
        for executor in (*self._busy.values(), *self._idle):
            executor.shutdown()


def local_slots(objective: Objective, width: int) -> Slots:
    """Fresh interpreters, which get the objective once and share the cores out between them."""
    import cloudpickle
    import loky

    try:
        pickled = cloudpickle.dumps(objective)
    except Exception as error:
        raise InvalidInput(
            f"the objective cannot be sent to another process ({error}); "
            "make what it needs inside it, or use executor=ThreadPoolExecutor()"
        ) from error
    new_executor = partial(
        loky.ProcessPoolExecutor,
        max_workers=1,
        initializer=_start_worker,
        initargs=(os.getpid(), _receive_objective, (pickled,)),
        env=thread_limits(width),
    )
    return Slots(_call_received_objective, new_executor)


def thread_limits(width: int) -> dict[str, str]:
    """The environment that shares the cores among `width` processes, unless the user's does."""
    import loky

    threads = os.environ.get("OMP_NUM_THREADS", str(max(loky.cpu_count() // width, 1)))
    return {name: os.environ.get(name, threads) for name in THREAD_LIMITS}


def clone_slots(objective: Objective, broken: Any) -> Slots | None:
    """Slots with the settings of a pool of processes; `None` for any other executor."""
    import loky

    new_executor: Callable[..., Executor]
    if isinstance(broken, loky.ProcessPoolExecutor):
        new_executor = partial(loky.ProcessPoolExecutor, context=broken._context, env=broken._env)
    elif isinstance(broken, ProcessPoolExecutor):
        pool: Any = broken
        new_executor = partial(
            ProcessPoolExecutor,
            mp_context=pool._mp_context,
            max_tasks_per_child=pool._max_tasks_per_child,
        )
    else:
        return None
    start = (os.getpid(), broken._initializer, broken._initargs)
    return Slots(
        objective, partial(new_executor, max_workers=1, initializer=_start_worker, initargs=start)
    )


def _kill_with_children(pid: int) -> None:
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        for child in process.children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                child.kill()
        process.kill()


# The rest runs in a worker.

_received: list[bytes] = []


def _start_worker(parent: int, initializer: Callable[..., object] | None, args: Any) -> None:
    # Ctrl-C reaches every process of the terminal, and is the parent's to deal with.
    signal.signal(signal.SIGINT, lambda number, frame: None)
    threading.Thread(target=_die_with, args=(parent,), daemon=True).start()
    if initializer is not None:
        initializer(*args)


def _die_with(parent: int) -> None:
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    _kill_with_children(os.getpid())


def _receive_objective(pickled: bytes) -> None:
    _received.append(pickled)


@cache
def _received_objective() -> Objective:
    """Unpickled during a trial, so that an error in doing so is reported as that trial's."""
    return pickle.loads(_received[0])


def _call_received_objective(params: Params) -> Any:
    return _received_objective()(params)
