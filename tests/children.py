"""Scripts run in processes of their own, for tests that kill them or race them."""

import os
import subprocess
import sys
import textwrap
import time
from contextlib import contextmanager
from pathlib import Path

PRELUDE = """
import os, signal, sys, time
import bayesopt_kit as bk
from helpers import *
storage = sys.argv[1]
if "TEST_NETWORK_FILE" in os.environ:
    import bayesopt_kit.storage.address as address
    address.LOCAL_FILE_SYSTEMS = set()
def die(): os.kill(os.getpid(), signal.SIGKILL)
"""


@contextmanager
def child(script, storage, **environment):
    """The script has `bk`, the helpers, `storage` and `die()`. It is killed on the way out."""
    process = subprocess.Popen(
        [sys.executable, "-u", "-c", PRELUDE + textwrap.dedent(script), str(storage)],
        env=os.environ | {"PYTHONPATH": str(Path(__file__).parent)} | environment,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
    with process:
        try:
            yield process
        finally:
            process.kill()


def run_child(script, storage, exit_code=0, **environment):
    """What the script printed."""
    with child(script, storage, **environment) as process:
        output, _ = process.communicate(timeout=120)
    assert process.returncode == exit_code
    return output


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def states(study):
    return [trial.state for trial in study.trials]
