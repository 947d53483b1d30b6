import base64
import html
import json
import os
import re
import shutil
import subprocess
from xml.etree import ElementTree

import matplotlib
import pytest
from helpers import LINE, SQUARE, bowl, filled

import bayesopt_kit as bk

SCRIPT = "<script>document.title='ran'</script>"
IMAGE = '"><img src=x.png>'
# Opens the report in a frame, and writes down what the browser made of it.
INSPECTOR = """<pre></pre><iframe src="report.html" width="400" onload="
const page = this.contentDocument, root = page.documentElement;
document.querySelector('pre').textContent = JSON.stringify({
  title: page.title, text: page.body.innerText, scripts: page.scripts.length,
  images: [...page.images].map(image => image.src.startsWith('data:') && image.naturalWidth > 0),
  links: page.querySelectorAll('[href]:not([href^=data])').length,
  overflow: root.scrollWidth - root.clientWidth,
})"></iframe>"""


def report_of(study, folder, **options):
    bk.plots.write_report(study, folder / "report.html", **options)
    return (folder / "report.html").read_text(encoding="utf-8")


def headings(page):
    return re.findall("<h2>(.*?)</h2>", page)


def words_in_plots(page):
    images = map(base64.b64decode, re.findall('base64,([^"]*)', page))
    return {words for svg in images for words in ElementTree.fromstring(svg).itertext()}


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """The folder of a report on a study that is full of text that needs care."""
    space = {
        "学习率 $x^$": bk.Float(1e-3, 1, log=True),
        IMAGE: bk.Choice(["$1 or $2", "é\x00", None]),
    }
    study = bk.RandomSearch(space, direction={SCRIPT: "maximize"}, constraints={"$_$": (None, 1)})

    def measure(params):
        rate, choice = params.values()
        return {SCRIPT: rate + (choice is None), "$_$": 2 * rate}

    filled(study, 20, measure).fail(study.ask(), f"</td></table>{SCRIPT}")
    folder = tmp_path_factory.mktemp("report")
    with matplotlib.rc_context({"text.usetex": True}):  # The user's settings do not reach it.
        report_of(study, folder, title=f"</title>{SCRIPT}")
        assert matplotlib.rcParams["text.usetex"]
    return folder


def test_users_text_stays_as_it_is(awkward):
    page = (awkward / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert {"学习率 $x^$", IMAGE, "$1 or $2", r"é\x00", SCRIPT, "$_$"} <= words_in_plots(page)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_in_a_browser_without_a_network(awkward, tmp_path):
    (awkward / "inspector.html").write_text(INSPECTOR)
    flags = [
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--allow-file-access-from-files",
        "--dump-dom",
    ]
    flags += [f"--user-data-dir={tmp_path}", "--host-resolver-rules=MAP * ~NOTFOUND"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")
    command = ["chromium", *flags, (awkward / "inspector.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    seen = json.loads(html.unescape(re.search("<pre>(.*?)</pre>", dom, re.S)[1]))
    assert seen["title"] == f"</title>{SCRIPT}"
    assert seen["images"] == [True] * 5
    assert seen["scripts"] == seen["links"] == seen["overflow"] == 0
    for words in ("学习率 $x^$", IMAGE, f"</td></table>{SCRIPT}"):
        assert words in seen["text"]


@pytest.mark.parametrize("count", [0, 1])
def test_a_study_that_has_barely_begun(count, tmp_path):
    page = report_of(filled(bk.BayesOpt(SQUARE), count), tmp_path, optimum=0)
    assert f"the study has {count}" in page
    assert {"Progress", "Regret"} <= set(headings(page))


def test_several_objectives_without_a_result(tmp_path):
    study = bk.RandomSearch(LINE, direction={"a": "minimize", "b": "maximize"})
    study.fail(study.ask(), "no licence")
    page = report_of(study, tmp_path)
    assert {"Trade-off", "Progress: a", "Progress: b", "Failures"} <= set(headings(page))


@pytest.mark.parametrize("history", [True, False])
def test_a_bandit(history, tmp_path):
    bandit = bk.LinTS(["a", "b"], history=history, seed=0)
    bandit.tell(bandit.ask([1.0]), 1.0)
    assert headings(report_of(bandit, tmp_path)) == ["Progress"]


def test_a_loaded_study_without_its_rules_is_only_read(path, tmp_path):
    space = bk.Space(SQUARE, rules=[lambda p: p["x"] < p["y"]])
    filled(bk.BayesOpt(space, storage=path, seed=0), 15)
    stored = path.read_bytes()
    assert "Surface" in headings(report_of(bk.load(path), tmp_path))
    with pytest.raises(bk.InvalidInput, match="not overwritten"):
        bk.plots.write_report(bk.load(path), path)
    assert path.read_bytes() == stored


def test_a_hundred_parameters_and_a_long_choice(tmp_path):
    space = {f"p{i}": bk.Float(0, 1) for i in range(98)} | LINE | {"c": bk.Choice(range(30))}
    study = filled(bk.RandomSearch(space), 60, lambda p: bowl(p) + 3 * (p["c"] % 2))
    words = words_in_plots(report_of(study, tmp_path))
    assert "c (best 16 of 30)" in words
    assert any("lesser ones not shown" in line for line in words)


def test_a_failure_leaves_the_earlier_report(tmp_path):
    study = filled(bk.RandomSearch(LINE), 3)
    earlier = report_of(study, tmp_path)
    with pytest.raises(bk.InvalidInput, match="optimum"):
        report_of(study, tmp_path, optimum=[1, 2])
    assert [file.read_text(encoding="utf-8") for file in tmp_path.iterdir()] == [earlier]
