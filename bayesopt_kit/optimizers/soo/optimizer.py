"""SOO behind the ask/tell protocol."""

from typing import Any, Unpack

from bayesopt_kit.checks import as_integer, check_option
from bayesopt_kit.errors import InvalidInput
from bayesopt_kit.optimizer import Optimizer
from bayesopt_kit.optimizers.soo.noisy import NoisyTree
from bayesopt_kit.optimizers.soo.partition import Bounds
from bayesopt_kit.optimizers.soo.points import Point, Points
from bayesopt_kit.optimizers.soo.refiner import Refiner
from bayesopt_kit.optimizers.soo.tree import Tree
from bayesopt_kit.optimizers.unvisited import check_not_exhausted, random_new_point
from bayesopt_kit.space import SpaceLike
from bayesopt_kit.storage import Event
from bayesopt_kit.study import StudyOptions
from bayesopt_kit.trial import Recommendation, Trial

MAX_BUDGET = 10**12


class SOO(Optimizer):
    """Global search for objectives cheap enough to call thousands of times.

    The log holds nothing of the search. Reopening runs it again beside the recorded trials, and
    one that it would not have chosen, under another budget or release, counts as an added result.

    Args:
        budget: The number of trials to plan for. Asking for more is allowed.
        noisy: Measure points several times (StoSOO), and let `recommend` allow for the noise.
        variant: `"textbook"` only splits cells; `"auto"` also refines promising points locally.
    """

    policy = "SOO"

    def __init__(
        self,
        space: SpaceLike,
        budget: int | None = None,
        noisy: bool = False,
        variant: str = "auto",
        **study: Unpack[StudyOptions],
    ) -> None:
        check_option(variant, "variant", ("auto", "textbook"))
        if not isinstance(noisy, bool):
            raise InvalidInput(f"noisy must be True or False, got {noisy!r}")
        if noisy and budget is None:
            raise InvalidInput("noisy=True needs a budget, to plan how often to measure a point")
        self.budget = None if budget is None else as_integer(budget, "budget", minimum=0)
        if (self.budget or 0) > MAX_BUDGET:
            raise InvalidInput(f"budget must be at most {MAX_BUDGET:,}, got {budget}")
        self.noisy = noisy
        self.variant = variant
        super().__init__(space, **study)

    def recommend(self) -> Recommendation:
        """With `noisy`, the best mean among the deepest split cells, and its standard error."""
        with self._reading():
            if isinstance(self._tree, NoisyTree) and (found := self._tree.recommend()):
                point, error = found
                return Recommendation(point.params.copy(), -self._ledger.sign * point.loss, error)
        return super().recommend()

    def cells(self) -> list[Bounds]:
        """The cells that are not split yet, each as `{name: (low, high)}`."""
        with self._reading():
            return self._tree.cells()

    def _options(self) -> dict[str, Any]:
        return {"budget": self.budget, "noisy": self.noisy, "variant": self.variant}

    def _reset(self) -> None:
        super()._reset()
        textbook = self.variant == "textbook"
        self._points = points = Points(self._ledger)
        self._tree = NoisyTree(points, self.budget or 0, textbook) if self.noisy else Tree(points)
        self._refiner = None if self.noisy or textbook else Refiner(points, self.budget)
        self._default = points.at(self.space.first_point()) if self.space.defaults else None

    def _observe(self, event: Event, trial: Trial | None) -> None:
        if trial is None or trial.outside:
            return
        if event["kind"] == "ask" and "retry_of" not in event:
            self._retrace(trial)
        point = self._points.observe(trial)
        self._tree.observe(point, trial)
        if self._refiner is not None:
            self._refiner.observe(point, trial)

    def _propose(self) -> Event:
        if not self.noisy:
            check_not_exhausted(self._ledger)
        self._trusted = False  # The search runs ahead of the log until this ask is recorded.
        if (choice := self._choose()) is None:
            return {"params": random_new_point(self._ledger, self._rng()), "origin": "random"}
        point, origin = choice
        self._points.expected = point
        return {"params": point.params, "origin": origin}

    def _retrace(self, asked: Trial) -> None:
        """Take the step that `_propose` took for a trial, unless it has just done so here."""
        chosen = self._points.expected
        if chosen is None or chosen.params is not asked._params:
            chosen, _ = self._choose() or (None, None)
        if self._refiner is not None:
            self._refiner.passed_over = chosen is not self._points.at(asked._params)

    def _choose(self) -> tuple[Point, str] | None:
        """The next point and why. Until the next event, calling it again changes nothing."""
        if self._default is not None and self._default.first is None:
            return self._default, "default"
        if self._refiner is not None and (point := self._refiner.next_point()):
            return point, "refinement"
        if point := self._tree.next_point():
            return point, "partition"
        return None
