import itertools

import numpy as np
import pytest
from helpers import SQUARE, distinct, play

import bayesopt_kit as bk

SOLVERS = {"opt": bk.Choice(["sgd", "adam"]), "momentum": bk.Float(0, 1, when={"opt": ["sgd"]})}
NESTED = {
    "degree": bk.Int(2, 4, when={"kernel": ["poly"]}),
    "model": bk.Choice(["svm", "tree", "mean"]),
    "kernel": bk.Choice(["rbf", "poly"], when={"model": "svm"}),
    "depth": bk.Ordinal([2, 4], when={"model": ["tree"]}),
    "pruned": bk.Choice([False, True], when={"model": ["tree"], "depth": [4]}),
}
NESTED_POINTS = [
    {"model": "mean"},
    {"model": "svm", "kernel": "rbf"},
    *({"degree": degree, "model": "svm", "kernel": "poly"} for degree in (2, 3, 4)),
    {"model": "tree", "depth": 2},
    *({"model": "tree", "depth": 4, "pruned": pruned} for pruned in (False, True)),
]
CUBE = {name: bk.Int(1, 8) for name in "abc"}

able = pytest.mark.parametrize("kind", [bk.RandomSearch, bk.BayesOpt])


@able
def test_a_nested_space_is_used_up_exactly(kind):
    study = bk.minimize(lambda params: len(params), NESTED, 20, kind, seed=0)
    assert sorted(repr(t.params) for t in study.trials) == sorted(map(repr, NESTED_POINTS))


def test_snapping_agrees_with_conditions():
    space = bk.Space(NESTED)
    positions = np.random.default_rng(0).random((300, 5))
    expected = [space.encode(space.decode(row)) for row in positions.tolist()]
    np.testing.assert_allclose(space.snap(positions), expected, atol=1e-12)


@able
def test_inactive_parameters_are_absent_and_not_needed(kind):
    optimizer = kind(SOLVERS, seed=0)
    optimizer.add({"opt": "adam"}, 0.3)
    points = play(optimizer, 15, lambda p: p["momentum"])
    assert {point["opt"] for point in points} == {"sgd"}
    with pytest.raises(bk.InvalidInput, match="momentum"):
        optimizer.add({"opt": "sgd"}, 0.1)
    assert optimizer.add({"opt": "adam", "momentum": 0.5}, 0.3).params == {"opt": "adam"}
    assert optimizer.to_dataframe()["momentum"].isna().sum() == 2


def test_conditional_parameters_are_modelled():
    space = {"branch": bk.Choice(["a", "b", "c"])} | {
        f"{branch}{i}": bk.Float(0, 1, when={"branch": [branch]})
        for branch in "abc"
        for i in (1, 2)
    }

    def loss(params):
        floor = {"a": 0.2, "b": 0.0, "c": 0.1}[params.pop("branch")]
        return floor + sum((value - 0.8) ** 2 for value in params.values())

    finals = [bk.minimize(loss, space, 40, seed=seed).best.value for seed in range(5)]
    assert np.median(finals) < 1e-3  # Random search's median is 0.016.


@pytest.mark.parametrize(
    ("when", "cause"),
    [
        ({"nobody": [1]}, "not in the space"),
        ({"c": ["z"]}, "'z' is not one of"),
        ({"n": [9]}, "never is"),
        ({"c": []}, "needs 1 to"),
        ({"x": [0.5]}, "continuous"),
        ({"child": [1]}, "circle"),
        ("c", "must be a dict"),
    ],
)
def test_a_bad_condition_names_the_parameter(when, cause):
    parents = {"c": bk.Choice(["a", "b"]), "n": bk.Int(1, 3), "x": bk.Float(0, 1)}
    with pytest.raises(bk.InvalidInput, match=cause) as caught:
        bk.Space(parents | {"child": bk.Int(1, 2, when=when)})
    assert "child" in str(caught.value)


@able
def test_every_integer_point_obeys_the_rules(kind):
    space = bk.Space(CUBE, rules=[lambda p: sum(p.values()) <= 9])
    optimizer = kind(space, direction="maximize", seed=0)
    points = play(optimizer, 30, lambda p: p["a"] * p["b"] * p["c"])
    assert all(sum(point.values()) <= 9 for point in points)
    assert distinct(points) == 30
    assert optimizer.best.value == 27 or kind is bk.RandomSearch


@able
def test_rules_that_a_thousandth_of_the_box_obeys(kind):
    space = bk.Space({name: bk.Float(0, 1) for name in "vwxyz"}, lambda p: sum(p.values()) <= 0.65)
    optimizer = kind(space, seed=0)
    points = play(optimizer, 35, lambda p: -p["x"])
    assert all(sum(point.values()) <= 0.65 for point in points)
    assert optimizer.best.params["x"] > 0.6 or kind is bk.RandomSearch


@able
@pytest.mark.parametrize("box", [CUBE, SQUARE], ids=["finite", "continuous"])
def test_impossible_rules_give_an_error(kind, box):
    with pytest.raises(bk.NoFeasiblePoint, match="no feasible point"):
        bk.minimize(sum, bk.Space(box, [lambda p: sum(p.values()) < 0]), 5, kind)


@able
def test_rules_can_exhaust_a_space(kind):
    space = bk.Space(CUBE, [lambda p: sum(p.values()) <= 5])
    study = bk.minimize(lambda p: p["a"], space, 50, kind, seed=0)
    lawful = [p for p in itertools.product(range(1, 9), repeat=3) if sum(p) <= 5]
    assert sorted(tuple(trial.params.values()) for trial in study.trials) == lawful


def test_a_stored_study_needs_its_rules_again_before_an_ask(path):
    rules = [lambda p: p["x"] + p["y"] <= 0.5]
    first, unbroken = (
        bk.BayesOpt(bk.Space(SQUARE, rules), seed=0, storage=s) for s in (path, None)
    )
    for optimizer in (first, unbroken):
        play(optimizer, 8)
        assert optimizer.add({"x": 0.9, "y": 0.9}, 5.0).outside
    for forgetful in (bk.load(path), bk.BayesOpt(SQUARE, storage=path)):
        assert forgetful.trials == unbroken.trials
        with pytest.raises(bk.InvalidInput, match="give them again"):
            forgetful.ask()
    assert bk.load(path, rules=rules).ask() == unbroken.ask()


def test_a_new_rule_reaches_old_trials_and_other_handles(path):
    rules = [lambda p: p["y"] < 0.9, lambda p: p["x"] < 0.3]
    first = bk.RandomSearch(bk.Space(SQUARE, rules[:1]), seed=0, storage=path)
    play(first, 20, lambda p: -p["x"])
    assert bk.RandomSearch(bk.Space(SQUARE, rules), storage=path).pareto_front[0].params["x"] < 0.3
    for change in (first.ask, lambda: first.add({"x": 0.9, "y": 0.1}, -9.0)):
        with pytest.raises(bk.InvalidInput, match="2 rule"):
            change()
    with pytest.raises(bk.InvalidInput, match="give a Space"):
        first.update_space(SQUARE)


def test_a_batch_that_a_rule_breaks_off_leaves_nothing_pending():
    calls = itertools.count(-3)
    optimizer = bk.RandomSearch(bk.Space(SQUARE, [lambda p: 1 / next(calls)]))
    with pytest.raises(ZeroDivisionError):
        optimizer.ask_batch(5)
    assert [trial.state for trial in optimizer.trials] == ["interrupted"] * 3


def test_conditions_are_stored(path):
    play(bk.BayesOpt(NESTED, seed=0, storage=path), 5, len)
    assert len(bk.load(path).ask_batch(9)) == len(NESTED_POINTS) - 5
    with pytest.raises(bk.StudyMismatch, match="depth"):
        bk.BayesOpt(NESTED | {"depth": bk.Ordinal([2, 4])}, storage=path)


@pytest.mark.parametrize(
    ("build", "refused"),
    [
        (lambda: bk.SOO(SOLVERS), "conditions"),
        (lambda: bk.SOO(bk.Space(SQUARE, [bool])), "rules"),
        (lambda: bk.SOO(SQUARE, constraints={"size": (0, 1)}), "constraints"),
        (lambda: bk.SOO(SQUARE).update_space(CUBE), "update_space"),
        (lambda: bk.minimize(lambda p: (yield 1), SQUARE, 1, bk.SOO), "early stopping"),
        (lambda: bk.LinTS(2, direction={"a": "maximize", "b": "maximize"}), "several objectives"),
        (lambda: bk.RandomSearch(SQUARE, warm_start=[]), "warm_start"),
    ],
)
def test_an_optimizer_refuses_what_it_cannot_do(build, refused):
    with pytest.raises(bk.InvalidInput, match=f"does not support {refused}"):
        build()
