"""A bandit resumes exactly: from storage, from a saved file, and beside other handles."""

import subprocess
import sys

import numpy as np
import pytest
from bandits import MODES, beliefs, play, problem

import bayesopt_kit as bk
from bayesopt_kit.optimizers.lints import base, learner

ARMS = [1, "1", "b"]


def eventful_life(handle, mode):
    """Every kind of event, each through a handle of its own."""
    contexts, rewards = problem(640, per_arm=mode == "shared")
    seen = []
    for step in range(8):
        seen.append(handle().ask(contexts[step]).params)
        if step:
            handle().tell(step - 1, rewards[step, 0])
    handle().learn(contexts[10:20], ARMS * 3 + [1], rewards[10:20, 0])
    handle().learn(contexts[40:], ARMS * 200, rewards[40:, 0])
    seen.append(handle().choose(contexts[:30]))
    if mode != "no history":
        handle().correct(2, 5.0)
        handle().retract(3)
    handle().add_arm(("new", 2))
    handle().remove_arm("1")
    handle().add({"arm": ("new", 2)}, 1.0, context=contexts[9])
    handle().tell(7, 0.5)
    return seen, play(handle(), contexts[20:40], rewards[20:40]), beliefs(handle())


@pytest.mark.parametrize("snapshots", [False, True])
@pytest.mark.parametrize("mode", MODES)
def test_reopening_at_every_step(path, mode, snapshots, monkeypatch):
    if snapshots:
        for bound in ("FEWEST_EVENTS", "MOST_EVENTS"):
            monkeypatch.setattr(base, bound, 9)
    unbroken = bk.LinTS(ARMS, seed=3, **MODES[mode])
    first = bk.LinTS(ARMS, seed=3, storage=path, **MODES[mode])
    handles = iter([first, None] * 40)  # The one that stays open has to catch up.
    broken = eventful_life(lambda: next(handles) or bk.load(path), mode)
    assert broken == eventful_life(lambda: unbroken, mode)


@pytest.mark.parametrize("mode", MODES)
def test_a_saved_bandit_carries_on_alike_without_replay(path, mode, monkeypatch):
    bandit = bk.LinTS(ARMS, **MODES[mode])
    eventful_life(lambda: bandit, mode)
    contexts, rewards = problem(60, seed=1, per_arm=mode == "shared")
    pending = bandit.ask(contexts[0])
    bandit.save(path)
    with monkeypatch.context() as patch:
        patch.setattr(learner.Learner, "observe", lambda *_: pytest.fail("replayed"))
        loaded = bk.load(path).in_memory()
    assert (loaded.trials, repr(loaded.arms)) == (bandit.trials, repr(bandit.arms))
    for each in (loaded, bandit):
        each.tell(pending.id, 1.0)
    assert play(loaded, contexts, rewards) == play(bandit, contexts, rewards)
    assert (beliefs(loaded), loaded.trials) == (beliefs(bandit), bandit.trials)


def test_a_new_process_makes_the_same_choices(path):
    bandit = bk.LinTS(ARMS, prior_std=0.7, exploration=0.9)
    rows = [{"age": age % 50, "plan": "abc"[age % 3]} for age in range(200)]
    play(bandit, rows, problem(200)[1])
    bandit.save(path)
    script = f"import bayesopt_kit as bk; print(bk.load({str(path)!r}).choose({rows}))"
    child = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert child.stdout.strip() == repr(bandit.choose(rows))


def test_saving_replaces_a_file_only_when_told_to(path):
    bandit = bk.LinTS(ARMS)
    bandit.save(path)
    bandit.ask()
    with pytest.raises(bk.StorageError, match="overwrite=True"):
        bandit.save(path)
    assert bk.load(path).in_memory().trials == []
    bandit.save(path, overwrite=True)
    assert list(path.parent.iterdir()) == [path]
    assert len(bk.load(path).trials) == 1


def test_another_model_or_order_of_arms_is_refused(path):
    bk.LinTS(ARMS, storage=path)
    with pytest.raises(bk.StudyMismatch, match="shared=False"):
        bk.LinTS(ARMS, shared=True, storage=path)
    with pytest.raises(bk.StudyMismatch, match="order"):
        bk.LinTS(ARMS[::-1], storage=path)
    assert bk.LinTS(ARMS, exploration=0.1, storage=path).arms == ARMS


def test_a_lapsed_round_is_not_offered_again_but_takes_its_reward():
    bandit = bk.LinTS(1, 1, 1)
    lost = bandit.ask([1.0], lease=1e-9)
    assert np.array_equal(bandit.ask([2.0]).context, [2.0])
    assert lost.state == "interrupted"
    bandit.tell(lost, 4.0)
    assert bandit.posterior(0)[0] == pytest.approx(2.0)


def test_named_rewards_are_corrected_and_saved(path):
    named, plain = bk.LinTS(2, direction={"profit": "maximize"}), bk.LinTS(2)
    for step in range(6):
        named.add({"arm": step % 2}, {"profit": step, "clicks": 1}, context=[step % 3])
        plain.add({"arm": step % 2}, step, context=[step % 3])
    named.correct(1, {"profit": 9, "clicks": 2})
    plain.correct(1, 9)
    assert beliefs(named) == beliefs(plain)
    named.save(path)
    saved = bk.load(path).trials[1]
    assert saved.outcomes == {"profit": 9, "clicks": 2}
    assert saved.revisions == named.trials[1].revisions
