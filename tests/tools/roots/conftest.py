import pytest
from filelock import FileLock
from tools.roots.making import Registry, call

from labs.inputs.archive import debian_mirror
from labs.inputs.conda import host_program
from labs.store.context import Context
from labs.store.home import Store
from support.needs import lacking, need, need_root


@pytest.fixture(scope="session")
def warm(warm_home):
    store = Store(warm_home)
    yield Context(store=store)
    store.close()


@pytest.fixture(scope="session")
def made_once(warm_home):
    """Gives the path of a file or folder that `make` writes, once for all workers."""

    def made(name, make):
        path = warm_home / "test-images" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{path}.lock"):
            if not path.exists():
                staged = path.with_name(f"new-{name}")
                call("rm", "-rf", staged)
                make(staged)
                staged.rename(path)
        return path

    return made


@pytest.fixture(scope="session")
def debian(warm, made_once):
    """A tarball of Debian 12 with apt and no compiler."""
    need_root()
    mirror = debian_mirror(warm) or lacking("a Debian mirror")
    slim = [f"--dpkgopt=path-exclude=/usr/share/{name}/*" for name in ("doc", "info", "locale", "man")]
    command = [need("mmdebstrap"), "--variant=apt", *slim, "bookworm"]
    return made_once("debian.tar", lambda path: call(*command, path, f"deb {mirror} bookworm main"))


@pytest.fixture
def registry(warm, tmp_path_factory):
    with Registry(tmp_path_factory.mktemp("registry"), host_program(warm, "crane", "crane")) as running:
        yield running
