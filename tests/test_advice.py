import math
import subprocess
import sys

import numpy as np
import pytest
from helpers import LINE, MIXED, SQUARE, bowl, filled, play

import bayesopt_kit as bk


def told(values, kind=bk.SOO, space=LINE, **options):
    """A study with these results, at points far from the bounds."""
    study = kind(space, seed=0, **options)
    for x, value in zip(np.linspace(0.3, 0.7, len(values)), values, strict=True):
        study.add({"x": x}, value)
    return study


def test_it_names_the_best_point(searcher):
    study = filled(searcher(MIXED, seed=0), 25)
    summary = study.summary()
    assert summary.params == study.recommend().params
    assert f"n={summary.params['n']}, c={summary.params['c']}." in str(summary)
    assert repr(summary) == str(summary)


def test_a_narrow_range_keeps_its_digits():
    study = bk.RandomSearch({"hz": bk.Float(1e6, 1e6 + 1)})
    study.add({"hz": 1e6 + 0.375}, 1.0)
    assert "hz=1000000.375" in str(study.summary())


def test_a_lucky_draw_is_not_the_advice():
    study = bk.BayesOpt({"c": bk.Choice(["a", "b"])}, seed=0)
    results = {"a": [0.9, 1.0, 1.1, 1.0] * 2, "b": [0.2, 2.4, 2.1, 1.9, 2.6, 2.2, 1.8, 2.8]}
    for name, values in results.items():
        for value in values:
            study.add({"c": name}, value)
    words = str(study.summary())
    assert "Use c=a. Expect value=1" in words
    assert "Trial 8 gave 0.2" in words
    assert "Every point" not in words  # Repeats still would.


def test_without_a_model_of_noise_a_lucky_draw_is_not_promised():
    study = bk.RandomSearch(LINE)
    study.add_all([({"x": 0.5}, value) for value in (0, 4, 5)])
    assert "3 results average 3." in str(study.summary())
    assert "Expect" not in str(study.summary())


def test_a_plateau_at_the_top_is_put_in_words():
    assert "unlikely to help" in str(told([5, *[1] * 19]).summary())


def test_a_few_usable_results_among_many_are_no_fresh_start():
    assert "only 2 usable results" in str(told([1, 2, *[math.nan] * 20]).summary())


@pytest.mark.parametrize("direction", ["minimize", "maximize"])
@pytest.mark.parametrize(
    ("losses", "verdict"),
    [
        ([5, 4, 3], "likely"),
        (list(range(40, 20, -1)), "likely"),
        ([9, 8, 7, 6, 5, 4, 1, 1.001, 1.002, *[3] * 11], "unlikely"),
        ([9, 8, 7, 6, 5, 4, *[3] * 11, 1, 1.001, 1.002], "unclear"),
        ([9, 8, 7, 6, 5, 4, 1, *[3] * 13], "likely"),
        ([2] * 20, "unclear"),
    ],
    ids=["few", "falling", "settled", "settled lately", "a lone leader", "flat"],
)
def test_more_trials(losses, verdict, direction):
    values = losses if direction == "minimize" else [-loss for loss in losses]
    assert told(values, direction=direction).summary().more_trials == verdict


def test_luck_is_not_taken_for_a_trend():
    assert told(range(40, 20, -1), bk.RandomSearch).summary().more_trials == "unclear"


@pytest.mark.parametrize("kind", [bk.BayesOpt, bk.SOO])
def test_pure_noise_promises_nothing(kind):
    summary = told(np.random.default_rng(1).normal(size=30), kind).summary()
    assert summary.more_trials == "unclear"
    assert "no pattern" in str(summary)


def test_a_finite_space_can_be_used_up():
    parameters = {"c": bk.Choice(["a", "b"]), "n": bk.Int(1, 4, when={"c": "a"})}
    study = bk.RandomSearch(bk.Space(parameters, rules=[lambda p: p.get("n") != 2]), seed=0)
    play(study, 3, lambda p: p.get("n", 0))
    assert "Every point" not in str(study.summary())
    play(study, 1, lambda p: p.get("n", 0))
    assert "Every point" in str(study.summary())


def test_a_range_is_never_used_up():
    assert "Every point" not in str(bk.minimize(bowl, LINE, 3, bk.RandomSearch, seed=0).summary())


@pytest.mark.parametrize(("direction", "sign"), [("minimize", 1), ("maximize", -1)])
def test_only_the_bounds_that_matter_are_named(direction, sign):
    space = {
        "lr": bk.Float(1e-4, 1e-1, log=True),
        "depth": bk.Int(1, 4),
        "width": bk.Ordinal([64, 32, 16]),
        "close": bk.Float(0, 1),
        "idle": bk.Float(0, 1),
    }

    def loss(p):
        pressing = math.log10(p["lr"]) / 3 - p["depth"] / 4 - p["width"] / 64
        return sign * (pressing + 4 * (p["close"] - 0.1) ** 2)

    study = filled(bk.RandomSearch(space, direction=direction), 50, loss)
    best = {"lr": 1e-4, "depth": 4, "width": 64, "close": 0.1, "idle": 1.0}
    study.add(best, loss(best))
    summary = study.summary()
    assert summary.bounds == (("lr", "lower", 1e-4), ("depth", "upper", 4), ("width", "upper", 64))
    assert "lr below 0.0001, depth above 4, width above 64" in str(summary)


def test_a_natural_end_is_not_to_be_widened():
    space = {"dropout": bk.Float(0, 0.5), "layers": bk.Int(1, 6), "share": bk.Float(0.5, 1)}
    study = filled(
        bk.RandomSearch(space), 20, lambda p: p["dropout"] + p["layers"] / 9 - p["share"]
    )
    study.add({"dropout": 0, "layers": 1, "share": 1}, 1 / 9 - 1)
    summary = study.summary()
    assert len(summary.bounds) == 3
    assert "fix dropout=0, layers=1, share=1," in str(summary)
    assert "widen" not in str(summary)


def test_noise_at_a_bound_is_no_reason_to_widen():
    rng = np.random.default_rng(0)
    study = filled(bk.RandomSearch(SQUARE), 40, lambda p: rng.normal())
    study.add({"x": 0.0, "y": 1.0}, -2.5)
    assert study.summary().bounds == ()
    assert "do not show" in str(study.summary())


def test_a_limit_is_not_taken_for_a_bound():
    study = bk.RandomSearch(LINE, constraints={"cost": (None, 0.9)})
    filled(study, 40, lambda p: {"loss": -p["x"], "cost": p["x"]})
    assert study.best.params["x"] > 0.85
    assert study.summary().bounds == ()


def test_several_objectives_get_a_balance():
    study = bk.RandomSearch(LINE, direction={"gain": "maximize", "cost": "minimize"})
    for x in (0.2, 0.8, 0.5, 0.4, 0.6):
        study.add({"x": x}, {"gain": x, "cost": 10 ** (9 * x)})
    study.add({"x": 0.3}, {"gain": 0, "cost": 1e12})
    assert study.summary().params == {"x": 0.5}
    assert "5 trials trade" in str(study.summary())


def test_it_says_why_there_is_nothing_to_use():
    study = bk.RandomSearch(LINE, constraints={"ms": (None, 1)})
    assert "no trial has a result" in str(study.summary())
    study.fail(study.ask(), "out of memory\n\x1b[2J")
    assert r"1 with: out of memory\n\x1b[2J" in str(study.summary())
    study.add({"x": 7}, {"loss": 0, "ms": 0})
    assert "outside the space" in str(study.summary())
    study.add({"x": 0.5}, {"loss": 1, "ms": 2})
    assert "within the limits on ms" in str(study.summary())
    assert study.summary().params is None
    study.add({"x": 0.6}, {"loss": 1, "ms": 1})
    assert "Trial 1 did better" in str(study.summary())


def test_a_bandit_names_an_arm_unless_it_depends_on_the_context():
    plain, contextual = bk.LinTS(["a", "b"], seed=0), bk.LinTS(["a", "b"], seed=0)
    assert "nothing to use" in str(plain.summary())
    play(plain, 40, lambda p: float(p["arm"] == "b"))
    assert plain.summary().params == {"arm": "b"}
    contextual.tell(contextual.ask([1.0, 2.0]), 1.0)
    assert "recommend(context)" in str(contextual.summary())


def test_a_study_whose_kernel_was_not_stored(path):
    from gpytorch.kernels import RBFKernel

    study = filled(bk.BayesOpt(LINE, kernel=RBFKernel(), storage=path), 6)
    assert bk.load(path).summary().params == study.best.params


def test_notebooks_get_escaped_text():
    study = bk.RandomSearch({"<b>": bk.Choice(["<i>", "<u>"])})
    study.add({"<b>": "<i>"}, 1.0)
    for html in (study._repr_html_(), study.summary()._repr_html_()):
        assert "&lt;b&gt;" in html
        assert "&lt;i&gt;" in html
        assert "<b>" not in html


def test_a_glance_loads_nothing_heavy():
    code = """
import sys, bayesopt_kit as bk
study = bk.BayesOpt({"x": bk.Float(0, 1)})
for i in range(20):
    study.add({"x": i / 20}, i)
assert "20 trials" in study._repr_html_()
assert not {"torch", "matplotlib", "scipy", "pandas"} & set(sys.modules)
sys.modules["matplotlib"] = None
bk.plots
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "ImportError: Plotting needs: pip install 'matplotlib" in done.stderr
