"""Stored studies, by the clock. The comparisons with Optuna are parts of `benchmarks.speed`.

python -m benchmarks.storage [crowd] [kills] [size]
"""

import multiprocessing
import os
import random
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count, product
from pathlib import Path
from typing import Any

import optuna
from optuna.samplers import GPSampler, RandomSampler
from optuna.storages.journal import JournalFileBackend, JournalStorage

import bayesopt_kit as bk
from benchmarks.command import chosen
from benchmarks.timing import Row, beside_fastest, median_seconds
from benchmarks.tuners import Optuna, Ours

SEARCHES = [(bk.RandomSearch, RandomSampler, 200), (bk.BayesOpt, GPSampler, 40)]
PROCESSES = multiprocessing.get_context("fork")


def cube(dimensions: int) -> dict[str, bk.Float]:
    return {f"x{i}": bk.Float(0.0, 1.0) for i in range(dimensions)}


def loss(params: dict[str, float]) -> float:
    return sum(params.values())


def ours(storage: Any, dimensions: int = 4) -> Ours:
    return Ours(bk.RandomSearch(cube(dimensions), seed=0, storage=storage))


def theirs(storage: Any, dimensions: int = 4) -> Optuna:
    return Optuna(cube(dimensions), RandomSampler(0), storage)


def journal(path: Path) -> JournalStorage:
    return JournalStorage(JournalFileBackend(str(path)))


@contextmanager
def new_files() -> Iterator[Iterator[Path]]:
    with tempfile.TemporaryDirectory() as folder:
        paths = (Path(folder, f"{number}.db") for number in count())
        ours(next(paths)).step(loss)  # Imports are not timed.
        yield paths


def seconds_per_pair(*tuners: Ours | Optuna, pairs: int = 20) -> list[float]:
    jobs = [lambda tuner=tuner: [tuner.step(loss) for _ in range(pairs)] for tuner in tuners]
    return [seconds / pairs for seconds in median_seconds(*jobs)]


def beside_optuna(job: str, own: float, log: float, sql: float) -> Row:
    return beside_fastest(job, own, {"Optuna's journal": log, "Optuna's SQLite": sql})


def speed() -> Iterator[Row]:
    with new_files() as paths:
        for d in (1, 4, 20):
            peers = theirs(journal(next(paths)), d), theirs(f"sqlite:///{next(paths)}", d)
            seconds = seconds_per_pair(ours(next(paths), d), *peers, pairs=20 if d < 20 else 8)
            yield beside_optuna(f"Stored ask and tell, at random, {d}-D", *seconds)
        for trials in (50, 1_000):
            yield beside_optuna(f"Reopening {trials:,} trials", *reopening(paths, trials))
    if url := os.environ.get("TEST_POSTGRESQL_URL"):  # An empty database.
        own, peer = seconds_per_pair(ours(url), theirs(url.replace("://", "+psycopg://", 1)))
        yield Row("Ask and tell on PostgreSQL, at random, 4-D", own, "Optuna", peer)


def whole_runs() -> Iterator[Row]:
    """`minimize` beside Optuna's `optimize`, in memory and on a file."""

    def run_ours(kind: Any, trials: int, stored: bool) -> None:
        bk.minimize(bowl, cube(4), trials, kind, seed=0, storage=next(paths) if stored else None)

    def run_theirs(kind: Any, trials: int, stored: bool) -> None:
        storage = journal(next(paths)) if stored else None
        optuna.create_study(sampler=kind(seed=0), storage=storage).optimize(
            lambda trial: bowl({name: trial.suggest_float(name, 0, 1) for name in cube(4)}), trials
        )

    def bowl(params: dict[str, float]) -> float:
        return sum((x - 0.3) ** 2 for x in params.values())

    with new_files() as paths:
        for (kind, sampler, trials), stored in product(SEARCHES, (False, True)):
            jobs = (
                partial(run_ours, kind, trials, stored),
                partial(run_theirs, sampler, trials, stored),
            )
            own, peer = median_seconds(*jobs, rounds=3)
            job = f"`minimize` with `{kind.__name__}`, {trials:,} trials{', stored' * stored}"
            yield Row(job, own, sampler.__name__, peer)


def filled(path: Path, trials: int) -> Path:
    study = ours(path)
    with study.optimizer._writing():  # One commit, only to save time.
        for _ in range(trials):
            study.step(loss)
    return path


def size(paths: Iterator[Path]) -> None:
    print("Cost by the number of stored trials")
    files = {trials: filled(next(paths), trials) for trials in (1_000, 10_000, 100_000)}
    opening = [median_seconds(lambda f=f: bk.load(f).trials)[0] for f in files.values()]
    pairs = seconds_per_pair(*map(ours, files.values()), pairs=100)
    for (trials, file), seconds, pair in zip(files.items(), opening, pairs, strict=True):
        print(
            f"  {trials:7,}: a pair {1000 * pair:.2f} ms, reopening {seconds:.3f} s, "
            f"{file.stat().st_size / 1e6:.1f} MB"
        )


def reopening(paths: Iterator[Path], trials: int) -> list[float]:
    own_file, log_file, url = filled(next(paths), trials), next(paths), f"sqlite:///{next(paths)}"
    peer = theirs(journal(log_file))
    for _ in range(trials):
        peer.step(loss)
    optuna.create_study(storage=url, study_name="benchmark").add_trials(peer.study.trials)

    def read(storage: Any) -> object:
        return optuna.load_study(study_name="benchmark", storage=storage).get_trials(deepcopy=False)

    return median_seconds(
        lambda: bk.load(own_file).trials, lambda: read(journal(log_file)), lambda: read(url)
    )


def tell_until_killed(path: Path, acknowledgements: Any) -> None:
    study = ours(path).optimizer
    while True:
        trial = study.ask(lease=60)
        study.tell(trial, loss(trial.params))
        acknowledgements.put((trial.id, trial.value))


def kills(paths: Iterator[Path], times: int = 200) -> None:
    path, rng, told = next(paths), random.Random(0), {}
    for _ in range(times):
        queue = PROCESSES.SimpleQueue()
        child = PROCESSES.Process(target=tell_until_killed, args=(path, queue))
        child.start()
        if rng.random() < 0.8:  # The other kills may come while the study is being opened.
            told.update([queue.get()])
        time.sleep(rng.uniform(0, 0.01))
        child.kill()
        child.join()
        while not queue.empty():
            told.update([queue.get()])
    stored = {trial.id: trial.value for trial in bk.load(path).trials}
    lost = sum(stored.get(trial_id) != value for trial_id, value in told.items())
    print(f"{times} kills: {len(told):,} results acknowledged, {lost} lost")


def share(storage: Any, barrier: Any, longest_waits: Any, pairs: int) -> None:
    barrier.wait()
    study, longest = ours(storage), 0.0
    for _ in range(pairs):
        start = time.perf_counter()
        study.step(loss)
        longest = max(longest, time.perf_counter() - start)
    longest_waits.put(longest)


def crowd(paths: Iterator[Path], processes: int = 32, pairs: int = 100) -> None:
    path, barrier, waits = next(paths), PROCESSES.Barrier(processes), PROCESSES.SimpleQueue()
    arguments = (path, barrier, waits, pairs)
    children = [PROCESSES.Process(target=share, args=arguments) for _ in range(processes)]
    start = time.perf_counter()
    for child in children:
        child.start()
    for child in children:
        child.join()
    seconds, errors = time.perf_counter() - start, sum(child.exitcode != 0 for child in children)
    points = {repr(trial.params) for trial in bk.load(path).trials if trial.state == "done"}
    print(
        f"{processes} processes, one new file, one seed: {errors} errors, {len(points):,} distinct "
        f"results of {processes * pairs:,} in {seconds:.1f} s; the slowest pair took "
        f"{max(waits.get() for _ in range(processes - errors)):.2f} s"
    )


def main() -> None:
    # Those that fork come first, so that their children inherit no large heap.
    parts = {part.__name__: part for part in (crowd, kills, size)}
    with new_files() as paths:
        for name in chosen(parts):
            parts[name](paths)


if __name__ == "__main__":
    main()
