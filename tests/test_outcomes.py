"""Failures, limits on outcomes, and several objectives."""

import math
import sys

import numpy as np
import pytest
from helpers import LINE, SQUARE, bowl, distinct, play

import bayesopt_kit as bk
from bayesopt_kit.goal import undominated

BOTH = {"loss": "minimize", "speed": "maximize"}


def cliff(params):
    x, y = params["x"], params["y"]
    return math.nan if x > 0.6 else (x - 0.7) ** 2 + (y - 0.4) ** 2


def trade_off(params):
    """The front is y = 0.5, with x in [0, 1]."""
    waste = (params["y"] - 0.5) ** 2
    return {"loss": params["x"] ** 2 + waste, "speed": -((1 - params["x"]) ** 2) - waste}


def test_the_search_stays_out_of_a_failing_region_and_closes_in_on_its_edge():
    shares, bests = [], []
    for seed in range(10):
        optimizer = bk.BayesOpt(SQUARE, seed=seed)
        assert distinct(play(optimizer, 50, cliff)) == 50
        shares.append(np.mean([trial.state == "failed" for trial in optimizer.trials[25:]]))
        bests.append(optimizer.best.value)
    assert np.median(shares) < 0.4
    assert np.median(bests) < 0.012  # The floor is 0.01.


@pytest.mark.parametrize("acquisition", ["ucb", "thompson"])
def test_other_policies_learn_from_failures_too(acquisition):
    optimizer = bk.BayesOpt(LINE, acquisition=acquisition, seed=0)
    points = play(optimizer, 30, lambda p: math.nan if p["x"] > 0.6 else -p["x"])
    assert all(point["x"] < 0.7 for point in points[15:])


def test_failures_at_random_do_not_derail_the_search():
    rng, bests = np.random.default_rng(0), []
    for seed in range(5):
        optimizer = bk.BayesOpt(SQUARE, seed=seed)
        play(optimizer, 40, lambda p: math.nan if rng.random() < 0.25 else bowl(p))
        bests.append(optimizer.best.value)
    assert np.median(bests) < 1e-3


@pytest.mark.parametrize("direction", ["minimize", {"loss": "minimize"}], ids=["bare", "named"])
def test_best_and_recommend_respect_limits(direction):
    study = bk.minimize(
        lambda p: {"loss": bowl(p), "latency": 100 * p["x"]},
        SQUARE,
        30,
        direction=direction,
        constraints={"latency": (None, 20.0)},
        seed=0,
    )
    assert study.best.outcomes["latency"] <= 20
    assert study.best.value == study.best.outcomes["loss"] == pytest.approx(0.01, abs=0.002)
    assert study.recommend().params["x"] <= 0.2


def test_trials_keep_near_a_limit_that_binds():
    def outcomes(p):
        return {"value": (p["x"] - 0.9) ** 2 + (p["y"] - 0.6) ** 2, "size": p["x"]}

    for seed in range(3):
        study = bk.minimize(outcomes, SQUARE, 30, constraints={"size": (None, 0.5)}, seed=seed)
        assert sum(trial.params["x"] > 0.6 for trial in study.trials[6:]) <= 2
        assert study.best.value < 0.161


def test_a_small_feasible_band_is_found():
    optimizer = bk.BayesOpt(SQUARE, constraints={"sum": (1.8, 1.82)}, seed=1)

    def outcomes(params):
        return {"value": bowl(params), "sum": params["x"] + params["y"]}

    play(optimizer, 1, outcomes)
    with pytest.raises(bk.NoResults, match="within the limits"):
        optimizer.recommend()
    play(optimizer, 19, outcomes)
    assert 1.8 <= optimizer.best.outcomes["sum"] <= 1.82
    assert optimizer.to_dataframe()["feasible"].tolist() == [t.feasible for t in optimizer.trials]


def test_correcting_an_outcome_changes_what_is_feasible():
    optimizer = bk.RandomSearch(LINE, direction={"loss": "minimize"}, constraints={"ms": (None, 5)})
    optimizer.add({"x": 0.1}, {"loss": 2, "ms": 5})
    slow = optimizer.add({"x": 0.2}, {"loss": 1, "ms": 9, "note": math.nan})
    optimizer.tell(slow, {"note": math.nan, "ms": 9, "loss": 1})
    with pytest.raises(bk.ConflictingResult):
        optimizer.tell(slow, {"loss": 1, "ms": 4})
    assert optimizer.best.id == 0
    optimizer.correct(slow, {"loss": 1, "ms": 4})
    assert optimizer.best is slow
    assert slow.revisions[0].value["ms"] == 9


@pytest.mark.parametrize(
    ("told", "cause"),
    [
        (0.5, "must be a dict"),
        ({"loss": 1}, "lacks.*speed"),
        ({"loss": 1, "speed": "2"}, "'speed'"),
    ],
)
def test_bad_outcomes_leave_the_trial_open(told, cause):
    optimizer = bk.BayesOpt(LINE, direction=BOTH)
    trial = optimizer.ask()
    with pytest.raises(bk.InvalidInput, match=cause):
        optimizer.tell(trial, told)
    optimizer.tell(trial, {"loss": 1, "speed": math.inf})
    assert (trial.state, trial.reason) == ("failed", "speed was inf")


@pytest.mark.parametrize(
    "options",
    [
        {"direction": {}},
        {"direction": {"loss": "down"}},
        {"constraints": {"ms": 20}},
        {"constraints": {"ms": (5, 2)}},
        {"constraints": {"ms": (None, None)}},
        {"direction": BOTH, "acquisition": "thompson"},
    ],
    ids=str,
)
def test_a_bad_goal_is_refused(options):
    with pytest.raises(bk.InvalidInput):
        bk.BayesOpt(LINE, **options)


def test_the_front_matches_the_definition():
    rewards = np.random.default_rng(0).integers(6, size=(200, 3)).astype(float)
    rewards = rewards[rewards.sum(1) < 10]
    beaten = [((rewards >= row).all(1) & (rewards > row).any(1)).any() for row in rewards]
    assert sorted(undominated(rewards)) == np.flatnonzero(np.logical_not(beaten)).tolist()


def test_two_objectives_spread_along_the_front_without_a_build():
    study = bk.minimize(trade_off, SQUARE, 30, direction=BOTH, seed=0)
    front = [trial.params for trial in study.pareto_front]
    assert len(front) >= 18
    assert np.median([abs(point["y"] - 0.5) for point in front]) < 0.03
    assert np.diff([0, *(point["x"] for point in front), 1]).max() < 0.15
    mean, std = study.predict([{"x": 0.5, "y": 0.5}])
    assert mean[0] == pytest.approx([0.25, -0.25], abs=0.01)
    assert std.shape == (1, study.model.num_outputs) == (1, 2)
    with pytest.raises(bk.InvalidInput, match="pareto_front"):
        _ = study.best
    assert not sys.modules["botorch.acquisition.multi_objective.logei"]._load_attempted


def test_five_objectives_in_batches():
    centres = dict(zip("abcde", np.linspace(0.4, 0.6, 5), strict=True))
    optimizer = bk.BayesOpt(LINE, direction=dict.fromkeys(centres, "minimize"), seed=0)
    for _ in range(4):
        for trial in (batch := optimizer.ask_batch(4)):
            optimizer.tell(trial, {k: (trial.params["x"] - c) ** 2 for k, c in centres.items()})
    assert all(0.35 < trial.params["x"] < 0.65 for trial in batch)


def test_outcomes_resume_exactly_and_come_back_from_workers(path):
    options = {"direction": BOTH, "constraints": {"loss": (None, 0.5)}, "seed": 0}
    bk.minimize(trade_off, SQUARE, 8, storage=path, **options)
    resumed = bk.minimize(trade_off, SQUARE, 12, storage=path, **options)
    assert resumed.trials == bk.minimize(trade_off, SQUARE, 12, **options).trials
    bk.minimize(
        lambda p: {"loss": 0.0, "speed": p["x"]}, SQUARE, 14, n_jobs=2, storage=path, **options
    )
    assert [trial.outcomes["loss"] for trial in bk.load(path).pareto_front] == [0.0]
    with pytest.raises(bk.StudyMismatch, match="constraints"):
        bk.BayesOpt(SQUARE, direction=BOTH, storage=path)
