"""Every feature and interface beside the fastest peer, in one table with the worst ratio first.

python -m benchmarks.speed [PART ...]
"""

import gc
import sys
import time
from collections.abc import Iterable

from benchmarks import asks, bandit, integrations, interfaces, processes, report, soo, storage
from benchmarks.command import chosen
from benchmarks.timing import Row

PARTS = {
    "default": asks.default,
    "batches": asks.batches,
    "spaces": asks.spaces,
    "outcomes": asks.outcomes,
    "acquisitions": asks.acquisitions,
    "kernels": asks.kernels,
    "inference": asks.inference,
    "regression": asks.regression,
    "soo": soo.speed,
    "lints": bandit.speed,
    "minimize": storage.whole_runs,
    "storage": storage.speed,
    "sklearn": integrations.search_speed,
    "optuna": integrations.sampler_speed,
    "cli": interfaces.speed,
    "report": report.speed,
    "start": processes.start,
    "threads": processes.threads,
    "ax": asks.ax,  # Last, since it turns off the process's logging.
}


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:,.0f}" if seconds >= 0.1 else f"{seconds * 1e3:#.3g}"


def table(rows: Iterable[Row]) -> str:
    lines = ["| Job | Ours, ms | Peer | Peer, ms | Times faster |", "|---|--:|---|--:|--:|"]
    for row in sorted(rows, key=lambda row: row.ratio):
        ours, theirs = milliseconds(row.ours), milliseconds(row.theirs)
        lines.append(f"| {row.job} | {ours} | {row.peer} | {theirs} | {row.ratio:.2f} |")
    return "\n".join(lines)


def main() -> None:
    rows: list[Row] = []
    for name in chosen(PARTS):
        gc.collect()
        gc.freeze()  # Or collections would pass over all the peers' modules, on anybody's time.
        start = time.perf_counter()
        rows += PARTS[name]()
        print(f"{name} took {time.perf_counter() - start:.0f} s", file=sys.stderr)
    print(table(rows))


if __name__ == "__main__":
    main()
