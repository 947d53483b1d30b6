import os
import secrets

import pytest

import bayesopt_kit as bk

# Every optimizer that searches a space. Each must pass the contract suite.
SEARCHERS = [
    bk.RandomSearch,
    bk.BayesOpt,
    bk.SOO,
]


@pytest.fixture(params=SEARCHERS, ids=lambda kind: kind.__name__)
def searcher(request):
    return request.param


@pytest.fixture
def server():
    """A connection to the PostgreSQL server that `.ci/postgresql` starts."""
    if "TEST_POSTGRESQL_URL" not in os.environ:
        pytest.skip("needs a server: run .ci/postgresql make test")
    import psycopg

    with psycopg.connect(os.environ["TEST_POSTGRESQL_URL"], autocommit=True) as connection:
        yield connection


@pytest.fixture
def postgresql(server):
    """The URL of an empty database."""
    name = f"test_{secrets.token_hex(6)}"
    server.execute(f"CREATE DATABASE {name}")
    yield f"{os.environ['TEST_POSTGRESQL_URL'].rpartition('/')[0]}/{name}"
    server.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "study.db"


@pytest.fixture(params=["local file", "network file", "postgresql"])
def storage(request, path, monkeypatch):
    """Each kind of empty storage."""
    if request.param == "postgresql":
        return request.getfixturevalue("postgresql")
    if request.param == "network file":
        monkeypatch.setattr("bayesopt_kit.storage.address.LOCAL_FILE_SYSTEMS", set())
        monkeypatch.setenv("TEST_NETWORK_FILE", "1")  # For child processes.
    return str(path)
