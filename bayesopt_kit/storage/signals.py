"""Keeps Ctrl-C from landing in the middle of bookkeeping."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType


@contextmanager
def ctrl_c_deferred() -> Iterator[None]:
    """Hold a Ctrl-C back until the block ends. A second one gets through at once."""
    on_main_thread = threading.current_thread() is threading.main_thread()
    if not (on_main_thread and signal.getsignal(signal.SIGINT) is signal.default_int_handler):
        yield
        return
    pressed, owner = False, os.getpid()

    def hold(number: int, frame: FrameType | None) -> None:
        nonlocal pressed
        if pressed or os.getpid() != owner:  # A forked child inherits this handler.
            raise KeyboardInterrupt
        pressed = True

    try:
        signal.signal(signal.SIGINT, hold)
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if pressed:
            raise KeyboardInterrupt
