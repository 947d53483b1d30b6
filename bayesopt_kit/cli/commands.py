"""What each command does."""

import gc
import math
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing, contextmanager

from bayesopt_kit.cli import display
from bayesopt_kit.cli.results import ResultReader, told
from bayesopt_kit.cli.space_file import Declaration, read_declaration
from bayesopt_kit.cli.template import Template
from bayesopt_kit.cli.terminal import say, say_json
from bayesopt_kit.definition import check_same_goal
from bayesopt_kit.errors import InvalidInput, StudyMismatch
from bayesopt_kit.files.exporting import export_csv, to_csv
from bayesopt_kit.files.importing import record
from bayesopt_kit.files.numbers import Numbers
from bayesopt_kit.files.reading import parser_of, read_trials
from bayesopt_kit.loading import load
from bayesopt_kit.optimizer import Optimizer, batch_size
from bayesopt_kit.optimizers.random import RandomSearch
from bayesopt_kit.run.api import job_count
from bayesopt_kit.run.claims import logger


class Target:
    """The study that a command names. One that it declares is stored only once it is opened.

    Attributes:
        draft: Has the study's space and goal, to check the command's input against.
    """

    def __init__(self, arguments: Namespace) -> None:
        self._storage, self._name = arguments.study, arguments.name
        path = getattr(arguments, "space", None)
        self._declared: Declaration | None = None if path is None else read_declaration(path)
        self.draft = self._declared.build() if self._declared else _load(arguments)

    def open(self) -> Optimizer:
        if self._declared is None:
            return self.draft
        study = self._declared.build(storage=self._storage, name=self._name)
        if not study._ledger.next_id:
            logger.info("starting a new study in %s", self._storage)
        return study


def run(arguments: Namespace) -> None:
    from bayesopt_kit.cli.tuning import Programs, tune

    if sys.platform == "win32":
        raise InvalidInput("run needs process groups, which Windows lacks; use ask and tell")
    target = Target(arguments)
    programs = Programs(
        Template(arguments.program, target.draft.space),
        ResultReader(target.draft._goal, arguments.pattern),
        job_count(arguments.jobs) or 1,
        arguments.trial_timeout or math.inf,
        arguments.logs,
    )
    with closing(programs):
        study = target.open()
        tune(study, programs, arguments.trials or math.inf, arguments.timeout or math.inf)
    say(display.overview(study))


def ask(arguments: Namespace) -> None:
    count = batch_size(arguments.count)
    trials = Target(arguments).open().ask_batch(count)
    for trial in trials:
        say_json({"id": trial.id, "params": trial.params})
    if len(trials) < count:
        logger.warning("the space had only %d point(s) left", len(trials))


def tell(arguments: Namespace) -> None:
    without_result = arguments.retract or arguments.fail is not None
    if without_result == bool(arguments.result) or (without_result and arguments.std is not None):
        raise InvalidInput("give one of: a result, --fail or --retract")
    study = _load_trials(arguments)
    trial = study._find(arguments.id)
    if arguments.retract:
        study.retract(trial)
    elif arguments.fail is not None:
        study.fail(trial, arguments.fail)
    else:
        write = study.correct if arguments.correct else study.tell
        write(trial, told(arguments.result, study._goal), arguments.std)
    say_json(display.as_data(trial))


def show(arguments: Namespace) -> None:
    study = _load(arguments) if arguments.advice else _load_trials(arguments)
    advice = str(study.summary()) if arguments.advice else None
    if arguments.json:
        data = display.overview_data(study, arguments.all)
        say_json(data | ({"advice": advice} if advice else {}))
    else:
        if arguments.all or not advice:
            say(display.overview(study, arguments.all) + ("\n" if advice else ""))
        if advice:
            say(advice)


def import_(arguments: Namespace) -> None:
    target, path = Target(arguments), arguments.file
    columns = {name: heading or None for name, heading in arguments.column}
    form = (arguments.decimal, arguments.delimiter, arguments.encoding)
    with _without_collector():
        contents = read_trials(target.draft, path, columns, *form)
        say(record(target.open(), path, contents, arguments.again))


def export(arguments: Namespace) -> None:
    study = _load_trials(arguments)
    if arguments.file == "-":
        text = to_csv(study, arguments.delimiter, arguments.decimal)
        sys.stdout.buffer.write(text.encode())
    else:
        export_csv(study, arguments.file, delimiter=arguments.delimiter, decimal=arguments.decimal)


def report(arguments: Namespace) -> None:
    study = _load(arguments)
    from bayesopt_kit.plots import write_report  # Needs matplotlib.

    write_report(study, arguments.file)
    say(arguments.file)


def update(arguments: Namespace) -> None:
    declared, study = read_declaration(arguments.space).build(), _load(arguments)
    try:
        check_same_goal(study._goal, declared._goal)
    except StudyMismatch as mismatch:
        raise InvalidInput(f"only the parameters can be updated, and {mismatch}") from None
    if study._rule_count:
        raise InvalidInput("this study has rules, which a file cannot hold; update it in Python")
    axes, fill = {axis.name: axis for axis in declared.space.axes}, dict(arguments.fill)
    for name in axes.keys() & fill.keys():
        try:
            fill[name] = parser_of(axes[name], Numbers())(fill[name])
        except InvalidInput as error:
            raise InvalidInput(f"--fill {name}: {error}") from None
    changed = [name for name, _, _ in study.space.differences(declared.space)]
    study.update_space(declared.space, fill)
    outside = sum(trial.outside for trial in study.trials)
    say(f"Parameters changed: {', '.join(changed) or 'none'}\nTrials outside the space: {outside}")


def _load(arguments: Namespace, optimizer: type[Optimizer] | None = None) -> Optimizer:
    with _without_collector():
        return load(arguments.study, arguments.name, optimizer=optimizer)


def _load_trials(arguments: Namespace) -> Optimizer:
    """For a command that proposes nothing, and so need not have SOO retrace its search."""
    study = _load(arguments, RandomSearch)
    return _load(arguments) if display.policy(study) == "LinTS" else study


@contextmanager
def _without_collector() -> Iterator[None]:
    """It would spend a third of the time on a large study's objects, which all stay."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
