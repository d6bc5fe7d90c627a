import contextlib
import os
import signal
import uuid
from pathlib import Path

import pytest
from hypothesis import settings

from labs.store.context import Context
from labs.store.home import Store
from support.cli import Lab
from support.needs import need_docker

pytest_plugins = ["support.stored_runs"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Started with a script's `&`, the tests and all that they start would ignore Ctrl-C, which some of them send.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def _own_settings(monkeypatch, tmp_path_factory):
    """No test may touch the store, or depend on the git identity, of whoever runs it."""
    monkeypatch.setenv("LAB_HOME", str(tmp_path_factory.getbasetemp() / "unused-home"))
    for name in ("LAB_ENGINE", "GITHUB_ACTIONS"):
        monkeypatch.delenv(name, raising=False)
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.invalid")


@pytest.fixture(scope="session")
def warm_home(tmp_path_factory):
    """One store for all real-container tests. LAB_TEST_HOME keeps it from one test run to the next."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if os.environ.get("PYTEST_XDIST_WORKER") else base
    home = Path(os.environ.get("LAB_TEST_HOME") or shared / "home")
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    # With the usual ten, another worker's failed runs can push out a work tree that a test is about to open.
    with contextlib.suppress(FileExistsError), open(home / "settings.toml", "x") as file:
        file.write("[limits]\nwork_trees = 200\n")
    return home


@pytest.fixture
def lab(warm_home, tmp_path):
    """The real command, in an empty folder, on the shared store. Other tests' runs are there too: avoid `last`."""
    return Lab(warm_home, tmp_path)


@pytest.fixture
def cold_lab(tmp_path, tmp_path_factory):
    """The real command, in an empty folder, with an empty store."""
    return Lab(tmp_path_factory.mktemp("home"), tmp_path)


@pytest.fixture
def ctx(tmp_path_factory):
    """A context on an empty store."""
    store = Store(tmp_path_factory.mktemp("store"))
    yield Context(store=store)
    store.close()


@pytest.fixture(params=["sandbox", "docker"])
def engine(request):
    if request.param == "docker":
        need_docker()
    return request.param


@pytest.fixture
def warm(warm_home):
    """A context on the shared store."""
    with contextlib.closing(Store(warm_home)) as store:
        yield Context(store=store)


@pytest.fixture
def unique():
    """An [env] table that keeps a test's probes apart from all others on the shared store."""
    return f"[env]\nUNIQUE = '{uuid.uuid4()}'\n"
