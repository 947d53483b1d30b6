"""Tables as contexts, and what the bandit refuses."""

import numpy as np
import pandas as pd
import pytest
from bandits import beliefs, play, problem

import bayesopt_kit as bk

ROWS, NAN = np.ones((300, 4)), [0, 1, np.nan, 3]
ARMS, REWARDS = np.zeros(300, int), np.ones(300)


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    columns = {
        "age": rng.uniform(18, 80, 400),
        "member": rng.random(400) < 0.5,
        "plan": rng.choice(["free", "pro", "team"], 400),
    }
    return pd.DataFrame(columns, index=rng.permutation(400))


@pytest.fixture
def bandit(table):
    bandit, arms = bk.LinTS(2, seed=0), np.arange(400) % 2
    bandit.learn(table, arms, (table["plan"] == "pro") == arms)
    return bandit


def test_columns_match_by_name(bandit, table):
    mean, _ = bandit.predict(table)
    assert np.array_equal(mean.argmax(1), table["plan"] == "pro")
    assert np.array_equal(bandit.predict(table[["plan", "age", "member"]])[0], mean)
    for row in (table.iloc[3][::-1], table.iloc[3].to_dict(), table.iloc[[3]]):
        assert bandit.recommend(row).mean == pytest.approx(mean[3].max())


@pytest.mark.parametrize("options", [{}, {"noise_std": 0.3, "prior_std": 1}, {"features": "rbf"}])
def test_levels_are_learned_as_they_come(options):
    bandit, plans = bk.LinTS(3, seed=0, **options), [0] * 30 + [0, 1] * 30 + [0, 1, 2] * 60
    chosen = play(bandit, [{"plan": "abc"[plan]} for plan in plans], np.eye(3)[plans])
    assert np.mean(np.equal(chosen, plans)[-90:]) > 0.9
    bandit.correct(0, 1e9)
    bandit.retract(0)
    assert bandit.columns == [("plan", level) for level in "abc"]
    assert bandit.recommend({"plan": "c"}).params == {"arm": 2}


def test_an_unseen_level_is_none_of_the_known_ones(bandit):
    mean, _ = bandit.predict([{"age": 30, "member": False, "plan": "new"}])
    weights, _ = bandit.posterior(1)
    assert mean[0, 1] == pytest.approx(30 * weights[0] + weights[-1])
    assert ("plan", "new") not in bandit.columns


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda t: t.assign(age=t["age"].mask(t.index == 7), plan="new"), "NaN in column 'age'"),
        (lambda t: t.assign(age=pd.array([None] * 400, "Float64")), "column 'age'"),
        (lambda t: t.assign(age="30"), "column 'age'"),
        (lambda t: t.assign(plan=None), "None in column 'plan'"),
        (lambda t: t.drop(columns="member"), "lacks the column 'member'"),
        (lambda t: t.assign(town=1), "unknown column 'town'"),
        (lambda t: np.ones((400, 5)), "named columns"),
    ],
)
def test_a_refused_table_changes_nothing(bandit, table, change, cause):
    before = beliefs(bandit), bandit.columns
    with pytest.raises(bk.InvalidInput, match=cause):
        bandit.learn(change(table), [0] * 400, np.ones(400))
    assert (beliefs(bandit), bandit.columns) == before


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda b: b.ask(np.array(NAN)), "NaN in column 2"),
        (lambda b: b.ask(np.array([0, 1e300, 0, 0])), r"1e\+300 in column 1"),
        (lambda b: b.ask(np.ma.masked_equal([0.0, 1, 2, 3], 3)), "NaN in column 3"),
        (lambda b: b.ask(np.ones(5)), r"4 features; got shape \(5,\)"),
        (lambda b: b.ask(np.ones((2, 4))), "each of the 3 arms"),
        (lambda b: b.ask(), "4 features; got none"),
        (lambda b: b.ask(["1", "2", "3", "4"]), "only numbers"),
        (lambda b: b.choose(np.ones(4)), r"\(n, d\)"),
        (lambda b: b.choose([[0] * 4, NAN]), "column 2, row 1"),
        (lambda b: b.learn([*ROWS[1:], NAN], ARMS, REWARDS), "column 2, row 299"),
        (lambda b: b.learn(ROWS * np.inf, ARMS, REWARDS), "inf in column 0"),
        (lambda b: b.learn(ROWS[:4], ARMS[:4], NAN), "reward in row 2"),
        (lambda b: b.learn(ROWS, ARMS + 7, REWARDS), "unknown arm 7"),
        (lambda b: b.learn(ROWS, ARMS[1:], REWARDS), "299 arms"),
        (lambda b: b.add({"arm": 0}, 1e200, context=ROWS[0]), "at most 1e"),
        (lambda b: b.correct(0, 1e200), "at most 1e"),
    ],
)
def test_bad_input_changes_nothing(call, cause):
    bandit, twin, rounds = bk.LinTS(3, seed=0), bk.LinTS(3, seed=0), problem(10)
    assert play(bandit, *rounds) == play(twin, *rounds)
    with pytest.raises(bk.InvalidInput, match=cause):
        call(bandit)
    assert play(bandit, *rounds) == play(twin, *rounds)
    assert (beliefs(bandit), bandit.trials) == (beliefs(twin), twin.trials)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: bk.LinTS([]), "needs 1 to"),
        (lambda: bk.LinTS([1, True]), "cannot be told"),
        (lambda: bk.LinTS(2, noise_std=0), "noise_std"),
        (lambda: bk.LinTS(2, features="cubic"), "features"),
        (lambda: bk.LinTS(2, exploration=-1), "exploration"),
        (lambda: bk.LinTS(2, shared=True).ask([1, 2]), "only by their rows"),
        (lambda: bk.LinTS(2).ask(np.ones(5000)), "at most 4,000"),
        (lambda: bk.LinTS(100).ask(np.ones(1000)), "too many"),
        (lambda: bk.LinTS(1).remove_arm(0), "last one"),
    ],
)
def test_bad_declarations(call, cause):
    with pytest.raises(bk.InvalidInput, match=cause):
        call()


def test_arms_may_be_counted_by_a_numpy_integer():
    assert bk.LinTS(np.array([0, 2, 1]).max() + 1).arms == [0, 1, 2]


@pytest.mark.parametrize("shared", [False, True])
def test_an_empty_list_is_a_batch_of_no_rows(shared):
    bandit = bk.LinTS(2, shared=shared)
    for _ in ("cold", "with columns"):
        bandit.learn([], [], [])
        assert bandit.choose([]) == []
        assert bandit.predict([])[0].shape == (0, 2)
        bandit.tell(bandit.ask([{"plan": "free"}, {"plan": "pro"}]), 1.0)


def test_best_says_why_there_is_none_without_history():
    bandit = bk.LinTS(3, history=False)
    play(bandit, *problem(5))
    with pytest.raises(bk.NoResults, match=r"history=False.*recommend"):
        _ = bandit.best
