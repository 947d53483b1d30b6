"""GP regression on raw arrays."""

import copy
import math
from typing import Any

import gpytorch
import numpy as np
import torch
from torch import Tensor

from bayesopt_kit.checks import as_finite, as_positive, check_option
from bayesopt_kit.errors import InvalidInput
from bayesopt_kit.models import priors
from bayesopt_kit.models.evidence import Data, Draws
from bayesopt_kit.models.fitting import fit, highest
from bayesopt_kit.models.gp import GP
from bayesopt_kit.models.kernels import Kernel, Linear, kernels_for
from bayesopt_kit.models.priors import Belief, Prior, fixed
from bayesopt_kit.models.runtime import isolated, resolve_device

MAX_ROWS, MAX_FITTED = 20_000, 2_000
LEAST_NOISE = 1e-10  # Of the signal variance, in place of none.
# Where the climbs start, as shifts of the log length scales and of the log noise variance.
STARTS = ((0.0, 0.0), (-1.5, -4.0), (1.0, -4.0))


def fit_gp(
    X: Any,
    y: Any,
    *,
    kernel: Any = "matern52",
    lengthscale: Any = None,
    signal_std: float | None = None,
    noise_std: Any = None,
    mean: float | None = None,
    inference: str = "mle",
    device: Any = None,
) -> GP:
    """Fit an exact GP in the data's own units. What is given is held fixed.

    Args:
        X: `(n, d)`, or `(n,)` for one dimension.
        y: `(n,)` or `(n, 1)`.
        kernel: A name, `"select"`, or a GPyTorch kernel, which is copied.
        lengthscale: One for all dimensions, or `(d,)`.
        noise_std: One for all rows, or `(n,)`.
        inference: `"mle"` or `"map"`.
        device: By default that of `X`.
    """
    check_option(inference, "inference", ("mle", "map"))
    with isolated():
        own_device = X.device if isinstance(X, Tensor) else "cpu"
        device = resolve_device(own_device if device is None else device)
        x, y = _rows(X, y, device)
        if isinstance(kernel, gpytorch.kernels.Kernel):
            kernel, signal_std = _unscaled(kernel, lengthscale, signal_std)

        # The climb is in standardised units, where its tolerances and bounds make sense.
        centre = float(y.mean()) if mean is None else as_finite(mean, "mean")
        signal_std = None if signal_std is None else as_positive(signal_std, "signal_std")
        if (extent := float((y - centre).abs().max())) and not 1e-140 < extent < 1e140:
            raise InvalidInput(
                f"y varies by {extent:g}, whose square a float cannot hold; rescale it"
            )
        scale = float((y - centre).square().mean().sqrt()) or signal_std or abs(centre) or 1.0
        noise, known = _noise(noise_std, y, LEAST_NOISE * (signal_std or scale) ** 2, scale)
        data = Data(x, (y - centre) / scale, known / scale**2)
        fitted = data[data.representative(MAX_FITTED)]
        lengthscales = _lengthscales(lengthscale, x)

        modes = []
        for candidate in kernels_for(kernel, x.shape[1], device):
            beliefs = [
                *priors.shape_beliefs(candidate, lengthscales),
                _signal(candidate, signal_std, x, scale),
                noise,
                priors.MEAN if mean is None else fixed(0.0),
            ]
            prior = Prior.of(candidate, beliefs, y, flat=inference == "mle")
            modes += [fit(prior, fitted, at, steps=200, tolerance=1e-4) for at in _starts(prior)]
        best = highest(modes)
        theta = best.theta[None]
        theta[:, -3:-1] += 2 * math.log(scale)
        theta[:, -1] = centre + scale * theta[:, -1]
        return GP.conditioned(Draws(best.prior.kernel, theta), Data(x, y, known))


def _tensor(values: Any, what: str, device: torch.device) -> Tensor:
    try:
        if not isinstance(values, Tensor):
            values = torch.from_numpy(np.array(values, dtype=float))
    except (TypeError, ValueError) as error:
        raise InvalidInput(f"{what} must be an array of numbers: {error}") from error
    tensor = values.detach().to(device, torch.float64, copy=True)
    if not tensor.isfinite().all():
        where = (~tensor.isfinite()).nonzero()[0].tolist()
        raise InvalidInput(f"{what} must be finite, but {what}{where or ''} is not")
    return tensor


def _rows(inputs: Any, targets: Any, device: torch.device) -> tuple[Tensor, Tensor]:
    x, y = _tensor(inputs, "X", device), _tensor(targets, "y", device)
    shapes = f"{tuple(x.shape)} and {tuple(y.shape)}"
    x = x[:, None] if x.ndim == 1 else x
    y = y[:, 0] if y.shape[1:] == (1,) else y
    if x.ndim != 2 or y.shape != x.shape[:1] or not x.numel():
        raise InvalidInput(f"X and y must have the shapes (n, d) and (n,), got {shapes}")
    if len(y) > MAX_ROWS:
        raise InvalidInput(f"an exact GP takes at most {MAX_ROWS:,} rows, got {len(y):,}")
    return x, y


def _one_or_each(values: Any, what: str, like: Tensor) -> Tensor:
    tensor = _tensor(values, what, like.device).flatten()
    if len(tensor) not in (1, len(like)) or (tensor < 0).any():
        raise InvalidInput(f"{what} must be 1 or {len(like)} numbers, none of them negative")
    return tensor


def _lengthscales(given: Any, x: Tensor) -> list[Belief]:
    if given is not None:
        each = _one_or_each(given, "lengthscale", x[0]).expand_as(x[0]).tolist()
        return [fixed(math.log(as_positive(value, "lengthscale"))) for value in each]
    belief = priors.lengthscale_belief(x.shape[1])
    return [belief.shifted(math.log(width or 1.0)) for width in (x.amax(0) - x.amin(0)).tolist()]


def _signal(kernel: Kernel, given: float | None, x: Tensor, scale: float) -> Belief:
    if given is not None:
        return fixed(2 * math.log(given / scale))
    if isinstance(kernel, Linear):  # Its variance grows with the inputs' units.
        return priors.SIGNAL.shifted(-math.log(float(x.square().sum(1).mean()) or 1.0))
    return priors.SIGNAL


def _noise(given: Any, y: Tensor, least: float, scale: float) -> tuple[Belief, Tensor]:
    """The belief about the noise that rows share, and the variances of those with their own."""
    shared = torch.full_like(y, math.nan)
    if given is None:
        return priors.REAL_NOISE, shared
    variances = _one_or_each(given, "noise_std", y).square().clamp(min=least)
    return fixed(math.log(variances.mean() / scale**2)), variances if len(variances) > 1 else shared


def _unscaled(kernel: Any, lengthscale: Any, signal_std: float | None) -> tuple[Any, float | None]:
    """The user's kernel without its amplitude, and the amplitude if that is to stay fixed."""
    if isinstance(kernel, gpytorch.kernels.ScaleKernel):
        if signal_std is None and not kernel.raw_outputscale.requires_grad:
            signal_std = math.sqrt(kernel.outputscale)
        kernel = kernel.base_kernel
    if lengthscale is not None:
        if not kernel.has_lengthscale:
            raise InvalidInput(f"lengthscale was given, but a {type(kernel).__name__} has none")
        kernel = copy.deepcopy(kernel).double()
        kernel.lengthscale = _one_or_each(lengthscale, "lengthscale", kernel.lengthscale[0])
        kernel.raw_lengthscale.requires_grad_(False)
    return kernel, signal_std


def _starts(prior: Prior) -> Tensor:
    starts = prior.centre.repeat(len(STARTS), 1)
    shifts = starts.new_tensor(STARTS)
    starts[:, :-3] += shifts[:, :1]
    starts[:, -2] += shifts[:, 1]
    return starts.clamp(prior.low, prior.high).unique(dim=0)
