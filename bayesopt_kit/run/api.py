"""Optimizing a function in one call."""

import inspect
import math
from collections.abc import Mapping
from concurrent.futures import Executor
from typing import Any

from bayesopt_kit.checks import as_finite, as_integer, as_positive
from bayesopt_kit.errors import InvalidInput
from bayesopt_kit.optimizer import Optimizer
from bayesopt_kit.optimizers.bayes import BayesOpt
from bayesopt_kit.run.claims import Claims, logger
from bayesopt_kit.run.loop import Loop
from bayesopt_kit.run.outcome import Objective
from bayesopt_kit.run.workers import make_workers
from bayesopt_kit.space import SpaceLike


def minimize(
    fn: Objective,
    space: SpaceLike,
    n_trials: int | None = None,
    optimizer: type[Optimizer] = BayesOpt,
    **options: Any,
) -> Optimizer:
    """Search `space` for the lowest `fn(params)`, and return the optimizer.

    A trial that raises is recorded as failed; if the first five all do, the error is raised
    here. Ctrl-C returns the study as it stands. If `fn` yields a value after each step, trials
    that fall behind are stopped early.

    Args:
        n_trials: How many finished trials the study should have asked for, in earlier and
            concurrent runs too. It may be left out if there is a `timeout`.
        optimizer: The class of the optimizer.
        timeout: Seconds after which no trial is started. Running ones finish.
        n_jobs: How many trials run at once, in local processes; -1 for one per core.
        executor: Runs the trials instead, by default as many at once as it has workers.
        lease: Seconds of silence after which other machines take this run for dead.
        progress: Whether to show a bar. By default, only on a terminal.
        options: For the optimizer, such as `seed` and `storage`.
    """
    return _optimize(fn, space, n_trials, optimizer, "minimize", **options)


def maximize(
    fn: Objective,
    space: SpaceLike,
    n_trials: int | None = None,
    optimizer: type[Optimizer] = BayesOpt,
    **options: Any,
) -> Optimizer:
    """As `minimize`, for the highest `fn(params)`."""
    return _optimize(fn, space, n_trials, optimizer, "maximize", **options)


def _optimize(
    fn: Objective,
    space: SpaceLike,
    n_trials: int | None,
    optimizer: type[Optimizer],
    direction: str,
    /,
    *,
    timeout: float | None = None,
    n_jobs: int | None = None,
    executor: Executor | None = None,
    lease: float = 60.0,
    progress: bool | None = None,
    **options: Any,
) -> Optimizer:
    if not callable(fn):
        raise InvalidInput(f"the objective must be a function, got a {type(fn).__name__}")
    if not (isinstance(optimizer, type) and issubclass(optimizer, Optimizer)):
        raise InvalidInput(f"optimizer must be a class, such as bk.BayesOpt; got {optimizer!r}")
    if n_trials is None and timeout is None:
        raise InvalidInput("give n_trials, a timeout or both")
    given = options.setdefault("direction", direction)
    if given != direction and not isinstance(given, Mapping):
        raise InvalidInput(f"{direction} cannot take direction={given!r}")
    if inspect.isgeneratorfunction(fn):
        optimizer._require("early stopping")
        if isinstance(given, Mapping) and len(given) > 1:
            raise InvalidInput(
                "an objective that yields is stopped early, which needs one objective"
            )
    budget = math.inf if n_trials is None else as_integer(n_trials, "n_trials", minimum=0)
    seconds = math.inf if timeout is None else as_finite(timeout, "timeout", minimum=0)
    lease = as_positive(lease, "lease")
    workers = make_workers(fn, job_count(n_jobs), executor)
    if n_trials and "budget" in inspect.signature(optimizer).parameters:
        options.setdefault("budget", budget)

    claims = Claims(optimizer(space, **options), budget, lease)
    if claims.finished >= budget:
        logger.warning(
            "nothing is left to run: the study has %d finished trials; raise n_trials for more",
            claims.finished,
        )
    else:
        Loop(claims, workers, seconds).run(progress)
    return claims.study


def job_count(n_jobs: int | None) -> int | None:
    if n_jobs == -1:
        import loky

        return loky.cpu_count()
    return None if n_jobs is None else as_integer(n_jobs, "n_jobs, unless -1,", minimum=1)
