import math

import numpy as np
import pytest
from helpers import play

import bayesopt_kit as bk


def exhaust(space):
    return sorted(trial.params["p"] for trial in bk.RandomSearch(space).ask_batch(100))


@pytest.mark.parametrize(
    ("declared", "expected"),
    [(bk.Float(0, 1, step=0.3), [0, 0.3, 0.6, 0.9]), (bk.Int(8, 50, step=16), [8, 24, 40])],
)
def test_an_unreachable_top_is_pointed_out_once(declared, expected):
    with pytest.warns(bk.BayesOptKitWarning, match=f"'p'.*end at {expected[-1]}") as caught:
        assert exhaust({"p": declared}) == expected
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("declared", "expected"),
    [
        (bk.Float(0.1, 0.7, step=0.2), [0.1, 0.3, 0.5, 0.7]),
        (bk.Float(0, 1, step=1 / 3), [0, 1 / 3, 2 / 3, 1]),
        (bk.Float(0.5, 2.5, step=1, log=True), [0.5, 1.5, 2.5]),
        (bk.Int(-2, 2, step=2), [-2, 0, 2]),
        (bk.Int(2**60, 2**60 + 2), [2**60, 2**60 + 1, 2**60 + 2]),
        (bk.Float(1, math.nextafter(1, 2)), [1, math.nextafter(1, 2)]),
    ],
)
def test_values_are_exact(declared, expected):
    assert exhaust({"p": declared}) == expected


@pytest.mark.parametrize(
    ("declared", "cause"),
    [
        (bk.Float(5, 2), "above high"),
        (bk.Int(5, 2), "above high"),
        (bk.Float(0, 1, log=True), "log scale"),
        (bk.Float(0, math.inf), "finite"),
        (bk.Float("0", 1), "single number"),
        (bk.Int(0.5, 3), "whole number"),
        (bk.Int(0, 3, step=0), "positive"),
        (bk.Float(0, 1, step=1e-30), "more than"),
        (bk.Float(0, 1, default=2), "default"),
        (bk.Int(0, 4, step=2, default=1), "default"),
        (bk.Choice([]), "needs 1 to"),
        (bk.Ordinal(range(10**12)), "needs 1 to"),
        (bk.Choice("abc"), "list of values"),
        (bk.Choice({"a", "b"}), "list of values"),
        (bk.Choice(["a", "a"]), "twice"),
        (bk.Choice(["a"], default="b"), "not one of"),
        ([1, 2], "expected Float"),
        ((0.0, 1.0), "expected Float"),
    ],
)
def test_a_bad_declaration_names_the_parameter(declared, cause):
    with pytest.raises(bk.InvalidInput, match=f"'lr'.*{cause}"):
        bk.Space({"lr": declared})


@pytest.mark.parametrize(
    "declared",
    [
        bk.Float(-1.7e308, 1.7e308),
        bk.Float(1e-300, 1e300, log=True),
        bk.Float(0.1, 0.7, step=0.2),
        bk.Int(1, 1000, log=True),
        bk.Int(0, 2**63),
        bk.Int(-9, 9, step=3),
        bk.Ordinal([8, 2, "auto"]),
        bk.Choice([True, 1, 1.0, math.nan]),
    ],
    ids=repr,
)
def test_snapping_agrees_with_decoding_and_encoding(declared):
    space = bk.Space({"p": declared})
    positions = np.append(np.random.default_rng(0).random(200), [0.0, 1.0])[:, None]
    points = [space.decode(row) for row in positions.tolist()]
    assert all(space.contains(point) for point in points)
    expected = [space.encode(point) for point in points]
    np.testing.assert_allclose(space.snap(positions), expected, rtol=0, atol=1e-12)


def test_draws_are_uniform_on_the_declared_scale():
    space = {"lr": bk.Float(1e-6, 1, log=True), "k": bk.Int(1, 3)}
    points = [trial.params for trial in bk.RandomSearch(space, seed=0).ask_batch(3000)]
    assert np.mean([point["lr"] < 1e-4 for point in points]) == pytest.approx(1 / 3, abs=0.03)
    assert np.mean([point["k"] == 3 for point in points]) == pytest.approx(1 / 3, abs=0.03)


def test_any_object_can_be_a_choice_in_memory():
    values = [[1, 2], {"a": 1}, np.zeros(3), len]
    points = play(bk.RandomSearch({"p": bk.Choice(values)}), 4, lambda p: 0.0)
    assert {id(point["p"]) for point in points} == set(map(id, values))


def test_added_values_take_the_declared_type():
    space = {"x": bk.Float(0, 1, step=0.1), "n": bk.Int(1, 9), "b": bk.Ordinal([16, 32]), "k": 3}
    optimizer = bk.RandomSearch(space)
    trial = optimizer.add({"b": 32.0, "n": np.float64(2), "x": 0.1 * 3}, 1)
    assert repr(trial.params) == "{'x': 0.3, 'n': 2, 'b': 32, 'k': 3}"
    assert not trial.outside
    assert optimizer.add({"b": 64, "n": 2, "x": 0.3}, 1).outside
    with pytest.raises(bk.InvalidInput, match="lacks parameter 'n'"):
        optimizer.add({"b": 32, "x": 0.3}, 1)
