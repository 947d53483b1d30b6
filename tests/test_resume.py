"""A study that is stopped in any way, and reopened, is the study of an unbroken run."""

import ast
import math
import pickle
import signal
import time

import pytest
from children import child, run_child, states
from helpers import LINE, MIXED, bowl, play

import bayesopt_kit as bk
from bayesopt_kit.optimizer import MAX_ATTEMPTS


def eventful_run(handle):
    """Keeps two trials pending, and meets every kind of outcome. Each step calls `handle()`."""
    pending = []
    for step in range(18):
        pending.append(handle().ask())
        if step == 6:
            handle().add({"x": 0.31, "n": 7, "c": "a"}, 0.1)
        elif step == 12:
            handle().correct(1, 0.9)
        elif step == 14:
            handle().retract(2)
        if len(pending) > 2:
            trial = pending.pop(step % 2)
            handle().tell(trial, math.nan if step == 9 else bowl(trial.params))
    return handle().trials


@pytest.mark.parametrize("by", ["constructor", "load", "two handles"])
def test_reopening_at_every_step_changes_nothing(searcher, path, by):
    unbroken = searcher(MIXED, seed=7)
    handles = [searcher(MIXED, seed=7, storage=path), searcher(MIXED, storage=path)]
    reopen = {
        "constructor": lambda: searcher(MIXED, seed=7, storage=path),
        "load": lambda: bk.load(path),
        "two handles": lambda: handles.reverse() or handles[0],
    }
    assert eventful_run(reopen[by]) == eventful_run(lambda: unbroken)


def test_reopening_a_bandit_at_every_step_changes_nothing(path):
    def rounds(handle):
        pending = []
        for step in range(30):
            pending.append(handle().ask(context=[math.sin(step), math.cos(step)]))
            if len(pending) > 2:
                trial = pending.pop(step % 2)
                handle().tell(trial.id, math.sin(trial.id) * (trial.params["arm"] == "b"))
        return [trial.params for trial in handle().trials]

    unbroken = bk.LinTS(["a", "b", "c"], seed=7)
    bk.LinTS(["a", "b", "c"], seed=7, storage=path)
    assert rounds(lambda: bk.load(path)) == rounds(lambda: unbroken)


def test_every_storage_resumes_alike(storage):
    unbroken = bk.RandomSearch(MIXED, seed=7)
    stored = eventful_run(lambda: bk.RandomSearch(MIXED, seed=7, storage=storage))
    assert stored == eventful_run(lambda: unbroken)


def test_another_process_carries_on_alike(searcher, path):
    before = play(searcher(MIXED, seed=7, storage=path), 3)
    between = run_child("print(play(bk.load(storage), 9))", path, PYTHONHASHSEED="123")
    after = play(bk.load(path), 8)
    assert before + ast.literal_eval(between) + after == play(searcher(MIXED, seed=7), 20)


def test_a_seed_that_was_drawn_is_kept(path):
    first = bk.RandomSearch(MIXED, storage=path)
    points = play(first, 2) + play(bk.RandomSearch(MIXED, storage=path), 2)
    assert points == play(bk.RandomSearch(MIXED, seed=first.seed), 4)


def test_the_order_of_a_declaration_does_not_matter(path):
    shuffled = {"c": bk.Choice([None, "b", "a"]), "n": MIXED["n"], "x": MIXED["x"]}
    points = play(bk.RandomSearch(MIXED, seed=0, storage=path), 2)
    points += play(bk.RandomSearch(shuffled, storage=path), 5)
    assert points == play(bk.RandomSearch(MIXED, seed=0), 7)


def test_a_pickled_handle_shares_the_study(storage):
    study = bk.RandomSearch(LINE, storage=storage)
    trial = study.ask()
    pickle.loads(pickle.dumps(study)).tell(trial, 0.5)
    assert study.best.value == 0.5


def test_non_finite_results_are_stored_as_failures(searcher, path):
    study = searcher(LINE, seed=0, storage=path)
    play(study, 12)
    for value in (math.nan, math.inf, -math.inf):
        study.tell(study.ask(), value)
    reopened = bk.load(path)
    assert [t.reason for t in reopened.trials[12:]] == [t.reason for t in study.trials[12:]]
    play(reopened, 1)
    assert states(reopened)[12:] == ["failed"] * 3 + ["done"]


def test_results_outside_the_space_stay_marked(path):
    study = bk.RandomSearch(LINE, storage=path)
    for x, value in [(-0.5, 4.0), (0.4, 1.0), (1.5, 0.1)]:
        study.add({"x": x}, value)
    assert [trial.outside for trial in bk.load(path).trials] == [True, False, True]
    with pytest.warns(bk.BayesOptKitWarning, match="trial 2 did better"):
        assert bk.load(path).best.params == {"x": 0.4}


def test_corrections_reach_every_handle(searcher, path):
    study, watcher = searcher(LINE, seed=0, storage=path), bk.load(path)
    play(study, 12, lambda p: 0.2 + bowl(p))
    first, second = sorted(study.trials, key=lambda trial: trial.value)[:2]
    study.tell(study.ask(), 0.0)
    assert watcher.best.id == 12
    watcher.recommend()
    study.correct(12, 0.8)
    study.retract(first)
    for handle in (watcher, bk.load(path)):
        assert handle.best == second
        assert handle.recommend() == study.recommend()
        assert handle.trials[12].revisions == (("done", 0.0),)


def test_a_restarted_job_may_repeat_its_tell(storage):
    run_child("bk.RandomSearch(LINE, storage=storage).ask()", storage)
    bk.load(storage).tell(0, 0.42)
    bk.load(storage).tell(0, 0.42)
    with pytest.raises(bk.ConflictingResult, match=r"0\.42.*0\.9.*correct\(0"):
        bk.load(storage).tell(0, 0.9)
    with pytest.raises(bk.UnknownTrial):
        bk.load(storage).tell(1, 0.9)
    assert [(t.value, t.revisions) for t in bk.load(storage).trials] == [(0.42, ())]


def test_a_dead_workers_trial_is_redone_and_a_live_ones_left_alone(path):
    hold = "bk.RandomSearch(LINE, storage=storage).ask(lease=600); print(); time.sleep(600)"
    crash = "study = bk.load(storage); play(study, 4); study.ask(lease=600); die()"
    with child(hold, path) as holder:
        holder.stdout.readline()
        run_child(crash, path, exit_code=-signal.SIGKILL)
        assert states(bk.load(path)) == ["pending"] + ["done"] * 4 + ["interrupted"]
        study = bk.minimize(bowl, LINE, 10, bk.RandomSearch, storage=path)
        assert states(study) == ["pending"] + ["done"] * 4 + ["interrupted"] + ["done"] * 6
    dead, retry = study.trials[5:7]
    assert (dead.value, retry.params, retry.origin) == (None, dead.params, "retry of 5")


def test_a_lapsed_point_is_offered_again_only_so_often(storage):
    study = bk.RandomSearch(LINE, storage=storage)
    points = []
    for _ in range(MAX_ATTEMPTS + 1):
        points.append(study.ask(lease=0.001).params)
        time.sleep(0.02)
    assert points[:-1] == [points[0]] * MAX_ATTEMPTS
    assert points[-1] != points[0]


def test_a_late_result_is_kept_and_not_redone(storage):
    study = bk.RandomSearch(LINE, storage=storage)
    late = study.ask(lease=0.001)
    time.sleep(0.02)
    assert states(study) == ["interrupted"]
    study.tell(late, 0.5)
    assert study.ask().params != late.params
    assert states(study) == ["done", "pending"]


def test_a_kill_in_the_middle_of_a_write_leaves_whole_records(storage):
    script = """
        from bayesopt_kit.storage.database import Database
        study = bk.RandomSearch(LINE, storage=storage)
        play(study, 5)
        Database.commit = lambda *args, **kwargs: die()
        study.add({"x": 0.5}, 1.0)
    """
    run_child(script, storage, exit_code=-signal.SIGKILL)
    for _ in range(2):
        play(bk.RandomSearch(LINE, storage=storage), 2)
    assert states(bk.load(storage)) == ["done"] * 9


def test_kills_at_any_moment_lose_no_acknowledged_result(path):
    script = """
        study = bk.RandomSearch(LINE, storage=storage)
        while True:
            trial = study.ask(lease=60)
            study.tell(trial, float(trial.id))
            os.write(1, b"%d\\n" % trial.id)
    """
    acknowledged = []
    for delay in (0.0, 0.0013, 0.0047, 0.011):
        with child(script, path) as process:
            acknowledged.append(process.stdout.readline())
            time.sleep(delay)
            process.kill()
            acknowledged += process.stdout.readlines()
    trials = bk.load(path).trials
    assert all(trials[int(line)].value == int(line) for line in acknowledged)


class Counting(bk.RandomSearch):
    """Counts results, with a snapshot after every fifth."""

    policy = "Counting"

    def _reset(self):
        super()._reset()
        self.results = self.observed = 0

    def _observe(self, event, trial):
        self.results += event["kind"] == "tell"
        self.observed += event["kind"] == "tell"

    def _restore(self, state):
        self.results = state

    def _propose(self):
        if self.results % 5 == 0:
            self._snapshot(self.results)
        return super()._propose()


def test_a_snapshot_stands_for_the_events_before_it(path):
    play(Counting(LINE, storage=path), 12)
    reopened = bk.load(path, optimizer=Counting)
    assert (reopened.results, reopened.observed, len(reopened.trials)) == (12, 2, 12)
    with pytest.raises(bk.StorageError, match=r"'Counting'.*optimizer="):
        bk.load(path)
