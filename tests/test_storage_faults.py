"""Full disks, lost connections, Ctrl-C, forks and careless copies."""

import shutil
import signal
import socket
import sqlite3
import sys
import traceback
from contextlib import closing
from pathlib import Path

import pytest
from children import run_child, states
from helpers import LINE, play

import bayesopt_kit as bk
from bayesopt_kit.storage.database import Database


@pytest.mark.parametrize("committed", [False, True], ids=["failed", "ambiguous"])
def test_a_tell_can_be_repeated_after_a_commit_goes_wrong(storage, monkeypatch, committed):
    def commit(self, durable):
        if committed:
            self.run("COMMIT")
        raise bk.StorageError("lost")

    study = bk.RandomSearch(LINE, storage=storage)
    trial = study.ask()
    with monkeypatch.context() as patch:
        patch.setattr(Database, "commit", commit)
        with pytest.raises(bk.StorageError):
            study.tell(trial, 0.5)
    assert states(study) == states(bk.load(storage)) == ["done" if committed else "pending"]
    study.tell(trial, 0.5)
    assert [trial.value for trial in bk.load(storage).trials] == [0.5]


def test_ctrl_c_at_any_call_leaves_the_handle_usable(path):
    study, other = bk.RandomSearch(LINE, storage=path), bk.load(path)
    calls_left, errors = 0, []  # A notebook keeps the error, and with it every frame.

    def press(frame, event, argument):
        nonlocal calls_left
        calls_left -= 1
        if calls_left == 0:
            signal.raise_signal(signal.SIGINT)

    for moment in range(1, 1000):
        trial, calls_left = study.ask(), moment
        try:
            sys.settrace(press)
            study.tell(trial, 1.0)
            break
        except KeyboardInterrupt as error:
            errors.append(error)
        finally:
            sys.settrace(None)
        study.tell(trial, 1.0)
        assert other.trials[trial.id].value == 1.0
    assert len(errors) > 20
    assert calls_left > 0
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_a_full_disk_damages_nothing(path):
    script = """
        import resource
        study = bk.RandomSearch(LINE, storage=storage)
        _, most = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, most))
        try:
            for told in range(10_000):
                study.add({"x": 0.5}, 1.0)
        except bk.StorageError as error:
            print(told, error)
        resource.setrlimit(resource.RLIMIT_FSIZE, (most, most))
        play(study, 1)
    """
    told, message = run_child(script, path).split(maxsplit=1)
    assert "full" in message
    assert states(bk.load(path)) == ["done"] * (int(told) + 1)


def test_a_copy_of_the_file_alone_holds_every_result(path):
    study = bk.RandomSearch(LINE, storage=path)
    for told in (1, 2, 3):
        play(study, 1)
        assert states(bk.load(shutil.copy(path, path.with_name(f"{told}.db")))) == ["done"] * told


def test_copying_the_file_does_not_cut_its_handle_off(path):
    study = bk.RandomSearch(LINE, storage=path)
    for _ in range(2):
        shutil.copy(path, path.with_name("backup.db"))
        run_child("play(bk.load(storage), 1)", path)
        study.ask()
    assert run_child("print(len(bk.load(storage).trials))", path) == "4\n"


def test_another_programs_open_transaction_does_not_block_results(path):
    study = bk.RandomSearch(LINE, storage=path)
    with closing(sqlite3.connect(path)) as browser:
        browser.executescript("BEGIN; SELECT * FROM bayesopt_events")
        play(study, 2)
    assert states(bk.load(path)) == ["done"] * 2


def test_a_handle_does_not_write_into_a_deleted_or_replaced_study(path):
    old = bk.RandomSearch(LINE, storage=path)
    trial = old.ask()
    path.unlink()
    with pytest.raises(bk.StorageError, match="deleted"):
        old.tell(trial, 0.5)
    assert not path.exists()
    bk.RandomSearch(LINE, storage=path).ask()
    with pytest.raises(bk.StorageError, match="replaced"):
        old.tell(trial.id, 0.5)
    assert states(bk.load(path)) == ["pending"]


def test_a_deleted_study_that_is_still_open_does_not_harm_its_successor(path):
    old = bk.RandomSearch(LINE, storage=path)
    play(old, 20)
    old.ask()
    path.unlink()
    run_child("play(bk.RandomSearch(LINE, storage=storage), 2)", path)
    assert states(bk.load(path)) == ["done"] * 2


def test_forked_children_use_a_handle_that_a_thread_is_using(storage):
    script = """
        import threading
        study = bk.RandomSearch(LINE, storage=storage)
        thread = threading.Thread(target=play, args=(study, 50))
        thread.start()
        for _ in range(5):
            if os.fork() == 0:
                play(study, 10)
                os._exit(0)
        thread.join()
        assert [os.wait()[1] for _ in range(5)] == [0] * 5
    """
    run_child(script, storage)
    assert states(bk.load(storage)) == ["done"] * 100


def cut_connections(server, url):
    query = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s"
    server.execute(query, [url.rpartition("/")[2]])


def test_a_connection_that_went_stale_is_replaced(server, postgresql):
    study = bk.RandomSearch(LINE, storage=postgresql)
    trial = study.ask()
    cut_connections(server, postgresql)
    study.tell(trial, 0.5)
    cut_connections(server, postgresql)
    assert study.best.value == 0.5


def test_a_connection_lost_during_a_write_stores_none_of_it(server, postgresql):
    class Unlucky(bk.RandomSearch):
        def _propose(self):
            if self._ledger.proposals == 1:
                cut_connections(server, postgresql)
            return super()._propose()

    study = Unlucky(LINE, storage=postgresql)
    with pytest.raises(bk.StorageError, match="connection"):
        study.ask_batch(2)
    assert study.trials == []
    assert study.ask().id == 0


def test_the_server_drops_a_worker_that_freezes_with_the_lock(postgresql, monkeypatch):
    from bayesopt_kit.storage.postgresql import SERVER_SETTINGS

    impatient = SERVER_SETTINGS.replace("10min", "300ms")
    with monkeypatch.context() as patch:
        patch.setattr("bayesopt_kit.storage.postgresql.SERVER_SETTINGS", impatient)
        frozen = bk.RandomSearch(LINE, storage=postgresql)
    with pytest.raises(bk.StorageError), frozen._writing():
        play(bk.load(postgresql), 1)
    assert states(frozen) == ["done"]


def test_leases_go_by_the_servers_clock(postgresql, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("time.time", lambda: 0.0)
        bk.RandomSearch(LINE, storage=postgresql).ask(lease=600)
    assert states(bk.load(postgresql)) == ["pending"]


def all_that_shows(storage, caplog):
    caplog.set_level("DEBUG")
    with pytest.raises(bk.BayesOptKitError) as caught:
        bk.RandomSearch(LINE, storage=storage)
    return "".join(traceback.format_exception(caught.value)) + repr(caught.value) + caplog.text


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:hunter2@{host}/db",
        "postgres://me:hunter2%40@{host}/db",
        "postgresql://me@{host}/db?password=hunter2",
        "postgresql://me:hunter2@{host}/db?nonsense=1",
        "postgresql://me:x@hunter2@{host}/db",
        "postgresql://me:hunter2@{host}x/db",
        "postgresql://me:hunter2/db",
        "postgresql:/me:hunter2@{host}/db",
        "mysql://me:hunter2@{host}/db",
        "host={host} password=hunter2",
    ],
)
def test_no_error_shows_a_password(url, caplog, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = url.format(host=f"127.0.0.1:{deaf.getsockname()[1]}")
        for given in (address, Path(address)):
            assert "hunter2" not in all_that_shows(given, caplog)


def test_a_wrong_password_is_reported_but_not_shown(postgresql, caplog):
    shown = all_that_shows(f"postgresql://tester:hunter2@{postgresql.partition('@')[2]}", caplog)
    assert "password authentication failed" in shown
    assert "hunter2" not in shown
