"""StoSOO: repeated measurements, and what it recommends."""

import math
import statistics

import numpy as np
import pytest
from helpers import LINE, MIXED, SQUARE, bowl, play

import bayesopt_kit as bk

PEAK = 0.975599143811575


def two_sines(params):
    return (math.sin(13 * params["x"]) * math.sin(27 * params["x"]) + 1) / 2


def with_noise(objective, deviation, seed):
    rng = np.random.default_rng(seed)
    return lambda params: objective(params) + deviation * rng.normal()


def naive_stosoo(reward, n):
    """Valko, Carpentier and Munos's algorithm on [0, 1], with leaves in a list, oldest first."""
    k = math.ceil(n / math.log(n) ** 3)
    confidence = math.log(n * k * math.sqrt(n))
    leaves, split, order = [(0, 0.5, [])], [], []

    def bound(leaf):
        samples = leaf[2]
        return np.mean(samples) + math.sqrt(confidence / 2 / len(samples)) if samples else math.inf

    while True:
        bar = -math.inf
        for h in range(min(math.ceil(math.sqrt(n / k)), max(leaf[0] for leaf in leaves)) + 1):
            best = max((leaf for leaf in leaves if leaf[0] == h), key=bound, default=None)
            if best is None or bound(best) < bar:
                continue
            _, x, samples = best
            if len(samples) < k:
                order.append(x)
                samples.append(reward({"x": x}))
                if len(order) == n:
                    return order, max(split, key=lambda leaf: (leaf[0], np.mean(leaf[2])))[1]
            else:
                bar, third = bound(best), 3.0 ** -(h + 1)
                leaves.remove(best)
                split.append(best)
                leaves += [(h + 1, x - third, []), (h + 1, x, samples), (h + 1, x + third, [])]


@pytest.mark.parametrize("n", [200, 1000])
def test_textbook_matches_a_naive_version(n):
    optimizer = bk.SOO(LINE, n, noisy=True, variant="textbook", direction="maximize")
    optimizer.add({"x": 0.0}, 0.0)  # These two fix the range of results at the paper's.
    optimizer.add({"x": 1.0}, 1.0)

    def reward():
        noisy = with_noise(two_sines, 0.05, seed=0)
        return lambda params: min(max(noisy(params), 0), 1)

    order, recommended = naive_stosoo(reward(), n)
    asked = [point["x"] for point in play(optimizer, n, reward())]
    np.testing.assert_allclose(asked, order, rtol=0, atol=1e-14)
    assert optimizer.recommend().params["x"] == pytest.approx(recommended, abs=1e-14)


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-9, 0), (1e200, 0), (1, -1e6)])
def test_the_recommendation_beats_the_luckiest_result(scale, offset):
    recommended, luckiest, errors = [], [], []
    for seed in range(10):
        optimizer = bk.SOO(LINE, 1000, noisy=True, direction="maximize")
        noisy = with_noise(two_sines, 0.1, seed)
        play(optimizer, 1000, lambda p, noisy=noisy: scale * noisy(p) + offset)
        found = optimizer.recommend()
        recommended.append(PEAK - two_sines(found.params))
        luckiest.append(PEAK - two_sines(optimizer.best.params))
        errors.append(found.std / scale)
        assert abs(found.mean - scale * two_sines(found.params) - offset) < 4 * found.std
    assert np.mean(recommended) < min(0.015, np.mean(luckiest))
    assert 0.01 < np.mean(errors) < 0.1 / math.sqrt(4)


def test_added_replicates_are_averaged():
    steady = [0.9, 1.0, 1.1, 1.0, 0.9, 1.1, 1.0, 1.0]
    optimizer = bk.SOO({"c": bk.Choice(["a", "b"])}, 50, noisy=True)
    with pytest.raises(bk.NoResults):
        optimizer.recommend()
    for a, b in zip(steady, [0.2, 2.4, 2.1, 1.9, 2.6, 2.2, 1.8, 2.8], strict=True):
        optimizer.add({"c": "a"}, a)
        optimizer.add({"c": "b"}, b)
    found = optimizer.recommend()
    assert (found.params, optimizer.best.value) == ({"c": "a"}, 0.2)
    assert (found.mean, found.std) == pytest.approx((1.0, statistics.stdev(steady) / math.sqrt(8)))


def test_a_finite_space_is_measured_again_and_again():
    optimizer = bk.SOO({"n": bk.Int(1, 12)}, 600, noisy=True)
    asked = play(optimizer, 600, with_noise(lambda p: abs(p["n"] - 4), 1.0, seed=0))
    assert optimizer.recommend().params == {"n": 4}
    assert asked.count({"n": 4}) > 300


def test_results_of_0_or_1():
    regrets = []
    for seed in range(10):
        optimizer, rng = bk.SOO(LINE, 2000, True, direction="maximize"), np.random.default_rng(seed)
        play(optimizer, 2000, lambda p, rng=rng: float(rng.random() < two_sines(p)))
        regrets.append(PEAK - two_sines(optimizer.recommend().params))
    assert np.mean(regrets) < 0.1


@pytest.mark.parametrize("variant", ["auto", "textbook"])
def test_batches_and_failures(variant):
    optimizer = bk.SOO(MIXED, 2000, noisy=True, variant=variant)
    noisy = with_noise(bowl, 0.01, seed=0)
    for _ in range(100):
        for trial in reversed(optimizer.ask_batch(20)):
            optimizer.tell(trial, noisy(trial.params) if trial.id % 7 else math.nan)
    assert bowl(optimizer.recommend().params) < 0.02


def test_corrected_results_are_no_longer_recommended():
    optimizer = bk.SOO(SQUARE, 500, noisy=True)
    noisy = with_noise(bowl, 0.01, seed=0)
    play(optimizer, 500, lambda p: noisy(p) - 9 * (p["x"] > 0.8))
    assert optimizer.recommend().params["x"] > 0.8
    for trial in optimizer.trials:
        if trial.value < -1:
            optimizer.correct(trial, trial.value + 9)
    assert bowl(optimizer.recommend().params) < 0.05


@pytest.mark.parametrize("budget", [0, 1, 2, 10])
def test_asking_past_a_tiny_budget(budget):
    optimizer = bk.SOO(SQUARE, budget, noisy=True)
    play(optimizer, 500, with_noise(bowl, 0.01, seed=0))
    assert bowl(optimizer.recommend().params) < 0.02
