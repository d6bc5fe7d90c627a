"""lab as users get it: installed away from the checkout, building real zfp."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from labs.inputs.archive import debian_mirror
from labs.inputs.conda import host_program
from support import CHECKOUT
from support.git import Repo
from support.needs import lacking, need, need_docker, need_root

pytestmark = pytest.mark.container

NOBODY = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}


def call(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-4000:]
    return done.stdout


@pytest.fixture
def public():
    """A folder that another user can reach, holding a copy of the project."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        shutil.copytree(CHECKOUT, folder / "project", ignore=shutil.ignore_patterns(".*", "__pycache__", "tests"))
        yield folder


def installed(public, requirement):
    python = shutil.which("python3", path="/usr/bin:/usr/local/bin") if NOBODY else sys.executable
    call(python or lacking("a Python that any user can run"), "-m", "venv", "--without-pip", public / "venv")
    call(
        sys.executable, "-m", "pip", "--python", public / "venv/bin/python", "install", "--no-compile", requirement
    )
    return public / "venv/bin/lab"


def build_zfp(program, home, *options, **how):
    env = {**os.environ, "LAB_HOME": str(home), "HOME": str(home)}
    found = json.loads(call(program, "run", "zfp", "--locked", "--json", *options, env=env, cwd="/", **how))
    assert (found["status"], found["tools"]["gcc"]) == ("passed", "11.4.0")
    assert found["tests"] == {"passed": 2, "failed": 0, "skipped": 0}
    return {file["path"]: file["sha256"] for file in found["artifacts"]}


def test_from_a_wheel_zfp_is_the_same_without_root_and_on_docker(public, warm_home):
    need_docker()
    call(sys.executable, "-m", "build", "--wheel", "--outdir", public, public / "project")
    program = installed(public, next(public.glob("*.whl")))
    unprivileged = build_zfp(program, public / "home", "--engine", "sandbox", umask=0o077, **NOBODY)
    assert "build/lib/libzfp.so.1.0.1" in unprivileged
    assert build_zfp(program, warm_home, "--engine", "docker") == unprivileged


@pytest.mark.slow
def test_from_a_git_url_zfp_is_the_same_again_offline(public):
    Repo(public / "project").commit()
    program = installed(public, f"git+{(public / 'project').as_uri()}")
    first = build_zfp(program, public / "home")
    assert first and build_zfp(program, public / "home", "--offline") == first


@pytest.mark.slow
def test_the_readmes_commands_work_for_a_user_whose_debian_has_neither_pip_nor_venv(tmp_path, warm):
    need_root()
    root = tmp_path / "root"
    packages = "--include=python3,git,ca-certificates"
    call(need("mmdebstrap"), "--variant=apt", packages, "bookworm", root, debian_mirror(warm))
    for name in ("etc/resolv.conf", "etc/ssl/certs/ca-certificates.crt"):  # as this machine reaches its mirrors
        shutil.copyfile(f"/{name}", root / name)
    shutil.copytree(CHECKOUT, root / "home/me/lab", ignore=shutil.ignore_patterns(".*", "__pycache__"))
    call("chown", "-R", "1000:1000", root / "home/me")
    # Not chroot, in which no user namespace can be made.
    enter = [host_program(warm, "bubblewrap", "bwrap"), "--bind", root, "/", "--bind", "/proc", "/proc"]
    enter += ["--dev-bind", "/dev", "/dev", "--chdir", "/home/me/lab"]
    python = [*enter, "setpriv", "--reuid=1000", "--regid=1000", "--clear-groups", "python3"]
    env = {"PATH": "/usr/bin", "HOME": "/home/me"}
    lacking_both = "from importlib.util import find_spec as has; assert not (has('pip') or has('ensurepip'))"
    call(*python, "-c", lacking_both, env=env)
    assert "zfp: passed" in call(*python, "lab.py", "run", "zfp", env=env)
    assert " passed" in call(*python, "lab.py", "--test", "tests/model/test_recipe.py", env=env)
