"""A script that kills the programs of a run that was itself killed.

It reads `+group` and `-group` lines until the run's end closes the pipe.
"""

import os
import signal
import sys
from contextlib import suppress

if __name__ == "__main__":
    running = set()
    for line in sys.stdin:
        if line.startswith("+"):
            running.add(int(line[1:]))
        else:
            running.discard(int(line[1:]))
    for group in running:
        with suppress(OSError):
            os.killpg(group, signal.SIGKILL)
