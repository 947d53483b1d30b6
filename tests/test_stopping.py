import math
from concurrent.futures import ProcessPoolExecutor

import pytest
from helpers import LINE, SQUARE, bowl, distinct

import bayesopt_kit as bk

EPOCHS = 16


def training(params):
    for epoch in range(1, EPOCHS + 1):
        yield bowl(params) + 0.1 / epoch


def by_hand(optimizer, rounds):
    for _ in range(rounds):
        trial = optimizer.ask()
        for epoch, value in enumerate(training(trial.params), start=1):
            if optimizer.report(trial, epoch, value):
                break
        optimizer.tell(trial, value)  # Does nothing if the trial was stopped.
    return optimizer


@pytest.mark.parametrize("kind", [bk.BayesOpt, bk.RandomSearch])
def test_yielding_and_reporting_give_the_same_study(kind):
    study = bk.minimize(training, SQUARE, 25, kind, seed=0)
    assert study.trials == by_hand(kind(SQUARE, seed=0), 25).trials
    stopped = [trial for trial in study.trials if trial.state == "stopped"]
    assert len(stopped) >= 5
    assert all(trial.value is None and len(trial.curve) <= EPOCHS / 2 for trial in stopped)
    assert study.best.params == min((trial.params for trial in study.trials), key=bowl)


def test_maximizing_mirrors_minimizing():
    def upside_down(params):
        yield from (-value for value in training(params))

    up, down = (
        bk.maximize(upside_down, SQUARE, 20, seed=0),
        bk.minimize(training, SQUARE, 20, seed=0),
    )
    assert [(t.params, t.state) for t in up.trials] == [(t.params, t.state) for t in down.trials]


def test_stopped_trials_inform_the_model_but_are_never_best():
    optimizer = bk.BayesOpt(LINE, seed=0)
    for i in range(6):
        optimizer.add({"x": 0.09 * i}, (0.09 * i - 0.2) ** 2)
    for i in range(8):
        optimizer.add({"x": 0.55 + 0.06 * i}, 5.0, stopped_at=1)
    for _ in range(15):
        trial = optimizer.ask()
        if trial.params["x"] > 0.55:
            optimizer.report(trial, 1, 5.0)
            optimizer.stop(trial)
        else:
            optimizer.tell(trial, (trial.params["x"] - 0.2) ** 2)
    assert sum(trial.params["x"] > 0.55 for trial in optimizer.trials[14:]) <= 3
    assert distinct(trial.params for trial in optimizer.trials) == 29
    optimizer.add({"x": 0.99}, -1.0, stopped_at=1)
    assert optimizer.best.params["x"] == pytest.approx(0.2, abs=0.01)
    assert optimizer.recommend().params["x"] == pytest.approx(0.2, abs=0.05)


def test_a_stopped_trial_can_be_run_on_but_not_told_as_it_stands():
    optimizer = by_hand(bk.RandomSearch(LINE, seed=0), 5)
    trial = optimizer.ask()
    assert not optimizer.report(trial, 1, 99.0)
    assert optimizer.report(trial, 2, 98.0)
    with pytest.raises(bk.ConflictingResult, match="stopped"):
        optimizer.tell(trial, -5.0)
    assert not optimizer.report(trial, 3, -1.0)
    optimizer.tell(trial, -2.0)
    assert optimizer.best is trial
    assert trial.curve == {1: 99.0, 2: 98.0, 3: -1.0}


@pytest.mark.parametrize(("slowness", "epochs"), [(1.9, 16), (2.1, 2)])
def test_only_a_trial_at_under_half_the_best_pace_is_stopped(slowness, epochs):
    paces = iter([1, slowness])

    def objective(params):
        pace = next(paces)
        yield from (pace / epoch for epoch in range(1, EPOCHS + 1))

    assert len(bk.minimize(objective, LINE, 2).trials[1].curve) == epochs


def test_trials_of_an_earlier_space_set_no_marks():
    optimizer = by_hand(bk.RandomSearch(LINE | {"net": "small"}, seed=0), 5)
    optimizer.update_space(LINE | {"net": "big"})
    trial = optimizer.ask()
    assert not any(optimizer.report(trial, epoch, 99.0) for epoch in range(1, 5))


def test_a_repeated_step_replaces_the_curve_from_there():
    optimizer = bk.RandomSearch(LINE)
    trial = optimizer.ask()
    for step, value in [(10, 3.0), (20, 2.0), (30, 1.0), (20, 2.5)]:
        optimizer.report(trial, step, value)
    with pytest.raises(bk.InvalidInput, match="trial 0"):
        optimizer.report(trial, 30, "low")
    assert trial.curve == {10: 3.0, 20: 2.5}
    assert optimizer.report(trial, 30, math.nan)
    assert trial.state == "failed"


def test_a_generator_is_closed_and_may_return_its_outcomes():
    closed = []

    def objective(params):
        try:
            yield from training(params)
            return {"loss": bowl(params), "size": params["x"]}
        finally:
            closed.append(params)

    study = bk.minimize(objective, SQUARE, 15, constraints={"size": (None, 0.8)}, seed=0)
    assert len(closed) == 15
    assert any(trial.state == "stopped" for trial in study.trials)
    assert study.best.value == bowl(study.best.params)


def test_curves_resume_exactly(path):
    bk.minimize(training, SQUARE, 11, seed=0, storage=path)
    resumed = bk.minimize(training, SQUARE, 20, seed=0, storage=path)
    assert resumed.trials == bk.minimize(training, SQUARE, 20, seed=0).trials


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning")
def test_workers_stop_trials_too():
    with ProcessPoolExecutor(2) as pool:
        study = bk.minimize(training, SQUARE, 25, bk.RandomSearch, executor=pool, seed=0)
    assert {trial.state for trial in study.trials} == {"done", "stopped"}
    assert len(study.best.curve) == EPOCHS
