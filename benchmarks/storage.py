"""Stored studies beside Optuna's, by the clock: python -m benchmarks.storage [part ...]"""

import argparse
import multiprocessing
import os
import random
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from typing import Any

import optuna
from optuna.storages.journal import JournalFileBackend, JournalStorage

import bayesopt_kit as bk
from benchmarks.tuners import Optuna, Ours

ROUNDS = 7
PROCESSES = multiprocessing.get_context("fork")


def cube(dimensions: int) -> dict[str, bk.Float]:
    return {f"x{i}": bk.Float(0.0, 1.0) for i in range(dimensions)}


def loss(params: dict[str, float]) -> float:
    return sum(params.values())


def ours(storage: Any, dimensions: int = 4) -> Ours:
    return Ours(bk.RandomSearch(cube(dimensions), seed=0, storage=storage))


def theirs(storage: Any, dimensions: int = 4) -> Optuna:
    return Optuna(cube(dimensions), optuna.samplers.RandomSampler(0), storage)


def journal(path: Path) -> JournalStorage:
    return JournalStorage(JournalFileBackend(str(path)))


def median_seconds(*jobs: Callable[[], object]) -> list[float]:
    """The jobs take turns, so that a busy spell slows them all."""
    seconds: list[list[float]] = [[] for _ in jobs]
    for _ in range(ROUNDS):
        for job, times in zip(jobs, seconds, strict=True):
            start = time.perf_counter()
            job()
            times.append(time.perf_counter() - start)
    return [statistics.median(times) for times in seconds]


def pairs_per_second(*tuners: Ours | Optuna, pairs: int = 40) -> list[float]:
    jobs = [lambda tuner=tuner: [tuner.step(loss) for _ in range(pairs)] for tuner in tuners]
    return [pairs / seconds for seconds in median_seconds(*jobs)]


def speed(paths: Iterator[Path]) -> None:
    print("Ask-and-tell pairs a second")
    for d in (1, 2, 4, 20):
        own, log, sql = pairs_per_second(
            ours(next(paths), d),
            theirs(journal(next(paths)), d),
            theirs(f"sqlite:///{next(paths)}", d),
            pairs=20 if d == 20 else 40,
        )
        print(
            f"  {d:2} parameters: {own:.0f}; Optuna's journal {log:.0f} ({own / log:.1f}x), "
            f"its SQLite {sql:.0f} ({own / sql:.1f}x)"
        )


def loop(paths: Iterator[Path], trials: int = 200) -> None:
    def run_ours(storage: Path | None) -> None:
        bk.minimize(loss, cube(4), trials, bk.RandomSearch, storage=storage)

    def run_theirs(storage: JournalStorage | None) -> None:
        theirs(storage).study.optimize(
            lambda trial: loss({name: trial.suggest_float(name, 0, 1) for name in cube(4)}), trials
        )

    print(f"A whole run of {trials} trials, beside Optuna's optimize")
    for place, jobs in {
        "in memory": (lambda: run_ours(None), lambda: run_theirs(None)),
        "stored": (lambda: run_ours(next(paths)), lambda: run_theirs(journal(next(paths)))),
    }.items():
        own, peer = (1000 * seconds / trials for seconds in median_seconds(*jobs))
        print(f"  {place}: {own:.3f} ms a trial; Optuna {peer:.3f} ms ({peer / own:.1f}x)")


def filled(path: Path, trials: int) -> Path:
    study = ours(path)
    with study.optimizer._writing():  # One commit, only to save time.
        for _ in range(trials):
            study.step(loss)
    return path


def size(paths: Iterator[Path]) -> None:
    print("Cost by the number of stored trials")
    files = {trials: filled(next(paths), trials) for trials in (1_000, 10_000, 100_000)}
    reopening = [median_seconds(lambda f=f: bk.load(f).trials)[0] for f in files.values()]
    rates = pairs_per_second(*map(ours, files.values()), pairs=100)
    for (trials, file), seconds, rate in zip(files.items(), reopening, rates, strict=True):
        print(
            f"  {trials:7,}: a pair {1000 / rate:.2f} ms, reopening {seconds:.3f} s, "
            f"{file.stat().st_size / 1e6:.1f} MB"
        )


def reopen(paths: Iterator[Path], trials: int = 2_000) -> None:
    own_file, log_file, url = filled(next(paths), trials), next(paths), f"sqlite:///{next(paths)}"
    peer = theirs(journal(log_file))
    for _ in range(trials):
        peer.step(loss)
    optuna.create_study(storage=url, study_name="benchmark").add_trials(peer.study.trials)

    def read(storage: Any) -> object:
        return optuna.load_study(study_name="benchmark", storage=storage).get_trials(deepcopy=False)

    own, log, sql = median_seconds(
        lambda: bk.load(own_file).trials, lambda: read(journal(log_file)), lambda: read(url)
    )
    print(
        f"Reopening {trials:,} trials: {own:.3f} s; Optuna's journal {log:.3f} s "
        f"({log / own:.1f}x), its SQLite {sql:.3f} s ({sql / own:.1f}x)"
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


def server(url: str) -> None:
    own, peer = pairs_per_second(ours(url), theirs(url.replace("://", "+psycopg://", 1)))
    print(f"PostgreSQL: {own:.0f} pairs a second; Optuna {peer:.0f} ({own / peer:.1f}x)")


def main() -> None:
    # Those that fork come first, so that their children inherit no large heap.
    parts = {part.__name__: part for part in (crowd, kills, speed, loop, size, reopen)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        paths = (Path(folder, f"{number}.db") for number in count())
        ours(next(paths)).step(loss)  # Imports are not timed.
        for name in arguments.parts:
            parts[name](paths)
    if url := os.environ.get("TEST_POSTGRESQL_URL"):  # An empty database.
        server(url)


if __name__ == "__main__":
    main()
