#!/usr/bin/env python3
"""Runs lab from a checkout, preparing .venv on first use. `--test` runs its tests, with pytest's options."""

from __future__ import annotations

import compileall
import hashlib
import importlib.util
import os
import signal
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PROGRAMS = VENV / ("Scripts" if os.name == "nt" else "bin")
OLDEST_PYTHON = (3, 10)


def give_up(message: str) -> None:
    print(f"lab: {message}", file=sys.stderr)
    sys.exit(125)


def prepare(with_test_tools: bool) -> None:
    """Install the checkout into .venv, unless that was done for this pyproject.toml in this place."""
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + os.fsencode(ROOT)).hexdigest()
    stamp = VENV / "lab-installed"
    done = stamp.read_text().split() if stamp.exists() else []
    if wanted in done and ("dev" in done or not with_test_tools):
        return
    print(f"Preparing {VENV} ...", file=sys.stderr)
    python = str(PROGRAMS / "python")
    if importlib.util.find_spec("ensurepip"):
        pip, with_pip = [python, "-I", "-m", "pip"], True
    else:
        # Debian and Ubuntu ship these apart from Python, and either will do.
        if not importlib.util.find_spec("pip"):
            give_up("this Python has neither ensurepip nor pip. On Debian or Ubuntu, install python3-venv.")
        pip, with_pip = [sys.executable, "-m", "pip", "--python", python], False
    venv.create(VENV, with_pip=with_pip, symlinks=os.name != "nt")
    project = f"{ROOT}[dev]" if with_test_tools else str(ROOT)
    if subprocess.call([*pip, "install", "--quiet", "--editable", project], stdout=sys.stderr):
        give_up("pip could not install what lab needs; its message is above.")
    compileall.compile_dir(ROOT / "labs", quiet=2)  # as pip does for a wheel
    stamp.write_text(f"{wanted} dev" if with_test_tools else wanted)


def run_to_its_end(command: list[str]) -> int:
    """Ctrl-C reaches the command too, which must be left to clean up: `subprocess.call` would kill it."""
    signal.signal(signal.SIGINT, lambda *_: None)
    return subprocess.call(command)


def main() -> None:
    if sys.version_info < OLDEST_PYTHON:
        give_up("Python 3.10 or later is needed.")
    testing = sys.argv[1:2] == ["--test"]
    prepare(testing)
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
