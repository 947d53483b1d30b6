"""What can be read of a study."""

import warnings
from dataclasses import replace
from typing import TYPE_CHECKING

from bayesopt_kit.advice import Summary, glance, summarise
from bayesopt_kit.analysis import Analysis
from bayesopt_kit.errors import BayesOptKitWarning, InvalidInput, NoResults
from bayesopt_kit.leases import why_lapsed
from bayesopt_kit.study import Study
from bayesopt_kit.table import to_dataframe
from bayesopt_kit.trial import Recommendation, Trial

if TYPE_CHECKING:
    import pandas as pd


class Overview(Study):
    """Reading writes nothing, and never changes a later ask."""

    def __repr__(self) -> str:
        names = ", ".join(self.space)
        return f"<{type(self).__name__} of {self._ledger.next_id} trials over {names}>"

    def _repr_html_(self) -> str:
        return glance(Analysis(self))

    @property
    def trials(self) -> list[Trial]:
        """Every trial. One whose lease has lapsed shows as interrupted before an ask records it."""
        with self._reading():
            trials = self._ledger.trials.copy()
            for trial_id, reason in self._lapsed().items():
                trials[trial_id] = replace(trials[trial_id], state="interrupted", reason=reason)
            return list(trials.values())

    @property
    def best(self) -> Trial:
        """The best observed trial in the space and the limits. Raises `NoResults` if none."""
        if len(self._goal.signs) > 1:
            raise InvalidInput("with several objectives no one trial is best; see pareto_front")
        with self._reading():
            ledger = self._ledger
            best, outside = ledger.best(), ledger.best(outside=True)
        if best is None:
            where = "has a result" if outside is None else "inside the space has a result"
            limits = f" within the limits {self.constraints}" if self.constraints else ""
            raise NoResults(f"there is no best trial yet: no trial {where}{limits}")
        if outside is not None and ledger.reward(outside) > ledger.reward(best):
            warnings.warn(
                f"trial {outside.id} did better ({outside.value} at {outside.params}), "
                "but lies outside the space",
                BayesOptKitWarning,
                stacklevel=2,
            )
        return best

    @property
    def pareto_front(self) -> list[Trial]:
        """The trials in the space and the limits that no other beats, by the first objective."""
        with self._reading():
            analysis = Analysis(self)
            return [analysis.eligible[row] for row in analysis.front]

    def recommend(self) -> Recommendation:
        """The point to use. An optimizer with no model of noise takes results at their word."""
        best = self.best
        assert best.value is not None
        return Recommendation(self.space.own_part(best.params), best.value, best.std or 0.0)

    def summary(self) -> Summary:
        """In plain words: what to use, whether more trials would help, which ranges to widen."""
        return summarise(Analysis(self))

    def to_dataframe(self) -> "pd.DataFrame":
        """A row per trial, with a column per parameter."""
        trials = self.trials  # Catching up may change the space.
        return to_dataframe(self.space, trials, limited=bool(self.constraints))

    def _lapsed(self) -> dict[int, str]:
        """The pending trials whose leases have lapsed, each with the reason."""
        leases = self._ledger.leases
        now = self._now() if leases else 0.0
        return {key: why for key, lease in leases.items() if (why := why_lapsed(lease, now))}
