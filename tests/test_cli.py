"""The command line, apart from `run`."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from commands import SPACE, cli, folder  # noqa: F401

import bayesopt_kit as bk
from bayesopt_kit.cli.space_file import read_declaration

MANUAL = Path(__file__).parent.parent / "docs" / "command-line.md"
SEVERAL = """
optimizer = "random"
direction = { loss = "minimize", speed = "maximize" }
constraints.ram = { high = 8 }
parameters.x = { type = "float", low = 0, high = 1 }
"""


def declare(text):
    Path("other.toml").write_text(text, encoding="utf-8")
    return "other.toml"


def test_asked_trials_wait_for_their_results():
    asked = cli("ask s.db --space space.toml -n 4").json
    assert [trial["id"] for trial in asked] == [0, 1, 2, 3]
    assert [trial["params"] for trial in asked] == [t.params for t in bk.load("s.db").trials]
    assert cli("tell s.db 0 --std 0.5 -1e-5").json[0]["value"] == -1e-5
    assert cli("tell s.db 0 -1e-5").json[0]["std"] == 0.5
    assert cli("tell s.db 1 -inf").json[0]["state"] == "failed"
    assert cli("tell s.db 2 --fail 'it broke'").json[0]["reason"] == "it broke"
    (shown,) = cli("show s.db --json").json
    assert (shown["best"]["id"], [trial["id"] for trial in shown["pending"]]) == (0, [3])
    assert "1 pending, 1 done, 2 failed" in cli("show s.db").out


def test_a_mistyped_result_is_mended():
    cli("ask s.db --space space.toml -n 2")
    cli("tell s.db 0 15")
    assert "--correct" in cli("tell s.db 0 1.5", status=1).err
    cli("tell s.db 0 1.5 --correct")
    cli("tell s.db 1 --retract")
    assert [(t.state, t.value) for t in bk.load("s.db").trials] == [
        ("done", 1.5),
        ("retracted", None),
    ]


def test_several_outcomes():
    cli(f"ask s.db --space {declare(SEVERAL)} -n 4")
    cli("tell s.db 0 loss=-1 speed=2 ram=8")
    told = cli("""tell s.db 1 '{"loss": 0, "speed": 3, "ram": 1, "more": NaN}'""").json
    assert told[0]["outcomes"]["more"] == "nan"
    cli("tell s.db 2 loss=-9 speed=9 ram=9")
    assert "expected loss=NUMBER speed=NUMBER ram=NUMBER" in cli("tell s.db 3 1", status=1).err
    assert "lacks ['ram']" in cli("tell s.db 3 loss=1 speed=1 rma=1", status=1).err
    assert cli("tell s.db 3 nan").json[0]["state"] == "failed"
    assert [trial["id"] for trial in cli("show s.db --json").json[0]["pareto_front"]] == [0, 1]
    assert "Pareto front" in cli("show s.db").out


def test_every_optimizers_study_can_be_told_and_shown():
    cli(f"ask soo.db --space {declare(SPACE.replace('random', 'soo'))}")
    unbroken = bk.SOO({"x": bk.Float(0, 1)}, seed=0)
    for number in range(6):
        unbroken.tell(unbroken.ask(), number % 3)
        cli(f"tell soo.db {number} {number % 3}")
        cli("ask soo.db")
    assert bk.load("soo.db").trials[:6] == unbroken.trials
    assert cli("show soo.db").out.startswith("SOO: minimize")

    bk.LinTS(["a", "b"], storage="bandit.db").ask([1.0])
    cli("tell bandit.db 0 1e200", status=1)
    cli("tell bandit.db 0 1")
    assert "1 done" in cli("show bandit.db").out
    assert "contexts" in cli("export bandit.db", status=1).err


def test_a_space_that_is_used_up_has_its_own_status():
    space = declare('parameters.c = { type = "choice", values = [1, 2] }')
    assert len(cli(f"ask s.db --space {space} -n 3").json) == 2
    cli("ask s.db", status=3)


def test_a_space_file_declares_all_that_is_data():
    text = """\ufeff
    direction = "maximize"
    seed = 4
    warm_start = ["old.db"]
    options = { noise = "learn", acquisition = { alpha = 2 } }
    constraints = { ram = { low = 1 } }
    [parameters]
    "net.lr" = { type = "Float", low = 1e-5, high = 1, log = true, default = 1e-3 }
    n = { type = "int", low = 1, high = 9, step = 2, when = { shape = [[8, 8]] } }
    size = { type = "ordinal", values = [1, 2.5], when = { shape = { none = true } } }
    shape = { type = "choice", values = [[8, 8], { none = true }, false], default = [8, 8] }
    epochs = 10
    """
    space = {
        "net.lr": bk.Float(1e-5, 1, log=True, default=1e-3),
        "n": bk.Int(1, 9, step=2, when={"shape": [(8, 8)]}),
        "size": bk.Ordinal([1, 2.5], when={"shape": [None]}),
        "shape": bk.Choice([(8, 8), None, False], default=(8, 8)),
        "epochs": 10,
    }
    options = {"noise": "learn", "acquisition": bk.UCB(2), "constraints": {"ram": (1, None)}}
    expected = bk.BayesOpt(space, direction="maximize", seed=4, **options)
    old = bk.RandomSearch(space, direction="maximize", storage="old.db")
    old.tell(old.ask(), 1.0)
    study = read_declaration(declare(text)).build()
    assert len(study._ledger.related) == 1
    assert study._definition() == expected._definition()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('directoin = "maximize"' + SPACE, "'directoin' is unknown; did you mean direction"),
        (SPACE + 'direction = "maximize"', "direction is under .parameters."),
        ('direction = "maximise"' + SPACE, "'maximise'"),
        (SPACE.replace("high", "hihg"), "parameter 'x': key 'hihg' is unknown; did you mean high"),
        (SPACE.replace(", high = 1", ""), "parameter 'x' lacks high"),
        (SPACE.replace("float", "flaot"), "type 'flaot' is unknown; did you mean float"),
        (SPACE.replace("high = 1", 'high = 1, log = "false"'), "log must be true or false"),
        (SPACE.replace("high = 1", 'high = "1"'), "'x': high must be a single number"),
        (SPACE.replace("x =", "net.x ="), "name with a dot in quotes"),
        (SPACE + "y = [0, 1]", "parameter 'y': write"),
        (SPACE + "y = 2024-01-01", "put it in quotes"),
        (SPACE + "y = " + "[" * 40 + "]" * 40, "parameter 'y': write"),
        (SPACE + f"y = {{ type = 'choice', values = {'[' * 40}{']' * 40} }}", "32 deep"),
        (SPACE + "y = " + "[" * 5000, "32 deep"),
        (SPACE + "y = ", "not valid TOML"),
        (SPACE + "[options]\nnoise = 0", "'noise' is unknown"),
        (SPACE + "[constraints]\nram = { max = 1 }", "'max' is unknown; expected low, high"),
        ("x = { type = 'float', low = 0, high = 1 }", "parameters go under"),
    ],
    ids=lambda text: text[-30:],
)
def test_a_mistake_in_a_space_file_is_named(text, message):
    error = cli(f"ask s.db --space {declare(text)}", status=1).err
    assert re.fullmatch(f"error: other.toml: .*{message}.*\n", error)
    assert not Path("s.db").exists()


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        *(
            (command, 1, "typo.db does not exist")
            for command in ("show typo.db", "ask typo.db", "tell typo.db 0 1", "export typo.db")
        ),
        ("import typo.db space.toml --space space.toml", 1, "no column 'x'"),
        ("import s.db absent.csv", 1, "absent.csv: No such file"),
        ("import s.db space.toml --encoding klingon", 1, "no encoding named"),
        ("import s.db s.db", 1, "--encoding"),
        ("show space.toml", 1, "not a study"),
        ("show s.db --name other", 1, "give --name one of"),
        ("tell s.db 7 1", 1, "no trial 7"),
        ("tell s.db 0 1,5", 1, "must be a number"),
        ("tell s.db 0 ''", 1, "must be a number"),
        ("tell s.db 0 loss=1", 1, "names no outcomes"),
        ("tell s.db 0", 1, "give one of"),
        ("tell s.db 0 1 --retract", 1, "give one of"),
        ("tell s.db 0 1 --correct", 1, "leave out --correct"),
        ("export s.db s.db", 1, "not overwritten"),
        ("export s.db .", 1, "not a plain file"),
        ("export s.db no/such.csv", 1, "folder does not exist"),
        ("export s.db --delimiter ab", 1, "one mark"),
        ("ask s.db -n 0", 2, "at least 1"),
        ("shwo s.db", 2, "invalid choice"),
        ("show s.db postgresql://me:secret@host/db", 2, "me:***@host"),
    ],
)
def test_a_mistake_gives_one_line_and_makes_no_file(command, status, message):
    cli("ask s.db --space space.toml")
    ran = cli(command, status=status)
    assert (ran.out, ran.err.count("\n"), message in ran.err) == ("", 1, True)
    assert {path.name.split("-")[0] for path in Path().iterdir()} == {"s.db", "space.toml"}
    assert [trial.state for trial in bk.load("s.db").trials] == ["pending"]


def test_another_space_is_refused_until_the_study_is_updated():
    cli("ask s.db --space space.toml")
    wider = declare(SPACE.replace("high = 1", "high = 2") + "n = { type='int', low=1, high=3 }")
    assert "use bayesopt-kit update" in cli(f"ask s.db --space {wider}", status=1).err
    assert "--fill" in cli(f"update s.db --space {wider}", status=1).err
    assert "changed: x, n" in cli(f"update s.db --space {wider} --fill n=2").out
    cli(f"ask s.db --space {wider}")
    assert bk.load("s.db").trials[0].params["n"] == 2


def test_import_and_export():
    Path("in.csv").write_text("Dose;Yield;Notes\n0,5;1,5;ok\n0,7;;later\n")
    ran = cli("import s.db in.csv --space space.toml --column x=Dose --column value=Yield")
    assert "Trials added: 1" in ran.out
    assert re.search("^warning: in.csv: left out 1 row.*row 3", ran.err, re.M)
    cli("export s.db out.csv --delimiter tab")
    assert Path("out.csv").read_text() == cli("export s.db").out.replace(",", "\t")
    assert "had already: 1" in cli("import s.db out.csv").out


def test_users_text_puts_no_control_code_on_the_terminal():
    nasty = "\x1b]0;title\x07\x9b2J\u202e\r"
    study = bk.RandomSearch({nasty: bk.Choice([nasty, "b"])}, storage="s.db")
    study.add({nasty: nasty}, 1.0)
    study.fail(study.ask(), nasty)
    Path("in.csv").write_text(f"a{nasty}b,value\n")
    runs = [cli(f"show s.db {flag}") for flag in ("", "--all", "--json", "--advice")]
    runs += [cli("export s.db"), cli("import s.db in.csv", 1), cli(f"show '{nasty}'", 1)]
    for ran in runs:
        assert "title" in ran.out + ran.err
        assert (ran.out + ran.err).replace("\n", "").isprintable()


def test_a_closed_pipe_is_quiet_and_reading_loads_no_heavy_library():
    cli("ask s.db --space space.toml")
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-X", "importtime", "-m", "bayesopt_kit", "show", "s.db"]
    ran = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    lines = ran.stderr.splitlines()
    assert (ran.returncode, [line for line in lines if "import time:" not in line]) == (141, [])
    assert not {line.split()[-1] for line in lines} & {"torch", "scipy", "pandas", "matplotlib"}


def test_the_manual_has_every_option():
    commands = re.findall(r"^    (\w+)  ", cli("--help").out, re.M)
    assert "run" in commands
    for command in commands:
        section = MANUAL.read_text().split(f"\n## `{command}`")[1].split("\n## ")[0]
        options = re.findall(r"^  (?:-\w[^-]*)?(--[\w-]+)", cli(f"{command} --help").out, re.M)
        assert {option for option in options if option not in section} == {"--help", "--name"}


def test_the_manuals_examples_run():
    blocks = re.findall(
        r"(?<!<!-- not run -->\n)^```sh\n(.*?)^```", MANUAL.read_text(), re.S | re.M
    )
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    subprocess.run(["sh", "-ec", "\n".join(blocks)], env=os.environ | {"PATH": path}, check=True)
    assert [t.params["dropout"] for t in bk.load("study.db").trials] == [0.1] * 7
    assert "<html" in Path("report.html").read_text()
