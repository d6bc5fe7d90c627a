"""Pulling and building images on a Windows daemon, which has only the legacy builder."""

from __future__ import annotations

import collections
import math
import shutil
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from labs.engines.docker.daemon import KEPT_LABEL, Daemon, docker_errors
from labs.engines.docker.transfer import tar_of
from labs.model.errors import LabError
from labs.model.units import parse_duration
from labs.store.context import Context

_GRACE_SECONDS = 3600
"""Beyond the installer's own deadline: copying it in and committing a layer of many gigabytes are slow."""
_HEARTBEAT_SECONDS = 90
_NEEDS = "The host needs the network for this, and room: see docs/how-to/windows.md. Finished images are kept."


def pull_image(daemon: Daemon, reference: str) -> None:
    """Through the `docker` command, which has the user's logins and credential helpers."""
    from python_on_whales import DockerClient, DockerException

    program = shutil.which("docker")
    if not program:
        raise LabError("Pulling Server Core needs the `docker` command.", "Install Docker's client.")

    def pull() -> Iterator[str]:
        try:
            DockerClient(client_call=[program, *daemon.client_options()]).image.pull(reference, quiet=True)
        except DockerException as error:
            raise LabError(f"{reference} could not be pulled: {(error.stderr or '').strip()}", _NEEDS) from error
        yield from ()

    _follow(daemon.ctx, f"pulling {reference.partition('@')[0]}", pull)


def build_image(
    daemon: Daemon, what: str, context: Path, tag: str, arguments: Mapping[str, str], isolation: str
) -> None:
    """Through the API: python-on-whales' builder takes no memory limit, and cannot be followed or stopped."""
    deadline = math.ceil(parse_duration(daemon.ctx.settings.limits.install))
    last: collections.deque[str] = collections.deque(maxlen=70)

    def build() -> Iterator[str]:
        with tar_of(daemon, context, lambda _: 0) as archive, docker_errors(f"build the image of {what}"):
            for message in daemon.api.build(
                fileobj=archive,
                custom_context=True,
                tag=tag,
                buildargs={**arguments, "DEADLINE": str(deadline)},
                labels={KEPT_LABEL: "windows"},
                isolation=isolation,
                # Under Hyper-V's default, Visual Studio's installer runs out.
                container_limits={"memory": 4 * 2**30} if isolation == "hyperv" else {},
                rm=True,
                forcerm=True,
                decode=True,
            ):
                for line in filter(str.strip, (message.get("stream") or message.get("error", "")).splitlines()):
                    last.append(line.rstrip())
                    yield last[-1]
            if not daemon.has_image(tag):
                raise LabError(f"The image for {what} could not be built:{_indented(last)}", _NEEDS)

    _follow(daemon.ctx, f"building the image of {what}", build, last)


def _follow(
    ctx: Context, doing: str, work: Callable[[], Iterator[str]], last: collections.deque[str] | None = None
) -> None:
    """Do `work` on a thread, so that Ctrl-C and the deadline hold however silent the daemon is."""
    began = heard = time.monotonic()
    limit = parse_duration(ctx.settings.limits.install) + _GRACE_SECONDS
    abandoned = threading.Event()
    failures: list[BaseException] = []

    def read() -> None:
        nonlocal heard
        try:
            for line in work():
                if abandoned.is_set():
                    return  # which closes the connection, and so ends the daemon's work
                if line.startswith(("Step ", "lab: ")):
                    ctx.observer.note(f"  {line.removeprefix('lab: ')}")
                    heard = time.monotonic()
        except BaseException as error:
            failures.append(error)

    thread = threading.Thread(target=read, daemon=True)
    thread.start()
    try:
        while thread.is_alive():
            thread.join(0.1)
            ctx.check_cancel()
            now = time.monotonic()
            if now - began > limit:
                raise LabError(
                    f"Docker was still {doing} after {(now - began) / 60:.0f} min.{_indented(list(last or ()))}",
                    "If the host is only slow, raise `install` under [limits] in the settings.",
                )
            if now - heard > _HEARTBEAT_SECONDS:
                ctx.observer.note(f"  Still {doing}, after {(now - began) / 60:.0f} min")
                heard = now
    finally:
        abandoned.set()
    if failures:
        raise failures[0]


def _indented(lines: collections.deque[str] | list[str]) -> str:
    return "".join(f"\n  {line}" for line in lines)
