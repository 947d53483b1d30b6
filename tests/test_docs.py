"""The manual's code blocks and the examples run as they stand, and it leaves nothing out."""

import re
import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import bayesopt_kit as bk

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"(?<!<!-- not run -->\n)^```python\n(.*?)^```", re.S | re.M)


def relative(path):
    return str(path.relative_to(ROOT))


@pytest.mark.parametrize("page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=relative)
def test_a_pages_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = "\n".join(BLOCK.findall(page.read_text()))
    exec(compile(code, str(page), "exec"), {"__name__": "page"})


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\(([^)#:]+)[#)]", page.read_text()):
            assert (page.parent / target).exists(), f"{relative(page)}: {target}"


@pytest.mark.parametrize(
    ("index", "pattern"),
    [
        ("README.md", "docs/*.md"),
        ("docs/benchmarks/index.md", "*.md"),
        ("docs/examples.md", "../examples/*.py"),
    ],
)
def test_an_index_lists_every_file(index, pattern):
    page = ROOT / index
    files = {str(path.relative_to(page.parent)) for path in page.parent.glob(pattern)}
    unlisted = {name for name in files if f"]({name})" not in page.read_text()}
    assert files
    assert unlisted <= {"index.md", "docs/index.md"}


def test_the_reference_has_every_public_name():
    listed = re.findall(r"^\.\. auto\w+:: (\w+)", (ROOT / "docs/api.md").read_text(), re.M)
    assert set(bk.__all__) - set(listed) == {"integrations"}  # Its modules are listed instead.


@pytest.mark.filterwarnings("default")
@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.py")), ids=relative)
def test_an_example_prints_or_plots(example, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(example), run_name="__main__")
    plt.close("all")
    assert capsys.readouterr().out or list(tmp_path.glob("*.png"))
