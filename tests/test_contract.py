"""What every optimizer promises about asking and telling, and what every search adds to that."""

import copy
import gc
import itertools
import math
import pickle
import random
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from conftest import SEARCHERS
from helpers import LINE, MIXED, SQUARE, bowl, distinct, play

import bayesopt_kit as bk


def bandit(space, direction="minimize", **options):
    """A bandit whose arms are some of the space's points."""
    points = [trial.params for trial in bk.RandomSearch(space, seed=0).ask_batch(30)]
    return bk.LinTS([tuple(point.items()) for point in points], direction=direction, **options)


@pytest.fixture(params=[*SEARCHERS, bandit], ids=lambda kind: kind.__name__)
def any_optimizer(request):
    return request.param


def loss(params):
    return bowl(dict(params.get("arm", params)))


def run(optimizer, rounds, objective=loss):
    return play(optimizer, rounds, objective)


def assert_no_repeats(optimizer, points, count):
    """Only a bandit may play a point again."""
    points = list(points)
    assert (len(points) if isinstance(optimizer, bk.LinTS) else distinct(points)) == count


# Every optimizer, the bandit included.


@pytest.mark.parametrize(("direction", "pick"), [("minimize", min), ("maximize", max)])
def test_best_follows_the_direction(any_optimizer, direction, pick):
    optimizer = any_optimizer(MIXED, direction=direction, seed=0)
    points = run(optimizer, 12)
    assert optimizer.best.params == pick(points, key=loss)
    assert [trial.id for trial in optimizer.trials] == list(range(12))
    assert all(trial.state == "done" and trial.origin for trial in optimizer.trials)


def test_maximizing_mirrors_minimizing(any_optimizer):
    down = run(any_optimizer(MIXED, seed=1), 15)
    up = run(any_optimizer(MIXED, seed=1, direction="maximize"), 15, lambda p: -loss(p))
    assert up == down


def test_non_finite_results_are_failures(any_optimizer):
    optimizer = any_optimizer(LINE, seed=0)
    run(optimizer, 12)
    for value in (math.nan, math.inf, -math.inf):
        trial = optimizer.ask()
        optimizer.tell(trial, value)
        assert (trial.state, trial.value) == ("failed", None)
        assert str(value) in trial.reason
    run(optimizer, 2)
    assert optimizer.best.value >= 0
    assert_no_repeats(optimizer, [trial.params for trial in optimizer.trials], 17)


def test_a_study_of_failures_has_no_best(any_optimizer):
    optimizer = any_optimizer(LINE, seed=0)
    assert_no_repeats(optimizer, run(optimizer, 15, lambda p: math.nan), 15)
    with pytest.raises(bk.NoResults, match="no best trial yet"):
        _ = optimizer.best
    run(optimizer, 3)
    assert optimizer.best.id >= 15


@pytest.mark.parametrize(
    "value",
    [
        np.float32(2),
        np.int64(2),
        np.array(2.0),
        torch.tensor(1.0, requires_grad=True) * 2,
        torch.tensor(2.0, dtype=torch.bfloat16),
    ],
    ids=repr,
)
def test_array_scalars_are_stored_as_floats(any_optimizer, value):
    optimizer = any_optimizer(LINE)
    optimizer.tell(optimizer.ask(), value)
    assert type(optimizer.best.value) is float
    assert optimizer.best.value == 2.0


@pytest.mark.parametrize("value", [np.ones(2), torch.ones(2), "0.5", None, 1j, [1.0]], ids=repr)
def test_a_bad_result_leaves_the_trial_open(any_optimizer, value):
    optimizer = any_optimizer(LINE)
    trial = optimizer.ask()
    with pytest.raises(bk.InvalidInput, match="result of trial 0"):
        optimizer.tell(trial, value)
    assert trial.state == "pending"
    optimizer.tell(trial, 0.5)
    assert optimizer.best.value == 0.5


def test_telling_twice(any_optimizer):
    optimizer = any_optimizer(LINE)
    trial = optimizer.ask()
    optimizer.tell(trial, 0.42)
    optimizer.tell(trial, 0.42)
    with pytest.raises(bk.ConflictingResult, match=r"0\.42.*0\.9.*correct\(0"):
        optimizer.tell(trial, 0.9)
    with pytest.raises(bk.ConflictingResult):
        optimizer.fail(trial, "crashed")
    assert [t.value for t in optimizer.trials] == [0.42]


def test_unknown_trials_are_refused(any_optimizer):
    optimizer = any_optimizer(LINE)
    optimizer.ask()
    for unknown in (7, -1, any_optimizer({"x": bk.Float(2, 3)}).ask()):
        with pytest.raises(bk.UnknownTrial, match=f"trial {getattr(unknown, 'id', unknown)}"):
            optimizer.tell(unknown, 1.0)
    assert optimizer.trials[0].state == "pending"


def test_correcting_and_retracting(any_optimizer):
    optimizer = any_optimizer(LINE, seed=0)
    run(optimizer, 8, lambda p: 1 + loss(p))
    first, second = sorted(optimizer.trials, key=lambda trial: trial.value)[:2]
    mistake = optimizer.ask()
    optimizer.tell(mistake, 0.0)
    assert optimizer.best is mistake
    optimizer.correct(mistake.id, 1.8)
    assert optimizer.best is first
    optimizer.retract(first.id)
    assert optimizer.best is second
    assert (mistake.value, mistake.revisions) == (1.8, (("done", 0.0),))
    assert (first.state, first.value) == ("retracted", None)
    assert_no_repeats(optimizer, run(optimizer, 4), 4)


def test_the_seed_fixes_the_run_whatever_the_objective_does(any_optimizer):
    def reseeding(params):
        random.seed(0)
        np.random.seed(0)  # noqa: NPY002
        torch.manual_seed(0)
        return loss(params)

    assert run(any_optimizer(MIXED, seed=5), 15, reseeding) == run(any_optimizer(MIXED, seed=5), 15)


def test_asks_leave_global_random_state_alone(any_optimizer):
    def states():
        legacy = np.random.get_state()  # noqa: NPY002
        return random.getstate(), legacy[1].tolist(), legacy[2], torch.get_rng_state().tolist()

    before = states()
    run(any_optimizer(MIXED), 12)
    assert states() == before


def test_reading_never_changes_a_later_ask(any_optimizer):
    watched, points = any_optimizer(MIXED, seed=2), []
    for _ in range(14):
        points += run(watched, 1)
        watched.recommend()
    assert points == run(any_optimizer(MIXED, seed=2), 14)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_carries_on_alike(any_optimizer, clone):
    optimizer = any_optimizer(MIXED, seed=0)
    run(optimizer, 10)
    assert run(clone(optimizer), 4) == run(optimizer, 4)


def test_threads_share_an_optimizer(any_optimizer):
    optimizer = any_optimizer(SQUARE, seed=0)
    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(lambda _: run(optimizer, 8), range(4)))
    assert len(optimizer.trials) == 32
    assert_no_repeats(optimizer, itertools.chain(*runs), 32)


def test_a_dropped_study_is_freed(any_optimizer):
    optimizer = any_optimizer(SQUARE)
    run(optimizer, 10)
    reference = weakref.ref(optimizer)
    del optimizer
    gc.collect()
    assert reference() is None


def test_results_land_on_their_own_trials_in_any_order(any_optimizer):
    optimizer = any_optimizer(SQUARE, seed=0)
    for trial in reversed(optimizer.ask_batch(6)):
        trial.params.clear()
        optimizer.tell(trial.id, loss(trial.params) + trial.id)
    expected = [loss(trial.params) + trial.id for trial in optimizer.trials]
    assert optimizer.to_dataframe()["value"].tolist() == expected


# Every optimizer that searches a space.


def test_values_are_plain_and_within_bounds(searcher):
    space = {
        "lr": bk.Float(1e-5, 0.1, log=True),
        "units": bk.Int(1, 1000, log=True),
        "batch": bk.Ordinal(np.array([16, 32])),
        "shape": bk.Choice([(1, 2), None, True, 1, "1"]),
    }
    for point in play(searcher(space, seed=0), 20, lambda p: p["lr"] - p["units"]):
        assert [type(point[name]) for name in ("lr", "units", "batch")] == [float, int, int]
        assert 1e-5 <= point["lr"] <= 0.1
        assert 1 <= point["units"] <= 1000
        assert repr(point["shape"]) in {"(1, 2)", "None", "True", "1", "'1'"}


def test_defaults_are_tried_first(searcher):
    space = {"x": bk.Float(0, 1, default=0.123), "c": bk.Choice(["a", None], default=None)}
    assert searcher(space, seed=3).ask().params == {"x": 0.123, "c": None}


def test_constants_come_back_exactly(searcher):
    constants = {"lr": bk.Float(0.02, 0.02, log=True), "k": bk.Int(4, 4), "act": bk.Choice(["p"])}
    optimizer = searcher(constants | {"epochs": 3} | LINE, seed=0)
    for point in play(optimizer, 20):
        assert point | {"x": 0} == {"lr": 0.02, "k": 4, "act": "p", "epochs": 3, "x": 0}
    assert optimizer.best.params["x"] == pytest.approx(0.3, abs=0.1)


def test_a_space_of_constants_has_one_point(searcher):
    optimizer = searcher({"k": bk.Int(4, 4)})
    assert play(optimizer, 1, lambda p: 0.0) == [{"k": 4}]
    with pytest.raises(bk.SpaceExhausted):
        optimizer.ask()


@pytest.mark.parametrize("seed", range(20))
def test_a_finite_space_is_used_up_without_repeats(searcher, seed):
    optimizer = searcher({"depth": bk.Int(1, 3), "act": bk.Choice(["p", "q"])}, seed=seed)
    assert distinct(play(optimizer, 6, lambda p: p["depth"] + (p["act"] == "p"))) == 6
    with pytest.raises(bk.SpaceExhausted, match="exhausted"):
        optimizer.ask()


def test_a_log_scale_is_used_up_to_its_rarest_value(searcher):
    optimizer = searcher({"k": bk.Int(1, 60, log=True)}, seed=0)
    assert sorted(p["k"] for p in play(optimizer, 60, lambda p: p["k"])) == list(range(1, 61))


def test_a_batch_gets_what_is_left(searcher):
    optimizer = searcher({"k": bk.Int(1, 5)}, seed=0)
    optimizer.add({"k": 2}, 1.0)
    assert sorted(trial.params["k"] for trial in optimizer.ask_batch(9)) == [1, 3, 4, 5]
    with pytest.raises(bk.SpaceExhausted):
        optimizer.ask_batch(2)


def test_a_big_batch_on_an_empty_study(searcher):
    points = [trial.params for trial in searcher(SQUARE, seed=0).ask_batch(25)]
    assert distinct(points) == 25
    assert all(0 <= value <= 1 for point in points for value in point.values())


@pytest.mark.parametrize("seed", range(5))
def test_pending_trials_keep_apart_and_results_come_in_any_order(searcher, seed):
    optimizer = searcher(SQUARE, seed=seed)
    play(optimizer, 12)
    pending = [optimizer.ask() for _ in range(4)]
    for a, b in itertools.combinations(pending, 2):
        assert math.dist(a.params.values(), b.params.values()) > 1e-3
    for trial in reversed(pending):
        optimizer.tell(trial.id, bowl(trial.params))
    assert all(trial.value == bowl(trial.params) for trial in optimizer.trials)


@pytest.mark.parametrize(
    "objective",
    [
        lambda p: 0.0,
        lambda p: 1e300,
        lambda p: math.copysign(1.7e308, p["x"] - 0.5),
        lambda p: 5e-324 * (p["x"] > 0.5),
        lambda p: 10 ** (600 * p["x"] - 300),
    ],
    ids=["flat", "flat and huge", "widest", "narrowest", "600 decades"],
)
def test_any_finite_results_give_new_points(searcher, objective):
    assert distinct(play(searcher(LINE, seed=0), 20, objective)) == 20


@pytest.mark.parametrize(
    ("change", "named"),
    [({"z": 1}, "'z'"), ({"c": "A"}, "'c'"), ({"n": 1.5}, "'n'"), ({"x": math.nan}, "'x'")],
)
def test_a_bad_added_point_changes_nothing(searcher, change, named):
    optimizer = searcher(MIXED)
    with pytest.raises(bk.InvalidInput, match=named):
        optimizer.add({"x": 0.5, "n": 3, "c": "a"} | change, 1.0)
    with pytest.raises(bk.InvalidInput, match="result"):
        optimizer.add({"x": 0.5, "n": 3, "c": "a"}, "1.0")
    assert optimizer.trials == []


def test_results_outside_the_space_are_kept_but_not_best(searcher):
    optimizer = searcher(LINE, seed=0)
    for x, value in [(-0.5, 4.0), (0.4, 1.0), (1.5, 0.1)]:
        optimizer.add({"x": x}, value)
    assert [trial.outside for trial in optimizer.trials] == [True, False, True]
    with pytest.warns(bk.BayesOptKitWarning, match=r"trial 2 did better \(0\.1"):
        assert optimizer.best.params == {"x": 0.4}
    assert all(0 <= point["x"] <= 1 for point in play(optimizer, 10))


def test_changing_params_does_not_touch_the_record(searcher):
    optimizer = searcher(SQUARE)
    trial = optimizer.ask()
    trial.params.pop("x")
    assert list(optimizer.trials[0].params) == ["x", "y"]


def test_dataframe_keeps_values_and_names_apart(searcher):
    optimizer = searcher({"value": bk.Int(1, 9), "depth": bk.Choice([1, None])})
    assert len(optimizer.to_dataframe()) == 0
    optimizer.add({"value": 3, "depth": None}, 0.5)
    optimizer.add({"value": 4, "depth": 1}, 0.25)
    optimizer.fail(optimizer.ask(), "out of memory")
    table = optimizer.to_dataframe()
    assert table["state"].tolist() == ["done", "done", "failed"]
    assert table["value"].tolist()[:2] == [0.5, 0.25]
    assert table["params.value"].tolist()[:2] == [3, 4]
    assert repr(table["depth"].tolist()[:2]) == "[None, 1]"
    assert table["reason"][2] == "out of memory"
