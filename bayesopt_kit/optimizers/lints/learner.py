"""All that a bandit has made of its events: the arms, the context's layout, and the model."""

from collections.abc import Iterator
from typing import Any, cast

import numpy as np

from bayesopt_kit.ledger import Ledger
from bayesopt_kit.models.linear.evidence import Played
from bayesopt_kit.models.linear.fit import Deviations
from bayesopt_kit.models.linear.model import LinearModel, weight_count
from bayesopt_kit.optimizers.lints.arms import Arms
from bayesopt_kit.optimizers.lints.contexts import Layout
from bayesopt_kit.optimizers.lints.limits import check_size
from bayesopt_kit.optimizers.lints.packing import pack, unpack
from bayesopt_kit.optimizers.lints.rounds import Round
from bayesopt_kit.optimizers.lints.sampler import Sampler
from bayesopt_kit.optimizers.lints.settings import Settings
from bayesopt_kit.space.axes import Array, Indices
from bayesopt_kit.storage import Event


class Learner:
    """Changes only by `observe` and `restore`. The model maximizes, whatever the direction.

    Attributes:
        since: For each arm, the id of the first round in which it could be played.
        newcomers: The arms that joined, or were still untried, when others had a head start.
        draws: How often random numbers have been used.
        layout, model: `None` until the first context has been seen.
    """

    def __init__(self, arms: Arms, settings: Settings, ledger: Ledger) -> None:
        self.arms, self.settings, self.ledger = arms, settings, ledger
        self.since = [0] * len(arms.values)
        self.newcomers = np.empty(0, np.intp)
        self.draws = 0
        self.layout: Layout | None = None
        self.model: LinearModel | None = None
        # The rest are caches. A sampler holds for one fit and one list of arms.
        self.sampler: Sampler | None = None
        # The last ask's context, and its features, which its tell would only compute again.
        self.scored: tuple[object, object, Array | None] = None, None, None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"sampler": None}  # A copy's views would not follow its weights.

    def groups(self, more_arms: int = 0) -> int:
        return 1 if self.settings.shared else len(self.arms.values) + more_arms

    def size(self, width: int) -> int:
        return weight_count(width, self.settings.features == "rbf")

    def model_for(self, layout: Layout) -> LinearModel:
        """The model, or before the first context an empty stand-in."""
        if layout is not self.layout:
            check_size(self.groups(), self.size(layout.width))
        if self.model is not None:
            return self.model
        given = Deviations(self.settings.noise_std, self.settings.prior_std)
        return LinearModel(self.groups(), layout.width, given, self.settings.features == "rbf")

    def observe(self, event: Event, trial: Round | None) -> None:
        kind = event["kind"]
        if "columns" in event:
            self._lay_out(Layout(event["columns"]))
        if kind == "ask":
            self.draws += 1
        elif trial is None:
            self._ACTIONS[event["action"]](self, event)
        elif kind == "tell":
            if (played := self._played(trial, trial.value)) and (model := self.model):
                context, fit, features = self.scored
                known = context is played[1] and fit is model.fitted
                model.observe(played, self.settings.history, features if known else None)
        elif kind in ("correct", "retract") and trial.revisions:
            self._revise(trial)

    def state(self) -> dict[str, Any]:
        return {
            "arms": tuple(self.arms.values),
            "since": tuple(self.since),
            "newcomers": pack(self.newcomers),
            "draws": self.draws,
            "next_id": self.ledger.next_id,
            "columns": None if self.layout is None else self.layout.columns,
            "model": pack(self.model),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.arms, self.since = Arms(state["arms"]), list(state["since"])
        self.newcomers, self.draws = unpack(state["newcomers"]), state["draws"]
        self.ledger.next_id = state["next_id"]  # A saved ledger may lack forgotten rounds.
        self.layout = None if state["columns"] is None else Layout(state["columns"])
        self.model = unpack(state["model"])

    def _lay_out(self, layout: Layout) -> None:
        self.model = self.model_for(layout)
        if layout.width > self.model.width:
            self.model.widen(layout.width)
        self.layout, self.sampler, self.scored = layout, None, (None, None, None)

    def _played(self, trial: Round, value: float | None) -> Played | None:
        """`None` if there is nothing to learn: no reward, or an arm that has been removed."""
        group = 0 if self.settings.shared else self.arms.indices.get(trial._params["arm"])
        if value is None or group is None or trial.id < self.since[group]:
            return None
        assert self.model is not None
        context = trial._context
        if len(context) < self.model.width:
            context = np.concatenate([context, np.zeros(self.model.width - len(context))])
        return group, context, self.ledger.sign * value

    def _revise(self, trial: Round) -> None:
        earlier = trial.revisions[-1].value
        if isinstance(earlier, dict):
            earlier = earlier[self.ledger.goal.first]
        old, new = self._played(trial, earlier), self._played(trial, trial.value)
        if old or new:
            assert self.model is not None
            self.model.revise(old, new, self._history())

    def _history(self) -> Iterator[Played]:
        for trial in self.ledger.trials.values():
            if played := self._played(cast(Round, trial), trial.value):
                yield played

    def _choose(self, event: Event) -> None:
        self.draws += 1

    def _learn(self, event: Event) -> None:
        model, groups = self.model, unpack(event["groups"])
        assert model is not None
        if "moments" in event:
            model.absorb(unpack(event["moments"]), groups)
        else:
            rows = groups.tolist(), unpack(event["contexts"]), unpack(event["rewards"]).tolist()
            model.extend(list(zip(*rows, strict=True)))
        if model.rounds > 10 * model.groups:
            self._welcome(np.flatnonzero(model.counts == 0))

    def _add_arm(self, event: Event) -> None:
        self.arms = Arms([*self.arms.values, event["arm"]])
        self.sampler = None
        self.since.append(0 if self.settings.shared else self.ledger.next_id)
        if self.model is not None and not self.settings.shared:
            self.model.add_group()
            self._welcome(np.array([self.model.groups - 1]))

    def _remove_arm(self, event: Event) -> None:
        index = self.arms.indices[event["arm"]]
        self.arms = Arms(self.arms.values[:index] + self.arms.values[index + 1 :])
        self.sampler = None
        del self.since[index]
        others = self.newcomers[self.newcomers != index]
        self.newcomers = others - (others > index)
        if self.model is not None and not self.settings.shared:
            self.model.drop_group(index)

    def _welcome(self, arms: Indices) -> None:
        if len(arms) and self.model is not None and not self.model.given.textbook:
            self.newcomers, self.sampler = np.union1d(self.newcomers, arms), None

    _ACTIONS = {  # noqa: RUF012
        "choose": _choose,
        "learn": _learn,
        "add_arm": _add_arm,
        "remove_arm": _remove_arm,
    }
