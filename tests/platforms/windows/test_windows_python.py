"""lab itself under Windows' own Python on Wine. Wine is not Windows, but this executes the host's side."""

import contextlib
import json
from pathlib import Path

import pytest
from platforms.windows import python as windows_python
from platforms.windows.python import CHECKOUT, windows_path
from platforms.windows.site import ACCEPT

pytestmark = pytest.mark.slow

PORTABLE = (
    *(f"model/test_{name}.py" for name in ("keys", "pinned_keys", "settings", "stored_formats", "versions")),
    *(f"diagnostics/test_{name}.py" for name in ("formats", "text", "matching")),
    *("platforms/windows", "runner/test_collect.py", "sharing/test_reader.py", "store/test_trees.py"),
    "experiments/matrix/test_axes.py",
)
# The tests in those files that need git, links or names that are not text, or that write a path into TOML.
POSIX_ONLY = (
    *("format_1_still_opens", "poses_as_a_repository", "gets_no_compiler_cache", "links_are_followed"),
    *("through_a_link", "stays_in_its_folder", "comes_back_exactly", "(test_refused and host)"),
    "is_not_read_again",  # on Windows it is
)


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


def test_the_headline_run_through_a_named_pipe(lab, python, site, zfp_site, tmp_path):
    (tmp_path / "hömé 家").mkdir()
    (tmp_path / "hömé 家/settings.toml").write_text(
        (site.home / "settings.toml").read_text().partition("[hosts")[0]
    )
    with named_pipe(python, "engine", site.daemon.url.rpartition(":")[2]) as pipe:
        run = json.loads(lab("run", "zfp-cuda-win", "--source", "zfp", "--json", *ACCEPT, pipe=pipe))
        assert (run["verdict"], run["host"]["client"]) == ("reproduced", "win32")
        stages = json.loads(lab("doctor", "--try", "--json", "--offline", status=125, pipe=pipe))["stages"]
        assert [stage["status"] for stage in stages[:2]] == ["passed", "passed"], stages
    assert "LNK1104" in lab("explain", run["id"])
    lab("share", run["id"], "-o", "bug.lab")
    assert json.loads(lab("show", "bug.lab", "--json"))["verdict"] == "reproduced"
    lab("gc", "--all")


def test_the_fast_tests(python):
    options = (
        "-q",
        "-p",
        "no:cacheprovider",
        "-p",
        "platforms.windows.in_process",
        "-m",
        "not container and not slow",
    )
    chosen = ("-k", f"not ({' or '.join(POSIX_ONLY)})", *(f"tests/{name}" for name in PORTABLE))
    done = python("-m", "pytest", *options, *chosen, cwd=CHECKOUT)
    print(done.stdout.decode(errors="replace")[-5000:])
    assert done.returncode == 0
