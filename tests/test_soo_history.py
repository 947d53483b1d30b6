"""SOO when a study is reopened, shared, mended, or holds trials that it did not choose."""

import copy
import math
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from helpers import LINE, MIXED, SQUARE, bowl, distinct, play

import bayesopt_kit as bk

SETTINGS = pytest.mark.parametrize(
    "options", [{}, {"variant": "textbook"}, {"noisy": True}], ids=["auto", "textbook", "noisy"]
)


def bumpy(params):
    return bowl(params) + 0.05 * math.sin(40 * params["x"]) ** 2


def act(optimizer, seed):
    """One of the things that can happen to a study, chosen by the seed and the trials so far."""
    rng, trials = np.random.default_rng(seed), optimizer.trials
    running = [trial for trial in trials if trial.state == "pending"]
    done = [trial for trial in trials if trial.state == "done"]
    luck = rng.random()
    if not running or luck < 0.42:
        optimizer.ask()
        return
    trial = running[rng.integers(len(running))]
    if luck < 0.9 or not done:
        optimizer.tell(trial, bumpy(trial.params))
    elif luck < 0.92:
        optimizer.fail(trial)
    elif luck < 0.95:
        with optimizer._writing():
            optimizer._interrupt(trial.id, "its worker died")
    elif luck < 0.97:
        point = trial.params if luck < 0.96 else trial.params | {"x": rng.uniform(-0.2, 1)}
        optimizer.add(point, bumpy(point))
    elif luck < 0.985:
        optimizer.correct(done[rng.integers(len(done))], rng.normal())
    else:
        optimizer.retract(trials[rng.integers(len(trials))])


@SETTINGS
def test_reopening_at_every_step_changes_nothing(tmp_path, options):
    path = tmp_path / "study.db"
    unbroken = bk.SOO(MIXED, 60, **options)
    bk.SOO(MIXED, 60, storage=path, **options)
    for step in range(200):
        act(unbroken, step)
        act(bk.load(path), step)
    assert bk.load(path).trials == unbroken.trials
    assert options or "refinement" in {trial.origin for trial in unbroken.trials}


@SETTINGS
def test_handles_that_share_a_study_search_as_one(tmp_path, options):
    alone = bk.SOO(SQUARE, 200, **options)
    handles = [bk.SOO(SQUARE, 200, storage=tmp_path / "study.db", **options) for _ in range(3)]
    for step in range(900):
        act(alone, step)
        act(handles[step * step % 7 % 3], step)
    assert handles[0].trials == alone.trials


def test_an_ask_that_could_not_be_recorded_leaves_no_mark(tmp_path, monkeypatch):
    def unreachable():
        raise bk.StorageError("no connection")

    alone, stored = bk.SOO(SQUARE, 50), bk.SOO(SQUARE, 50, storage=tmp_path / "study.db")
    monkeypatch.setattr(stored, "_now", unreachable)
    for step in range(120):
        with pytest.raises(bk.StorageError):
            stored.ask(lease=60)
        act(alone, step)
        act(stored, step)
    assert stored.trials == alone.trials


@SETTINGS
def test_a_copy_made_in_mid_search_carries_on_alike(options):
    optimizer = bk.SOO(MIXED, 100, **options)
    for _ in range(8):
        copies = [copy.deepcopy(optimizer), pickle.loads(pickle.dumps(optimizer))]
        points = play(optimizer, 23, bumpy)
        assert [play(clone, 23, bumpy) for clone in copies] == [points, points]


def test_a_copy_in_another_process_knows_its_points():
    optimizer = bk.SOO({"n": bk.Int(1, 9), "c": bk.Choice(["a", "b", "c"])}, budget=30)
    play(optimizer, 12, lambda p: p["n"])
    script = """
import pickle, sys
optimizer = pickle.load(sys.stdin.buffer)
optimizer.ask_batch(15)
sys.exit(len({repr(trial.params) for trial in optimizer.trials}) != 27)
"""
    environment = os.environ | {"PYTHONHASHSEED": "random"}
    subprocess.run(
        [sys.executable, "-c", script], input=pickle.dumps(optimizer), env=environment, check=True
    )


@SETTINGS
def test_an_interrupted_trial_is_retried_and_leaves_no_mark(options):
    optimizer, points = bk.SOO(SQUARE, 100, **options), []
    for step in range(150):
        if step % 7 == 0:
            optimizer._interrupt(optimizer.ask().id, "its worker died")
        points += play(optimizer, 1, bumpy)
    assert points == play(bk.SOO(SQUARE, 100, **options), 150, bumpy)


@pytest.mark.parametrize("variant", ["auto", "textbook"])
def test_running_again_with_more_trials(tmp_path, variant):
    def run(n_trials):
        path = tmp_path / "study.db"
        return bk.minimize(bowl, SQUARE, n_trials, optimizer=bk.SOO, variant=variant, storage=path)

    run(40)
    study = run(400)
    assert distinct(trial.params for trial in study.trials) == len(study.trials) == 400
    assert study.best.value < (1e-20 if variant == "auto" else 1e-6)


def test_a_log_opens_after_the_search_has_changed(tmp_path, monkeypatch):
    path = tmp_path / "study.db"
    before = play(bk.SOO(SQUARE, 60, storage=path), 60, bumpy)
    monkeypatch.setattr("bayesopt_kit.optimizers.soo.local.newton.FIRST_PROBE", 0.07)
    monkeypatch.setattr("bayesopt_kit.optimizers.soo.tree.Tree._max_depth", lambda tree: 9)
    assert distinct(before + play(bk.load(path), 100, bumpy)) == 160


@SETTINGS
def test_it_carries_on_from_another_optimizer(tmp_path, options):
    path = tmp_path / "study.db"
    other = bk.RandomSearch(SQUARE, seed=0, storage=path)
    soo = bk.SOO(SQUARE, 100, storage=path, **options)
    for _ in range(10):
        play(other, 3)
        play(soo, 15)
    reopened = bk.load(path)
    assert reopened.recommend() == soo.recommend()
    assert bowl(soo.recommend().params) < 1e-3


def test_refinement_starts_from_the_best_that_another_optimizer_found(tmp_path):
    path = tmp_path / "study.db"
    other = bk.RandomSearch(SQUARE, seed=0, storage=path)
    play(other, 150, bumpy)
    assert other.best.id > 40
    first = bk.SOO(SQUARE, storage=path).ask()
    assert first.origin == "refinement"
    assert first.params["y"] == pytest.approx(other.best.params["y"])


def test_added_results_are_used_and_never_asked_for():
    optimizer = bk.SOO(LINE, budget=30)
    optimizer.add({"x": 0.5}, 1.0)
    optimizer.add({"x": 0.7003}, -0.9)

    def narrow_well(p):
        return -1 / (1 + (1000 * (p["x"] - 0.7)) ** 2)

    assert {"x": 0.5} not in play(optimizer, 40, narrow_well)
    assert optimizer.best.value < -0.9999


@pytest.mark.parametrize("variant", ["auto", "textbook"])
@pytest.mark.parametrize("mend", ["correct", "retract"])
def test_the_search_recovers_from_a_wrong_result(variant, mend):
    optimizer = bk.SOO(SQUARE, 100, variant=variant)
    play(optimizer, 2)
    mistake = optimizer.ask()
    optimizer.tell(mistake, -1000.0)
    play(optimizer, 300)
    if mend == "correct":
        optimizer.correct(mistake, bowl(mistake.params))
    else:
        optimizer.retract(mistake)
    later = play(optimizer, 300)
    assert sum(math.dist(p.values(), mistake.params.values()) < 0.01 for p in later) <= 1
    assert optimizer.best.value < (1e-12 if variant == "auto" else 1e-6)


def test_a_retracted_centre_is_asked_once_more():
    optimizer, asked = bk.SOO(LINE), []
    for _ in range(3):
        asked.append((trial := optimizer.ask()).params["x"])
        optimizer.retract(trial)
    assert asked == [0.5, 0.5, 1 / 6]
