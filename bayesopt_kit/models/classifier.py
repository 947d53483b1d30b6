"""GP classification with a probit link, by expectation propagation.

Regression on labels of ±1 would need short length scales to follow a sharp border, and so
could not carry it on to where no trial has been. A smooth latent function can.
"""

import math

import torch
from torch import Tensor

from bayesopt_kit.models.evidence import Data, Draws
from bayesopt_kit.models.predictor import cholesky

SWEEPS, DAMPING = 12, 0.6
LEAST_PRECISION = 1e-9


def pseudo_observations(draw: Draws, x: Tensor, labels: Tensor) -> Data:
    """Gaussian observations of the latent function that stand in for `(n,)` labels of ±1."""
    prior, mean = draw.covariance(x, x)[0], draw.mean[0]
    precision, shift = torch.full_like(labels, LEAST_PRECISION), torch.zeros_like(labels)
    for _ in range(SWEEPS):
        # What each point is predicted to be from all the others.
        noise, targets = 1 / precision, shift / precision
        inverse = torch.cholesky_inverse(cholesky(prior + torch.diag(noise)))
        spread = 1 / inverse.diagonal()
        centre = targets - inverse @ (targets - mean) * spread
        variance = (spread - noise).clamp(min=0)

        # The Gaussian factor that moves that prediction as the label does.
        width = (1 + variance).sqrt()
        z = labels * centre / width
        ratio = torch.exp(-z * z / 2 - torch.special.log_ndtr(z)) / math.sqrt(2 * math.pi)
        slope, curvature = labels * ratio / width, ratio * (z + ratio) / width**2
        gain = 1 / (1 - curvature * variance)
        precision = precision.lerp(curvature * gain, DAMPING).clamp(min=LEAST_PRECISION)
        shift = shift.lerp((slope + curvature * centre) * gain, DAMPING)
    return Data(x, shift / precision, 1 / precision)
