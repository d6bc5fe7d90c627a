"""Wine as the Windows that tests can have, and conda-forge's PowerShell."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path

from labs.inputs.access import Access
from labs.inputs.archive import fetch_archive
from labs.model.recipe import Source
from support.needs import need

WHEELS = {
    "cmake==3.29.6": "915f9ccaa89a4578170f2f7096a90fe44e3f2c84e80e1b9e1172f8de796f75b8",
    "ninja==1.11.1.1": "95da904130bfa02ea74ff9c0116b4ad266174fafb1c707aa50212bc7859aebf1",
    "nvidia-cuda-nvcc==13.0.88": "7c3a32c8ca9866addfd784da363ddee2f6874d560027a296f583e86a61f2d543",
}


def wheel(ctx, requirement) -> Path:
    """The win_amd64 one."""
    return fetch_archive(ctx, Source(sha256=WHEELS[requirement], pypi=requirement), Access(None))


class Wine:
    def __init__(self, prefix: Path):
        self.program, self.drive = need("wine"), prefix / "drive_c"
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(prefix),
            "LANG": "C.UTF-8",
            "WINEPREFIX": str(prefix),
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": "winedbg.exe,mscoree,mshtml=d",
        }

    @contextlib.contextmanager
    def booted(self):
        """Its services start now, or they would hold the first command's output open."""
        quiet = {"env": self.env, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "timeout": 300}
        subprocess.run([need("wineserver"), "--persistent"], check=True, **quiet)
        try:
            subprocess.run([self.program, "wineboot", "--init"], check=True, **quiet)
            yield self
        finally:
            subprocess.run([need("wineserver"), "--kill"], check=False, **quiet)

    def start(self, root: Path, argv, env) -> subprocess.Popen:
        """With the folders in `root` at the top of drive C."""
        for link in self.drive.iterdir():
            if link.is_symlink():
                link.unlink()
        for folder in root.iterdir():
            place = self.drive / folder.name
            if place.is_dir():
                place.rename(self.drive / f"{folder.name} of Wine")
            place.symlink_to(folder)
        return subprocess.Popen(
            [self.program, *argv],
            env={**self.env, **env},
            cwd=self.drive,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )

    def kill(self, process):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


class PowerShell:
    def __init__(self, program):
        self.program = program

    def __call__(self, *arguments, env=None, cwd=None) -> subprocess.CompletedProcess:
        settings = {"DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1", "POWERSHELL_TELEMETRY_OPTOUT": "1"}
        return subprocess.run(
            [self.program, "-NoProfile", "-NonInteractive", "-File", *map(str, arguments)],
            env={**os.environ, **settings, "POWERSHELL_UPDATECHECK": "Off", **(env or {})},
            cwd=cwd,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=300,
            check=False,
        )
