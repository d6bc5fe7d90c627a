"""Finding bubblewrap, and the command line that starts a sandbox with it."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from labs.engines.sandbox import permission
from labs.inputs import conda
from labs.model.errors import LabError
from labs.model.versions import version_key
from labs.store import cache
from labs.store.context import Context
from labs.store.home import digest

assert sys.platform == "linux"

NOBODY = 65534
_OLDEST = "0.8.0"  # for --disable-userns and --size
_ISOLATION = ("--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL", "--die-with-parent")
# Enough of the host to start its own programs. Binding all of "/" fails if any mount under it goes meanwhile,
# as those of Docker's containers do.
_SYSTEM_FOLDERS = ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc", "/nix/store")
_SYSTEM = tuple(word for folder in _SYSTEM_FOLDERS for word in ("--ro-bind-try", folder, folder))
_WITH_PROFILE = ("/usr/bin/bwrap", str(permission.ALLOWED_COPY))


class Bind(Struct, frozen=True):
    option: str
    source: str
    target: str


Argument = str | Bind


def is_real_root() -> bool:
    """Root of the machine, or of a container with many users; not a user who is only called root."""
    if os.geteuid() != 0:
        return False
    ranges = [list(map(int, line.split())) for line in Path("/proc/self/uid_map").read_text().splitlines()]
    return any(first <= NOBODY < first + count for first, _, count in ranges)


class Bubblewrap(Struct, frozen=True):
    program: str
    version: str
    outer: str
    """The one with which root starts `program`."""

    def command(self, arguments: Sequence[Argument]) -> tuple[list[str], list[str]]:
        """What starts bubblewrap, and the options to give it.

        A user namespace that root makes still owns the host's files, /dev/null among them. So root starts
        it as nobody, from an outer one whose only job is to put each bind where nobody can reach it.
        """
        sources = list(
            dict.fromkeys(a.source for a in arguments if isinstance(a, Bind) and a.option != "--dev-bind")
        )
        launcher, reachable = [self.program], {}
        if is_real_root():
            reachable = {source: f"/tmp/{number}" for number, source in enumerate(sources)}
            launcher = [self.outer, *_SYSTEM, "--bind", "/proc", "/proc", "--dev-bind", "/dev", "/dev"]
            launcher += ["--tmpfs", "/tmp", "--die-with-parent"]
            for source, place in (*reachable.items(), (self._prefix(), "/tmp/bwrap")):
                launcher += ["--bind", source, place]
            chroot = shutil.which("chroot", path="/usr/sbin:/usr/bin:/sbin:/bin") or "chroot"
            launcher += [chroot, f"--userspec=+{NOBODY}:+{NOBODY}", "--groups=", "/"]
            moved = f"/tmp/bwrap/{os.path.relpath(self.program, self._prefix())}"
            # AppArmor knows a program by its path, and these two have a profile.
            launcher.append(self.program if self.program in _WITH_PROFILE else moved)
        options = list(_ISOLATION)
        for a in arguments:
            options += [a] if isinstance(a, str) else [a.option, reachable.get(a.source, a.source), a.target]
        return launcher, options

    def _prefix(self) -> str:
        """The folder that holds its bin, and the lib that conda-forge's build loads from."""
        return str(Path(self.program).parent.parent)


def find_bubblewrap(ctx: Context) -> Bubblewrap:
    """lab's own copy, else the host's if it is new enough, else conda-forge's. Raises if it does not work here."""
    installed = shutil.which(str(permission.ALLOWED_COPY)) or shutil.which("bwrap")
    found = _probed(ctx, os.path.realpath(installed)) if installed else None
    found = found or _probed(ctx, _fetched(ctx))
    if found is None:
        raise LabError(f"The sandbox needs bubblewrap {_OLDEST} or later.")
    return found


def _fetched(ctx: Context) -> str:
    return conda.host_program(ctx, "bubblewrap", "bwrap")


def _probed(ctx: Context, program: str) -> Bubblewrap | None:
    """Try a bubblewrap, unless it has worked under the same confinement. None if it is too old."""
    # A profile takes the capabilities from what bubblewrap starts, and root needs them to become nobody.
    outer = _fetched(ctx) if permission.apparmor_restricts() and is_real_root() else program
    key = digest(program, os.stat(program).st_mtime_ns, permission.confinement())
    if version := cache.get(ctx.store, "sandbox", key, str):
        return Bubblewrap(program, version, outer)
    said = subprocess.run([program, "--version"], capture_output=True, text=True, check=False).stdout
    number = re.search(r"\d+(\.\d+)+", said)
    if not number or version_key(number[0]) < version_key(_OLDEST):
        return None
    found = Bubblewrap(program, number[0], outer)
    launcher, options = found.command([*_SYSTEM, "--proc", "/proc", "--dev", "/dev"])
    trial = subprocess.run(
        [*launcher, *options, "/bin/sh", "-c", ":"], capture_output=True, text=True, check=False
    )
    if trial.returncode:
        raise permission.blocked(trial.stderr.strip(), program)
    cache.put(ctx.store, "sandbox", key, found.version)
    return found
