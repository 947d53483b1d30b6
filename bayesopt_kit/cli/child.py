"""One run of a program, in a process group of its own."""

import os
import selectors
import signal
import subprocess
import threading
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

KEPT_BYTES = 1_000_000
POLL_SECONDS = 0.05
# For a program to end once it is told to, and for its helpers to pass on its last words.
GRACE_SECONDS = 2.0


@dataclass
class Ending:
    status: int  # Negative for a signal.
    timed_out: bool
    output: str
    errors: str


class Child:
    """Starts the program. Set `cancelled`, from any thread, to have `wait` end it."""

    def __init__(self, words: list[str], environment: dict[str, str]) -> None:
        self._process = subprocess.Popen(
            words,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=environment,
            start_new_session=True,
        )
        self.group = self._process.pid
        self.cancelled = threading.Event()

    def wait(self, seconds: float, log: Path | None) -> Ending:
        """Returns the end of each stream. With a `log`, all of it goes to .out and .err files."""
        process, deadline = self._process, time.monotonic() + seconds
        output, errors = bytearray(), bytearray()
        with process, ExitStack() as cleanup:
            cleanup.callback(self._signal, signal.SIGKILL)
            pipes = cleanup.enter_context(selectors.DefaultSelector())
            for pipe, tail, suffix in [
                (process.stdout, output, ".out"),
                (process.stderr, errors, ".err"),
            ]:
                assert pipe is not None
                path = os.devnull if log is None else log.with_suffix(suffix)
                file = cleanup.enter_context(open(path, "wb"))
                pipes.register(pipe, selectors.EVENT_READ, (tail, file))
            while process.poll() is None and not self.cancelled.is_set():
                if time.monotonic() >= deadline:
                    break
                self._read(pipes)
            if cut_short := process.poll() is None:
                self._signal(signal.SIGTERM)
            patience = time.monotonic() + GRACE_SECONDS
            while (pipes.get_map() or process.poll() is None) and time.monotonic() < patience:
                self._read(pipes)
        return Ending(process.returncode, cut_short, _text(output), _text(errors))

    def _read(self, pipes: selectors.BaseSelector) -> None:
        if not pipes.get_map():
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(POLL_SECONDS)
            return
        for key, _ in pipes.select(POLL_SECONDS):
            tail, file = key.data
            if chunk := os.read(key.fd, 1 << 16):
                file.write(chunk)
                file.flush()
                tail += chunk
                del tail[:-KEPT_BYTES]
            else:
                pipes.unregister(key.fileobj)

    def _signal(self, number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.group, number)


def _text(tail: bytearray) -> str:
    """A line that has lost its start is dropped: its rest could pass for a number."""
    whole = tail if len(tail) < KEPT_BYTES else tail.replace(b"\r", b"\n").partition(b"\n")[2]
    return whole.decode(errors="replace")
