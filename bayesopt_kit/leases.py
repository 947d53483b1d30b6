"""Who holds a pending trial, and until when."""

import os
import socket
from functools import cache
from pathlib import Path
from typing import TypedDict

import psutil


class Holder(TypedDict):
    machine: str
    pid: int
    started: float  # Tells a process from a later one with the same pid.


class Lease(TypedDict):
    seconds: float
    expires: float
    holder: Holder


def new_lease(seconds: float, now: float) -> Lease:
    return {"seconds": seconds, "expires": now + seconds, "holder": _holder(os.getpid())}


def why_lapsed(lease: Lease, now: float) -> str | None:
    """`None` while the lease holds. A death on this machine is seen without waiting."""
    holder = lease["holder"]
    if holder["machine"] == _machine() and not _is_running(holder):
        return f"its process ({holder['pid']}) has ended"
    if lease["expires"] < now:
        return f"its lease of {lease['seconds']:g} s lapsed"
    return None


@cache
def _holder(pid: int) -> Holder:
    return {"machine": _machine(), "pid": pid, "started": _started(psutil.Process(pid))}


@cache
def _machine() -> str:
    # Containers can share a host name and yet number their processes apart.
    namespace = Path("/proc/self/ns/pid")
    return socket.gethostname() + (f"/{namespace.stat().st_ino}" if namespace.exists() else "")


def _started(process: psutil.Process) -> float:
    # Linux dates a process from the boot time, which moves when the clock is set.
    return process.create_time() - (psutil.boot_time() if psutil.LINUX else 0.0)


def _is_running(holder: Holder) -> bool:
    try:
        process = psutil.Process(holder["pid"])
        same = abs(_started(process) - holder["started"]) < 1
        return same and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
    except psutil.AccessDenied:
        return True
