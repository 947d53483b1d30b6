"""Who holds a pending trial, and until when."""

import os
import socket
from functools import cache, lru_cache
from pathlib import Path
from typing import NotRequired, TypedDict

import psutil

# The calls of `minimize` that are under way in this process.
active_runs: set[str] = set()


class Holder(TypedDict):
    machine: str
    pid: int
    started: float  # Tells a process from a later one with the same pid.


class Lease(TypedDict):
    seconds: float
    expires: float
    holder: Holder
    run: NotRequired[str]  # The call of `minimize` that took it.


def new_lease(seconds: float, now: float, run: str | None = None) -> Lease:
    lease: Lease = {"seconds": seconds, "expires": now + seconds, "holder": _holder(os.getpid())}
    if run is not None:
        lease["run"] = run
    return lease


def is_local(lease: Lease) -> bool:
    return lease["holder"]["machine"] == _machine()


def why_lapsed(lease: Lease, now: float) -> str | None:
    """`None` while the lease holds. A death on this machine is seen without waiting."""
    holder = lease["holder"]
    if "run" in lease and holder == _holder(os.getpid()):
        return None if lease["run"] in active_runs else "its run has ended"
    if is_local(lease):
        status = _status(holder["pid"], holder["started"], now)
        if status in (psutil.STATUS_DEAD, psutil.STATUS_ZOMBIE):
            return f"its process ({holder['pid']}) has ended"
        # A live run is late to renew if its objective holds the GIL, or the machine has slept.
        if "run" in lease and status != psutil.STATUS_STOPPED:
            return None
    if lease["expires"] < now:
        return f"its lease of {lease['seconds']:g} s lapsed"
    return None


@cache
def _holder(pid: int) -> Holder:
    return {"machine": _machine(), "pid": pid, "started": _started(psutil.Process(pid))}


@cache
def _machine() -> str:
    """Equal for two processes only if they see the same process ids."""
    # Cloned machines share a host name, and a machine's containers share its boot.
    boot, namespace = Path("/proc/sys/kernel/random/boot_id"), Path("/proc/self/ns/pid")
    if not (boot.exists() and namespace.exists()):
        return socket.gethostname()
    return f"{socket.gethostname()}/{boot.read_text()[:8]}/{namespace.stat().st_ino}"


def _started(process: psutil.Process) -> float:
    # Linux dates a process from the boot time, which moves when the clock is set.
    return process.create_time() - (psutil.boot_time() if psutil.LINUX else 0.0)


@lru_cache(maxsize=256)
def _status(pid: int, started: float, now: float) -> str:
    """Keyed by `now`, so that one pass over many leases looks each holder up once."""
    try:
        process = psutil.Process(pid)
        same = abs(_started(process) - started) < 1
        return process.status() if same else psutil.STATUS_DEAD
    except psutil.NoSuchProcess:
        return psutil.STATUS_DEAD
    except psutil.AccessDenied:
        return psutil.STATUS_RUNNING
