"""What is stored, how it is found again, and what is refused."""

import enum
import math
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from children import run_child, states
from helpers import LINE, MIXED, play

import bayesopt_kit as bk

FIXTURE = Path(__file__).parent / "fixtures" / "format_1.db"


def execute(path, sql):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(sql).fetchall()


def test_a_file_of_format_1_is_read_and_continued(path):
    shutil.copy(FIXTURE, path)
    study = bk.load(path, "every event")
    assert [(trial.state, trial.value) for trial in study.trials] == [
        ("done", 0.5),
        ("failed", None),
        ("done", 0.75),
        ("retracted", None),
        ("done", 2.0),
        ("interrupted", None),
        ("done", 0.25),
        ("pending", None),
    ]
    first, failed, corrected, _, added, lost, retry, _ = study.trials
    assert (first.params["lr"], first.params["epochs"], first.std) == (0.01, 3, 0.1)
    assert (failed.reason, corrected.revisions) == ("out of memory", (("done", 0.0),))
    assert added.outside
    assert retry.params == lost.params
    assert repr(study.space["shape"].values) == "(None, True, 1, 1.0, '1', inf, (1, ('é', None)))"
    study.tell(7, 0.125)
    assert (study.seed, study.best.id, study.ask().id) == (7, 7, 8)
    assert bk.load(path, "default").best.params == {"x": 0.75}


def test_each_optimizers_study_of_format_1_is_read_and_continued(path):
    shutil.copy(FIXTURE, path)
    gp = bk.load(path, "gp")
    assert (gp.best.params, gp.best.outcomes) == (
        {"c": "a", "x": 0.625, "k": 2},
        {"loss": -5, "size": 5},
    )
    assert [(t.state, t.curve) for t in gp.trials[7:]] == [
        ("stopped", {2: 3.0}),
        ("pending", {1: 0.5}),
    ]
    assert gp.ask().origin == "ucb"

    soo = bk.load(path, "soo")
    assert soo.best.params == {"x": pytest.approx(1 / 6)}
    assert soo.ask().id == 5

    bandit = bk.load(path, "bandit")
    assert bandit.arms == ["p", "q", "r"]
    assert [bandit.posterior(arm)[0].tolist() for arm in "pq"] == [
        pytest.approx([1, 0]),
        pytest.approx([0, 2]),
    ]
    bandit.tell(1, 1.0)
    assert bandit.ask([0.0, 1.0]).id == 2


def test_a_search_cannot_take_over_a_bandits_study(path):
    bk.LinTS(["p", "q"], storage=path).ask()
    with pytest.raises(bk.StudyMismatch, match="bandit"):
        bk.BayesOpt({"arm": bk.Choice(["p", "q"])}, direction="maximize", storage=path)
    assert repr(bk.load(path)) == "<LinTS of 1 trials over arm>"


def test_values_keep_their_types(storage):
    values = [
        None,
        True,
        1,
        1.0,
        -0.0,
        "1",
        "[",
        "\0\ud800é",
        2**70,
        math.inf,
        math.nan,
        ((), (1,)),
    ]
    space = {"'; DROP TABLE x; -- %s :a": bk.Choice(values)}
    asked = bk.RandomSearch(space, storage=storage).ask_batch(len(values))
    reopened = bk.RandomSearch(space, storage=storage)
    assert repr(reopened.trials) == repr(bk.load(storage).trials) == repr(asked)
    with pytest.raises(bk.SpaceExhausted):
        reopened.ask()


def test_any_text_is_a_reason(storage):
    study, reason = bk.RandomSearch(LINE, storage=storage), "nul \0, half \udc80, '\"\\ %s\n🙂"
    study.fail(study.ask(), reason)
    assert bk.load(storage).trials[0].reason == reason


def nested(depth):
    return (nested(depth - 1),) if depth else 0


@pytest.mark.parametrize(
    "value",
    [[1], {"a": 1}, len, enum.IntEnum("Level", "LOW").LOW, (1, [2]), b"x", nested(33)],
    ids=lambda value: type(value).__name__,
)
def test_other_values_are_refused_before_a_file_is_made(path, value):
    with pytest.raises(bk.InvalidInput, match="parameter 'shape'"):
        bk.RandomSearch({"shape": bk.Choice([0, value])}, storage=path)
    assert not path.exists()


def test_one_database_holds_named_studies(storage):
    play(bk.RandomSearch(LINE, storage=storage, name="it's %s"), 2)
    assert len(bk.load(storage).trials) == 2
    play(bk.RandomSearch(MIXED, storage=storage, name="b", direction="maximize"), 3)
    assert len(bk.load(storage, "it's %s").trials) == 2
    assert bk.load(storage, name="b").direction == "maximize"
    for name in (None, "c"):
        with pytest.raises(bk.StorageError, match=r"""\['b', "it's %s"\]"""):
            bk.load(storage, name)


@pytest.mark.parametrize("name", ["", "a\0", 3, "x" * 501], ids=["empty", "nul", "int", "long"])
def test_a_bad_name_is_refused(path, name):
    with pytest.raises(bk.InvalidInput, match="name"):
        bk.RandomSearch(LINE, storage=path, name=name)
    assert not path.exists()


def test_another_definition_is_refused(storage):
    play(bk.RandomSearch(MIXED, storage=storage), 2)
    with pytest.raises(bk.StudyMismatch, match=r"'n' is Int.*high=20.*there.*high=21.*here"):
        bk.RandomSearch(MIXED | {"n": bk.Int(1, 21)}, storage=storage)
    with pytest.raises(bk.StudyMismatch, match="'minimize', not 'maximize'"):
        bk.RandomSearch(MIXED, storage=storage, direction="maximize")
    assert states(bk.load(storage)) == ["done"] * 2


def test_load_creates_nothing(storage, tmp_path):
    with pytest.raises(bk.StorageError, match=r"does not exist|holds no study"):
        bk.load(storage)
    assert list(tmp_path.iterdir()) == []


def test_loading_and_reading_need_no_torch(searcher, path):
    play(searcher(MIXED, storage=path), 12)
    script = (
        "study = bk.load(storage); study.best; print(len(study.trials), 'torch' in sys.modules)"
    )
    assert run_child(script, path) == "12 False\n"


class Shaped(bk.RandomSearch):
    policy = "Shaped"

    def __init__(self, space, shape=None, size=1, **common):
        self.shape, self.size = shape, size
        super().__init__(space, **common)

    def _options(self):
        return {"shape": self.shape and {"unstored": "a function"}, "size": self.size}


def test_an_option_that_is_a_function_must_be_given_again(path):
    Shaped(LINE, shape=abs, size=2, storage=path).ask()
    loaded = bk.load(path, optimizer=Shaped)
    loaded.tell(0, 1.0)
    with pytest.raises(bk.InvalidInput, match=r"load\(storage, shape=\.\.\.\)"):
        loaded.ask()
    complete = bk.load(path, optimizer=Shaped, shape=abs, size=3)
    assert (complete.ask().id, complete.shape, complete.size) == (1, abs, 3)
    assert bk.load(path, optimizer=Shaped).size == 2


def test_load_takes_the_last_settings(path):
    bk.RandomSearch(LINE, seed=1, storage=path)
    bk.SOO(LINE, seed=2, storage=path)
    assert (type(bk.load(path)), bk.load(path).seed) == (bk.SOO, 2)


def crashed_database(path):
    script = """
        import sqlite3
        connection = sqlite3.connect(storage)
        connection.executescript("PRAGMA journal_mode = WAL; CREATE TABLE theirs (x)")
        os._exit(0)
    """
    run_child(script, path)


@pytest.mark.parametrize(
    "make",
    [
        lambda path: path.write_text("x,value\n0.5,1.0\n" * 100),
        lambda path: path.write_text("\n"),
        lambda path: path.write_text("ab"),
        lambda path: execute(path, "CREATE TABLE studies (study_id INTEGER)"),
        crashed_database,
    ],
    ids=["text", "one byte", "two bytes", "database", "crashed database"],
)
def test_a_file_that_is_not_a_study_is_left_unchanged(path, make):
    make(path)
    before = path.read_bytes(), sorted(path.parent.iterdir())
    for attempt in (lambda: bk.RandomSearch(LINE, storage=path), lambda: bk.load(path)):
        with pytest.raises(bk.StorageError, match="not a study"):
            attempt()
    assert (path.read_bytes(), sorted(path.parent.iterdir())) == before


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("UPDATE bayesopt_events SET format = 2", "format 2.*upgrade"),
        ('UPDATE bayesopt_events SET event = \'{"kind": "report"}\'', "newer release.*report"),
        ("UPDATE bayesopt_events SET event = replace(event, 'tell', 'halt')", "newer release"),
        ("UPDATE bayesopt_events SET event = '{\"kind'", "damaged"),
        ("UPDATE bayesopt_events SET event = '1, 2'", "damaged"),
        ("DELETE FROM bayesopt_events", "damaged"),
    ],
)
def test_a_log_that_cannot_be_followed_is_refused(path, change, message):
    watcher = bk.RandomSearch(LINE, storage=path)
    play(bk.load(path), 2)
    execute(path, f"{change} WHERE position = 3")
    before = execute(path, "SELECT * FROM bayesopt_events")
    for attempt in (watcher.ask, watcher.ask, lambda: bk.load(path)):
        with pytest.raises(bk.StorageError, match=message):
            attempt()
    assert execute(path, "SELECT * FROM bayesopt_events") == before


@pytest.mark.parametrize("name", ["a b?mode=ro#%41.db", "é:@.db", "file:x.db"])
def test_paths_are_taken_literally(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    study = bk.RandomSearch(LINE, storage=name)
    monkeypatch.chdir(tmp_path.parent)
    study._log.close()
    play(study, 1)
    assert (tmp_path / name).exists()
    assert states(bk.load(tmp_path / name)) == ["done"]


def test_home_and_sqlite_urls(path, monkeypatch):
    monkeypatch.setenv("HOME", str(path.parent))
    play(bk.RandomSearch(LINE, storage=f"~/{path.name}"), 1)
    assert states(bk.load(f"sqlite:///{path}")) == ["done"]


@pytest.mark.parametrize(
    ("place", "message"),
    [("", "not a file"), (":memory:", "in memory"), (3, "int"), (".", "file"), ("a/b", "folder")],
)
def test_a_bad_place_is_refused(tmp_path, monkeypatch, place, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(bk.BayesOptKitError, match=message):
        bk.RandomSearch(LINE, storage=place)
    assert list(tmp_path.iterdir()) == []


def test_a_read_only_file_is_read_and_left_alone(path, monkeypatch):
    owner = bk.RandomSearch(LINE, seed=0, storage=path)
    play(owner, 2)
    owner._log.close()
    before = path.read_bytes()
    monkeypatch.setattr(os, "access", lambda *_: False)  # Permissions do not bind root.
    reader = bk.load(path)
    assert states(reader) == states(bk.RandomSearch(LINE, seed=0, storage=path)) == ["done"] * 2
    with pytest.raises(bk.StorageError, match="read-only"):
        reader.ask()
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])
    owner.ask()
    assert states(reader) == ["done", "done", "pending"]


def test_load_takes_the_stored_direction_and_no_other(path):
    bk.RandomSearch(LINE, storage=path)
    assert bk.load(path, direction="minimize").direction == "minimize"
    with pytest.raises(bk.StudyMismatch, match="direction"):
        bk.load(path, direction="maximize")


def test_an_option_of_a_later_release_is_named_as_such(path):
    bk.SOO(LINE, storage=path)
    execute(path, "UPDATE bayesopt_events SET event = replace(event, 'noisy', 'novel')")
    with pytest.raises(bk.StorageError, match=r"newer release.*novel"):
        bk.load(path)
