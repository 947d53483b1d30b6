"""Many processes on one study, and many workers in one run."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from children import child, run_child, states, wait_until
from helpers import LINE, bowl, distinct

import bayesopt_kit as bk

CROWD = """
    import multiprocessing, sqlalchemy
    context = multiprocessing.get_context("fork")
    barrier = context.Barrier(9)
    def write():
        barrier.wait()
        {work}
    workers = [context.Process(target=write) for _ in range(8)]
    for worker in workers:
        worker.start()
    barrier.wait()
    reader = bk.RandomSearch(LINE, seed=0, storage=storage)
    while any(worker.is_alive() for worker in workers):
        reader.trials
    assert [worker.exitcode for worker in workers] == [0] * 8
"""


def search(objective, n_trials, **options):
    return bk.minimize(objective, LINE, n_trials, bk.RandomSearch, seed=0, **options)


def test_processes_that_start_together_share_one_study(storage):
    run_child(
        CROWD.format(work="play(bk.RandomSearch(LINE, seed=0, storage=storage), 10)"), storage
    )
    study = bk.load(storage)
    assert states(study) == ["done"] * 80
    assert distinct(trial.params for trial in study.trials) == 80


def test_runs_side_by_side_do_not_overshoot_the_budget(path):
    work = (
        "bk.minimize(lambda p: time.sleep(0.02) or 1, LINE, 30, bk.RandomSearch, storage=storage)"
    )
    run_child(CROWD.format(work=work), path)
    assert states(bk.load(path)) == ["done"] * 30


def test_handles_see_each_others_pending_trials(searcher, path):
    handles = [searcher({"k": bk.Int(1, 6)}, seed=0, storage=path) for _ in range(2)]
    asked = [handles[turn % 2].ask().params["k"] for turn in range(6)]
    assert sorted(asked) == [1, 2, 3, 4, 5, 6]


def test_a_free_worker_carries_on_beside_a_slow_one_even_if_it_fails():
    first, calls, others_done = threading.Lock(), [], threading.Event()

    def objective(params):
        if first.acquire(blocking=False):
            return float(others_done.wait(30))
        calls.append(params)
        if len(calls) == 9:
            others_done.set()
        raise MemoryError

    with ThreadPoolExecutor(2) as pool:
        study = search(objective, 10, executor=pool)
    assert (states(study).count("failed"), study.best.value) == (9, 1.0)


def test_results_of_later_trials_outweigh_five_failures_at_the_start(path):
    first, later = threading.Lock(), iter([None] * 4 + [1.0] * 9)

    def objective(params):
        if first.acquire(blocking=False):
            wait_until(lambda: "done" in states(bk.load(path)))
            raise MemoryError
        return float(next(later))

    with ThreadPoolExecutor(2) as pool:
        study = search(objective, 7, executor=pool, storage=path)
    assert states(study) == ["failed"] * 5 + ["done"] * 2


@pytest.mark.parametrize(("n_jobs", "width"), [(None, 3), (2, 2)])
def test_an_executor_is_kept_as_busy_as_asked(path, n_jobs, width):
    together = threading.Barrier(width)

    def count_pending(params):
        together.wait(30)
        pending = states(bk.load(path)).count("pending")
        together.wait(30)
        return pending

    with ThreadPoolExecutor(3) as pool:
        study = search(count_pending, 6, executor=pool, n_jobs=n_jobs, storage=path)
    assert [trial.value for trial in study.trials] == [width] * 6


def test_local_workers_run_closures_and_a_crash_costs_one_trial():
    class Unpicklable(Exception):
        def __init__(self, a, b):
            super().__init__(f"{a} {b}")

    xs = [trial.params["x"] for trial in search(bowl, 8).trials]

    def objective(params):
        if params["x"] == xs[2]:
            os.kill(os.getpid(), signal.SIGKILL)
        if params["x"] == xs[5]:
            raise Unpicklable("bad", "luck")
        return os.getpid()

    study = search(objective, 8, n_jobs=2)
    assert states(study) == ["done", "done", "failed", "done", "done", "failed", "done", "done"]
    assert "SIGKILL" in study.trials[2].reason
    assert "Unpicklable: bad luck" in study.trials[5].reason
    workers = {int(trial.value) for trial in study.trials if trial.value}
    assert len(workers) >= 2
    assert not any(map(psutil.pid_exists, workers))


def test_a_workers_error_reaches_the_user_with_its_traceback():
    with pytest.raises(KeyError, match="typo") as caught:
        search(lambda params: params["typo"], 20, n_jobs=2)
    assert "in <lambda>" in caught.value.__notes__[0]


def test_an_objective_that_cannot_be_sent_is_refused(path):
    lock = threading.Lock()
    with pytest.raises(bk.InvalidInput, match="cannot be sent"):
        search(lambda params: lock.locked(), 3, n_jobs=2, storage=path)
    assert not path.exists()


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("how", ["Ctrl-C", "kill"])
def test_workers_end_with_their_run(path, how):
    script = """
        def objective(params):
            os.write(1, b"%d\\n" % os.getpid())
            time.sleep(600)
        bk.minimize(objective, LINE, 9, bk.RandomSearch, storage=storage, n_jobs=2)
    """
    with child(script, path) as parent:
        workers = [int(parent.stdout.readline()) for _ in range(2)]
        if how == "Ctrl-C":
            os.killpg(parent.pid, signal.SIGINT)
            assert parent.wait(60) == 0
    wait_until(lambda: not any(map(is_alive, workers)))
    assert states(bk.load(path)) == ["interrupted"] * 2


@pytest.mark.parametrize("module", ["concurrent.futures", "loky"])
def test_a_users_pool_that_breaks_costs_one_trial(path, module):
    script = f"""
        from {module} import ProcessPoolExecutor
        fatal = play(bk.RandomSearch(LINE, seed=0), 4)[3]
        objective = lambda params: die() if params == fatal else float(os.getenv("READY"))
        prepare = lambda: os.environ.update(READY="7")
        with ProcessPoolExecutor(2, initializer=prepare) as pool:
            bk.minimize(objective, LINE, 9, bk.RandomSearch, seed=0, storage=storage, executor=pool)
    """
    run_child(script, path)
    finished = [trial for trial in bk.load(path).trials if trial.state != "interrupted"]
    assert sorted(trial.value or 0 for trial in finished) == [0] + [7] * 8
    assert distinct(trial.params for trial in finished) == 9


def test_a_dask_cluster_survives_a_killed_worker(path):
    script = """
        from pathlib import Path
        from distributed import Client, LocalCluster
        fatal, marker = play(bk.RandomSearch(LINE, seed=0), 4)[3], Path(storage + ".killed")
        def objective(params):
            if params == fatal and not marker.exists():
                marker.touch()
                die()
            return os.getpid()
        local = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None}
        with LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster:
            with Client(cluster) as client:
                options = {"seed": 0, "storage": storage, "executor": client.get_executor()}
                bk.minimize(objective, LINE, 12, bk.RandomSearch, **options)
    """
    run_child(script, path)
    study = bk.load(path)
    assert path.with_suffix(".db.killed").exists()
    assert states(study) == ["done"] * 12
    assert len({trial.value for trial in study.trials}) >= 2
