"""A Bayesian linear model that learns a round at a time, at a cost that does not grow.

Shapes: `d` numbers in a context, `k` groups with weights of their own, `p` weights in each.
"""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field

import numpy as np

from bayesopt_kit.models.linear.backend import NUMPY, Backend, Rows
from bayesopt_kit.models.linear.evidence import WAITING_ROWS, Evidence, Played
from bayesopt_kit.models.linear.features import LANDMARKS, KernelFeatures
from bayesopt_kit.models.linear.fit import Deviations, Fit
from bayesopt_kit.models.linear.moments import Moments
from bayesopt_kit.models.linear.threads import AS_THEY_ARE, OneThread
from bayesopt_kit.space.axes import Array, Indices

# Kernel features follow the contexts for this many rounds, which are kept whole meanwhile.
SETTLING_ROUNDS = 512


def weight_count(width: int, rbf: bool) -> int:
    """`p`: the context's, the kernel features' if there is a context, and the intercept."""
    return width + (LANDMARKS if rbf and width else 0) + 1


@dataclass
class LinearModel:
    """The evidence, and a fit to it that is made when it is first needed.

    A fit depends on the evidence alone, and whatever changes the evidence either makes the fit
    first or discards it. So reading the model changes no later result.

    Attributes:
        lasting: The evidence that cannot be taken back.
        revisable: The evidence that can.
        kernel: The kernel features, once they have settled.
    """

    groups: int
    width: int
    given: Deviations
    rbf: bool
    rounds: int = 0
    kernel: KernelFeatures | None = None
    fitted: Fit | None = None
    lasting: Evidence = field(init=False)
    revisable: Evidence = field(init=False)

    def __post_init__(self) -> None:
        self.rbf = self.rbf and self.width > 0
        self.lasting, self.revisable = self._no_evidence(), self._no_evidence()

    @property
    def size(self) -> int:
        return weight_count(self.width, self.rbf)

    @property
    def counts(self) -> Array:
        return self.lasting.counts + self.revisable.counts

    @property
    def settling(self) -> bool:
        """Whether the features may yet change, so that rounds cannot be reduced to moments."""
        return self.rbf and self.kernel is None

    @property
    def fit(self) -> Fit:
        if self.fitted is None:
            with OneThread():
                self.fitted = self._fit_anew()
        return self.fitted

    def in_round(self) -> AbstractContextManager[None]:
        """BLAS starts no threads for a small model, whose rounds would feel the cost of asking."""
        is_small = self.width < 64 and not self.rbf and self.groups * self.width**2 < 400_000
        return AS_THEY_ARE if is_small else OneThread()

    def lift(self, contexts: Rows, backend: Backend = NUMPY) -> Rows:
        """The unscaled features, of which moments are kept."""
        return contexts if self.kernel is None else self.kernel.append_to(contexts, backend)

    def posterior(self, group: int) -> tuple[Array, Array]:
        """The weights of the unscaled features and then of 1: mean `(p,)`, covariance `(p, p)`."""
        scaling = self.fit.scaling
        block = self.fit.weights.blocks[group] @ scaling.to_raw().T
        block[-1, -1] += scaling.reward_centre
        if not scaling.intercept:
            block = block[:, :-1]
        return block[-1], block[:-1].T @ block[:-1]

    def observe(self, played: Played, revisable: bool, features: Array | None = None) -> None:
        """Learn of a round. Its `features` under the present fit may be given, to save time."""
        fit = self.fitted or self.fit
        group, context, reward = played
        with self.in_round():
            features = fit.features(context) if features is None else features
            if not fit.follow(group, context, features, reward):
                self.fitted = None
        self._keep(self.revisable if revisable else self.lasting, played)

    def extend(self, rounds: list[Played]) -> None:
        """Learn of rounds that will not be taken back."""
        if len(rounds) < self.rounds:
            for played in rounds:
                self.observe(played, revisable=False)
        else:
            self.fitted = None
            for played in rounds:
                self._keep(self.lasting, played)

    def absorb(self, moments: Moments, groups: Indices) -> None:
        """As `extend`, for the moments of some groups' lifted rounds."""
        self.lasting.moments.absorb(moments, groups)
        self.rounds += int(moments.counts.sum())
        self.fitted = None

    def revise(self, old: Played | None, new: Played | None, everything: Iterable[Played]) -> None:
        """Swap a revisable round. `everything` is those that then remain, read only if need be."""
        self.fitted = None
        if old is not None and not self._take_back(old):
            self.revisable, self.rounds = self._no_evidence(), int(self.lasting.counts.sum())
            for played in everything:
                self._keep(self.revisable, played)
        elif new is not None:
            self._keep(self.revisable, new)

    def add_group(self) -> None:
        self.fit.add_group()
        self.groups += 1
        for evidence in (self.lasting, self.revisable):
            evidence.moments.add_group()

    def drop_group(self, group: int) -> None:
        self.groups -= 1
        for evidence in (self.lasting, self.revisable):
            evidence.drop_group(group)
        self.rounds, self.fitted = int(self.counts.sum()), None

    def widen(self, width: int) -> None:
        """Lengthen the context by columns that were zero in every round so far."""
        places = [self.width] * (width - self.width)
        for part in (self.fit, self.lasting, self.revisable):
            part.insert_zeros(places)
        self.width = width

    def _keep(self, evidence: Evidence, played: Played) -> None:
        if evidence.waiting == WAITING_ROWS:
            evidence.compress(self.lift)
        evidence.append(played)
        self.rounds += 1
        if self.rounds == SETTLING_ROUNDS and self.settling:
            self.kernel, self.fitted = self._kernel_so_far(), None

    def _take_back(self, played: Played) -> bool:
        if self.settling:
            return False
        group, context, reward = played
        self.revisable.compress(self.lift)
        self.rounds -= 1
        return self.revisable.moments.take_back(group, np.append(self.lift(context), reward))

    def _kernel_so_far(self) -> KernelFeatures:
        parts = [self.lasting.waiting_contexts, self.revisable.waiting_contexts]
        return KernelFeatures.around(np.concatenate(parts))

    def _no_evidence(self) -> Evidence:
        return Evidence.empty(self.groups, self.width, self.size)

    def _fit_anew(self) -> Fit:
        kernel = self._kernel_so_far() if self.settling else self.kernel
        moments = self.revisable.moments.copy()
        moments.absorb(self.lasting.moments)
        for evidence in (self.lasting, self.revisable):
            evidence.add_waiting_to(moments, self.lift if kernel is None else kernel.append_to)
        return Fit.to(moments, self.width, kernel, self.given)
