"""The sampler, in the ways that Optuna's users write objectives and run studies."""

import math
import pickle

import optuna
import pytest
from helpers import bowl, distinct, play
from optuna.trial import TrialState

import bayesopt_kit as bk
from bayesopt_kit.integrations.optuna import Sampler
from bayesopt_kit.integrations.optuna.layout import Layout


@pytest.fixture(autouse=True)
def quiet(caplog):
    caplog.set_level("ERROR", "optuna")


def square(trial):
    return bowl({"x": trial.suggest_float("x", 0, 1), "y": trial.suggest_float("y", 0, 1)})


def grid(trial):
    return bowl({"x": trial.suggest_float("x", 0, 1, step=0.25), "n": trial.suggest_int("n", 6, 8)})


def run(objective, n_trials, sampler=None, n_jobs=1, catch=(), **options):
    study = optuna.create_study(sampler=sampler or Sampler(seed=0), **options)
    study.optimize(objective, n_trials, n_jobs=n_jobs, catch=catch)
    return study


def points(study):
    return [trial.params for trial in study.trials]


def mirrored(study):
    """Our side of the study, as the next trial sees it."""
    study.ask(study.trials[-1].distributions)
    return study.sampler._mirror._optimizer


@pytest.mark.parametrize(("direction", "sign"), [("minimize", 1), ("maximize", -1)])
def test_it_proposes_the_very_points_of_bayesopt(direction, sign):
    space = {
        "x": bk.Float(1e-3, 1, log=True),
        "y": bk.Float(0, 1, step=0.1),
        "n": bk.Int(1, 19, step=2),
        "size": bk.Ordinal([16, 32, 64]),
    }

    def objective(trial):
        trial.suggest_float("x", 1e-3, 1, log=True)
        trial.suggest_float("y", 0, 1, step=0.1)
        trial.suggest_int("n", 1, 19, step=2)
        trial.suggest_categorical("size", [64, 16, 32])
        return sign * bowl(trial.params)

    direct = play(bk.BayesOpt(space, direction=direction, seed=0), 14, lambda p: sign * bowl(p))
    assert points(run(objective, 14, direction=direction)) == direct


def test_it_learns_conditions_and_covers_a_conditional_space_without_repeats():
    def objective(trial):
        if trial.suggest_categorical("model", ["svm", "tree"]) == "tree":
            return trial.suggest_int("depth", 1, 3)
        if trial.suggest_categorical("kernel", ["rbf", "poly"]) == "poly":
            return trial.suggest_int("degree", 2, 4) / 10
        return 0.5

    study = run(objective, 9)
    assert distinct(points(study)[:7]) == 7
    assert {name: p.when for name, p in mirrored(study).space.items()} == {
        "model": None,
        "depth": {"model": ["tree"]},
        "kernel": {"model": ["svm"]},
        "degree": {"kernel": ["poly"]},
    }


def test_it_optimizes_parameters_that_only_some_trials_have():
    def objective(trial):
        layers = trial.suggest_int("layers", 1, 3)
        misses = [(trial.suggest_float(f"x{i}", 0, 1) - 0.2) ** 2 for i in range(layers)]
        return sum(misses) + 0.3 * abs(layers - 2)

    assert run(objective, 30).best_value < 2e-3


def test_a_condition_on_a_float_does_not_stall_it():
    def objective(trial):
        x = trial.suggest_float("x", 0, 1)
        return (x - 0.7) ** 2 + ((trial.suggest_float("y", 0, 1) - 0.2) ** 2 if x > 0.4 else 0.1)

    assert run(objective, 25).best_value < 1e-3


def test_a_range_may_depend_on_another_value():
    def objective(trial):
        x = trial.suggest_float("x", 0.1, 1)
        return (x - 0.6) ** 2 + (trial.suggest_float("y", 0, x) - 0.5) ** 2

    study = run(objective, 30)
    assert all(p["y"] <= p["x"] for p in points(study))
    assert study.best_value < 2e-3


def test_an_edited_range_replaces_the_old_one():
    study = run(lambda trial: trial.suggest_float("x", 0, 1), 8)
    study.optimize(lambda trial: trial.suggest_float("x", 0.5, 2), 6)
    assert min(p["x"] for p in points(study)[8:]) == pytest.approx(0.505, abs=0.005)
    assert mirrored(study).space["x"] == bk.Float(0.5, 2)


@pytest.mark.filterwarnings("ignore:Choices for a categorical distribution")
@pytest.mark.parametrize(
    ("choices", "stored"), [([None, math.nan, True, 1, "a"], False), ([(8,), (8, 8), ()], True)]
)
def test_odd_choices_come_back_as_they_are(choices, stored, path):
    def objective(trial):
        given.append(trial.suggest_categorical("c", choices))
        return len(given)

    given, count = [], len(set(choices))
    run(objective, count + 1, storage=f"sqlite:///{path}" if stored else None)
    assert {repr(value) for value in given[:count]} == {repr(value) for value in set(choices)}


def test_enqueued_and_added_trials_inform_it():
    study = optuna.create_study(sampler=Sampler(seed=0))
    for trial in run(square, 10, optuna.samplers.RandomSampler(0)).trials:
        study.add_trial(trial)
    study.enqueue_trial({"x": 0.9, "y": 0.9})
    study.enqueue_trial({"y": 0.1})
    study.optimize(square, 8)
    assert (points(study)[10], points(study)[11]["y"]) == ({"x": 0.9, "y": 0.9}, 0.1)
    assert [t.params for t in mirrored(study).trials[:18]] == points(study)[:18]
    assert study.best_value < 1e-3


def test_pruned_and_failed_trials_are_passed_on():
    def objective(trial):
        value = square(trial)
        trial.report(value + 1, 0)
        trial.report(math.nan if trial.number == 1 else value + 0.5, 1)
        if trial.number in (1, 2):
            raise optuna.TrialPruned
        if trial.number == 3:
            raise RuntimeError
        return math.inf if trial.number == 4 else value

    ours = mirrored(run(objective, 9, catch=RuntimeError)).trials
    assert [t.state for t in ours[:6]] == ["done", "failed", "stopped", "failed", "failed", "done"]
    assert list(ours[2].curve) == [0, 1]


def test_it_keeps_away_from_failures_between_suggestions():
    def objective(trial):
        if trial.suggest_float("x", 0, 1) > 0.45:
            raise optuna.TrialPruned
        return square(trial)

    study = run(objective, 30)
    assert sum(trial.state == TrialState.PRUNED for trial in study.trials[15:]) <= 4
    assert study.best_value < 2e-3


def test_under_hyperband_it_learns_from_every_bracket():
    def objective(trial):
        value = square(trial)
        for step in range(1, 10):
            trial.report(value + 1 / step, step)
            if trial.should_prune():
                raise optuna.TrialPruned
        return value

    study = run(objective, 12, pruner=optuna.pruners.HyperbandPruner(1, 9), study_name="a")
    assert [trial.params for trial in mirrored(study).trials] == points(study)


def test_threads_get_distinct_points():
    assert distinct(points(run(square, 16, n_jobs=4))) == 16


def test_workers_with_one_seed_see_each_others_running_trials():
    storage = optuna.storages.InMemoryStorage()
    run(grid, 1, storage=storage, study_name="a")
    workers = [optuna.load_study(study_name="a", storage=storage, sampler=Sampler(0)) for _ in "ab"]
    trials = [workers[index % 2].ask() for index in range(14)]
    for trial in trials:
        trial.suggest_int("n", 6, 8)  # The other parameter is not yet in the storage.
    for trial in trials:
        grid(trial)
    assert distinct(points(workers[0])) == 15


def test_a_worker_gives_way_to_one_that_proposed_its_point_meanwhile(monkeypatch):
    def objective(trial):
        return trial.suggest_int("n", 1, 3)

    storage = optuna.storages.InMemoryStorage()
    study = run(objective, 1, storage=storage, study_name="a")
    rival, ours, write = study.ask(), study.ask(), storage.set_trial_system_attr

    def write_after_the_rival(trial_id, key, value):
        monkeypatch.undo()
        write(rival._trial_id, key, value)
        write(trial_id, key, value)
        clashed.append(value["n"])

    clashed = []
    monkeypatch.setattr(storage, "set_trial_system_attr", write_after_the_rival)
    assert {objective(ours), *clashed} == {1, 3}


def test_a_stored_study_resumes_without_repeating_its_start(path):
    options = {"storage": f"sqlite:///{path}", "study_name": "a", "load_if_exists": True}
    run(square, 3, **options)
    assert points(run(square, 3, **options)) == points(run(square, 6))


def test_a_pickled_sampler_goes_on_as_if_unbroken():
    study = run(square, 9)
    study.sampler = pickle.loads(pickle.dumps(study.sampler))
    study = pickle.loads(pickle.dumps(study))
    study.optimize(square, 3)
    assert points(study) == points(run(square, 12))


def test_one_sampler_serves_one_study_after_another():
    sampler = Sampler(seed=0)
    run(grid, 7, sampler, study_name="a")
    assert points(run(square, 8, sampler, study_name="a")) == points(run(square, 8))


def test_a_finished_trial_is_read_once(monkeypatch):
    study, read, observe = run(square, 20), [], Layout.observe
    monkeypatch.setattr(Layout, "observe", lambda *a: read.append(a[1].number) or observe(*a))
    before = study.sampler._mirror._optimizer
    study.optimize(square, 1)
    assert (set(read), read.count(19)) == ({19, 20}, 1)
    assert study.sampler._mirror._optimizer is before


def test_several_objectives():
    def objective(trial):
        x, y = trial.suggest_float("x", 0, 1), trial.suggest_float("y", 0, 1)
        if trial.number == 2:
            raise optuna.TrialPruned
        return x + y, x - y

    study = run(objective, 16, directions=["minimize", "maximize"])
    assert sum(point["y"] < 0.05 for point in points(study)[8:]) >= 6


@pytest.mark.parametrize("by_function", [False, True])
def test_constraints(by_function):
    def objective(trial):
        value = square(trial)
        if not by_function:
            trial.set_constraint("room", 0.5 - trial.params["x"])
        return value

    function = (lambda trial: [0.5 - trial.params["x"]]) if by_function else None
    best = run(objective, 22, Sampler(seed=0, constraints_func=function)).best_params
    assert 0.5 <= best["x"] < 0.53


def test_options_reach_the_model_and_are_checked_at_once():
    assert mirrored(run(square, 7, Sampler(0, acquisition="ucb"))).trials[-1].origin == "ucb"
    with pytest.raises(bk.InvalidInput, match="acquisition must be"):
        Sampler(acquisition="best")
    with pytest.raises(bk.InvalidInput, match="takes no direction"):
        Sampler(direction="maximize")
