"""Which engine, and which host, serves a run."""

from __future__ import annotations

import platform
import sys

from labs.engines.engine import Engine
from labs.engines.sandbox.permission import offer
from labs.model.errors import LabError, UsageError, did_you_mean
from labs.model.platform import LINUX, Cpu, Platform, host_platform
from labs.model.settings import Host
from labs.store.context import Context

ENGINES = ("auto", "sandbox", "docker")
"""Those for Linux containers."""
WINE = "wine"


def named_host(ctx: Context, host: str | None) -> Host | None:
    """A host in the settings by its name, else a URL or a Docker context."""
    return None if host is None else ctx.settings.hosts.get(host, Host(url=host))


def hosts_for(ctx: Context, os: str, needs_gpu: bool) -> dict[str, Host]:
    """The hosts in the settings that can serve a run. Those with a GPU come last: other runs have no choice."""
    able = [(name, host) for name, host in ctx.settings.hosts.items() if host.os == os and host.gpu >= needs_gpu]
    return dict(sorted(able, key=lambda entry: entry[1].gpu))


def engine_name(ctx: Context, asked: str | None, host: str | None) -> str:
    name = asked or ("docker" if host else ctx.settings.engine)
    if name not in (*ENGINES, WINE):
        raise UsageError(f"There is no engine {name!r}.", did_you_mean(name, (*ENGINES, WINE)))
    if host and name == "sandbox":
        raise UsageError("--host names a Docker daemon, and the sandbox runs only here.")
    return "docker" if host else name


def linux_engine(ctx: Context, asked: str | None, host: str | None, *, needs_gpu: bool = False) -> Engine:
    """The engine for a Linux run. `auto` takes the sandbox, else Docker, else a host in the settings."""
    if asked == WINE:
        raise UsageError("--engine wine is for Windows recipes.", "For a Linux one, add wine under [toolchain].")
    name = engine_name(ctx, asked, host).replace(WINE, "auto")  # the settings may name it for every recipe
    if platform.system() == "Windows":
        raise LabError(
            "Linux recipes do not run from Windows itself: their tools are full of Linux's links and file names.",
            "Use WSL 2: `wsl --install`, then install and run lab inside it.",
        )
    if name == "sandbox":
        return sandbox_engine(ctx, may_ask=True)
    if host:
        return docker_engine(ctx, named_host(ctx, host))
    hosts = hosts_for(ctx, "linux", needs_gpu).items()
    here: list[tuple[str, Host | None]] = [(kind, None) for kind in ENGINES[1:] if name in ("auto", kind)]
    candidates = [*here, *hosts]
    if needs_gpu and hosts and not has_gpu():
        candidates = [*hosts, *here]
    problems: list[LabError] = []
    for label, remote in candidates:
        try:
            engine = sandbox_engine(ctx) if label == "sandbox" and not remote else docker_engine(ctx, remote)
        except LabError as error:
            problems.append(error)
            continue
        if remote or problems:
            why = f" ({problems[0].cause})" if problems else ""
            place = f"the host {label}" if remote else "the sandbox" if label == "sandbox" else "Docker"
            ctx.observer.note(f"Using {place}{why}")
        return engine
    if any(offer(ctx, problem) for problem in problems):
        return sandbox_engine(ctx)
    raise LabError("\n".join(error.cause for error in problems), problems[0].fix)


def has_gpu() -> bool:
    from labs.engines.gpu import find_gpus

    try:
        return bool(find_gpus(()))
    except LabError:
        return False


def sandbox_engine(ctx: Context, *, may_ask: bool = False) -> Engine:
    """The sandbox. With `may_ask`, the user is offered a change to the machine that allows it."""
    if sys.platform == "linux" and host_platform() in (LINUX, Platform("linux", Cpu.ARM64)):
        from labs.engines.sandbox.engine import Sandbox

        try:
            return Sandbox(ctx)
        except LabError as error:
            if not (may_ask and offer(ctx, error)):
                raise
        return Sandbox(ctx)
    raise LabError("The sandbox runs only on Linux, on x86-64 or arm64.", "Use Docker, here or with --host.")


def docker_engine(ctx: Context, host: Host | None) -> Engine:
    from labs.engines.docker.daemon import Daemon
    from labs.engines.docker.engine import Docker

    daemon = Daemon(ctx, host)
    if daemon.os != "linux":
        raise LabError(
            "This Docker daemon runs Windows containers.", "Switch it to Linux containers, or use --host."
        )
    return Docker(daemon)
