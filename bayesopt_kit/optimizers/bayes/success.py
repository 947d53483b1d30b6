"""Where trials succeed: a classifier, so that no value is invented for a failure."""

import math

import torch

from bayesopt_kit.acquisition.functions import OfInputs, log_feasibility
from bayesopt_kit.models.classifier import pseudo_observations
from bayesopt_kit.models.evidence import Draws
from bayesopt_kit.models.fitting import fit
from bayesopt_kit.models.kernels import Stationary
from bayesopt_kit.models.mixture import Mixture
from bayesopt_kit.models.predictor import ExactPredictor
from bayesopt_kit.models.priors import Belief, Prior, fixed, lengthscale_beliefs
from bayesopt_kit.optimizers.bayes.history import Results
from bayesopt_kit.optimizers.bayes.surrogate import Estimate, is_outgrown
from bayesopt_kit.space.features import Features

MAX_LABELS = 300
# The link's own variance is 1. Far above that, a border is sharp; below, failures are by chance.
SIGNAL = Belief(5.0, 3.0, math.log(1e-2), math.log(1e6))
MEAN = Belief(0.0, 3.0, -100.0, 100.0)
# At an optimum on a border, all improvement lies on the failing side, and most trials would fail.
# So while more than this share of the latest did, a trial must be nearly as safe as past successes.
LATEST, TOLERATED, NEARLY = 10, 0.3, 0.9


def success_score(
    features: Features, labelled: Results, estimate: Estimate | None, device: torch.device
) -> tuple[OfInputs, Estimate]:
    """The log probability of success; after a run of failures, far lower where it is in doubt."""
    arrays = features(labelled.positions), labelled.rewards
    x, labels = (torch.from_numpy(array[-MAX_LABELS:]).to(device) for array in arrays)
    kernel = Stationary("matern52", features.columns)
    prior = Prior.of(kernel, [*lengthscale_beliefs(features), SIGNAL, fixed(0.0), MEAN], labels)
    basis = repr(labelled.version)
    if estimate is not None and estimate["basis"] != basis:
        estimate = None
    theta = prior.centre if estimate is None else labels.new_tensor(estimate["modes"][kernel.name])
    if estimate is None or is_outgrown(estimate, labelled):
        for _ in range(2):  # The pseudo-observations depend on theta in their turn.
            data = pseudo_observations(Draws(kernel, theta[None]), x, labels)
            theta = fit(prior, data, theta, steps=10, tolerance=0.2).theta
        estimate = {
            "basis": basis,
            "results": len(labelled),
            "modes": {kernel.name: theta.tolist()},
        }
    draw = Draws(kernel, theta[None])
    latent = Mixture([ExactPredictor(draw, pseudo_observations(draw, x, labels))], noise=1.0)
    log_success = log_feasibility(latent, 0.0)
    if (labels[-LATEST:] < 0).sum() <= LATEST * TOLERATED or (labels < 0).all():
        return log_success, estimate
    floor = log_success(x[labels > 0, None]).mean() + math.log(NEARLY)

    def cautious(inputs: torch.Tensor) -> torch.Tensor:
        score = log_success(inputs)
        return score + 1e6 * (score - floor).clamp(max=0)

    return cautious, estimate
