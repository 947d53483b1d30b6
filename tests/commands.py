"""The command line, run in this process in an empty folder."""

import io
import json
import shlex
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass

import pytest

from bayesopt_kit.cli import main

SPACE = """
optimizer = "random"
seed = 0
[parameters]
x = { type = "float", low = 0, high = 1 }
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "space.toml").write_text(SPACE)


@dataclass
class Ran:
    out: str
    err: str

    @property
    def json(self):
        lines = self.out.splitlines()
        return [json.loads(line, parse_constant=pytest.fail) for line in lines]


def cli(command, status=0, program=()):
    out, err = io.TextIOWrapper(io.BytesIO(), "utf-8", newline=""), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        returned = main([*shlex.split(command), *(["--", *program] if program else [])])
    assert returned == status, err.getvalue()
    return Ran(out.buffer.getvalue().decode(), err.getvalue())
