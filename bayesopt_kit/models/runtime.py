"""Keeps the user's torch settings out of our numerics, and ours out of their program."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace

import torch

from bayesopt_kit.errors import InvalidInput

CPU = torch.device("cpu")

# Threads that saved and restored process-wide settings out of turn would leave ours in place.
_settings = SimpleNamespace(lock=threading.RLock())
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: setattr(_settings, "lock", threading.RLock()))


def resolve_device(device: str | torch.device) -> torch.device:
    try:
        resolved = torch.device(device)
        torch.zeros(1, dtype=torch.float64, device=resolved).item()
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        cause = str(error).partition("\n")[0]
        raise InvalidInput(
            f"device {str(device)!r} cannot be used here ({cause}); pass device='cpu'"
        ) from error
    return resolved


@contextmanager
def isolated() -> Iterator[None]:
    """Run outside any inference mode, with gradients on, and on one CPU thread.

    At these sizes a thread pool costs more than it gives, and takes cores from the user's
    training. One thread also makes the sums, and so the asks, the same on any number of cores.
    """
    with _settings.lock:
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            with torch.inference_mode(False), torch.enable_grad():
                yield
        finally:
            torch.set_num_threads(threads)


def on_cpu() -> torch.device:
    """A context for building GPyTorch modules, which make tensors on the default device."""
    return CPU


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Lend the global generators to code that takes no generator of its own."""
    on_gpu = device.type == "cuda"
    with torch.random.fork_rng(devices=[device] if on_gpu else []):
        torch.default_generator.manual_seed(seed)
        if on_gpu:
            with torch.cuda.device(device):
                torch.cuda.manual_seed(seed)
        yield
