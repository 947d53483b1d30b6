"""The commands and their options."""

import argparse
import math
import re
from collections.abc import Callable
from typing import Any, NoReturn

from bayesopt_kit.cli import commands

PROGRAM = "bayesopt-kit"
SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}


class UsageError(Exception):
    """The command line itself is at fault."""


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings, allow_abbrev=False)
        # By itself, argparse takes -1e-5 and -inf for options.
        self._negative_number_matcher = re.compile(r"-(\.?\d|inf|nan)", re.I)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see {self.prog} --help)")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version  # Slow to import.

        print(PROGRAM, version(PROGRAM))
        parser.exit()


def parse(argv: list[str]) -> argparse.Namespace:
    top = _Parser(prog=PROGRAM, description="Find the best parameters in few trials.")
    top.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    menu = top.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, function: Callable[[Any], None], summary: str) -> _Parser:
        parser: _Parser = menu.add_parser(name, help=summary, description=f"{name}: {summary}.")
        parser.set_defaults(command=function)
        parser.add_argument("study", metavar="STUDY", help="its file, or a postgresql:// URL")
        parser.add_argument("--name", help="which study, if the database holds several")
        return parser

    _run(command("run", commands.run, "tune a program"))
    _ask(command("ask", commands.ask, "print points to try, as JSON"))
    _tell(command("tell", commands.tell, "record, correct or retract a result"))
    _show(command("show", commands.show, "show the best trials, or advice"))
    _import(command("import", commands.import_, "add results from a CSV file"))
    _export(command("export", commands.export, "write the trials as CSV"))
    _report(command("report", commands.report, "write the plots as an HTML page"))
    _update(command("update", commands.update, "change the space, and keep the results"))

    if not argv or argv[0] not in menu.choices:
        return top.parse_args(argv or ["--help"])
    parser, rest = menu.choices[argv[0]], argv[1:]
    if argv[0] != "run":
        return parser.parse_intermixed_args(rest)
    cut = rest.index("--") if "--" in rest else len(rest)
    if not (program := rest[cut + 1 :]) and not {"-h", "--help"}.intersection(rest):
        parser.error("put the program last, after --")
    arguments = parser.parse_args(rest[:cut], argparse.Namespace(program=program))
    if arguments.trials is None and arguments.timeout is None:
        parser.error("give --trials, --timeout or both")
    return arguments


def _run(parser: _Parser) -> None:
    parser.usage = "%(prog)s STUDY [options] -- PROGRAM [ARGUMENT ...]"
    parser.epilog = (
        "In an ARGUMENT, {lr} stands for the parameter lr, and {trial} for the trial's number. "
        "If none names a parameter, each is appended as --lr=VALUE. The program prints its "
        "result as its last line or, if the space file names outcomes, as NAME=NUMBER."
    )
    add = _with_space(parser)
    add("--trials", type=count, metavar="N", help="how many the study should have finished")
    add("--jobs", type=int, default=1, metavar="N", help="how many at once; -1 for one per core")
    add("--timeout", type=time, metavar="TIME", help="start no trial after this: 90, 5m, 2h")
    add("--trial-timeout", type=time, metavar="TIME", help="end a trial after this, as failed")
    add("--pattern", metavar="REGEX", help="read the result from the group of its last match")
    add("--logs", metavar="FOLDER", help="keep each trial's output there")


def _ask(parser: _Parser) -> None:
    add = _with_space(parser)
    add("-n", "--count", type=count, default=1, metavar="N", help="how many, a line each")


def _tell(parser: _Parser) -> None:
    add = parser.add_argument
    add("id", type=int, metavar="ID", help="the trial's number")
    add("result", nargs="*", metavar="RESULT", help="a number, or NAME=NUMBER for each outcome")
    add("--std", type=float, metavar="NUMBER", help="the result's standard deviation")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--fail", nargs="?", const="failed", metavar="REASON", help="the trial gave no result")
    add("--correct", action="store_true", help="replace the result that it has")
    add("--retract", action="store_true", help="withdraw the trial")


def _show(parser: _Parser) -> None:
    add = parser.add_argument
    add("--all", action="store_true", help="list every trial")
    add("--advice", action="store_true", help="say what to use, and whether to go on")
    add("--json", action="store_true", help="print JSON")


def _import(parser: _Parser) -> None:
    add = _with_space(parser)
    add("file", metavar="FILE", help="a CSV file with a column per parameter and per outcome")
    add(
        "--column",
        type=pair,
        action="append",
        default=[],
        metavar="NAME=HEADING",
        help="read NAME from this column; with no heading, from none",
    )
    add("--encoding", default="utf-8", help="if it is not UTF-8: cp1252, utf-16, ...")
    add("--delimiter", type=delimiter, metavar="MARK", help="if it is not , ; | or tab")
    add("--decimal", metavar="MARK", help=". or , if the file leaves it in doubt")
    add("--again", action="store_true", help="also add rows that the study has already")


def _export(parser: _Parser) -> None:
    add = parser.add_argument
    add("file", nargs="?", default="-", metavar="FILE", help="by default, standard output")
    add("--delimiter", type=delimiter, default=",", metavar="MARK", help="such as ; or tab")
    add("--decimal", default=".", metavar="MARK", help=". or ,")


def _report(parser: _Parser) -> None:
    add = parser.add_argument
    add("file", nargs="?", default="report.html", metavar="FILE", help="by default, report.html")


def _update(parser: _Parser) -> None:
    add = parser.add_argument
    add("--space", required=True, metavar="FILE", help="the new space, in TOML")
    add(
        "--fill",
        type=pair,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="what a new parameter was in earlier trials",
    )


def _with_space(parser: _Parser) -> Callable[..., object]:
    parser.add_argument("--space", metavar="FILE", help="the space in TOML, to create the study")
    return parser.add_argument


# argparse names these in its errors: "invalid time value".


def count(text: str) -> int:
    if (number := int(text)) < 1:
        raise argparse.ArgumentTypeError(f"must be at least 1, got {number}")
    return number


def time(text: str) -> float:
    unit = text[-1:] if text[-1:] in SECONDS else ""
    if not 0 < (seconds := float(text.removesuffix(unit)) * SECONDS[unit]) < math.inf:
        raise argparse.ArgumentTypeError(f"must be a positive time, such as 90 or 5m; got {text}")
    return seconds


def pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} has no = after the name")
    return name, value


def delimiter(text: str) -> str:
    return "\t" if text in ("tab", r"\t") else text
