"""Changing the space, and starting from related studies."""

import math

import numpy as np
import pytest
from helpers import LINE, SQUARE, bowl, filled, play

import bayesopt_kit as bk

OLD = {"lr": bk.Float(1e-4, 1e-2, log=True), "act": bk.Choice(["p", "q"])}
NEW = {"lr": bk.Float(1e-3, 0.1, log=True), "act": bk.Choice(["r", "q"]), "drop": bk.Float(0, 0.5)}
WIDE = {name: bk.Float(0, 1) for name in "abcde"}


def loss(params):
    return (math.log10(params["lr"]) + 1.7) ** 2 + params.get("drop", 0.1) + (params["act"] == "r")


def off_centre(params, shift=0.0):
    return sum((value - 0.2 - shift) ** 2 for value in params.values())


@pytest.mark.parametrize("kind", [bk.BayesOpt, bk.RandomSearch])
def test_a_changed_space_keeps_the_history(kind, path):
    optimizer = kind(OLD, seed=0, storage=path)
    old = play(optimizer, 15, loss)
    other_handle = bk.load(path)
    with pytest.raises(bk.InvalidInput, match=r"'drop'.*fill="):
        optimizer.update_space(NEW)
    optimizer.update_space(NEW, fill={"drop": 0.1})
    new = play(optimizer, 15, loss)

    assert all(point["lr"] >= 1e-3 and point["act"] != "p" for point in new)
    assert "r" in {point["act"] for point in new}
    for handle in (optimizer, other_handle, bk.load(path), kind(NEW, storage=path)):
        assert [trial.params for trial in handle.trials] == [p | {"drop": 0.1} for p in old] + new
        outside = [trial.outside for trial in handle.trials[:15]]
        assert outside == [p["lr"] < 1e-3 or p["act"] == "p" for p in old]
        assert "drop" in handle.space
    with pytest.raises(bk.StudyMismatch, match=r"'drop' is Float.* there and absent here"):
        kind(OLD, storage=path)


def test_a_changed_space_resumes_exactly_and_changes_only_once(path):
    def script(storage):
        optimizer = bk.BayesOpt(OLD, seed=0, storage=storage)
        play(optimizer, 8, loss)
        pending = optimizer.ask()
        optimizer.update_space(NEW, fill={"drop": 0.1})
        optimizer.tell(pending, 1.0)
        play(optimizer, 2, loss)
        return optimizer

    script(path)
    reopened = bk.load(path)
    reopened.update_space(NEW, fill={"drop": 0.1})
    assert play(reopened, 8, loss) == play(script(None), 8, loss)


def test_old_results_still_guide_a_widened_search():
    optimizer = filled(bk.BayesOpt(SQUARE, seed=0), 30)
    optimizer.update_space({"x": bk.Float(-1, 2), "y": bk.Float(0, 2)})
    assert min(map(bowl, play(optimizer, 4))) < 1e-3


def test_results_from_before_a_parameter_was_frozen_serve_as_a_warm_start():
    optimizer = bk.BayesOpt(SQUARE, seed=0)
    play(optimizer, 25)
    optimizer.update_space({"x": bk.Float(0, 1), "y": 0.25})
    assert optimizer.ask().params == {"x": pytest.approx(0.3, abs=0.02), "y": 0.25}


@pytest.mark.parametrize("acquisition", ["ei", "thompson"])
def test_new_values_of_a_choice_are_tried_first(acquisition):
    optimizer = bk.BayesOpt(OLD, acquisition=acquisition, seed=0)
    play(optimizer, 12, loss)
    optimizer.update_space(OLD | {"act": bk.Choice(list("pqrst"))})
    assert {point["act"] for point in play(optimizer, 3, loss)} == {"r", "s", "t"}


def test_a_related_study_lends_its_best_feasible_point_by_the_same_objective():
    goal = {"size": "minimize", "loss": "minimize"}
    source = bk.RandomSearch(LINE, direction=goal, constraints={"size": (None, 0.7)})
    for x in (0.2, 0.6, 0.9):
        source.add({"x": x}, {"size": x, "loss": -x})
    fresh = bk.BayesOpt(LINE, direction={"loss": "minimize"}, warm_start=[source])
    assert fresh.ask().params == {"x": 0.6}


def test_labels_survive_a_change_of_type_and_a_dropped_parameter():
    optimizer = bk.BayesOpt({"k": bk.Choice(["auto", 2]), "x": bk.Float(0, 1)}, seed=0)
    play(optimizer, 8, lambda p: p["x"] + (p["k"] == "auto"))
    optimizer.update_space({"k": bk.Float(0, 4)})
    play(optimizer, 8, lambda p: 5 + p["k"])
    assert {repr(trial.params["k"]) for trial in optimizer.trials[:8]} == {"'auto'", "2.0"}
    assert optimizer.to_dataframe()["x"].notna().sum() == 8
    assert optimizer.recommend().params == {"k": pytest.approx(2, abs=0.1)}


def test_new_rules_apply_to_old_trials_and_to_retries():
    optimizer = bk.RandomSearch(LINE, seed=0)
    lost = optimizer.ask(lease=1e-9)
    optimizer.update_space(bk.Space(LINE, [lambda p: p["x"] != lost.params["x"]]))
    assert optimizer.ask().params != lost.params
    assert lost.outside


def regret_after(trials, warm_start):
    runs = [bk.minimize(off_centre, WIDE, trials, warm_start=warm_start, seed=s) for s in range(5)]
    return np.median([run.best.value for run in runs])


def related(objective, direction="minimize", **options):
    study = bk.BayesOpt(WIDE, direction=direction, seed=9, **options)
    play(study, 40, objective)
    return study


def test_a_related_study_helps_whatever_its_scale_and_direction():
    source = related(lambda p: 7e5 - 1e4 * off_centre(p, shift=0.05), "maximize")
    assert regret_after(12, [source]) < regret_after(12, None) / 5


def test_the_search_recovers_from_a_misleading_study():
    assert regret_after(45, [related(lambda p: -off_centre(p))]) < regret_after(30, None)


def test_a_warm_start_is_stored_with_the_study(tmp_path, path):
    source = tmp_path / "source.db"
    related(off_centre, storage=source)
    unbroken = bk.BayesOpt(WIDE, warm_start=[source], seed=0)
    stored = bk.BayesOpt(WIDE, warm_start=[str(source)], seed=0, storage=path)
    assert play(stored, 2, off_centre) == play(unbroken, 2, off_centre)
    assert stored.trials[0].origin == "warm start"
    source.unlink()
    assert play(bk.load(path), 8, off_centre) == play(unbroken, 8, off_centre)


def test_a_related_study_may_have_a_partly_different_space():
    source = bk.RandomSearch(OLD, seed=0)
    play(source, 30, loss)
    points = play(bk.BayesOpt(NEW, warm_start=[source], seed=0), 10, loss)
    assert all(bk.Space(NEW).contains(point) and list(point) == list(NEW) for point in points)
    with pytest.raises(bk.InvalidInput, match=r"warm_start\[0\] shares no parameter"):
        bk.BayesOpt(WIDE, warm_start=[source])
    with pytest.raises(bk.InvalidInput, match="no result"):
        bk.BayesOpt(OLD, warm_start=[bk.RandomSearch(OLD)])
