"""Our optimizers and their peers behind one small interface, each with its default settings."""

import math
from collections.abc import Callable
from typing import Any

import optuna
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

import bayesopt_kit as bk

Params = dict[str, Any]
Loss = Callable[[Params], float]

optuna.logging.set_verbosity(optuna.logging.ERROR)


class Ours:
    def __init__(self, optimizer: Any) -> None:
        self.optimizer = optimizer

    def add(self, params: Params, value: float) -> None:
        self.optimizer.add(params, value)

    def step(self, loss: Loss) -> float:
        trial = self.optimizer.ask()
        value = loss(trial.params)
        self.optimizer.tell(trial, value)
        return value


class Optuna:
    """Sees an ordinal as an integer rank, and is given the centre as its first trial."""

    def __init__(
        self, space: dict[str, Any], sampler: Any, storage: Any = None, objectives: int = 1
    ) -> None:
        self.study = optuna.create_study(
            sampler=sampler,
            storage=storage,
            study_name="benchmark",
            directions=["minimize"] * objectives,
        )
        self.ordinals = {k: p.values for k, p in space.items() if isinstance(p, bk.Ordinal)}
        self.distributions: dict[str, Any] = {}
        self.centre: Params | None = {}
        for name, parameter in space.items():
            if isinstance(parameter, bk.Float):
                self.distributions[name] = FloatDistribution(parameter.low, parameter.high)
                self.centre[name] = (parameter.low + parameter.high) / 2
            elif isinstance(parameter, bk.Ordinal):
                self.distributions[name] = IntDistribution(0, len(parameter.values) - 1)
                self.centre[name] = len(parameter.values) // 2
            else:
                self.distributions[name] = CategoricalDistribution(parameter.values)

    def add(self, params: Params, value: float) -> None:
        self.centre = None
        ranks = {name: values.index(params[name]) for name, values in self.ordinals.items()}
        self.study.add_trial(
            optuna.trial.create_trial(
                params=params | ranks, distributions=self.distributions, value=value
            )
        )

    def ask(self) -> tuple[optuna.Trial, Params]:
        if self.centre is not None:
            self.study.enqueue_trial(self.centre)
            self.centre = None
        trial = self.study.ask(self.distributions)
        params = trial.params
        return trial, params | {k: values[params[k]] for k, values in self.ordinals.items()}

    def step(self, loss: Loss) -> float:
        trial, params = self.ask()
        if math.isnan(value := loss(params)):
            self.study.tell(trial, state=optuna.trial.TrialState.FAIL)
        else:
            self.study.tell(trial, value)
        return value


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
    "optuna-gp": lambda space, seed: Optuna(space, optuna.samplers.GPSampler(seed=seed)),
    "optuna-tpe": lambda space, seed: Optuna(space, optuna.samplers.TPESampler(seed=seed)),
}
