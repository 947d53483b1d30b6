"""A bandit's answers to its user. What changes the bandit is returned as events to record."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bayesopt_kit.errors import InvalidInput
from bayesopt_kit.ledger import ADDED
from bayesopt_kit.models.linear.backend import NUMPY, Backend, Rows
from bayesopt_kit.models.linear.evidence import add_grouped
from bayesopt_kit.models.linear.model import SETTLING_ROUNDS, LinearModel
from bayesopt_kit.models.linear.moments import Moments
from bayesopt_kit.models.linear.threads import OneThread
from bayesopt_kit.optimizers.lints.contexts import Layout, as_floats, read_contexts
from bayesopt_kit.optimizers.lints.learner import Learner
from bayesopt_kit.optimizers.lints.limits import LARGEST, check_reward
from bayesopt_kit.optimizers.lints.packing import pack
from bayesopt_kit.optimizers.lints.sampler import REVISITS, Sampler, SeparateSampler, SharedSampler
from bayesopt_kit.space.axes import Array, Indices
from bayesopt_kit.storage import Event

FEW_ROWS = 256  # Up to this many are learned one by one; more are summed up, and cause a refit.
NORMALS_AT_ONCE = 2**13


class Policy(Learner):
    """The learner, with the means to act on what it knows.

    Attributes:
        stored: Whether events go to storage, and so must be plain data.
    """

    stored = False
    # A cache of the noise for some draws, from the first on, under a seed and a count.
    _noises = _lucks = np.empty(0)
    _first_draw, _noise_key = 0, (0, 0)

    def propose(self, given: Any, available: Any, seed: int) -> Event:
        """An ask's event, but for its kind and its id."""
        layout, sampler, model = self.layout, self.sampler, self.model
        # Most rounds bring one good row to a model that is ready, and can skip the full checks.
        ready = model and sampler and sampler.fit is model.fitted and not self.settings.shared
        if not (ready and sampler and layout and layout.fits(given)):
            given, layout = self._one_round(given)
            sampler, known = self._sampler(given, layout)
        else:
            known = given
        offered = None if available is None else self.arms.offered(available)
        (noise, luck), fit = self._noise(seed, sampler), sampler.fit
        one_row = known.ndim == 1
        with model.in_round() if model else OneThread():
            features = sampler.features_of_one(known) if one_row else fit.features(known)
            if luck < REVISITS and len(neglected := sampler.neglected(offered)):
                arm, origin = neglected.item(int(luck / REVISITS * len(neglected))), "neglected"
            else:
                arm, origin = sampler.pick(known, features, noise, offered), "thompson"
        context = (given if one_row else given[arm]).copy()
        if one_row:
            self.scored = context, fit, features
        return self._opening(arm, context, layout, origin)

    def _opening(self, arm: int, context: Array, layout: Layout, origin: str) -> Event:
        plain = context.tolist() if self.stored else context
        event = {"params": self.arms.points[arm], "origin": origin, "context": plain}
        return event if layout is self.layout else event | {"columns": layout.columns}

    def added(self, arm: Any, given: Any) -> Event:
        index = self.arms.index(arm)
        context, layout = self._one_round(given, one_row_will_do=True)
        self.model_for(layout)
        row = context if context.ndim == 1 else context[index]
        return self._opening(index, row.copy(), layout, ADDED)

    def probabilities(self, given: Any, available: Any) -> dict[Any, float]:
        sampler, context = self._sampler(*self._one_round(given))
        offered = self._offered(available)
        with OneThread():
            chances = sampler.probabilities(context, offered).tolist()
        return dict(zip([self.arms.values[arm] for arm in offered], chances, strict=True))

    def estimate(self, given: Any) -> tuple[Array, Array]:
        """Each arm's mean and deviation in one round. The mean is to be maximized."""
        sampler, context = self._sampler(*self._one_round(given))
        mean, std = sampler.predict(context[None])
        return mean[0], std[0]

    def predict(self, given: Any) -> tuple[Array, Array]:
        sampler, contexts = self._sampler(*self._many_rounds(given, NUMPY))
        return sampler.predict(contexts)

    def choose(self, given: Any, available: Any, seed: int, backend: Backend) -> list[Any]:
        sampler, contexts = self._sampler(*self._many_rounds(given, backend))
        rng = np.random.default_rng([seed, self.draws, 0, 1])
        chosen = sampler.choose(contexts, self._offered(available), rng, backend)
        return list(map(self.arms.values.__getitem__, chosen.tolist()))

    def lessons(self, given: Any, arms: Any, rewards: Any, backend: Backend) -> Iterator[Event]:
        """The events of a `learn`. Record each before taking the next; only the first can fail."""
        played, rewards = self.arms.index_all(arms, "arms"), self._rewards(rewards)
        given = np.empty((len(played), 0)) if given is None else given
        contexts, layout = self._read_rows(given, backend)
        self._check_rows(contexts, rounds=1, one_row_will_do=True)
        if not len(contexts) == len(played) == len(rewards):
            counts = f"{len(contexts)} contexts, {len(played)} arms and {len(rewards)} rewards"
            raise InvalidInput(f"learn needs as many of each, but got {counts}")
        model = self.model_for(layout)
        if contexts.ndim == 3 or len(played) <= FEW_ROWS or model.settling:
            layout.check_values(contexts, backend)
        if contexts.ndim == 3:
            contexts = contexts[np.arange(len(played)), played]
        groups = np.zeros_like(played) if self.settings.shared else played
        head = {"kind": "policy", "action": "learn"}
        news = {} if layout is self.layout else {"columns": layout.columns}
        if len(whole := _rows_to_keep_whole(model, len(groups))):
            rows = {"groups": groups, "contexts": contexts, "rewards": rewards}
            yield head | news | {key: self._plain(backend.get(v[whole])) for key, v in rows.items()}
            rest, news = np.delete(np.arange(len(groups)), whole), {}
            groups, contexts, rewards = groups[rest], contexts[rest], rewards[rest]
        if len(groups):
            moments = Moments.empty(model.groups, self.size(layout.width))
            add_grouped(moments, groups, contexts, rewards, (self.model or model).lift, backend)
            if not moments.bound() <= LARGEST:
                layout.check_values(contexts, backend)
            seen = np.flatnonzero(moments.counts)
            summary = {"groups": self._plain(seen), "moments": self._plain(moments.select(seen))}
            yield head | news | summary

    def _plain(self, value: Any) -> Any:
        return pack(value) if self.stored else value

    def _rewards(self, given: Any) -> Array:
        rewards = as_floats(given, "rewards")
        if rewards.ndim != 1:
            raise InvalidInput(f"rewards must be one number a row, got shape {rewards.shape}")
        if len(rewards) and not -LARGEST <= rewards.min() <= rewards.max() <= LARGEST:
            row = (abs(rewards) <= LARGEST).argmin()
            check_reward(rewards[row], f"the reward in row {row}")
        return rewards if self.ledger.sign > 0 else -rewards

    def _offered(self, available: Any) -> Indices:
        offered = self.arms.offered(available)
        return np.arange(len(self.arms.values)) if offered is None else offered

    def _one_round(self, given: Any, one_row_will_do: bool = False) -> tuple[Array, Layout]:
        context, layout = read_contexts(given, self.layout)
        if context.ndim != 1 or self.settings.shared:
            if context.shape[:-1] == (1,) and (len(self.arms.values) > 1):
                context = context[0]  # Such as a table of one row.
            self._check_rows(context, 0, one_row_will_do)
        layout.check_values(context)
        return context, layout

    def _many_rounds(self, given: Any, backend: Backend) -> tuple[Rows, Layout]:
        contexts, layout = self._read_rows(given, backend)
        self._check_rows(contexts, rounds=1)
        layout.check_values(contexts, backend)
        return contexts, layout

    def _read_rows(self, given: Any, backend: Backend) -> tuple[Rows, Layout]:
        if isinstance(given, list | tuple) and not given:  # No rows, so no columns to match.
            layout = self.layout or Layout(())
            return np.empty((0, len(self.arms.values), layout.width)), layout
        return read_contexts(given, self.layout, backend)

    def _check_rows(self, contexts: Rows, rounds: int, one_row_will_do: bool = False) -> None:
        """`rounds` is 1 if the first axis counts rounds, and 0 if there is only one."""
        arms, shape = len(self.arms.values), tuple(contexts.shape)
        one_row_will_do = one_row_will_do or not self.settings.shared
        if shape[rounds:-1] == (arms,) or (len(shape) == rounds + 1 and one_row_will_do):
            return
        per_arm = f"({'n, ' * rounds}{arms}, d), with a row for each of the {arms} arms"
        if one_row_will_do:
            wanted = f"{'(n, d)' if rounds else '(d,)'} or {per_arm}"
        else:
            wanted = f"{per_arm}, since shared weights tell arms apart only by their rows"
        raise InvalidInput(f"the context must have shape {wanted}; got {shape}")

    def _sampler(self, contexts: Rows, layout: Layout) -> tuple[Sampler, Rows]:
        """Also the contexts without the levels that the model has yet to hear of."""
        model, sampler = self.model_for(layout), self.sampler
        fit, arms = model.fit, len(self.arms.values)
        if sampler is None or sampler.fit is not fit:
            kind = SharedSampler if self.settings.shared else SeparateSampler
            sampler = kind(fit, arms, self.settings.exploration, self.newcomers)
            self.sampler = sampler
        return sampler, contexts if layout is self.layout else contexts[..., : model.width]

    def _noise(self, seed: int, sampler: Sampler) -> tuple[Array, float]:
        """This draw's normal numbers, and a uniform one.

        They are made for many draws at once: seeding takes longer than the rest of an ask.
        """
        row = self.draws - self._first_draw
        if self._noise_key != (seed, sampler.normals) or not 0 <= row < len(self._noises):
            draws = NORMALS_AT_ONCE // sampler.normals + 1
            row = self.draws % draws
            self._first_draw, self._noise_key = self.draws - row, (seed, sampler.normals)
            rng = np.random.default_rng([seed, self._first_draw, sampler.normals])
            self._noises = sampler.exploration * rng.standard_normal((draws, sampler.normals))
            self._lucks = rng.random(draws)
        return self._noises[row], self._lucks.item(row)


def _rows_to_keep_whole(model: LinearModel, rows: int) -> Indices:
    if rows <= FEW_ROWS:
        return np.arange(rows)
    # Kernel features settle on a fair sample, however the rows are sorted.
    needed = min(SETTLING_ROUNDS - model.rounds, rows) if model.settling else 0
    return np.random.default_rng(0).choice(rows, needed, replace=False)
