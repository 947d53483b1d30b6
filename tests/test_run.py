"""`minimize` and `maximize`, one trial at a time."""

import io
import itertools
import math
import signal
import sys
import time
import weakref

import pytest
from children import child, run_child, states, wait_until
from helpers import LINE, MIXED, bowl, play

import bayesopt_kit as bk
from bayesopt_kit import leases
from bayesopt_kit.optimizer import MAX_ATTEMPTS
from bayesopt_kit.storage.database import Database


def search(objective, n_trials, space=LINE, **options):
    return bk.minimize(objective, space, n_trials, bk.RandomSearch, **{"seed": 0} | options)


def on_call(actions):
    """The bowl, which first runs `actions[n]` on its nth call."""
    calls = itertools.count()
    return lambda params: (actions.get(next(calls), lambda: None)(), bowl(params))[1]


def crash():
    raise ZeroDivisionError("no luck")


def ctrl_c():
    signal.raise_signal(signal.SIGINT)


def points(study):
    return [trial.params for trial in study.trials if trial.state == "done"]


@pytest.mark.parametrize(("run", "pick"), [(bk.minimize, min), (bk.maximize, max)])
def test_a_run_returns_its_optimizer(searcher, run, pick, capsys):
    study = run(bowl, MIXED, n_trials=10, optimizer=searcher, seed=0)
    assert type(study) is searcher
    assert states(study) == ["done"] * 10
    assert study.best.params == pick(points(study), key=bowl)
    assert capsys.readouterr() == ("", "")


def test_a_run_that_is_stopped_and_rerun_is_an_unbroken_one(searcher, path):
    def run(objective, **options):
        # The short lease puts renewals between the other events.
        return bk.minimize(objective, MIXED, 14, searcher, seed=0, lease=0.03, **options)

    assert states(run(on_call({9: ctrl_c}), storage=path)) == ["done"] * 9 + ["interrupted"]
    assert points(run(bowl, storage=path)) == points(run(bowl))


def test_the_budget_is_passed_to_a_class_that_takes_one():
    class Planner(bk.RandomSearch):
        def __init__(self, space, budget=None, **common):
            self.budget = budget
            super().__init__(space, **common)

    assert bk.minimize(bowl, LINE, 3, Planner).budget == 3
    assert bk.minimize(bowl, LINE, 3, Planner, budget=9).budget == 9


def test_the_budget_counts_finished_trials_that_the_study_asked_for(storage, caplog):
    study = bk.RandomSearch(LINE, storage=storage)
    play(study, 1)
    study.fail(study.ask())
    study.add({"x": 0.5}, 1.0)
    study.retract(study.ask())
    study.ask(lease=600)
    assert len(search(bowl, 5, storage=storage).trials) == 8
    assert "nothing is left" not in caplog.text
    assert len(search(bowl, 5, storage=storage).trials) == 8
    assert "nothing is left" in caplog.text


def test_an_exhausted_space_ends_the_run(caplog):
    assert states(search(lambda p: p["k"], 7, {"k": bk.Int(1, 6)})) == ["done"] * 6
    assert "exhausted" in caplog.text


def test_a_timeout_lets_the_running_trial_finish():
    assert states(search(on_call({0: lambda: time.sleep(0.6)}), None, timeout=0.5)) == ["done"]


def test_an_objective_that_raises_costs_one_trial(caplog):
    study = search(on_call(dict.fromkeys([0, 1, 2, 3, 5, 6, 7, 8, 9], crash)), 11)
    assert states(study) == ["failed"] * 4 + ["done"] + ["failed"] * 5 + ["done"]
    assert "in crash" in study.trials[0].reason
    assert "trial 9 failed: ZeroDivisionError: no luck" in caplog.text


@pytest.mark.parametrize(("n_trials", "tried"), [(2, 2), (50, 5)])
def test_an_objective_that_only_raises_is_reported(path, n_trials, tried):
    with pytest.raises(ZeroDivisionError, match="no luck"):
        search(lambda p: crash(), n_trials, storage=path)
    assert states(bk.load(path)) == ["failed"] * tried


def test_a_failed_trials_memory_is_freed_for_the_next():
    models = []

    def objective(params):
        if models:
            return float(models[0]() is None)
        model = io.StringIO()
        models.append(weakref.ref(model))
        raise MemoryError

    assert search(objective, 2).best.value == 1.0


def test_a_last_failure_does_not_spoil_a_resumed_run(path):
    search(bowl, 3, storage=path)
    assert states(search(lambda p: crash(), 4, storage=path))[-1] == "failed"


def test_a_missing_return_is_reported_but_nan_is_a_result():
    with pytest.raises(bk.InvalidInput, match="result must be a single number, got None"):
        search(lambda p: None, 9)
    assert states(search(lambda p: math.nan, 9)) == ["failed"] * 9


def test_ctrl_c_does_not_use_up_a_points_retries(path):
    for _ in range(MAX_ATTEMPTS + 1):
        search(on_call({0: ctrl_c}), 1, storage=path)
    lapsed = bk.load(path).ask(lease=0.001)
    time.sleep(0.02)
    assert points(search(bowl, 1, storage=path)) == [lapsed.params] == points(search(bowl, 1))


def test_an_exit_gives_the_running_trial_back(path):
    with pytest.raises(SystemExit):
        search(on_call({1: sys.exit}), 5, storage=path)
    assert states(bk.load(path)) == ["done", "interrupted"]


def test_a_killed_script_finishes_when_it_is_run_again(storage):
    script = """
        def objective(params):
            return die() if len(bk.load(storage).trials) == 4 else bowl(params)
        bk.minimize(objective, LINE, 8, bk.RandomSearch, seed=0, storage=storage, lease=3600)
    """
    run_child(script, storage, exit_code=-signal.SIGKILL)
    assert points(search(bowl, 8, storage=storage)) == points(search(bowl, 8))


def test_a_trial_settled_by_hand_meanwhile_does_not_end_the_run(path, caplog):
    study = search(on_call({0: lambda: bk.load(path).retract(0)}), 2, storage=path)
    assert states(study) == ["retracted", "done", "done"]
    assert "was not recorded" in caplog.text


SLOW_RUN = """
    import bayesopt_kit.leases, bayesopt_kit.run.claims
    {setup}
    def objective(params):
        print()
        time.sleep(600)
    bk.minimize(objective, LINE, 3, bk.RandomSearch, seed=0, storage=storage, lease={lease})
"""
ELSEWHERE = "bayesopt_kit.leases._machine = lambda: 'elsewhere'"


def test_a_run_on_another_machine_is_waited_for_until_it_renews_or_lapses(path):
    with child(SLOW_RUN.format(setup=ELSEWHERE, lease=2), path) as remote:
        remote.stdout.readline()
        assert states(search(bowl, 3, storage=path)) == ["pending", "done", "done"]
    assert states(search(bowl, 3, storage=path)) == ["interrupted", "done", "done", "done"]


def test_a_live_run_on_this_machine_keeps_a_trial_that_it_cannot_renew(path):
    mute = "bayesopt_kit.run.claims.Claims._keep_renewing = lambda self: None"
    with child(SLOW_RUN.format(setup=mute, lease=0.001), path) as busy:
        busy.stdout.readline()
        assert states(search(bowl, 3, storage=path)) == ["pending", "done", "done"]
        busy.send_signal(signal.SIGSTOP)
        wait_until(lambda: states(bk.load(path))[0] == "interrupted")


def test_a_result_is_kept_although_another_machine_gave_its_trial_up(path, monkeypatch):
    def give_up():
        with monkeypatch.context() as patch:
            patch.setattr(bk.overview, "why_lapsed", lambda lease, now: "it slept")
            other = bk.load(path)
            other.retract(other.ask())

    assert states(search(on_call({0: give_up}), 1, storage=path)) == ["done", "retracted"]
    assert not leases.active_runs


@pytest.fixture
def outage(monkeypatch):
    """Call it to make the next commits report failure."""
    real, left = Database.commit, []

    def commit(self, durable):
        if not left or left[-1]:
            real(self, durable)
        if left:
            left.pop()
            raise bk.StorageError("unreachable")

    monkeypatch.setattr(Database, "commit", commit)
    return lambda *committed: left.extend(reversed(committed))


def test_a_result_outlasts_an_outage(storage, outage):
    study = search(on_call({1: lambda: outage(False, True)}), 3, storage=storage)
    assert states(study) == ["done"] * 3


def test_an_ask_whose_answer_was_lost_is_not_left_pending(path, outage):
    bk.RandomSearch(LINE, seed=0, storage=path)
    outage(True)
    assert points(search(bowl, 3, storage=path)) == points(search(bowl, 3))


def test_a_result_that_cannot_be_stored_is_in_the_error(path, outage, monkeypatch):
    monkeypatch.setattr("bayesopt_kit.run.loop.MAX_PATIENCE", 0.0)
    with pytest.raises(bk.StorageError, match=r"result 0\.125 of trial 0: unreachable"):
        search(lambda p: outage(False, False, False) or 0.125, 3, storage=path)
    assert states(search(bowl, 3, storage=path)) == ["interrupted"] + ["done"] * 3


def test_a_terminal_gets_a_bar_with_the_best_value(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stderr", Terminal())
    search(bowl, 4, progress=False)
    assert sys.stderr.getvalue() == ""
    study = search(bowl, 4)
    last = sys.stderr.getvalue().split("\r")[-1]
    assert "4/4" in last
    assert f"best={study.best.value:.6g}" in last


@pytest.mark.parametrize(
    "bad",
    [
        {"fn": 3},
        {"n_trials": -1},
        {"n_trials": None},
        {"timeout": "1"},
        {"n_jobs": 0},
        {"lease": 0},
        {"executor": "dask"},
        {"direction": "maximize"},
        {"optimizer": bk.RandomSearch(LINE)},
    ],
    ids=lambda bad: next(iter(bad)),
)
def test_bad_arguments_are_refused_before_a_file_is_made(path, bad):
    with pytest.raises(bk.InvalidInput, match=next(iter(bad)).replace("fn", "objective")):
        bk.minimize(**{"fn": bowl, "space": LINE, "n_trials": 3, "storage": path} | bad)
    assert not path.exists()


def test_a_result_that_the_optimizer_refuses_fails_only_its_trial():
    rewards = iter([0.5, 1e300, 0.7])
    bandit = bk.maximize(lambda params: next(rewards), ["a", "b"], 3, bk.LinTS, seed=0)
    assert states(bandit) == ["done", "failed", "done"]
    assert "a reward must be" in bandit.trials[1].reason


def test_a_round_that_was_withdrawn_and_forgotten_does_not_end_the_run(path, caplog):
    calls = itertools.count()

    def reward(params):
        if next(calls) == 0:
            bk.load(path).retract(0)
        return 1.0

    bandit = bk.maximize(reward, ["a", "b"], 2, bk.LinTS, history=False, storage=path)
    assert next(calls) == 3
    assert bandit.recommend().mean == pytest.approx(1.0)
    assert "trial 0 is settled" in caplog.text
