"""A stand-in for a CUDA device: it computes on the CPU, but keeps CUDA's rules on placement."""

import contextlib
from unittest import mock

import numpy as np
import torch
from torch.overrides import TorchFunctionMode
from torch.utils import _device
from torch.utils._pytree import tree_leaves

CUDA, CPU = torch.device("cuda", 0), torch.device("cpu")
# Calls whose result, or its shape, the host must wait for.
READS = {"item", "tolist", "__bool__", "__float__", "__int__", "__index__", "equal", "allclose"}
READS |= {"nonzero", "unique", "masked_select", "linalg_cholesky"}
MAY_MIX = {"copy_", "__set__", "_has_compatible_shallow_copy_type", "expand_as", "view_as"}
FROM_DATA = {"tensor", "as_tensor", "new_tensor"}


def on_gpu(value):
    """The mark is on the storage, so that views and parameters share it."""
    return isinstance(value, torch.Tensor) and hasattr(value.untyped_storage(), "on_gpu")


def on_host(value):
    """Other than a single number, which CUDA takes from anywhere."""
    return isinstance(value, torch.Tensor | np.ndarray) and value.ndim and not on_gpu(value)


def marked(result):
    for value in result if isinstance(result, tuple | list) else [result]:
        if isinstance(value, torch.Tensor):
            value.untyped_storage().on_gpu = True
    return result


def destination(*args, **kwargs):
    """The device, the dtype and the rest that the arguments of a `to` stand for."""
    device, *rest = torch._C._nn._parse_to(*args, **kwargs)
    return CUDA if any(map(on_gpu, args)) else device, *rest


class SimulatedGPU(TorchFunctionMode):
    """Counts the `reads`, at each of which the host would wait for the device.

    Attributes:
        largest: The most numbers in one tensor that was computed on each device.
    """

    def __init__(self):
        super().__init__()
        self.reset()

    def reset(self):
        self.reads, self.largest = 0, {"cpu": 0, "cuda": 0}

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = function.__name__, dict(kwargs or {})
        if name == "__get__":
            return self._attribute(function, args[0])
        if name in ("to", "cpu"):
            return self._move(name, *args, **kwargs)
        if name == "_parse_to":
            return destination(*args, **kwargs)
        if name == "device":
            return function(*args, **kwargs)

        values = tree_leaves((args, kwargs))
        there = any(map(on_gpu, values))
        if there:
            self._check(name, args, values)
        device = kwargs.get("device")
        if device is None and not there and function in _device._device_constructors():
            device = _device.CURRENT_DEVICE
        if device is not None and torch.device(device).type != "meta":
            there, kwargs["device"] = torch.device(device).type == "cuda", CPU
        result = function(*args, **kwargs)
        if name in FROM_DATA:
            return marked(result.clone()) if there else result
        if isinstance(result, torch.Tensor):
            place = "cuda" if there else "cpu"
            self.largest[place] = max(self.largest[place], result.numel())
        return marked(result) if there and name != "copy_" else result

    def _attribute(self, getter, tensor):
        if not on_gpu(tensor):
            return getter(tensor)
        placement = {"device": CUDA, "is_cuda": True, "is_cpu": False}
        name = getattr(getter.__self__, "__name__", None)
        return placement[name] if name in placement else marked(getter(tensor))

    def _move(self, name, tensor, *args, copy=False, **kwargs):
        device, dtype = (CPU, None) if name == "cpu" else destination(*args, **kwargs)[:2]
        there = on_gpu(tensor) if device is None else device.type == "cuda"
        self.reads += on_gpu(tensor) and not there
        moved = tensor.to(dtype or tensor.dtype, copy=copy or there != on_gpu(tensor))
        return marked(moved) if there else moved

    def _check(self, name, args, values):
        if name in ("numpy", "__array__"):
            raise TypeError("can't convert a CUDA tensor to NumPy; use Tensor.cpu() first")
        if name in ("__getitem__", "__setitem__"):
            if not on_gpu(args[0]):
                raise RuntimeError("a tensor on the CPU met one on the GPU, in indexing")
            indices = filter(on_gpu, tree_leaves(args[1]))
            self.reads += any(index.dtype == torch.bool or not index.ndim for index in indices)
        elif name not in MAY_MIX | FROM_DATA and any(map(on_host, values)):
            raise RuntimeError(f"{name} got tensors on both the CPU and the GPU")
        self.reads += name in READS


class HostGenerator(torch.Generator):
    def __new__(cls, device=None):
        return super().__new__(cls)


@contextlib.contextmanager
def simulated_gpu():
    """Within this, `device="cuda"` works. Its random numbers are the CPU's."""
    with (
        mock.patch.object(torch, "Generator", HostGenerator),
        mock.patch.multiple(
            torch.cuda,
            device=contextlib.nullcontext,
            get_rng_state=mock.DEFAULT,
            set_rng_state=mock.DEFAULT,
            manual_seed=mock.DEFAULT,
        ),
        SimulatedGPU() as gpu,
    ):
        yield gpu
