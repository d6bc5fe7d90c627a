"""What this machine can run, and how to mend what it cannot."""

from __future__ import annotations

import shutil
from collections.abc import Callable
from functools import partial

from msgspec import Struct

from labs.engines import choice
from labs.engines.gpu import NoGpu, find_gpus
from labs.inputs import conda
from labs.inputs.apt_mirrors import mirrors
from labs.inputs.download import without_credentials
from labs.model.errors import LabError
from labs.model.platform import LINUX
from labs.model.settings import Host, settings_path, shown_host
from labs.model.units import format_size
from labs.store.context import Context
from labs.store.parallel import in_parallel
from labs.tools.gcc import Gcc


class Check(Struct, frozen=True, kw_only=True):
    name: str
    ok: bool
    detail: str
    fix: str = ""
    is_engine: bool = False


def configured_hosts(ctx: Context, host: str | None) -> dict[str, Host]:
    """The hosts in the settings, and the one that `--host` names."""
    named = choice.named_host(ctx, host)
    return {**ctx.settings.hosts, **({host: named} if host and named else {})}


def check_machine(ctx: Context, host: str | None, *, fix: bool = False) -> list[Check]:
    hosts = configured_hosts(ctx, host)
    engines: dict[str, Callable[[], str]] = {
        "sandbox": lambda: choice.sandbox_engine(ctx, may_ask=fix).facts()["engine"],
        "docker": partial(_daemon, ctx, None),
        **{f"host {shown_host(name)}": partial(_daemon, ctx, remote) for name, remote in hosts.items()},
    }
    others: dict[str, Callable[[], str]] = {
        "gpu": _gpu,
        "conda-forge": partial(_channel, ctx),
        "debian": lambda: without_credentials(mirrors(ctx, "debian")[0]),
        "store": partial(_store, ctx),
        "settings": lambda: (
            f"{settings_path()}{'' if settings_path().exists() else ' (not there; the defaults hold)'}"
        ),
    }

    def attempt(name: str) -> Check:
        try:
            return Check(name=name, ok=True, detail=(engines | others)[name](), is_engine=name in engines)
        except LabError as error:
            return Check(name=name, ok=False, detail=error.cause, fix=error.fix, is_engine=name in engines)

    # The first may ask a question, which the others' progress would write over.
    first, *rest = [*engines, *others]
    return [attempt(first), *in_parallel(ctx, attempt, rest)]


def _daemon(ctx: Context, host: Host | None) -> str:
    from labs.engines.docker.daemon import Daemon

    facts = Daemon(ctx, host).facts()
    return f"{facts['engine']}, {facts.get('os')} containers"


def _gpu() -> str:
    try:
        facts = find_gpus(()).facts
    except NoGpu as error:
        raise LabError(error.why, "Only steps with gpu = true need one.") from error
    return f"{facts['gpu']}, driver {facts['gpu_driver']}"


def _channel(ctx: Context) -> str:
    versions = conda.available(ctx, Gcc.package.format(LINUX.conda), fresh=True)
    if not versions:
        raise LabError("The channel lists no GCC.", "Check `conda` under [mirrors] in the settings.")
    return f"GCC {versions[0]} to {versions[-1]}"


def _store(ctx: Context) -> str:
    free = shutil.disk_usage(ctx.store.lease()).free
    if free < 2**31:
        raise LabError(
            f"{ctx.store.home} has only {format_size(free)} free", "Run `lab gc --all`, or move LAB_HOME."
        )
    return f"{ctx.store.home}, {format_size(free)} free"
