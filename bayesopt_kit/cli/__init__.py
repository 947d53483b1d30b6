"""The `bayesopt-kit` command. `docs/command-line.md` is its manual."""

import os
import sys
from collections.abc import Sequence

from bayesopt_kit.cli import terminal
from bayesopt_kit.cli.arguments import UsageError, parse
from bayesopt_kit.errors import BayesOptKitError, SpaceExhausted

FAILED, MISUSED, EXHAUSTED, INTERRUPTED, PIPE_CLOSED = 1, 2, 3, 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    with terminal.messages():
        try:
            try:
                arguments = parse(sys.argv[1:] if argv is None else list(argv))
                arguments.command(arguments)
            finally:
                _flush()
        except SystemExit:  # After --help or --version.
            return 0
        except KeyboardInterrupt:
            return INTERRUPTED
        except BrokenPipeError:
            return PIPE_CLOSED
        except (BayesOptKitError, UsageError, ImportError, OSError) as error:
            terminal.complain(error)
            if isinstance(error, UsageError):
                return MISUSED
            return EXHAUSTED if isinstance(error, SpaceExhausted) else FAILED
    return 0


def _flush() -> None:
    try:
        sys.stdout.flush()
    except OSError:  # Python flushes once more as it exits, and would report it again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise
