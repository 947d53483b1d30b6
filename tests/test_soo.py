"""What SOO finds, and in what order."""

import math
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
from helpers import LINE, MIXED, SQUARE, bowl, distinct, play

import bayesopt_kit as bk

VARIANTS = pytest.mark.parametrize("variant", ["auto", "textbook"])


def cube(d):
    return {f"x{i}": bk.Float(0, 1) for i in range(d)}


def on_array(function):
    return lambda params: float(function(np.array([*params.values()])))


def two_sines(x):
    return (math.sin(13 * x[0]) * math.sin(27 * x[0]) + 1) / 2


def garland(x):
    return 4 * x[0] * (1 - x[0]) * (3 / 4 + (1 - math.sqrt(abs(math.sin(60 * x[0])))) / 4)


def smooth_only_at_its_peak(x):
    """Squeezed between two parabolas that meet at 0.3141, and jumping between them everywhere."""
    return -((x[0] - 0.3141) ** 2) * (1 + 9 * (hash(x[0]) % 1009) / 1009)


def bumps(x):
    return np.sum(np.sin(17 * x + np.arange(len(x))) - 3 * (x - 0.37) ** 2)


def naive_soo(reward, d, count):
    """Munos's algorithm, maximising, on exact boxes in a plain list that is oldest first."""
    order = []

    def evaluate(box):
        order.append([float((low + high) / 2) for low, high in box])
        return reward(np.array(order[-1]))

    root = [(Fraction(0), Fraction(1))] * d
    leaves, t = [(0, root, evaluate(root))], 1
    while len(order) < count:
        depths = [depth for depth, _, _ in leaves]
        bar = -math.inf
        for h in range(max(min(math.isqrt(t), max(depths)), min(depths)) + 1):
            best = max((leaf for leaf in leaves if leaf[0] == h), key=lambda v: v[2], default=None)
            if best is None or best[2] < bar:
                continue
            leaves.remove(best)
            _, box, bar = best
            axis = max(range(d), key=lambda i: box[i][1] - box[i][0])
            low, third = box[axis][0], (box[axis][1] - box[axis][0]) / 3
            for k in range(3):
                child = [*box[:axis], (low + k * third, low + (k + 1) * third), *box[axis + 1 :]]
                leaves.append((h + 1, child, bar if k == 1 else evaluate(child)))
            t += 1
    return order[:count]


@pytest.mark.parametrize(
    ("reward", "d"),
    [(two_sines, 1), (garland, 1), (bumps, 2), (bumps, 5), (lambda x: round(bumps(x)), 3)],
    ids=["two sines", "garland", "bumps 2", "bumps 5", "ties"],
)
def test_textbook_order_matches_a_naive_version(reward, d):
    optimizer = bk.SOO(cube(d), variant="textbook", direction="maximize")
    asked = [[*point.values()] for point in play(optimizer, 500, on_array(reward))]
    np.testing.assert_allclose(asked, naive_soo(reward, d, 500), rtol=0, atol=1e-15)


@VARIANTS
@pytest.mark.parametrize(
    ("reward", "peak", "tolerance"),
    [
        (two_sines, 0.975599143811575, 1e-12),
        (garland, 0.997772391161, 1e-6),
        (smooth_only_at_its_peak, 0.0, 1e-18),
    ],
)
def test_converges(variant, reward, peak, tolerance):
    optimizer = bk.SOO(LINE, variant=variant, direction="maximize")
    play(optimizer, 3000, on_array(reward))
    assert optimizer.best.value == pytest.approx(peak, abs=tolerance)


def test_refining_neither_starves_nor_bends_the_tree():
    objective = on_array(bumps)
    refined = bk.SOO(cube(3), budget=500)
    play(refined, 3000, objective)
    cells = [trial.params for trial in refined.trials if trial.origin == "partition"]
    assert 600 < len(cells) < 2500
    assert cells == play(bk.SOO(cube(3), variant="textbook"), len(cells), objective)


def test_a_needle_beside_a_broad_basin_is_found():
    def objective(p):
        needle = math.dist(p.values(), (0.87, 0.12))
        return needle - 1 if needle < 0.05 else bowl(p)

    optimizer = bk.SOO(SQUARE, budget=100)
    play(optimizer, 12_000, objective)
    assert optimizer.best.value < -0.999


def rosenbrock(u):
    x = 4.3 * u - 2
    return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


def tilted_valley(u):
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(len(u), len(u))))[0]
    return np.logspace(0, 6, len(u)) @ (rotation @ (u - 0.42)) ** 2


@pytest.mark.parametrize(
    ("loss", "d", "trials", "tolerance"),
    [
        (rosenbrock, 5, 1000, 1e-8),
        (tilted_valley, 6, 600, 1e-8),
        (lambda u: np.sum(u[:2]) + np.sum(1 - u[2:]), 4, 300, 1e-9),
        (lambda u: abs(np.cumsum(u - 0.29)).sum(), 3, 1000, 1e-6),
        (lambda u: np.floor(200 * abs(u - 0.77)).sum(), 4, 600, 0),
        (lambda u: np.sum((u - 0.2) ** 2), 100, 800, 1e-8),
    ],
    ids=["rosenbrock", "valley", "corner", "kinks", "steps", "100 dimensions"],
)
def test_refinement_reaches_the_bottom(loss, d, trials, tolerance):
    optimizer = bk.SOO(cube(d), budget=trials)
    assert distinct(play(optimizer, trials, on_array(loss))) == trials
    assert optimizer.best.value <= tolerance


@pytest.mark.parametrize("options", [{}, {"variant": "textbook"}, {"noisy": True}], ids=str)
@pytest.mark.parametrize("scale", [2.0**-600, 2.0**600])
def test_units_do_not_change_the_points(options, scale):
    def run(objective):
        return play(bk.SOO(cube(3), 400, **options), 400, on_array(objective))

    assert run(lambda x: scale * bumps(x)) == run(bumps)


@pytest.mark.parametrize(("scale", "offset"), [(1e-12, 0), (1e250, -1e251), (1, 1e6)])
def test_units_and_offsets_do_not_change_what_is_found(scale, offset):
    optimizer = bk.SOO(cube(3), budget=600)
    play(optimizer, 600, on_array(lambda x: scale * rosenbrock(x) + offset))
    assert on_array(rosenbrock)(optimizer.best.params) < 1e-6


@pytest.mark.parametrize(
    "objective",
    [
        lambda p: 0.0,
        lambda p: 1.7e308 * math.sin(9 * p["x"] + 7 * p["y"]),
        lambda p: 5e-324 * round(9 * p["x"]),
        lambda p: 10 ** (600 * p["x"] - 300),
        lambda p: bowl(p) if hash(p["x"] + p["y"]) % 3 else math.nan,
    ],
    ids=["flat", "widest", "narrowest", "600 decades", "flaky"],
)
def test_extreme_results_upset_neither_refinement_nor_noise(objective):
    assert distinct(play(bk.SOO(SQUARE, budget=50), 500, objective)) == 500
    noisy = bk.SOO(SQUARE, budget=300, noisy=True)
    play(noisy, 300, objective)
    assert math.isfinite(noisy.recommend().mean)


def test_a_mixed_space_is_solved_without_repeats():
    space = MIXED | {
        "lr": bk.Float(1e-6, 1, log=True),
        "units": bk.Int(1, 10**9, log=True),
        "batch": bk.Ordinal([16, 32, 64, 128]),
    }

    def objective(p):
        logs = math.log10(p["lr"] / 3e-5) ** 2 + math.log10(p["units"] / 300) ** 2
        return bowl(p) + logs + (p["batch"] != 32)

    optimizer = bk.SOO(space, budget=600)
    assert distinct(play(optimizer, 600, objective)) == 600
    floats = {"x": pytest.approx(0.3, rel=1e-4), "lr": pytest.approx(3e-5, rel=1e-4)}
    assert optimizer.best.params == floats | {"n": 7, "c": "b", "units": 300, "batch": 32}


@VARIANTS
def test_cells_cover_every_point_of_a_finite_space(variant):
    space = {
        "k": bk.Int(1, 40, log=True),
        "x": bk.Float(0, 1, step=0.25),
        "c": bk.Choice([-1, -2, True, 1]),  # Python gives each pair one hash.
    }
    optimizer = bk.SOO(space, variant=variant)
    assert distinct(play(optimizer, 800, lambda p: math.sin(p["k"]) + p["x"] * p["c"])) == 800
    assert "random" not in {trial.origin for trial in optimizer.trials}
    with pytest.raises(bk.SpaceExhausted):
        optimizer.ask()


@VARIANTS
def test_cells_stop_at_the_limit_of_floating_point(variant):
    optimizer = bk.SOO({"x": bk.Float(1, 1 + 8 * math.ulp(1))}, budget=9, variant=variant)
    assert distinct(play(optimizer, 9)) == 9
    with pytest.raises(bk.SpaceExhausted):
        optimizer.ask()

    optimizer = bk.SOO(LINE, variant=variant)
    assert distinct(play(optimizer, 5000, lambda p: abs(p["x"] - 0.3))) == 5000
    assert optimizer.best.value < 1e-13


@VARIANTS
def test_a_failure_does_not_hide_its_cell(variant):
    def objective(p):
        on_a_centre = any(abs(p["x"] - centre) < 1e-3 for centre in (1 / 2, 5 / 6, 17 / 18))
        return math.nan if on_a_centre else abs(p["x"] - 0.96)

    optimizer = bk.SOO(LINE, variant=variant)
    play(optimizer, 200, objective)
    assert optimizer.best.value < 1e-3


@pytest.mark.parametrize("budget", [None, 50])
def test_an_optimum_at_the_edge_of_a_failing_region(budget):
    optimizer = bk.SOO(SQUARE, budget)
    play(
        optimizer,
        50,
        lambda p: math.nan if p["x"] > 0.6 else math.dist(p.values(), (0.7, 0.4)) ** 2,
    )
    assert sum(trial.state == "failed" for trial in optimizer.trials[25:]) <= 10
    assert optimizer.best.value < 0.02


@VARIANTS
def test_many_workers_with_late_results(variant):
    optimizer, rng = bk.SOO(SQUARE, variant=variant), np.random.default_rng(0)
    running = optimizer.ask_batch(32)
    for _ in range(1500):
        trial = running.pop(rng.integers(32))
        optimizer.tell(trial, bowl(trial.params))
        running.append(optimizer.ask())
    assert distinct(trial.params for trial in optimizer.trials) == 1532
    assert optimizer.best.value < 1e-9


def test_a_batch_without_results_spreads_evenly():
    points = [trial.params for trial in bk.SOO(SQUARE).ask_batch(729)]
    assert len({(int(27 * p["x"]), int(27 * p["y"])) for p in points}) == 729


def test_cells_tile_the_space():
    optimizer = bk.SOO({"x": bk.Float(-1, 2), "y": bk.Float(1, 1000, log=True)}, variant="textbook")
    points = play(optimizer, 101)
    cells = optimizer.cells()
    areas = [np.ptp(cell["x"]) * np.ptp(np.log10(cell["y"])) for cell in cells]
    assert sum(areas) == pytest.approx(9)
    for point in points:
        assert sum(all(c[k][0] < point[k] < c[k][1] for k in point) for c in cells) == 1


def test_a_result_that_never_comes_does_not_end_refinement():
    optimizer = bk.SOO(cube(3), budget=100)
    while (trial := optimizer.ask()).origin != "refinement":
        optimizer.tell(trial, on_array(rosenbrock)(trial.params))
    play(optimizer, 700, on_array(rosenbrock))
    assert optimizer.best.value < 1e-8


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"variant": "direct"}, "variant"),
        ({"budget": -1}, "budget"),
        ({"budget": 2.5}, "budget"),
        ({"budget": 10**13}, "budget"),
        ({"noisy": True}, "needs a budget"),
        ({"noisy": "no", "budget": 9}, "noisy"),
    ],
)
def test_bad_options_are_refused(options, named):
    with pytest.raises(bk.InvalidInput, match=named):
        bk.SOO(LINE, **options)


def test_it_runs_without_torch_or_scipy():
    script = """
import sys, bayesopt_kit as bk
bk.minimize(lambda p: abs(p["x"]), {"x": bk.Float(-1, 2)}, 200, optimizer=bk.SOO)
sys.exit(any(name in sys.modules for name in ("torch", "scipy")))
"""
    subprocess.run([sys.executable, "-c", script], check=True)
