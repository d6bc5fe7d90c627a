"""The proxy in a run: how it gets into the container, and what lab makes of the lines that it prints."""

from __future__ import annotations

import contextlib
import re
import shlex
import time
from collections.abc import Iterator, Mapping
from importlib import resources
from pathlib import Path
from typing import ClassVar

from msgspec.structs import replace

from labs.engines.engine import Session, SessionWrapper, Sink
from labs.inputs import conda
from labs.inputs.locker import DAY, Locker
from labs.inputs.recorded.layer import MOUNT_POINT, recorded_layer
from labs.jobs.job import Job, RunExtension
from labs.model.errors import LabError, MissingDownload
from labs.model.lock import Entry, LockKey
from labs.model.plan import FILES_DIR, HOSTNAME, TOOLS_DIR, Layer, Outcome, Plan, PlannedStep
from labs.model.settings import is_loopback
from labs.model.snapshot import FAILURES
from labs.runner.extensions.downloads import blame
from labs.runner.extensions.downloads.trust import CA_FILE, trusting_layers
from labs.store.context import Context
from labs.tools.layer_edit import hide_dependencies

ENTER = ("/bin/bash", "-p", f"{FILES_DIR}/downloads/enter")
_PROGRAMS = f"{TOOLS_DIR}/download-proxy"
_UNUSED = ("perl", "tk", "icu", "libsqlite", "ncurses", "readline", "libcurl", "krb5", "pip", "setuptools")
_PORT = 29173
_NOT_STARTED = "lab: the download proxy did not start"
_REQUEST = re.compile(
    rb"lab: (?:recording|not recorded): ((?:download|clone|commit) https?://[!-~]+(?: \w{40})?)\n"
)
_LONGEST_LINE = 4096


class Downloads(RunExtension, frozen=True, kw_only=True):
    """Answers the steps' downloads from the lock, and refuses any other."""

    serves_downloads: ClassVar[bool] = True
    proxy: Entry = Entry()
    job: Job | None = None
    ctx: Context | None = None

    def resolve(self, ctx: Context, job: Job, locker: Locker) -> Downloads:
        locker.carry("download ")
        locker.carry("clone ")
        return replace(self, proxy=lock_proxy(ctx, job, locker), job=job, ctx=ctx)

    def fetch(self, ctx: Context) -> None:
        self.layers(ctx)

    def layers(self, ctx: Context) -> list[Layer]:
        assert self.job
        return [self.programs(ctx), recorded_layer(ctx, self.job.access(ctx), self.job.lock.recorded)]

    def programs(self, ctx: Context) -> Layer:
        return conda.layer(ctx, self.proxy, _PROGRAMS, "the download proxy", hide_dependencies, 1)

    def change_plan(self, ctx: Context, job: Job, plan: Plan) -> Plan:
        urls = [LockKey.parse(key).url for key in job.lock.recorded]
        serves_loopback = any(map(is_loopback, urls)) or (not urls and ctx.settings.names_loopback)
        return behind_proxy(ctx, plan, self.layers(ctx), MOUNT_POINT, "replay", serves_loopback=serves_loopback)

    @contextlib.contextmanager
    def wrap(self, session: Session, tools: Mapping[str, str], work: Path) -> Iterator[Session]:
        assert self.ctx and self.job
        yield ProxiedSession(session, self.ctx, self.job)


def proxy_key(job: Job) -> str:
    return f"{job.recipe.platform.for_conda.conda} download-proxy"


def lock_proxy(ctx: Context, job: Job, locker: Locker) -> Entry:
    specs = ["python 3.12.* *_cpython", "h11", "trustme", "git"]
    return locker.entry(
        proxy_key(job),
        lambda: conda.solve(
            ctx, "the download proxy", specs, without=_UNUSED, platform=job.recipe.platform.for_conda
        ),
        names=["download-proxy"],
        fresh_for=30 * DAY,
    )


def behind_proxy(
    ctx: Context, plan: Plan, layers: list[Layer], folder: str, mode: str, *, serves_loopback: bool
) -> Plan:
    """The plan with a proxy in each step that answers from `folder`, and variables that lead programs to it."""
    env = dict.fromkeys(("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"), f"http://127.0.0.1:{_PORT}")
    env |= dict.fromkeys(
        ("no_proxy", "NO_PROXY"), "" if serves_loopback else f"localhost,127.0.0.1,::1,{HOSTNAME}"
    )
    trust = ("SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "REQUESTS_CA_BUNDLE", "PIP_CERT")
    env |= dict.fromkeys((*trust, "CARGO_HTTP_CAINFO", "NODE_EXTRA_CA_CERTS"), CA_FILE)
    env |= {"SYSTEM_WGETRC": f"{FILES_DIR}/downloads/wgetrc", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
    # A reply starts only when lab has the whole file.
    env |= dict.fromkeys(("PIP_TIMEOUT", "CARGO_HTTP_TIMEOUT", "UV_HTTP_TIMEOUT"), "3600")
    start = [
        f"{_PROGRAMS}/bin/python",
        "-I",
        "-B",
        f"{FILES_DIR}/downloads/proxy.py",
        folder,
        str(_PORT),
        CA_FILE,
        mode,
    ]
    enter = [
        f"(exec -c {shlex.join(start)}) || {{ echo '{_NOT_STARTED}'; exit 125; }}",
        # The recipe's own [env] comes first.
        *(f"export {name}={shlex.quote(value)}" for name, value in env.items() if name not in plan.env),
        'exec "$@"\n',
    ]
    files = {
        "downloads/enter": "\n".join(enter),
        "downloads/proxy.py": (resources.files(__package__) / "proxy.py").read_text(encoding="utf-8"),
        "downloads/wgetrc": f"ca_certificate = {CA_FILE}\n",
    }
    return replace(
        plan,
        layers=(*plan.layers, *trusting_layers(ctx, plan), *layers),
        files={**plan.files, **files},
        steps=tuple(replace(step, argv=(*ENTER, *step.argv)) for step in plan.steps),
    )


class ProxiedSession(SessionWrapper):
    """Ends a step that fails for want of a download as lab's trouble, not as the project's failure."""

    def __init__(self, inner: Session, ctx: Context, job: Job) -> None:
        super().__init__(inner)
        self.ctx, self.job = ctx, job
        self.asked: dict[str, list[float]] = {}
        """When each URL was refused, in this run. A build may notice only in a later step."""

    def execute(self, step: PlannedStep, sink: Sink) -> Outcome:
        output, unread = bytearray(), b""

        def listen(chunk: bytes) -> None:
            nonlocal unread
            sink(chunk)
            output.extend(chunk)
            del output[: -blame.KEPT_OUTPUT]
            lines, newline, rest = (unread + chunk).rpartition(b"\n")
            unread = rest[-_LONGEST_LINE:]
            for request in _REQUEST.findall(lines + newline):
                self.heard(step, request.decode())

        outcome = self.inner.execute(step, listen)
        if outcome.exit_code == 125 and output.endswith(f"{_NOT_STARTED}\n".encode()):
            raise LabError(
                f"The download proxy does not start on this root:\n{output.decode(errors='replace')[-1000:]}"
            )
        if outcome.status in FAILURES:
            return replace(outcome, missing_download=self.shortfall(step, bytes(output)))
        return outcome

    def shell(self, command: str | None, gpu: bool) -> int:
        return self.inner.shell(
            shlex.join(["exec", *ENTER, "/bin/bash", "--norc", *(["-c", command] if command else [])]), gpu
        )

    def heard(self, step: PlannedStep, request: str) -> None:
        url = request.split()[1]
        if is_loopback(url) and not self.ctx.settings.names(url):
            return  # a server that the step meant to start
        times = self.asked.setdefault(url, [])
        times.append(time.monotonic())
        # Meson, for one, tries again for half a minute, with ever longer pauses.
        if len(times) == 3 and times[2] - times[1] > 1.5 * (times[1] - times[0]) > 1.2:
            raise blame.not_recorded(self.job, step.name, self.asked)

    def shortfall(self, step: PlannedStep, output: bytes) -> MissingDownload | None:
        """What the step, which has failed, asked for and did not get."""
        from labs.diagnostics.downloads import is_outdated

        if self.asked or (self.job.lock.recorded and is_outdated(output)):
            return blame.not_recorded(self.job, step.name, self.asked)
        return None
