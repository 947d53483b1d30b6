"""`bayesopt-kit run`, on small shell programs."""

import argparse
import signal
import subprocess
import sys
import tracemalloc
from pathlib import Path

import psutil
import pytest
from children import states, wait_until
from commands import SPACE, cli, folder  # noqa: F401

import bayesopt_kit as bk
from bayesopt_kit.cli import child, main
from bayesopt_kit.cli.results import ResultReader
from bayesopt_kit.cli.template import Template
from bayesopt_kit.goal import Goal

RUN = "run s.db --space space.toml"
WITH_A_HELPER = "sleep 60 & echo $! > pid.tmp; mv pid.tmp pid; wait"


def shell(script):
    """The parameter is `$1`, and the trial's number `$2`."""
    return ["sh", "-c", script, "sh", "{x}", "{trial}"]


def helper_has_ended():
    try:
        return psutil.Process(int(Path("pid").read_text())).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_rerun_finishes_the_job_with_the_points_of_an_unbroken_one():
    cli(f"{RUN} --trials 2", program=["echo", "{x}"])
    ran = cli("run s.db --trials 4 --logs logs", program=shell("echo noise >&2; echo $1"))
    unbroken = bk.minimize(lambda p: p["x"], {"x": bk.Float(0, 1)}, 4, bk.RandomSearch, seed=0)
    assert bk.load("s.db").trials == unbroken.trials
    assert ("4 done" in ran.out, ran.err.count("\n")) == (True, 2)
    assert Path("logs/trial-3.err").read_text() == "noise\n"
    assert "nothing is left" in cli(f"{RUN} --trials 4", program=["false"]).err


def test_jobs_run_side_by_side():
    meet = "touch $2; until [ -e 0 -a -e 1 -a -e 2 ]; do sleep 0.01; done; echo $1"
    cli(f"{RUN} --trials 3 --jobs 3 --trial-timeout 1m", program=shell(meet))
    assert states(bk.load("s.db")) == ["done"] * 3


def test_values_reach_the_program_as_they_are():
    text = "$(touch owned); `touch owned` * '\" {x}"
    bk.RandomSearch({"x": bk.Choice([text])}, storage="s.db")
    cli("run s.db --trials 1", program=shell('printf %s "$1" > got; echo 1'))
    assert (Path("got").read_text(), Path("owned").exists()) == (text, False)


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("", "--on=false --shape=[1,2]"),
        ("-o {on} -m {m} --m={m} net.m={m} {shape}", "-o false [1,2]"),
        ("{on} {m} {shape} out{m}/{trial} {{on}} {print}", "false  [1,2] out/7 {on} {print}"),
    ],
)
def test_arguments_are_filled_in(words, expected):
    space = {"on": bk.Choice([True, False]), "m": bk.Float(0, 1, when={"on": [True]})}
    template = Template(["echo", *words.split()], bk.Space(space | {"shape": bk.Choice([(1, 2)])}))
    assert template.fill(7, {"on": False, "shape": (1, 2)})[1:] == expected.split(" ")


def test_a_small_negative_number_does_not_pass_for_an_option():
    parser = argparse.ArgumentParser()
    parser.add_argument("--x", type=float)
    words = Template(["echo", "--x", "{x}"], bk.Space({"x": bk.Float(-1, 1)})).fill(0, {"x": -3e-9})
    assert parser.parse_args(words[1:]).x == -3e-9


@pytest.mark.parametrize(
    ("names", "pattern", "output", "expected"),
    [
        ("", None, "3\r50%\r\x1b[32m-1e-3\x1b[0m \r\n\n", -1e-3),
        ("", None, "0.5\nDone in 3 s", "last line is 'Done in 3 s'"),
        ("", None, "", "printed nothing"),
        ("", r"(\S+)% right", "1% right\n93.5% right\nbye", 93.5),
        ("loss", None, "loss=3\nloss: 2, val_loss=1\nbye", {"loss": 2}),
        ("loss", None, "loss=3\nloss = None", "must be a number"),
        ("loss", None, "loss=1,5", "must be a number"),
        ("loss ms", None, '{"ms": 1e3,"loss":-2}', {"loss": -2, "ms": 1000}),
        ("loss ms", None, "{'loss': 1}", "no ms=NUMBER"),
        ("loss ms", r"L(?P<loss>\d)|T(?P<ms>\d)", "L1 T2 L3", {"loss": 3, "ms": 2}),
    ],
)
def test_a_result_is_read_by_the_rule(names, pattern, output, expected):
    reader = ResultReader(Goal(dict.fromkeys(names.split(), "minimize") or "minimize"), pattern)
    if isinstance(expected, str):
        with pytest.raises(bk.InvalidInput, match=expected):
            reader.read(output)
    else:
        assert reader.read(output) == expected


def test_a_failed_trial_says_why_and_the_run_goes_on():
    script = "case $2 in 1) echo 1; echo no RAM >&2; exit 3;; 2) kill -9 $$;; 3) echo nan;; "
    cli(f"{RUN} --trials 5", program=shell(script + "*) echo 1;; esac"))
    reasons = [trial.reason and trial.reason.splitlines()[-1] for trial in bk.load("s.db").trials]
    assert reasons == [None, "exit status 3: no RAM", "signal 9", "the result was nan", None]


@pytest.mark.parametrize("prelude", ["", "trap '' TERM; "])
def test_the_time_limit_ends_all_that_a_trial_started(monkeypatch, prelude):
    monkeypatch.setattr(child, "GRACE_SECONDS", 0.1)
    ran = cli(f"{RUN} --trials 1 --trial-timeout 0.5", 1, shell(prelude + WITH_A_HELPER))
    assert "time limit of 0.5 s" in ran.err
    assert states(bk.load("s.db")) == ["failed"]
    wait_until(helper_has_ended)


def test_a_helper_left_behind_does_not_hold_up_the_result(monkeypatch):
    monkeypatch.setattr(child, "GRACE_SECONDS", 0.1)
    cli(f"{RUN} --trials 1", program=shell("sleep 60 & echo $! > pid; echo 2"))
    assert bk.load("s.db").best.value == 2
    wait_until(helper_has_ended)


def test_endless_output_takes_little_memory():
    cli("ask s.db --space space.toml")
    flood = "head -c 50000000 /dev/zero"
    tracemalloc.start()
    try:
        cli(f"{RUN} --trials 1", program=shell(f"{flood} >&2; {flood}; echo; echo 2"))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (bk.load("s.db").best.value, peak < 25 * 10**6) == (2, True)


@pytest.mark.parametrize(
    ("options", "program", "message"),
    [
        ("--trials 1", ["no-such-program"], "no such program"),
        ("--trials 1", ["echo 1"], "separate words"),
        ("--trials 1", ["space.toml"], "not executable"),
        ("--trials 1", ["echo", "--x={X}"], "did you mean {x}"),
        ("--trials 1 --pattern '('", ["echo"], "not a regular expression"),
        ("--trials 1 --pattern loss", ["echo"], "needs a group"),
        ("--trials 1 --jobs 0", ["echo"], "at least 1"),
    ],
)
def test_a_command_that_cannot_work_makes_no_study(options, program, message):
    assert message in cli(f"{RUN} {options}", 1, program).err
    assert not Path("s.db").exists()


@pytest.mark.parametrize("program", [["./script"], ["sh", "typo.sh"], ["echo", "hello"]])
def test_a_broken_command_spends_no_budget(program):
    Path("space.toml").write_text(SPACE.replace("high = 1", "high = 1, default = 0.25"))
    Path("script").write_text("echo 1")  # It has no #! line.
    Path("script").chmod(0o755)
    cli(f"{RUN} --trials 6", 1, program)
    assert "6 done" in cli(f"{RUN} --trials 6", program=["echo", "{x}"]).out
    assert 0.25 in [trial.value for trial in bk.load("s.db").trials]


def test_failures_stay_once_the_command_has_worked():
    script = "case $2 in 0) until [ -e 6 ]; do sleep 0.01; done;; [56]) touch $2; echo 1;; esac"
    assert main([*RUN.split(), "--trials=7", "--jobs=2", "--", *shell(script)]) == 0
    assert states(bk.load("s.db")) == ["failed"] * 5 + ["done"] * 2


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_run_that_is_stopped_ends_its_programs_and_resumes(number):
    program = shell(f"[ $2 = 0 ] && echo 1 || {{ {WITH_A_HELPER}; }}")
    command = [sys.executable, "-m", "bayesopt_kit", *RUN.split(), "--trials=2", "--", *program]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        wait_until(Path("pid").exists)
        process.send_signal(number)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode == (-number if number == signal.SIGKILL else 130)
    wait_until(helper_has_ended)
    cli("run s.db --trials 2", program=["echo", "{x}"])
    study = bk.load("s.db")
    assert states(study) == ["done", "interrupted", "done"]
    assert study.trials[1].params == study.trials[2].params
