import math
import sys

import matplotlib
import numpy as np
import pytest
import torch
from helpers import LINE, MIXED, SQUARE, bowl, filled, play
from matplotlib import pyplot

import bayesopt_kit as bk
from bayesopt_kit.analysis.sobol import variance_shares

plots = bk.plots
# Of sin x + 7 sin² y + 0.1 z⁴ sin x on [-π, π]³: the variance due to x, to y, and to x with z.
X, Y, XZ = (1 + 0.1 * math.pi**4 / 5) ** 2 / 2, 49 / 8, 0.01 * math.pi**8 * (1 / 18 - 1 / 50)
ALONE, TOTAL = np.array([[X, Y, 0], [X + XZ, Y, XZ]]) / (X + Y + XZ)


def ishigami(x, y, z):
    return np.sin(x) + 7 * np.sin(y) ** 2 + 0.1 * z**4 * np.sin(x)


def study_of(space, count, objective=bowl, **options):
    return filled(bk.RandomSearch(space, **options), count, objective)


def drawn(ax, label):
    """The points of the one thing with that label, as rows of x and y."""
    (artist,) = [a for a in ax.get_children() if str(a.get_label()).startswith(label)]
    return np.asarray(artist.get_xydata() if artist in ax.lines else artist.get_offsets())


def test_sobol_indices_match_the_closed_form():
    shares = variance_shares(lambda cube: ishigami(*(2 * np.pi * cube.T - np.pi)), 3)
    np.testing.assert_allclose(shares, [ALONE, TOTAL], atol=0.01)


def test_importance_matches_the_closed_form():
    space = {name: bk.Float(-math.pi, math.pi) for name in ("x", "y", "z", "idle")}
    found = plots.importances(study_of(space, 250, lambda p: ishigami(p["x"], p["y"], p["z"])))
    assert list(found) == ["x", "y", "z", "idle"]
    np.testing.assert_allclose(list(found.values()), [*TOTAL, 0], atol=0.04)


def test_importance_follows_log_scales_choices_and_conditions():
    space = {
        "lr": bk.Float(1e-3, 1e3, log=True),
        "c": bk.Choice(["a", "b"]),
        "m": bk.Float(-3, 3, when={"c": "a"}),
        "constant": 5,
    }
    # Both terms are uniform on [-3, 3], of variance 3, but the second is there half of the time.
    study = study_of(space, 60, lambda p: math.log10(p["lr"]) + p.get("m", 0))
    assert plots.importances(study) == pytest.approx(
        {"lr": 2 / 3, "m": 1 / 3, "c": 1 / 6}, abs=0.03
    )


def test_a_crowd_at_the_best_point_does_not_bend_the_model():
    study = study_of(SQUARE, 20)
    for i in range(40):
        study.add(near := {"x": 0.3 + 0.7**i / 50, "y": 0.6}, bowl(near))
    x, y = drawn(plots.effects(study, "x").axes[0], "with the others").T
    np.testing.assert_allclose(y, (x - 0.3) ** 2, atol=0.02)


def test_the_band_holds_the_truth_under_noise():
    rng = np.random.default_rng(0)
    study = study_of(LINE, 60, lambda p: np.sin(6 * p["x"]) + rng.normal(0, 0.2))
    (band,) = [c for c in plots.effects(study).axes[0].collections if "band" in c.get_label()]
    x = np.linspace(0.01, 0.99, 50)
    assert band.get_paths()[0].contains_points(np.c_[x, np.sin(6 * x)]).mean() > 0.85
    assert not band.get_paths()[0].contains_points(np.c_[x, np.sin(6 * x) + 0.5]).any()


@pytest.mark.parametrize("direction", ["minimize", "maximize"])
def test_ten_orders_of_magnitude(direction):
    study = study_of(SQUARE, 30, lambda p: 10 ** (10 * p["x"] - 5), direction=direction)
    ax = plots.effects(study, ["x"]).axes[0]
    x, y = drawn(ax, "with the others").T
    np.testing.assert_allclose(np.log10(y), 10 * x - 5, atol=0.1)
    assert ax.get_yscale() == plots.progress(study).axes[0].get_yscale() == "log"


def test_a_result_near_zero_does_not_make_a_scale_logarithmic():
    study = study_of(LINE, 30, lambda p: p["x"])
    study.add({"x": 1e-9}, 1e-9)
    assert plots.progress(study).axes[0].get_yscale() == "linear"


def test_a_penalty_does_not_flatten_progress():
    study = study_of(LINE, 30, lambda p: sys.float_info.max if p["x"] > 0.8 else p["x"] - 1)
    ax = plots.progress(study).axes[0]
    assert ax.get_ylim()[1] < 0
    assert "off the scale" in ax.get_ylabel()


def test_progress_by_hand():
    study = bk.RandomSearch(LINE, direction={"acc": "maximize"}, constraints={"ms": (None, 5)})
    for x, acc, ms in [(0, 9, 6), (0, 5, 1), (0, math.nan, 1), (0, 7, 1), (2, 8, 1), (0, 6, 1)]:
        study.add({"x": x}, {"acc": acc, "ms": ms})
    study.add({"x": 0}, 99, stopped_at=1)
    ax = plots.progress(study).axes[0]
    assert drawn(ax, "best so far").tolist() == [[1, 5], [3, 7], [6, 7]]
    assert drawn(ax, "breaks").tolist() == [[0, 9]]
    assert drawn(ax, "outside").tolist() == [[4, 8]]
    assert (drawn(ax, "failed")[0, 0], drawn(ax, "stopped")[0, 0]) == (2, 6)
    assert drawn(plots.progress(study, "ms").axes[0], "limit")[0, 1] == 5


def test_the_surface_is_the_function_less_what_rules_forbid():
    space = bk.Space(SQUARE | {"idle": bk.Int(1, 9)}, rules=[lambda p: p["x"] + p["y"] < 1.51])
    mesh = plots.surface(study_of(space, 50), "y", "x").axes[0].collections[0]
    corners = mesh.get_coordinates()
    y, x = ((corners[1:, 1:] + corners[:-1, :-1]) / 2).transpose(2, 0, 1)
    assert (mesh.get_array().mask == (x + y >= 1.51)).all()
    assert np.abs(mesh.get_array() - bowl({"x": x, "y": y})).max() < 0.05


def test_a_surface_needs_parameters_that_exist_together():
    space = {
        "c": bk.Choice(["a", "b"]),
        "u": bk.Float(0, 1, when={"c": "a"}),
        "v": bk.Float(0, 1, when={"c": "b"}),
    }
    study = study_of(space, 20, lambda p: p.get("u", p.get("v")))
    ax = plots.surface(study).axes[0]
    assert "c" in (ax.get_xlabel(), ax.get_ylabel())
    with pytest.raises(bk.NoResults, match="both parameters"):
        plots.surface(study, "u", "v")


def test_the_front_that_is_marked_is_the_studys():
    direction = {"x": "minimize", "y": "maximize", "z": "minimize"}
    study = study_of(SQUARE, 30, lambda p: p | {"z": bowl(p)}, direction=direction)
    figure = plots.pareto_front(study)
    expected = sorted([t.outcomes["x"], t.outcomes["y"]] for t in study.pareto_front)
    assert len(figure.axes) == 3
    assert sorted(drawn(figure.axes[0], "Pareto").tolist()) == expected


def test_regret_is_the_mean_of_the_runs():
    runs = [bk.minimize(bowl, LINE, 10 + seed, bk.RandomSearch, seed=seed) for seed in range(3)]
    cumulative, simple = plots.regret({"random": runs, "one": runs[0]}, 0).axes
    for ax, measure in ((cumulative, bk.cumulative_regret), (simple, bk.simple_regret)):
        expected = np.mean([measure(run, 0)[:10] for run in runs], 0)
        np.testing.assert_allclose(ax.lines[0].get_ydata(), expected)
    assert [text.get_text() for text in cumulative.get_legend().texts] == ["random", "one"]


def test_a_bandit_has_progress_and_regret():
    bandit = bk.LinTS(["a", "b"], seed=0)
    play(bandit, 90, lambda p: float(p["arm"] == "b"))
    rewards = [trial.value for trial in bandit.trials]
    moving = plots.progress(bandit).axes[0].lines[0].get_ydata()
    np.testing.assert_allclose(moving, np.convolve(rewards, np.ones(20) / 20, "valid"))
    assert plots.regret(bandit, [1] * 90).axes[0].lines[0].get_ydata()[-1] == rewards.count(0)
    with pytest.raises(bk.InvalidInput, match="a bandit has arms"):
        plots.effects(bandit)


def test_a_model_of_noise_is_called_rough():
    rng = np.random.default_rng(0)
    assert "Rough" in plots.importance(study_of(SQUARE, 30, lambda p: rng.normal())).axes[
        0
    ].get_title("right")
    assert not plots.importance(study_of(SQUARE, 30)).axes[0].get_title("right")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plots.progress("study.db"), "open a stored one with load"),
        (lambda: plots.progress(study_of(LINE, 1), "loss"), "outcome must be one of 'value'"),
        (lambda: plots.effects(study_of(LINE, 1)), "needs 5 results"),
        (lambda: plots.effects(study_of(LINE, 9), "z"), "must be one of 'x'"),
        (lambda: plots.importance(study_of(LINE, 9, lambda p: 1)), "every result is the same"),
        (lambda: plots.surface(study_of(LINE, 9)), "two parameters"),
        (lambda: plots.pareto_front(study_of(LINE, 1)), "two objectives"),
        (lambda: plots.regret([], 0), "takes a study"),
    ],
)
def test_what_cannot_be_drawn_says_why(call, message):
    with pytest.raises(bk.BayesOptKitError, match=message):
        call()


def test_looking_changes_neither_the_search_nor_global_state(searcher):
    watched, unwatched = searcher(MIXED, seed=0), searcher(MIXED, seed=0)
    points = play(watched, 10)
    settings, random_state = dict.copy(matplotlib.rcParams), torch.get_rng_state()
    with torch.inference_mode():
        watched.summary()
        plots.effects(watched)
    assert dict.copy(matplotlib.rcParams) == settings
    assert torch.equal(torch.get_rng_state(), random_state)
    assert not pyplot.get_fignums()
    assert points + play(watched, 3) == play(unwatched, 13)


def test_a_figure_shows_in_notebooks_scripts_and_given_axes(monkeypatch):
    study = study_of(LINE, 3)
    figure = plots.progress(study)
    assert figure._repr_png_().startswith(b"\x89PNG")
    shown = []
    monkeypatch.setattr(pyplot, "show", lambda: shown.append(pyplot.gcf()))
    figure.show()
    own, ax = pyplot.subplots()
    assert plots.progress(study, ax=ax) is own
    pyplot.close("all")
    assert shown == [figure]
