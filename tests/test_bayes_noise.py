import numpy as np
import pytest
from helpers import LINE, SQUARE, bowl, distinct, filled, play

import bayesopt_kit as bk

PAIR = {"c": bk.Choice(["a", "b"])}


def noisy_bowl(std, seed=0):
    rng = np.random.default_rng(seed)
    return lambda params: bowl(params) + std * rng.normal()


@pytest.mark.parametrize("noise", ["auto", "learn", 0.5])
def test_the_luckiest_draw_is_best_observed_but_not_recommended(noise):
    optimizer = bk.BayesOpt(PAIR, noise=noise)
    for value in [0.9, 1.0, 1.1, 1.0, 0.9, 1.1, 1.0, 1.0]:
        optimizer.add({"c": "a"}, value)
    for value in [0.2, 2.4, 2.1, 1.9, 2.6, 2.2, 1.8, 2.8]:
        optimizer.add({"c": "b"}, value)
    recommended = optimizer.recommend()
    assert recommended.params == {"c": "a"}
    assert recommended.mean == pytest.approx(1.0, abs=0.15)
    assert 0.02 < recommended.std < 0.3
    assert optimizer.best.value == 0.2


@pytest.mark.parametrize("noise", ["learn", 0.1])
def test_a_noisy_study_may_repeat_points(noise):
    rng = np.random.default_rng(0)
    optimizer = bk.BayesOpt(PAIR, noise=noise, seed=0)
    points = play(optimizer, 20, lambda p: (p["c"] == "a") + 0.1 * rng.normal())
    assert distinct(points[:2]) == 2
    assert points.count({"c": "b"}) > 12


def test_stated_noise_is_not_distorted():
    optimizer = bk.BayesOpt(PAIR)
    for _ in range(25):
        optimizer.add({"c": "a"}, 100.0, std=5.0)
        optimizer.add({"c": "b"}, 900.0, std=20.0)
    np.testing.assert_allclose(optimizer.predict([{"c": "a"}, {"c": "b"}]).std, [1, 4], rtol=1e-3)


def test_results_weigh_by_their_stated_noise():
    optimizer = bk.BayesOpt(PAIR)
    optimizer.add({"c": "a"}, 1.0, std=0.01)
    optimizer.add({"c": "a"}, 9.0, std=10.0)
    optimizer.add({"c": "b"}, 2.0, std=0.01)
    optimizer.add({"c": "b"}, -20.0, std=50.0)
    recommended = optimizer.recommend()
    assert (recommended.params, recommended.mean) == ({"c": "a"}, pytest.approx(1.0, abs=0.01))


def test_without_noise_the_best_result_is_the_recommendation():
    optimizer = filled(bk.BayesOpt(LINE, noise=0), 10)
    assert optimizer.recommend() == bk.Recommendation(
        optimizer.best.params, optimizer.best.value, 0
    )


@pytest.mark.parametrize("noise", ["auto", "learn", 0.05])
def test_ei_does_not_chase_a_lucky_draw(noise):
    optimizer = filled(bk.BayesOpt(LINE, noise=noise, seed=0), 80, noisy_bowl(0.05))
    optimizer.add({"x": 0.65}, optimizer.best.value - 0.02)
    assert optimizer.ask().params["x"] == pytest.approx(0.3, abs=0.15)
    assert optimizer.recommend().params["x"] == pytest.approx(0.3, abs=0.15)


@pytest.mark.parametrize("noise", ["auto", "learn"])
def test_recommendations_beat_the_best_draw_and_know_their_error(noise):
    recommended, luckiest, errors = [], [], []
    for seed in range(8):
        optimizer = bk.BayesOpt(SQUARE, noise=noise, seed=seed)
        play(optimizer, 40, noisy_bowl(0.05, seed))
        choice = optimizer.recommend()
        recommended.append(bowl(choice.params))
        luckiest.append(bowl(optimizer.best.params))
        errors.append(abs(choice.mean - bowl(choice.params)) / choice.std)
    assert np.mean(recommended) < np.mean(luckiest)
    assert np.median(errors) < 2
