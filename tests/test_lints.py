"""What the bandit chooses, and what it learns."""

import gc
import tracemalloc

import numpy as np
import pytest
import torch
from bandits import MODES, beliefs, play, problem, shares
from scipy import stats

import bayesopt_kit as bk
from bayesopt_kit.optimizers.lints import sampler

CUDA = pytest.param(
    "cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
)


def asks(bandit, n, **given):
    return [trial.params["arm"] for trial in bandit.ask_batch(n, **given)]


def trained(**options):
    bandit = bk.LinTS(["a", "b", "c"], seed=0, **options)
    rewards = np.repeat([0.2, 0.5, 0.9], 100) + np.random.default_rng(0).normal(0, 0.05, 300)
    bandit.learn(np.ones((300, 1)), np.repeat(["a", "b", "c"], 100), rewards)
    return bandit


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("row", [(1, 0.5), (0, 0)])
def test_a_cold_start_is_fair(mode, row):
    bandit, context = bk.LinTS(3, seed=0, **MODES[mode]), np.tile(row, (3, 1))
    for chosen in (bandit.choose([context] * 3000), asks(bandit, 1500, context=context)):
        assert all(0.28 < share < 0.39 for share in shares(chosen, range(3)))
    bandit.tell(0, 1.0)
    assert np.isfinite(bandit.predict([context])).all()


@pytest.mark.parametrize("shared", [False, True])
def test_two_arms_are_chosen_as_the_posterior_says(shared):
    bandit = bk.LinTS(2, 1.0, 1.0, shared=shared, seed=0)
    bandit.learn([[1, 0], [0, 1], [1, 1]], [0, 1, 1], [1.5, -0.5, 0.3])
    rows = np.array([[1.0, 0.4], [0.7, 0.6]])
    (m0, c0), (m1, c1), gap = bandit.posterior(0), bandit.posterior(1), rows[0] - rows[1]
    variance = gap @ c0 @ gap if shared else rows[0] @ c0 @ rows[0] + rows[1] @ c1 @ rows[1]
    first = stats.norm.cdf((rows[0] @ m0 - rows[1] @ m1) / variance**0.5)
    assert bandit.probabilities(rows)[0] == pytest.approx(first, abs=0.01)
    assert asks(bandit, 8000, context=rows).count(0) / 8000 == pytest.approx(first, abs=0.02)


@pytest.mark.parametrize("device", [None, "cpu", CUDA])
@pytest.mark.parametrize("mode", ["default", "textbook", "shared", "rbf"])
def test_probabilities_match_frequencies(mode, device):
    bandit = bk.LinTS(3, seed=0, device=device, **MODES[mode])
    contexts, rewards = problem(13, per_arm=mode == "shared")
    play(bandit, contexts[:12], np.random.default_rng(0).normal(size=rewards[:12].shape))
    for offered in ([0, 1, 2], [2, 0]):
        chances = bandit.probabilities(contexts[12], offered)
        assert sum(chances.values()) == pytest.approx(1)
        assert set(chances) == set(offered)
        assert min(chances.values()) > 0
        chosen = bandit.choose(np.repeat(contexts[12:], 8000, axis=0), offered)
        assert shares(chosen, chances) == pytest.approx(list(chances.values()), abs=0.02)
    chosen = asks(bandit, 3000, context=contexts[12], available=offered)
    assert shares(chosen, chances) == pytest.approx(list(chances.values()), abs=0.03)


def test_skipping_hopeless_arms_changes_no_choice(monkeypatch):
    rounds, runs = problem(2500, arms=40), []
    for threshold in (0, np.inf):
        monkeypatch.setattr(sampler, "PRUNE_FROM", threshold)
        runs.append(play(bk.LinTS(40, seed=0), *rounds))
    assert runs[0] == runs[1]


def test_only_available_arms_are_chosen():
    bandit = trained()
    chosen = asks(bandit, 200, context=[1], available={"a", "b"})
    assert "c" not in chosen
    assert chosen.count("b") > 180
    assert asks(bandit, 200, context=[1]).count("c") > 180
    for available, cause in [(set(), "empty"), ({"z"}, "unknown arm 'z'"), ("ab", "list of arms")]:
        with pytest.raises(bk.InvalidInput, match=cause):
            bandit.ask([1], available)


@pytest.mark.parametrize("mode", MODES)
def test_it_learns(mode):
    contexts, rewards = problem(700, per_arm=mode == "shared")
    chosen = play(bk.LinTS(3, seed=0, **MODES[mode]), contexts, rewards)
    assert np.mean(chosen[400:] == rewards.argmax(1)[400:]) > 0.85


def test_kernel_features_learn_a_ring():
    contexts = np.random.default_rng(0).normal(size=(900, 2))
    inside = (contexts**2).sum(1) < 1.4
    rewards = np.column_stack([~inside, inside])
    linear, rbf = (play(bk.LinTS(2, features=f, seed=0), contexts, rewards) for f in (None, "rbf"))
    assert np.mean(linear[600:] == inside[600:]) < 0.75 < 0.9 < np.mean(rbf[600:] == inside[600:])


@pytest.mark.parametrize(("unit", "offset"), [(1e-12, 0), (1e90, 0), (1e-90, 0), (1, 1e8)])
def test_units_and_offsets_change_nothing(unit, offset):
    contexts, rewards = problem(600)
    contexts = np.column_stack([contexts, contexts[:, 0] - contexts[:, 1], np.full(600, 0.1)])
    plain = play(bk.LinTS(3, seed=0), contexts, rewards)
    moved = contexts * [unit, 1, 1 / unit, 1e3, unit, unit] + offset
    assert play(bk.LinTS(3, seed=0), moved, rewards * unit - offset) == plain


def test_a_feature_and_rewards_that_wake_late_are_used():
    bandit, flag = bk.LinTS(2, seed=0), np.arange(400) % 2
    play(bandit, np.zeros((600, 1)), np.zeros((600, 2)))
    chosen = play(bandit, 1e-9 * flag[:, None], 1e-9 * np.eye(2)[flag])
    assert np.mean(chosen[200:] == flag[200:]) > 0.95


@pytest.mark.parametrize(("reward", "least", "most"), [(1.3, 85, 100), (0.1, 1, 5)])
def test_a_new_arm_is_tried_promptly(reward, least, most):
    bandit = trained()
    bandit.add_arm("d")
    chosen = play(bandit, np.ones((100, 1)), [[0.2, 0.5, 0.9, reward]] * 100)
    assert 3 in chosen[:10]
    assert least <= chosen.count(3) <= most


def test_one_unlucky_reward_does_not_lose_to_a_steady_arm_for_good():
    bandit = bk.LinTS(2, seed=0)
    bandit.learn(None, [0] * 500 + [1], [0.0] * 500 + [-1.0])
    assert bandit.probabilities() == pytest.approx({0: 0.95, 1: 0.05})
    assert bandit.choose(np.empty((4000, 0))).count(1) == pytest.approx(200, abs=50)
    rewards = np.random.default_rng(0).normal(1, 1, (600, 2)) * [0, 1]
    assert np.mean(play(bandit, [None] * 600, rewards)[400:]) > 0.9


def test_shared_weights_try_every_one_hot_arm():
    for seed in range(5):
        rewards = np.arange(6) + np.random.default_rng(seed).normal(0, 0.1, (200, 6))
        chosen = play(bk.LinTS(6, shared=True, seed=seed), [np.eye(6)] * 200, rewards)
        assert chosen[100:].count(5) > 90


def test_a_removed_arm_is_forgotten_with_its_late_rewards():
    bandit = trained(noise_std=1, prior_std=1)
    late, kept = bandit.ask([1], ["b"]), bandit.posterior("c")
    bandit.remove_arm("b")
    assert "b" not in bandit.choose(np.ones((200, 1)))
    bandit.add_arm("b")
    bandit.tell(late, 100.0)
    assert bandit.arms == ["a", "c", "b"]
    assert bandit.posterior("b")[0] == 0
    assert bandit.posterior("c")[0] == pytest.approx(kept[0])
    with pytest.raises(bk.InvalidInput, match="already"):
        bandit.add_arm("a")


@pytest.mark.parametrize("mistake", [0.3, 1e15])
def test_late_corrected_and_retracted_rewards(mistake):
    contexts, rewards = problem(80)
    bandit, clean, buffer = bk.LinTS(3, 1, 1, seed=0), bk.LinTS(3, 1, 1), np.empty(4)
    for each in (bandit, clean):
        each.learn(contexts[:9], [0, 1, 2] * 3, rewards[:9, 0])
    trials = []
    for buffer[:] in contexts:
        trials.append(bandit.ask(buffer))
    for trial in reversed(trials):
        bandit.tell(trial, mistake if trial.id < 2 else rewards[trial.id, 0])
    bandit.correct(1, rewards[1, 0])
    bandit.retract(0)
    clean.learn(contexts[1:], [trial.params["arm"] for trial in trials[1:]], rewards[1:, 0])
    np.testing.assert_allclose(bandit.predict(contexts), clean.predict(contexts), atol=1e-9)


@pytest.mark.parametrize("device", ["cpu", CUDA])
@pytest.mark.parametrize("mode", ["default", "shared", "rbf"])
def test_torch_learns_what_numpy_does_whatever_its_defaults(mode, device):
    contexts, rewards = problem(1200, per_arm=mode == "shared")
    arms, earned = np.arange(1200) % 3, rewards[np.arange(1200), np.arange(1200) % 3]
    plain, tensor = bk.LinTS(3, **MODES[mode]), torch.tensor(contexts, device=device)
    plain.learn(contexts, arms, earned)
    torch.set_default_dtype(torch.float16)
    try:
        with torch.inference_mode(), torch.device("meta"):
            bandit = bk.LinTS(3, seed=0, device=device, **MODES[mode])
            bandit.learn(tensor, arms, earned)
            assert np.mean(bandit.choose(tensor) == rewards.argmax(1)) > 0.8
    finally:
        torch.set_default_dtype(torch.float32)
    np.testing.assert_allclose(bandit.predict(contexts), plain.predict(contexts), atol=1e-5)
    assert np.array_equal(tensor.cpu().numpy(), contexts)


def test_reading_changes_no_bit():
    contexts, rewards = problem(900)
    watched, alone = bk.LinTS(3, seed=0), bk.LinTS(3, seed=0)
    for bandit in (watched, alone):
        for start, end in [(0, 5), (5, 30), (30, 33), (33, 500), (500, 510), (510, 900)]:
            bandit.learn(contexts[start:end], np.arange(start, end) % 3, rewards[start:end, 0])
            if bandit is watched:
                bandit.probabilities(contexts[0])
    assert play(watched, contexts, rewards) == play(alone, contexts, rewards)
    assert beliefs(watched) == beliefs(alone)


@pytest.mark.parametrize(("history", "limit"), [(True, 1000), (False, 5)])
def test_bytes_kept_per_round(history, limit):
    bandit, rounds, held = bk.LinTS(3, history=history), problem(2500, width=20), []
    play(bandit, *rounds)
    tracemalloc.start()
    for _ in range(2):
        play(bandit, *rounds)
        gc.collect()
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert (held[1] - held[0]) / 2500 < limit


def test_without_history_only_pending_rounds_are_kept():
    bandit = bk.LinTS(2, history=False)
    settled, pending = bandit.ask_batch(2)
    bandit.tell(settled, 1.0)
    assert bandit.trials == [pending]
    with pytest.raises(bk.UnknownTrial, match="history=False"):
        bandit.correct(settled, 2.0)
