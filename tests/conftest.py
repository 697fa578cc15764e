import gc
import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis.configuration import set_hypothesis_home_dir

from support.depot import Depot
from support.lab import Lab
from support.model_server import ModelServer
from support.postgres_server import PostgresServer, lacking
from support.programs import require
from support.project import Project

# No test writes into the checkout, and one that fills the disk must not leave half a bytecode file anywhere.
sys.dont_write_bytecode = True
os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
set_hypothesis_home_dir(Path(sys.prefix) / "hypothesis")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
gc.set_threshold(100_000)  # as the command does: most objects are those of imports, and last


@pytest.hookimpl(wrapper=True, optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than the cores, since many tests wait for a server or a timeout."""
    return (yield) + 1


def pytest_collection_finish():
    """The imports and the tests themselves last to the end, so the garbage collector need not look at them again."""
    gc.freeze()


def pytest_sessionfinish():
    gc.collect()  # pytest reports what was left unclosed, and would then go through the rest five times more
    gc.freeze()


@pytest.fixture(autouse=True)
def _own_environment(monkeypatch, tmp_path):
    """No test sees the developer's settings or threads, or reaches a real model."""
    for name in list(os.environ):
        if name.startswith(("STEPWELL_", "OPENAI_", "LANGSMITH_", "LANGCHAIN_", "OTEL_")) and "_TEST_" not in name:
            monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "user-data"))


@pytest.fixture(scope="session")
def postgres():
    require(not lacking(), lacking())
    server = PostgresServer()
    yield server
    server.remove()


@pytest.fixture(params=["sqlite", "postgres"])
def db(request, tmp_path):
    """Where a new database is to be. A test that takes this runs on both kinds."""
    if request.param == "sqlite":
        return str(tmp_path / "db" / "threads.db")
    return request.getfixturevalue("postgres").empty_database()


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")


@pytest.fixture
def model_server():
    with ModelServer() as server:
        yield server


@pytest.fixture
def lab():
    return Lab()


@pytest.fixture
def depot():
    return Depot()
