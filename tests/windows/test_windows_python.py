"""lab itself under Windows' own Python on Wine. Wine is not Windows, but this executes the host's side."""

import contextlib
import json
from pathlib import Path

import pytest
from windows import python as windows_python
from windows.python import CHECKOUT, windows_path
from windows.site import ACCEPT

pytestmark = pytest.mark.slow

# The fast tests that need no POSIX program, no git and no links.
PORTABLE = ("tests/model", "tests/diagnostics")


@pytest.fixture(scope="module")
def python(wine, warm_ctx):
    return windows_python.WindowsPython(wine, windows_python.install(warm_ctx))


@pytest.fixture
def lab(python, tmp_path):
    def lab(*arguments, status=0, pipe="none"):
        env = {"LAB_HOME": windows_path(tmp_path / "hömé 家"), "DOCKER_HOST": f"npipe:////./pipe/{pipe}"}
        done = python("-m", "labs", *arguments, cwd=tmp_path, env=env)
        assert done.returncode == status, (done.stdout, done.stderr)
        return done.stdout.decode()

    return lab


@contextlib.contextmanager
def named_pipe(python, name, *port):
    with python.start(windows_path(Path(__file__).with_name("named_pipe.py")), name, *port) as server:
        assert server.stdout.readline().strip() == b"ready", server.stderr.read()
        yield name


def test_without_docker_it_says_to_start_it(lab):
    assert "Start Docker." in json.loads(lab("run", "zfp-cuda-win", "--json", status=125))["reason"]
    assert "Start Docker." in lab("doctor", "--offline", status=125)


def test_without_the_right_to_use_docker_it_names_the_group(lab, python):
    with named_pipe(python, "closed") as pipe:
        assert "docker-users" in lab("run", "zfp-cuda-win", status=125, pipe=pipe)


def test_redirected_output_is_utf_8(lab):
    assert "hömé 家" in lab("doctor", "--offline", status=125)


def test_the_headline_run_through_a_named_pipe(lab, python, site, zfp_site):
    with named_pipe(python, "engine", site.daemon.url.rpartition(":")[2]) as pipe:
        run = json.loads(lab("run", "zfp-cuda-win", "--source", "zfp", "--json", *ACCEPT, pipe=pipe))
        assert (run["verdict"], run["host"]["client"]) == ("reproduced", "win32")
        stages = json.loads(lab("doctor", "--try", "--json", "--offline", status=125, pipe=pipe))["stages"]
        assert [stage["status"] for stage in stages[:2]] == ["passed", "passed"], stages
    assert "LNK1104" in lab("explain", run["id"])
    lab("share", run["id"], "-o", "bug.lab", "--yes")
    assert json.loads(lab("show", "bug.lab", "--json"))["verdict"] == "reproduced"
    lab("gc", "--all")


def test_the_fast_tests(python):
    done = python(
        "-m", "pytest", "-q", "-m", "not container and not slow", "-p", "no:cacheprovider", *PORTABLE, cwd=CHECKOUT
    )
    assert done.returncode == 0, done.stdout.decode(errors="replace")[-5000:]
