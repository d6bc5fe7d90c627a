"""Windows' own Python under Wine, with the Windows builds of lab's dependencies."""

import subprocess
import sys
from pathlib import Path

import tomli

from labs.inputs.conda import host_program
from labs.store.folders import remove_tree
from labs.store.home import digest
from support import CHECKOUT

# For Wine 8's faults: importing _wmi and calling CopyFile2 abort, and these options are declared but refused.
_FOR_WINE = """
import _winapi, socket, sys
del _winapi.CopyFile2
sys.modules["_wmi"] = None
for name in ("TCP_KEEPIDLE", "TCP_KEEPINTVL", "TCP_KEEPCNT"):
    vars(socket).pop(name, None)
"""


def install(ctx) -> Path:
    """Gives python.exe. It is kept in the store's cache."""
    project = tomli.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    # pip reads markers as on this machine, so what only Windows needs is named here.
    wheels = [*project["dependencies"], "pytest", "hypothesis", "pywin32", "colorama", "tzdata"]
    prefix = ctx.store.cache / "windows-python" / digest(wheels)[:32]
    ctx.store.pin(prefix)
    packages = prefix / "Lib/site-packages"
    with ctx.store.lock("windows-python"), ctx.store.scratch() as scratch:
        if not (packages / "sitecustomize.py").exists():
            remove_tree(prefix)
            channel = ctx.settings.mirrors.conda or "conda-forge"
            create = [
                host_program(ctx, "micromamba", "micromamba"),
                "create",
                "-y",
                "--no-pyc",
                "-r",
                scratch / "root",
            ]
            subprocess.run(
                [*create, "-p", prefix, "--platform", "win-64", "-c", channel, "python=3.12"], check=True
            )
            pip = [sys.executable, "-m", "pip", "install", "-q", "--no-compile", "--target", packages]
            tags = ["--platform", "win_amd64", "--python-version", "3.12", "--only-binary", ":all:"]
            tags.append("--ignore-requires-python")  # which pip would hold against the Python that it runs on
            subprocess.run([*pip, *tags, *wheels], check=True)
            (packages / "lab.pth").write_text("import os, sys; sys.path.append(os.environ['LAB_CHECKOUT'])\n")
        (packages / "sitecustomize.py").write_text(_FOR_WINE)
    return prefix / "python.exe"


def windows_path(path) -> str:
    return "Z:" + str(path).replace("/", "\\")


class WindowsPython:
    def __init__(self, wine, program: Path):
        self.wine, self.program = wine, program
        folders = (program.parent, program.parent / "Library/bin")
        self.env = {"WINEPATH": ";".join(map(windows_path, folders)), "LAB_CHECKOUT": windows_path(CHECKOUT)}
        self("winecfg", "-v", "win10", program=None)

    def start(self, *arguments, cwd=None, env=None, program="python") -> subprocess.Popen:
        command = [self.wine.program, *([self.program] if program else []), *arguments]
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(command, cwd=cwd, env=self.wine.env | self.env | (env or {}), **streams)

    def __call__(self, *arguments, **options) -> subprocess.CompletedProcess:
        with self.start(*arguments, **options) as process:
            stdout, stderr = process.communicate(timeout=3000)
        return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr.decode(errors="replace"))
