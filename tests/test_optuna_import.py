"""Importing an Optuna study."""

import optuna
import pytest
from helpers import play

import bayesopt_kit as bk
from bayesopt_kit.integrations.optuna import import_study

pytestmark = pytest.mark.filterwarnings("ignore:Choices for a categorical distribution")


def run(objective, n_trials, **options):
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0), **options)
    study.optimize(objective, n_trials, catch=RuntimeError)
    return study


def line(trial):
    return trial.suggest_float("x", 0, 1)


def test_a_stored_study_comes_over_whole(tmp_path, path):
    def objective(trial):
        x = trial.suggest_float("x", 1e-3, 1, log=True)
        if trial.suggest_categorical("model", ["net", None]) == "net":
            trial.suggest_categorical("layers", [(8,), (8, 8)])
        trial.report(x / 2, 0)
        if trial.number < 2:
            raise (RuntimeError, optuna.TrialPruned)[trial.number]
        return x

    source = run(objective, 8, direction="maximize", storage=f"sqlite:///{tmp_path}/optuna.db")
    source.ask()
    import_study(source, storage=path, seed=0)
    study = bk.load(path)
    assert study.space.describe() == bk.Space({
        "x": bk.Float(1e-3, 1, log=True),
        "model": bk.Choice(["net", None]),
        "layers": bk.Choice([(8,), (8, 8)], when={"model": ["net"]}),
    }).describe()  # fmt: skip
    assert [trial.state for trial in study.trials] == ["failed", "stopped", *["done"] * 6]
    for ours, theirs in zip(study.trials, source.trials[:8], strict=True):
        assert (ours.params["x"], ours.curve) == (theirs.params["x"], theirs.intermediate_values)
    assert study.best.value == source.best_value
    play(study, 1)
    with pytest.raises(bk.InvalidInput, match="already has trials"):
        import_study(source, storage=path)
    assert len(bk.load(path).trials) == 9


@pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")
def test_objectives_and_constraints_keep_their_meaning():
    def objective(trial):
        trial.set_constraint("room", line(trial) - 0.6)
        return line(trial), line(trial) - trial.suggest_float("y", 0, 1)

    source = run(objective, 30, directions=["minimize", "maximize"])
    source.set_metric_names(["cost", "gain"])
    study = import_study(source)
    assert study.direction == {"cost": "minimize", "gain": "maximize"}
    assert {t.id for t in study.pareto_front} == {t.number for t in source.best_trials}


def test_ranges_that_changed_are_joined():
    def objective(trial):
        late = trial.number > 1
        trial.suggest_int("n", 2 * late, 6 + 2 * late, step=2)
        trial.suggest_float("y", late / 4, 1 + late / 4, step=0.5)
        return trial.suggest_float("x", late, 1 + late)

    study = import_study(run(objective, 4))
    assert dict(study.space) == {
        "n": bk.Int(0, 8, step=2),
        "y": bk.Float(0, 1.25),
        "x": bk.Float(0, 2),
    }
    assert not any(trial.outside for trial in study.trials)


def test_a_condition_may_have_two_parents():
    def objective(trial):
        if trial.suggest_int("a", 0, 1) + trial.suggest_int("b", 0, 1) == 2:
            line(trial)
        return 0

    assert import_study(run(objective, 30)).space["x"].when == {"a": [1], "b": [1]}


def test_no_value_is_invented_and_a_refusal_writes_nothing(path):
    source = run(line, 3)
    source.optimize(lambda trial: line(trial) + trial.suggest_float("late", 0, 1), 2)
    with pytest.raises(bk.InvalidInput, match="trial 0 lacks parameter 'late'"):
        import_study(source, storage=path)
    with pytest.raises(bk.InvalidInput, match="in Optuna's trial 3, unknown parameter 'late'"):
        import_study(source, {"x": bk.Float(0, 1)}, storage=path)
    with pytest.raises(bk.InvalidInput, match="fill names 'typo'"):
        import_study(source, fill={"typo": 0}, storage=path)
    assert not path.exists()
    study = import_study(source, fill={"late": 0.25}, optimizer=bk.RandomSearch)
    assert [trial.params["late"] == 0.25 for trial in study.trials] == [True] * 3 + [False] * 2


def test_a_given_space_marks_trials_outside():
    study = import_study(run(line, 10), {"x": bk.Float(0, 0.5)})
    assert {trial.outside for trial in study.trials} == {True, False}


def test_trials_that_ended_before_their_parameters_are_left_out_with_a_warning():
    def objective(trial):
        if trial.number == 1:
            raise RuntimeError
        return line(trial)

    with pytest.warns(bk.BayesOptKitWarning, match="1 failed or pruned"):
        assert len(import_study(run(objective, 3)).trials) == 2


def test_only_a_study_with_trials_or_a_space_is_taken():
    with pytest.raises(bk.InvalidInput, match="load_study returns; got a str"):
        import_study("study.pkl")
    with pytest.raises(bk.InvalidInput, match="no finished trial"):
        import_study(optuna.create_study())
    with pytest.raises(bk.InvalidInput, match="takes no direction"):
        import_study(run(line, 1), direction="maximize")
