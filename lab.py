#!/usr/bin/env python3
"""Runs lab from a checkout, preparing .venv on first use. `--test` runs its tests, with pytest's options."""

from __future__ import annotations

import compileall
import contextlib
import hashlib
import importlib.util
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PROGRAMS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = PROGRAMS / "python"
SITE_PACKAGES = (
    VENV / ("Lib" if os.name == "nt" else "lib/python{}.{}".format(*sys.version_info)) / "site-packages"
)
OLDEST_PYTHON = (3, 10)
# Runs a pip that is not installed. Ubuntu 22.04's needs distutils, of which its Python has only a part.
RUN_PIP = """
import runpy, sys
wheel, *more = sys.argv.pop(1).splitlines()
sys.path.insert(0, wheel)
if more:
    import distutils
    distutils.__path__ += more
runpy.run_module("pip", run_name="__main__")
"""


def give_up(message: str) -> None:
    print(f"lab: {message}", file=sys.stderr)
    sys.exit(125)


def attempt(*command: str | Path, cwd: Path | None = None) -> str | None:
    """Run a command, printing a dot each second. Gives its output if it fails."""
    with subprocess.Popen(command, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        while True:
            print(".", end="", file=sys.stderr, flush=True)
            with contextlib.suppress(subprocess.TimeoutExpired):
                output = process.communicate(timeout=1)[0]
                return output.decode(errors="replace") if process.returncode else None


def require(
    failure: str,
    *command: str | Path,
) -> None:
    output = attempt(*command)
    if output is not None:
        print("", *output.splitlines()[-20:], sep="\n", file=sys.stderr)
        give_up(f"{failure}; its message is above.")


def install_pip() -> None:
    """Debian and Ubuntu ship Python with neither ensurepip nor pip. Any pip will do to fetch the newest."""
    failure = "pip could not be installed"
    if importlib.util.find_spec("ensurepip"):
        require(failure, PYTHON, "-I", "-m", "ensurepip")
        return
    install = ("install", "--target", str(SITE_PACKAGES), "pip")
    if importlib.util.find_spec("pip"):
        require(failure, sys.executable, "-m", "pip", *install)
        return
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        unpack_debians_pip(folder)
        paths = (*folder.glob("usr/share/python-wheels/pip-*.whl"), *folder.glob("usr/lib/python3.*/distutils"))
        require(failure, PYTHON, "-I", "-c", RUN_PIP, "\n".join(map(str, paths)), *install)


def unpack_debians_pip(folder: Path) -> None:
    """With the machine's apt, which checks signatures. It takes no root, and changes nothing outside `folder`."""
    if not shutil.which("apt-get"):
        print(file=sys.stderr)
        give_up("this Python has neither ensurepip nor pip, and there is no apt to fetch pip with.")
    packages = ["python3-pip-whl", *(["python3-distutils"] if sys.version_info < (3, 12) else [])]
    if attempt("apt-get", "download", *packages, cwd=folder) is not None:
        # The machine's lists of packages are missing or out of date, so make our own.
        (folder / "lists/partial").mkdir(parents=True)
        own = [f"--option=Dir::State::Lists={folder}/lists", f"--option=Dir::Cache={folder}"]
        # It fails for one bad source among good ones, and for hooks that need root.
        problem = attempt("apt-get", *own, "--option=Acquire::Languages=none", "update")
        if failed := attempt("apt-get", *own, "download", *packages, cwd=folder):
            print(f"\n{problem or ''}{failed}", end="", file=sys.stderr)
            give_up("apt could not fetch pip. To install it: sudo apt install python3-venv")
    for package in folder.glob("*.deb"):
        require("dpkg could not unpack pip", "dpkg", "--extract", package, folder)


def prepare(with_test_tools: bool) -> None:
    """Install the checkout into .venv, unless that was done for this pyproject.toml in this place."""
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + os.fsencode(ROOT)).hexdigest()
    stamp = VENV / "lab-installed"
    done = stamp.read_text().split() if stamp.exists() else []
    if wanted in done and ("dev" in done or not with_test_tools):
        return
    print(f"Preparing {VENV}", end="", file=sys.stderr, flush=True)
    venv.create(VENV, symlinks=os.name != "nt")
    if not (SITE_PACKAGES / "pip").exists():
        install_pip()
    project = f"{ROOT}[dev]" if with_test_tools else str(ROOT)
    require("pip could not install what lab needs", PYTHON, "-I", "-m", "pip", "install", "--editable", project)
    compileall.compile_dir(ROOT / "labs", quiet=2)  # as pip does for a wheel
    stamp.write_text(f"{wanted} dev" if with_test_tools else wanted)
    print(file=sys.stderr)


def run_to_its_end(command: list[str]) -> int:
    """Ctrl-C reaches the command too, which must be left to clean up: `subprocess.call` would kill it."""
    signal.signal(signal.SIGINT, lambda *_: None)
    return subprocess.call(command)


def main() -> None:
    if sys.version_info < OLDEST_PYTHON:
        give_up("Python 3.10 or later is needed.")
    testing = sys.argv[1:2] == ["--test"]
    try:
        prepare(testing)
    except KeyboardInterrupt:
        sys.exit(130)
    except PermissionError as error:
        give_up(f"{error.filename} is not writable. Copy the checkout to a folder of your own.")
    if testing:
        os.chdir(ROOT)
        command = [str(PROGRAMS / "pytest"), "--numprocesses=2", *sys.argv[2:]]
    else:
        command = [str(PROGRAMS / "lab"), *sys.argv[1:]]
    if os.name == "nt":  # whose exec does not wait
        sys.exit(run_to_its_end(command))
    os.execv(command[0], command)


if __name__ == "__main__":
    main()
