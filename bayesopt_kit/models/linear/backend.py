"""Where work on many rows runs: in NumPy, or in torch on a device."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from bayesopt_kit.models.linear.threads import OneThread
from bayesopt_kit.models.runtime import isolated, resolve_device
from bayesopt_kit.space.axes import Array

Rows = Any  # An array or a tensor. Code that takes either uses only what both can do.


class Backend:
    """NumPy, which is the faster of the two on a CPU."""

    chunk = 2**17  # Numbers to work on at a time, so that they stay in the cache.

    @property
    def library(self) -> Any:
        return np

    @contextmanager
    def running(self) -> Iterator[None]:
        # Rows to learn from are checked by their sums, which saves a pass over them.
        with OneThread(), np.errstate(invalid="ignore", over="ignore"):
            yield

    def accept(self, tensor: torch.Tensor) -> Rows:
        """A user's tensor as float64 rows."""
        return tensor.detach().cpu().double().numpy()

    def put(self, values: Rows) -> Rows:
        return values

    def get(self, values: Rows) -> Array:
        return values

    def get_all(self, *values: Rows) -> tuple[Array, ...]:
        """As `get` for each, but waits for the device only once."""
        return values

    def take(self, rows: Rows, indices: Rows) -> Rows:
        return rows.take(indices, axis=0)

    def empty(self, shape: tuple[int, ...]) -> Rows:
        return np.empty(shape)

    def normal(self, rng: np.random.Generator, *shape: int) -> Rows:
        return rng.standard_normal(shape)


class TorchBackend(Backend):
    def __init__(self, device: str | torch.device) -> None:
        self.device = resolve_device(device)
        if self.device.type != "cpu":
            self.chunk = 2**25

    @property
    def library(self) -> Any:
        return torch

    @contextmanager
    def running(self) -> Iterator[None]:
        with OneThread(), isolated():
            yield

    def accept(self, tensor: torch.Tensor) -> Rows:
        return tensor.detach().to(self.device, torch.float64)

    def put(self, values: Rows) -> Rows:
        if isinstance(values, np.ndarray):
            values = np.require(values, requirements=["C", "W"])  # torch shares no other arrays.
        return torch.as_tensor(values, device=self.device)

    def get(self, values: Rows) -> Array:
        return values.cpu().numpy() if isinstance(values, torch.Tensor) else values

    def get_all(self, *values: Rows) -> tuple[Array, ...]:
        joined = torch.cat([value.flatten() for value in values]).cpu()
        parts = zip(joined.split([value.numel() for value in values]), values, strict=True)
        return tuple(part.view(value.shape).numpy() for part, value in parts)

    def take(self, rows: Rows, indices: Rows) -> Rows:
        return rows.index_select(0, indices)

    def empty(self, shape: tuple[int, ...]) -> Rows:
        return torch.empty(shape, dtype=torch.float64, device=self.device)

    def normal(self, rng: np.random.Generator, *shape: int) -> Rows:
        generator = torch.Generator(self.device).manual_seed(int(rng.integers(2**63)))
        return torch.randn(shape, generator=generator, dtype=torch.float64, device=self.device)


NUMPY = Backend()
