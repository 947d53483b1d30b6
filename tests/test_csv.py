"""CSV files as people save and type them, and export that imports back."""

import csv
import math
import os

import pytest
from helpers import LINE, play

import bayesopt_kit as bk
from bayesopt_kit import EarlierTrial
from bayesopt_kit.files import sheet

SPACE = {
    "flow rate": bk.Float(0, 5000),
    "n": bk.Int(1, 9),
    "gas": bk.Choice(["Ar", "Hélium", "air, dry"]),
    "hot": bk.Choice([True, False]),
    "hours": bk.Float(0, 9, when={"hot": [True]}),
    "batch": 7,
}
HEADER = "flow rate,n,gas,hot,hours,value\n"
CLEAN = HEADER + '1234.5,3,Hélium,true,0.5,-1.125\n0.25,4,"air, dry",false,,2500\n'
EXPECTED = [
    ({"flow rate": 1234.5, "n": 3, "gas": "Hélium", "hot": True, "hours": 0.5, "batch": 7}, -1.125),
    ({"flow rate": 0.25, "n": 4, "gas": "air, dry", "hot": False, "batch": 7}, 2500.0),
]
GERMAN = (
    "flow rate;n;gas;hot;hours;value\n1.234,5;3;Hélium;WAHR;0,5;-1,125\n"
    "0,25;4;air, dry;FALSCH;;2500\n"
)
FORMS = {
    "clean": CLEAN,
    "Excel": "\ufeff" + CLEAN.replace("\n", "\r\n").replace("true", "TRUE") + ",,,,,\r\n",
    "trailing commas": CLEAN.replace("5\n", "5,\n").replace("00\n", "00,\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "German": GERMAN,
    "declared": "sep=;\n" + GERMAN,
    "declared and odd": "sep=~\n" + GERMAN.replace(";", "~"),
    "tabs": GERMAN.replace(";", "\t"),
    "French": GERMAN.replace("1.234", "1\u202f234").replace("-1", "\u22121"),
    "Swiss": CLEAN.replace("1234", "1'234"),
    "American": CLEAN.replace("1234.5", '"1,234.5"').replace("2500", '"2,500"'),
    "title": 'Runs, by gas\nn,2\n\n"Made by ""me"""\n' + CLEAN,
    "case": CLEAN.upper().replace("FLOW RATE", "Flow_Rate"),
    "padded": CLEAN.replace(",", " ,  ").replace("air ,   dry", "air, dry"),
    "comments": "# " + CLEAN + "\n# checked, twice\n",
    "joined": CLEAN.replace("-1.125\n", "-1.125\n\n\ufeff" + HEADER),
    "ints as floats": CLEAN.replace(",3,", ",3.0,").replace("0.25", "2.5E-01"),
    "inactive": CLEAN.replace("false,,", "no,n/a,"),
    "extra columns": (
        ",note,value,hot,hours,gas,n,flow rate,note,batch\n"
        '# 0,"two\nlines",-1.125,1,0.5,Hélium,3,1234.5,,7\n1,5" disc,2500,0,,"air, dry",4,0.25\n'
    ),
}


@pytest.fixture
def file(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "data.csv").write_bytes(text.encode(encoding))
        return tmp_path / "data.csv"

    return write


def results(study):
    return repr([(trial.params, trial.value) for trial in study.trials])


def record(study):
    return repr([(t.params, t.state, t.outcomes, t.std, t.reason, t.curve) for t in study.trials])


@pytest.mark.parametrize("form", FORMS)
def test_a_file_reads_as_the_clean_one_does(file, form):
    study = bk.RandomSearch(SPACE)
    bk.import_csv(study, file(FORMS[form]))
    assert results(study) == repr(EXPECTED)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_another_encoding_must_be_named(file, encoding):
    study, path = bk.RandomSearch(SPACE), file(CLEAN, encoding)
    with pytest.raises(bk.InvalidInput, match=r"not utf-8 text.*cp1252.*utf-16"):
        bk.import_csv(study, path)
    bk.import_csv(study, path, encoding=encoding)
    assert results(study) == repr(EXPECTED)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "1,2.5,Ar,no,,1", "row 4, column 'n': .*whole number"),
        (CLEAN + "\n1,2,Xe,no,,1", "row 5, column 'gas': 'Xe' is not one of"),
        (CLEAN + "1,2,Ar,yes,,1", "row 4, column 'hours': it is empty"),
        (CLEAN + "1,2,Ar,no,,85%", "row 4, column 'value': .*without the %"),
        (CLEAN + "1_0,2,Ar,no,,1", "row 4, column 'flow rate': '1_0' is not a number"),
        (CLEAN + '"1,23,4",2,Ar,no,,1', "row 4, column 'flow rate'"),
        (HEADER[:-1] + ",note\n1,2,Ar,no,,1,\n1,3,Ar,no,,1,5,", "row 3 has 8 cells"),
        (CLEAN + "1,2,Ar,no,,1,5", "row 4 has 7 cells and the header 6"),
        (HEADER[:-1] + ',note\n1,2,Ar,no,,1,"big\n1,3,Ar,no,,1,"small\n', "row 2 opens a quote"),
        ("run," + HEADER + "a,1,2,Ar,no,,1\nMean,1,2,Ar,no,,1", "row 3, column 'run': 'Mean'"),
        ("n," + CLEAN, "columns 1 and 3 are both named 'n'"),
        (
            "title\n" + CLEAN.replace("gas", "fuel"),
            "row 2: there is no column 'gas' among .*'fuel'",
        ),
        ("flow rate,n,gas,hot,value\n1,2,Ar,yes,1", "row 2: .*'hours', which has no column"),
        ("state," + HEADER + "solid,1,2,Ar,no,,1", "row 2, column 'state': 'solid'"),
        ("std," + HEADER + "-1,1,2,Ar,no,,1", "row 2, column 'std'"),
        ("batch," + HEADER + "8,1,2,Ar,no,,1", "row 2, column 'batch'"),
        ("\n\n", "it is empty"),
    ],
)
def test_a_refusal_says_where_and_adds_nothing(file, text, message):
    study = bk.RandomSearch(SPACE)
    with pytest.raises(bk.InvalidInput, match=f"data.csv: .*{message}"):
        bk.import_csv(study, file(text))
    assert study.trials == []


@pytest.mark.parametrize(
    ("text", "decimal", "value"),
    [
        ("x,value\n1,1.234", None, 1.234),
        ("x;value\n0.5;1.234", None, 1.234),
        ("x;value\n0,5;1,234", None, 1.234),
        ("x;value\n1;1.234\n1;1.234.567", None, 1234),
        ('x,value\n1,"12,34,567"', None, 1234567),
        ("x;value\n1;1.234", ",", 1234),
        ("x;value\n1;1.234", ".", 1.234),
        ("x;value\n1;1.234", None, None),
        ("x;value\n0,5;1.234", None, None),
        ("x;value\n1;1,234\n1;0,5\n1;0.5", None, None),
        ('x,value\n1,"1,234"', None, None),
    ],
)
def test_a_number_with_two_readings_needs_evidence(file, text, decimal, value):
    study = bk.RandomSearch(LINE)
    if value is None:
        with pytest.raises(bk.InvalidInput, match=r"row 2, column 'value': '1[.,]234' could be"):
            bk.import_csv(study, file(text))
    else:
        assert bk.import_csv(study, file(text), decimal=decimal).added[0].value == value


def test_failures_are_kept_and_rows_without_a_result_are_named(file):
    study = bk.RandomSearch(LINE)
    text = "x,yield\n0.1,NaN\n0.2,Failed\n0.3,\n0.4,n/a\n7,1\n"
    with pytest.warns(bk.BayesOptKitWarning, match="'yield': row 4, 5"):
        imported = bk.import_csv(study, file(text))
    assert [trial.state for trial in study.trials] == ["failed", "failed", "done"]
    assert "3 (2 failed, 1 outside the space)" in str(imported)


def test_columns_can_be_named_and_ignored(file):
    study = bk.RandomSearch(LINE)
    path = file("state,Dose (ml),a,b,SD\nsolid,0.5,1,2,0.1")
    columns = {"x": "dose (ml)", "value": "b", "std": "SD", "state": None}
    imported = bk.import_csv(study, path, columns=columns)
    assert record(study) == repr([({"x": 0.5}, "done", {"value": 2.0}, 0.1, None, {})])
    assert imported.ignored_columns == ["state", "a"]
    with pytest.raises(bk.InvalidInput, match="given for 'y'"):
        bk.import_csv(study, path, columns={"y": "a"})


def test_a_table_from_optuna(file):
    study = bk.RandomSearch(LINE)
    text = ",number,value,params_x,state\n0,0,1.5,0.1,COMPLETE\n1,1,,0.2,FAIL\n2,2,9,0.3,PRUNED\n"
    bk.import_csv(study, file(text))
    assert [(t.state, t.value) for t in study.trials] == [
        ("done", 1.5),
        ("failed", None),
        ("stopped", None),
    ]


def test_importing_again_adds_only_new_rows_and_undoes_no_mending(file, path):
    study, text = bk.RandomSearch(LINE, storage=path), "x,value\n0.1,1\n0.1,1\n0.2,99\n0.3,nan\n"
    assert len(bk.import_csv(study, file(text)).added) == 4
    study.correct(2, 9.9)
    study.retract(0)
    grown = bk.import_csv(bk.load(path), file(text + "0.1,1\n"))
    assert (len(grown.added), grown.known) == (1, 4)
    assert len(bk.import_csv(study, file(text), again=True).added) == 4


def test_pending_trials_can_be_filled_in_in_a_spreadsheet(file):
    study = bk.RandomSearch(LINE, seed=0)
    play(study, 1, lambda p: 1 / 3)
    study.ask_batch(3)
    rows = [
        f"{t.id},{t.state},{t.params['x']:.6g},{value},random"
        for t, value in zip(study.trials, ["0.333333", "2", "failed", ""], strict=True)
    ]
    text = "\n".join(["id,state,x,value,origin", *rows])
    imported = bk.import_csv(study, file(text))
    assert (imported.added, len(imported.finished), imported.known) == ([], 2, 2)
    assert [t.state for t in study.trials] == ["done", "done", "failed", "pending"]
    with pytest.raises(bk.ConflictingResult, match="row 3 differs from trial 1"):
        bk.import_csv(study, file(text.replace(",2,", ",3,")))
    bk.import_csv(study, file(f"x,value\n{study.trials[3].params['x']},5"))
    assert [t.value for t in study.trials] == [1 / 3, 2, None, 5]


TEXTS = ["=1+1", "'=1+1", "+1", "-x", "@a", "007", "1", "1,5", "True", "None", "nan", "MARCH1"]
TEXTS += ["", " a", "a", "A", "\ta", "a\r\nb", '"a"', "\0", "\ud800", "# a", "é", "(1, 2)", "total"]
VALUES = [*TEXTS, 1, 1.0, 1.5, True, None, math.inf, 2**70, (1, 2), ("=a", (None,)), ()]


@pytest.mark.parametrize("style", [{}, {"delimiter": ";", "decimal": ","}, {"delimiter": "\t"}])
def test_export_imports_back_exactly(tmp_path, style):
    space = {name: bk.Choice(VALUES) for name in ("=sum", "state", "loss", "T", "t", " a\n")}
    space |= {"id": bk.Int(0, 2**62), "outcomes.x": bk.Float(-1e300, 1e300, when={"t": ["a"]})}
    goal = {"direction": {"loss": "minimize"}, "constraints": {"std": (None, 1.0)}}
    study, copy, path = *(bk.BayesOpt(space, **goal) for _ in range(2)), tmp_path / "out.csv"
    endings = [
        {"value": {"loss": 0.1 + 0.2, "std": 5e-324, "@more": math.nan}, "std": 1.234},
        {"value": {"loss": -0.0, "std": 1e22}, "curve": {1: 0.5, 2.5: -1e-9}},
        {"state": "failed", "reason": "=cmd\n" + "long " * 30_000},
        {"state": "stopped", "curve": {3: 1.0}},
        *({"state": state} for state in ("pending", "interrupted", "retracted")),
    ]
    for index, value in enumerate(VALUES):
        params = dict.fromkeys(space, value) | {"id": 2**62 - index, "outcomes.x": -1 / 3}
        study.add_all([EarlierTrial(params, **endings[index % len(endings)])])
    bk.export_csv(study, path, **style)
    bk.import_csv(copy, path)
    assert record(copy) == record(study)
    assert bk.import_csv(study, path).known == len(VALUES)
    assert csv.field_size_limit() == 131_072


def test_exported_text_stays_text_in_a_spreadsheet(tmp_path):
    study = bk.RandomSearch({"=c": bk.Choice(TEXTS)})
    study.add_all([({"=c": text}, -1.5) for text in TEXTS])
    bk.export_csv(study, tmp_path / "out.csv")
    text = (tmp_path / "out.csv").read_text(encoding="utf-8")
    assert text.startswith("\ufeffid,state,'=c,value,")
    cells = [row[2] for row in csv.reader(text.splitlines()[1:])]
    assert len(cells) == len(TEXTS)
    assert [cell for cell in cells if cell[0] not in "'\""] == ["a", "A", "é", "total"]


def test_export_never_replaces_a_study_or_leaves_half_a_file(path, tmp_path, monkeypatch):
    study = bk.RandomSearch(LINE, storage=path)
    study.add({"x": 0.5}, 1.0)
    (tmp_path / "link.csv").symlink_to(path)
    for target in (path, tmp_path / "link.csv", f"{path}-wal"):
        with pytest.raises(bk.InvalidInput, match="is a study"):
            bk.export_csv(study, target)
    assert bk.load(path).best.value == 1.0

    def full(descriptor):
        raise OSError(28, "No space left on device")

    (tmp_path / "old.csv").write_text("old")
    before = set(tmp_path.iterdir())
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        bk.export_csv(study, tmp_path / "old.csv")
    assert ((tmp_path / "old.csv").read_text(), set(tmp_path.iterdir())) == ("old", before)


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_ROWS", "MAX_COLUMNS"])
def test_a_file_past_a_limit_is_refused(file, monkeypatch, limit):
    monkeypatch.setattr(sheet, limit, 1)
    with pytest.raises(bk.InvalidInput, match=r"(larger|more) than"):
        bk.import_csv(bk.RandomSearch(SPACE), file(CLEAN))


def test_a_run_number_is_not_taken_for_the_result(file):
    study = bk.RandomSearch(LINE)
    with pytest.raises(bk.InvalidInput, match="no column 'value' among 'Run', 'x'"):
        bk.import_csv(study, file("Run,x,\n1,0.5,0.4\n2,0.6,0.2\n"))
    bk.import_csv(study, file("loss,x\n4,0.5\n2,0.6\n"))
    assert study.best.value == 2


def test_a_trackers_crashed_and_running_rows_are_no_results(file):
    study = bk.RandomSearch(LINE)
    text = "x,loss,run_status\n0.1,0,FAILED\n0.2,5,FINISHED\n0.3,1,RUNNING\n"
    assert "3 (1 failed, 1 pending)" in str(bk.import_csv(study, file(text)))
    bk.import_csv(study, file(text.replace("1,RUNNING", "7,FINISHED")))
    assert [trial.value for trial in study.trials] == [None, 5, 7]
    assert bk.import_csv(study, file("x,value,status\n1,2,checked")).ignored_columns == ["status"]
    with pytest.raises(bk.InvalidInput, match="means something else, rename it"):
        bk.import_csv(study, file("x,value,state\n1,2,solid"))


@pytest.mark.parametrize("kind", [bk.Ordinal, bk.Choice])
def test_a_spreadsheet_may_round_to_three_digits(file, kind):
    study = bk.RandomSearch({"lr": bk.Float(1e-6, 1), "c": kind([1 / 3, 2 / 3])})
    study.add_all([EarlierTrial({"lr": 1.23456e-5, "c": 2 / 3}, state="pending")])
    bk.import_csv(study, file("id,lr,c,value\n0,1.23E-05,0.666666667,4"))
    assert [(t.params, t.value) for t in study.trials] == [({"lr": 1.23456e-5, "c": 2 / 3}, 4)]


def test_a_number_that_is_merely_close_is_another_number(file):
    study = bk.RandomSearch({"hz": bk.Float(1e6, 1e6 + 1)})
    study.add_all([EarlierTrial({"hz": 1e6 + 0.6}, state="pending"), ({"hz": 1e6}, 1000001)])
    imported = bk.import_csv(study, file("id,hz,value\n0,1000000.1,5\n1,1000000,1000005"))
    assert (len(imported.added), imported.finished, imported.known) == (2, [], 0)
