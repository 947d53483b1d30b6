"""Our optimizers and their peers behind one small interface, each with its default settings."""

import logging
import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import optuna
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

import bayesopt_kit as bk
from benchmarks.reference import Reference

Params = dict[str, Any]
Loss = Callable[[Params], float]

optuna.logging.set_verbosity(optuna.logging.ERROR)


class Tuner(ABC):
    @abstractmethod
    def add(self, params: Params, value: float) -> None: ...

    @abstractmethod
    def ask_batch(self, size: int) -> list[tuple[Any, Params]]:
        """For each new trial, what `tell` knows it by, and its point."""

    @abstractmethod
    def tell(self, trial: Any, value: float) -> None: ...

    def batch(self, loss: Loss, size: int) -> list[float]:
        results = [(trial, loss(params)) for trial, params in self.ask_batch(size)]
        for trial, value in results:
            self.tell(trial, value)
        return [value for _, value in results]

    def step(self, loss: Loss) -> float:
        return self.batch(loss, 1)[0]


class Ours(Tuner):
    def __init__(self, optimizer: Any) -> None:
        self.optimizer = optimizer

    def add(self, params: Params, value: float) -> None:
        self.optimizer.add(params, value)

    def ask_batch(self, size: int) -> list[tuple[Any, Params]]:
        trials = [self.optimizer.ask()] if size == 1 else self.optimizer.ask_batch(size)
        return [(trial, trial.params) for trial in trials]

    def tell(self, trial: Any, value: float) -> None:
        self.optimizer.tell(trial, value)


class Peer(Tuner):
    """Sees an ordinal as an integer rank."""

    def __init__(self, space: dict[str, Any]) -> None:
        self.ordinals = {k: p.values for k, p in space.items() if isinstance(p, bk.Ordinal)}
        self.space = space | {k: bk.Int(0, len(values) - 1) for k, values in self.ordinals.items()}

    def ranked(self, params: Params) -> Params:
        return params | {k: values.index(params[k]) for k, values in self.ordinals.items()}

    def unranked(self, params: Params) -> Params:
        return params | {k: values[params[k]] for k, values in self.ordinals.items()}


class Optuna(Peer):
    """Is given the centre as its first trial."""

    def __init__(
        self, space: dict[str, Any], sampler: Any, storage: Any = None, objectives: int = 1
    ) -> None:
        super().__init__(space)
        self.study = optuna.create_study(
            sampler=sampler,
            storage=storage,
            study_name="benchmark",
            directions=["minimize"] * objectives,
        )
        self.distributions: dict[str, Any] = {}
        self.centre: Params | None = {}
        for axis, (name, p) in zip(bk.Space(self.space).axes, self.space.items(), strict=True):
            if isinstance(p, bk.Choice):
                self.distributions[name] = CategoricalDistribution(p.values)
            else:
                kind = IntDistribution if isinstance(p, bk.Int) else FloatDistribution
                self.distributions[name] = kind(p.low, p.high, log=p.log)
                self.centre[name] = axis.value_at(0.5)

    def add(self, params: Params, value: float) -> None:
        self.centre = None
        self.study.add_trial(
            optuna.trial.create_trial(
                params=self.ranked(params), distributions=self.distributions, value=value
            )
        )

    def ask(self) -> tuple[optuna.Trial, Params]:
        if self.centre is not None:
            self.study.enqueue_trial(self.centre)
            self.centre = None
        trial = self.study.ask(self.distributions)
        return trial, self.unranked(trial.params)

    def ask_batch(self, size: int) -> list[tuple[Any, Params]]:
        return [self.ask() for _ in range(size)]

    def tell(self, trial: Any, value: float) -> None:
        if math.isnan(value):
            self.study.tell(trial, state=optuna.trial.TrialState.FAIL)
        else:
            self.study.tell(trial, value)


class Ax(Peer):
    """Starts at the centre by itself."""

    def __init__(self, space: dict[str, Any], seed: int) -> None:
        from ax import ChoiceParameterConfig, Client, RangeParameterConfig  # Slow to import.

        super().__init__(space)
        logging.disable(logging.WARNING)

        def config(name: str, p: Any) -> Any:
            if isinstance(p, bk.Choice):
                return ChoiceParameterConfig(name, list(p.values), "str", False)
            kind, scaling = "int" if isinstance(p, bk.Int) else "float", "log" if p.log else None
            return RangeParameterConfig(name, (p.low, p.high), kind, scaling=scaling)

        self.client = Client(random_seed=seed)
        self.client.configure_experiment([config(name, p) for name, p in self.space.items()])
        self.client.configure_optimization("-loss")

    def add(self, params: Params, value: float) -> None:
        self.tell(self.client.attach_trial(self.ranked(params)), value)

    def ask_batch(self, size: int) -> list[tuple[Any, Params]]:
        with warnings.catch_warnings(action="ignore"):
            trials = self.client.get_next_trials(size)
        return [(index, self.unranked(dict(params))) for index, params in trials.items()]

    def tell(self, trial: Any, value: float) -> None:
        self.client.complete_trial(trial, {"loss": value})


def suggest(trial: optuna.Trial, space: dict[str, Any]) -> Params:
    """Define-by-run, as Optuna's users write conditions. A first trial takes the centre."""
    params: Params = {}
    centre = bk.Space(space).axes if trial.number == 0 else None
    for index, (name, p) in enumerate(space.items()):
        if any(params.get(parent) not in values for parent, values in (p.when or {}).items()):
            continue
        if isinstance(p, bk.Choice):
            params[name] = trial.suggest_categorical(name, p.values)
        else:
            draw = trial.suggest_int if isinstance(p, bk.Int) else trial.suggest_float
            if centre:
                trial._fixed_params[name] = centre[index].value_at(0.5)
            params[name] = draw(name, p.low, p.high, log=p.log)
    return params


SAMPLERS = {"optuna-gp": optuna.samplers.GPSampler, "optuna-tpe": optuna.samplers.TPESampler}


TUNERS: dict[str, Callable[[dict[str, Any], int], Any]] = {
    "BayesOpt": lambda space, seed: Ours(bk.BayesOpt(space, seed=seed)),
    "random": lambda space, seed: Ours(bk.RandomSearch(space, seed=seed)),
    "reference": lambda space, seed: Ours(Reference(space, seed=seed)),
    "ax": Ax,
    "optuna-gp": lambda space, seed: Optuna(space, optuna.samplers.GPSampler(seed=seed)),
    "optuna-tpe": lambda space, seed: Optuna(space, optuna.samplers.TPESampler(seed=seed)),
}
