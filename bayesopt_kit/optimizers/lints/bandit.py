"""The bandit's public face."""

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Unpack, cast

from bayesopt_kit.errors import InvalidInput, NoResults, UnknownTrial
from bayesopt_kit.optimizer import batch_size, lease_seconds
from bayesopt_kit.optimizers.lints.arms import Arms
from bayesopt_kit.optimizers.lints.base import StoredBandit
from bayesopt_kit.optimizers.lints.limits import check_reward, check_size
from bayesopt_kit.optimizers.lints.rounds import Round
from bayesopt_kit.optimizers.lints.settings import Settings
from bayesopt_kit.space.axes import Array
from bayesopt_kit.storage import Event
from bayesopt_kit.storage.codec import check_storable
from bayesopt_kit.study import StudyOptions
from bayesopt_kit.table import to_dataframe
from bayesopt_kit.trial import Recommendation, Trial

if TYPE_CHECKING:
    import pandas as pd
    import torch

Available = Iterable[Any] | None


class LinTS(StoredBandit):
    """A contextual bandit: Thompson sampling on a Bayesian linear model.

    A context is `(d,)`, or `(arms, d)` with a row per arm in the order of `arms`; or a dict,
    Series or DataFrame, matched by column name; or `None`. Many rounds have a leading axis `n`.

    Args:
        arms: A list of distinct values, or their number.
        noise_std, prior_std: Of a reward and of a weight; learned unless given. With both, the
            model is the textbook's on the raw contexts, with no intercept and no scaling.
        shared: One set of weights for all arms, which then differ only by their rows.
        features: `"rbf"` adds kernel features, for rewards that are not linear in the context.
        history: Whether to keep settled rounds, so that they can be listed and corrected.
        exploration: Scales the posterior draws. 1 is exact Thompson sampling, and 0 is greedy.
            The default is 0.35, or 1 for the textbook's model.
        device: Where torch runs `choose` and `learn`. By default they run in NumPy.
    """

    def __init__(
        self,
        arms: Iterable[Any] | int,
        noise_std: float | None = None,
        prior_std: float | None = None,
        shared: bool = False,
        features: str | None = None,
        history: bool = True,
        *,
        exploration: float | None = None,
        device: "str | torch.device | None" = None,
        **study: Unpack[StudyOptions],
    ) -> None:
        settings = Settings.checked(
            noise_std=noise_std,
            prior_std=prior_std,
            shared=shared,
            features=features,
            history=history,
            exploration=exploration,
        )
        super().__init__(arms, settings, device, **{"direction": "maximize", **study})

    @property
    def arms(self) -> list[Any]:
        """The arms on offer, in the order that rows per arm follow."""
        with self._reading():
            return self._policy.arms.values.copy()

    @property
    def columns(self) -> list[tuple[Any, ...]]:
        """Each place of an encoded context, as `(name,)`, `(name, level)`, or `()` if unnamed."""
        with self._reading():
            return [] if self._policy.layout is None else list(self._policy.layout.columns)

    @property
    def best(self) -> Trial:
        """The round with the best reward, of those that are kept. For an arm, see `recommend`."""
        if not self._settings.history:
            raise NoResults("history=False keeps no best round; for the best arm, use recommend")
        return super().best

    def ask(  # type: ignore[override]
        self, context: Any = None, available: Available = None, lease: float | None = None
    ) -> Round:
        """Choose an arm, from those `available`. If a `lease` lapses, the round is interrupted."""
        seconds = lease_seconds(lease)
        with self._writing():
            point = self._policy.propose(context, available, self.seed)
            if self._ledger.leases:
                self._reclaim()
            return self._hand_out(point, seconds)  # type: ignore[return-value]

    def ask_batch(
        self,
        n: int,
        lease: float | None = None,
        *,
        context: Any = None,
        available: Available = None,
    ) -> list[Trial]:
        """`n` rounds with one context. For many contexts at once, see `choose`."""
        count, seconds = batch_size(n), lease_seconds(lease)
        offered = list(available) if isinstance(available, Iterator) else available
        with self._writing():
            self._reclaim()
            points = (self._policy.propose(context, offered, self.seed) for _ in range(count))
            return [self._hand_out(point, seconds) for point in points]

    def add(  # type: ignore[override]
        self, params: Mapping[str, Any], value: Any, std: float | None = None, context: Any = None
    ) -> Trial:
        """Record a round that was played elsewhere, as `{"arm": arm}`."""
        if not hasattr(params, "keys") or list(params.keys()) != ["arm"]:
            raise InvalidInput(f"a bandit's point is {{'arm': arm}}, got {params!r}")
        with self._writing():
            trial_id = self._ledger.next_id
            opening = self._policy.added(params["arm"], context)
            outcome = self._goal.result(trial_id, value, std)
            check_reward(outcome.get("value", 0.0), "a reward")
            self._record({"kind": "add", "id": trial_id} | opening)
            trial = self._ledger.trials[trial_id]
            self._record(outcome)
            return trial

    def add_all(self, trials: Iterable[Any]) -> list[Trial]:
        """Refused: see `add` and `learn`."""
        raise InvalidInput("a bandit's rounds have contexts: give them to add or learn")

    def choose(self, X: Any, available: Available = None) -> list[Any]:
        """An arm for each row of `X`, with no trials made. Give the rewards to `learn`."""
        with self._writing():
            chosen = self._policy.choose(X, available, self.seed, self._backend)
            self._record({"kind": "policy", "action": "choose"})
            return chosen

    def learn(self, X: Any, arms: Iterable[Any], rewards: Any) -> None:
        """Learn from many rounds. Only their statistics are kept, so they cannot be corrected."""
        with self._writing():
            for event in self._policy.lessons(X, arms, rewards, self._backend):
                self._record(event)

    def probabilities(self, context: Any = None, available: Available = None) -> dict[Any, float]:
        """The chance of each available arm, were `ask` called now."""
        with self._reading():
            return self._policy.probabilities(context, available)

    def predict(self, X: Any) -> tuple[Array, Array]:
        """Every arm's expected reward at each row of `X`: means and deviations, `(n, arms)`."""
        with self._reading():
            mean, std = self._policy.predict(X)
            return self._ledger.sign * mean, std

    def recommend(self, context: Any = None) -> Recommendation:
        """The arm with the best expected reward, without exploring."""
        with self._reading():
            policy = self._policy
            if policy.model is None or not policy.model.rounds:
                raise NoResults("there is nothing to recommend yet: no round has a reward")
            mean, std = policy.estimate(context)
            arm = int(mean.argmax())
            params = policy.arms.points[arm].copy()
            return Recommendation(params, self._ledger.sign * mean.item(arm), std.item(arm))

    def posterior(self, arm: Any) -> tuple[Array, Array]:
        """The mean and covariance of an arm's weights, in the user's units.

        First come the context's weights, then any kernel features', then any intercept.
        """
        with self._reading():
            index, model = self._policy.arms.index(arm), self._policy.model
            if model is None:
                raise NoResults("the number of weights is unknown until a context has been seen")
            mean, covariance = model.posterior(0 if self._settings.shared else index)
            return self._ledger.sign * mean, covariance

    def add_arm(self, arm: Any) -> None:
        """Offer a new arm, after the others. It is tried promptly."""
        with self._writing():
            policy = self._policy
            (arm,) = Arms([arm]).values
            if arm in policy.arms.indices:
                raise InvalidInput(f"there is already an arm {arm!r}")
            Arms([*policy.arms.values, arm])
            if self._log is not None:
                check_storable(arm, "an arm")
            if policy.model is not None:
                check_size(policy.groups(more_arms=1), policy.model.size)
            self._record({"kind": "policy", "action": "add_arm", "arm": arm})

    def remove_arm(self, arm: Any) -> None:
        """Withdraw an arm and forget its weights. To pause one, leave it out of `available`."""
        with self._writing():
            arms = self._policy.arms
            arm = arms.values[arms.index(arm)]
            if len(arms.values) == 1:
                raise InvalidInput(f"arm {arm!r} is the last one, and cannot be removed")
            self._record({"kind": "policy", "action": "remove_arm", "arm": arm})

    def to_dataframe(self) -> "pd.DataFrame":
        """A row per round, with its arm and its context."""
        trials = cast(list[Round], self.trials)
        arms = dict.fromkeys([*self.arms, *(trial._params["arm"] for trial in trials)])
        table = to_dataframe(Arms(list(arms)).space, list(trials))
        return table.assign(context=[trial.context for trial in trials])

    def _propose(self) -> Event:
        return self._policy.propose(None, None, self.seed)

    def _unknown(self, trial_id: int) -> UnknownTrial:
        if self._settings.history or not 0 <= trial_id < self._ledger.next_id:
            return super()._unknown(trial_id)
        return UnknownTrial(f"trial {trial_id} is settled, and history=False has forgotten it")
