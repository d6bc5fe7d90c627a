"""Finding a daemon that runs Windows containers, and what its build of Windows can run."""

from __future__ import annotations

import re
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from labs.engines.choice import hosts_for, named_host
from labs.model.errors import LabError
from labs.model.settings import Host
from labs.store.context import Context

if TYPE_CHECKING:
    from labs.engines.docker.daemon import Daemon

BUILDS = {"ltsc2019": 17763, "ltsc2022": 20348, "ltsc2025": 26100}
"""Of each Server Core image. A host runs those that are no newer than itself."""


class NoWindowsHost(LabError):
    pass


def find_daemon(ctx: Context, host: str | None, *, needs_gpu: bool = False) -> Daemon:
    """The one that was named; else this machine's; else a Windows host in the settings."""
    from labs.engines.docker.daemon import Daemon

    candidates: list[tuple[str, Host | None]] = [(host, named_host(ctx, host))] if host else [("", None)]
    if not host:
        with_gpu = hosts_for(ctx, "windows", True) if needs_gpu else {}
        others = [entry for entry in hosts_for(ctx, "windows", False).items() if entry[0] not in with_gpu]
        candidates = [*with_gpu.items(), *candidates, *others]
    problems = []
    for label, remote in candidates:
        where = "The daemon that --host names" if host else f"The host {label}" if remote else "Docker here"
        try:
            daemon = Daemon(ctx, remote)
        except LabError as error:
            if host:
                raise
            here = f"No Docker daemon answers here. {error.fix if sys.platform == 'win32' else ''}".strip()
            problems.append(f"{where}: {error.cause}" if remote else here)
            continue
        if daemon.os == "windows":
            if remote and not host:
                ctx.observer.note(f"Using the host {label}")
            return daemon
        problems.append(f"{where} runs {daemon.os.title()} containers.")
    raise NoWindowsHost(" ".join(problems))


def base_and_isolation(
    info: Mapping[str, Any], tag: str | None, isolation: str | None, *, needs_gpu: bool = False
) -> tuple[str, str]:
    """Whichever of the two the recipe leaves open, by Microsoft's compatibility table."""
    found = re.match(r"10\.0[. ](\d+)", info.get("OSVersion") or info.get("KernelVersion") or "")
    build = int(found[1]) if found else 0
    # Not the newest that fits: most hosts then share one base, and so one entry in a lock.
    tag = tag or ("ltsc2022" if build >= BUILDS["ltsc2022"] else "ltsc2019")
    if build < BUILDS[tag]:
        raise LabError(
            f"The host's Windows (build {build or 'unknown'}) is older than Server Core {tag} ({BUILDS[tag]}).",
            "Use a newer host, with --host.",
        )
    shares_kernel = build == BUILDS[tag] or tag != "ltsc2019"
    if isolation == "process" and not shares_kernel:
        raise LabError(
            f"Windows build {build} runs Server Core {tag} only with Hyper-V isolation.",
            "Leave `isolation` out of the recipe, or use Windows 11 or Server 2022.",
        )
    wants_process = needs_gpu or info.get("Isolation") == "process"
    return tag, isolation or ("process" if shares_kernel and wants_process else "hyperv")
