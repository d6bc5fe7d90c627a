"""One container a run, started once for each step.

Under Hyper-V isolation files can be copied only while a container is stopped, and stopping it is also what ends
the processes that a step leaves behind, such as MSBuild's nodes.
"""

from __future__ import annotations

import contextlib
import io
import re
import tarfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from docker.errors import APIError

from labs.diagnostics.shortages import tool_had_no_memory
from labs.engines.docker.daemon import Daemon, docker_errors
from labs.engines.docker.output_pump import OutputPump
from labs.engines.docker.transfer import copy_out
from labs.engines.engine import Sink, outcome_of, supervise
from labs.engines.windows import scripts, source
from labs.engines.windows.options import NO_CUDA, host_options
from labs.engines.windows.scripts import FILES_DIR, NEXT, SOURCE_DIR, STATUS
from labs.model.errors import LabError
from labs.model.plan import HOSTNAME, Outcome, Plan, PlannedStep

_NO_COMMIT = re.compile(r"paging file is too small|0x(80070)?5af\b", re.IGNORECASE)


class WindowsDocker:
    name = "docker"

    def __init__(self, daemon: Daemon, base: str, isolation: str) -> None:
        self.daemon, self.base, self.isolation = daemon, base, isolation
        daemon.sweep()

    def facts(self) -> dict[str, str]:
        return {**self.daemon.facts(), "base": self.base, "isolation": self.isolation}

    @contextlib.contextmanager
    def open(self, plan: Plan, work: Path) -> Iterator[WindowsSession]:
        session = WindowsSession(self.daemon, plan, work)
        try:
            session.create()
            yield session
        finally:
            session.remove()


class WindowsSession:
    def __init__(self, daemon: Daemon, plan: Plan, work: Path) -> None:
        self.daemon, self.api, self.plan, self.work = daemon, daemon.api, plan, work
        self.options = host_options(plan, daemon.info)
        self.container, self.has_started = "", False

    def create(self) -> None:
        with docker_errors("create a container"):
            self.container = self.api.create_container(
                self.plan.root,
                [scripts.CMD, "/d", "/c", rf"{FILES_DIR}\{NEXT}"],
                hostname=HOSTNAME,
                working_dir=SOURCE_DIR,
                environment=self.plan.env,
                labels=self.daemon.labels(),
                host_config={**self.options, "LogConfig": {"Type": "none"}},
                use_config_proxy=False,
            )["Id"]
        self.put(self.plan.files)
        if (self.work / "src").exists():
            source.send_folder(self.daemon, self.container, self.work / "src")
        elif self.plan.source:
            source.send_stored(self.daemon, self.container, self.plan.source)

    def remove(self) -> None:
        if container := self.container:
            self.container = ""
            self.daemon.remove(container)

    def _start(self, files: Mapping[str, str], sink: Sink) -> OutputPump:
        """Hyper-V commits all of a machine's memory at its start. If lab chose too much, it tries with half."""
        while True:
            self.put(files)
            pump = OutputPump(self.api.container_output(self.container), sink)
            try:
                self.api.start(self.container)
            except APIError as error:
                pump.drop()
                half = self.options.get("Memory", 0) // 2**22 * 2**21
                if self.has_started or self.plan.memory or half < 2**30 or not _NO_COMMIT.search(str(error)):
                    raise
                self.daemon.ctx.observer.warn(f"The host lacks the memory. Trying with {half / 2**30:.1f} GiB.")
                self.options["Memory"] = half
                self.remove()
                self.create()
            else:
                self.has_started = True
                return pump

    def execute(self, step: PlannedStep, sink: Sink) -> Outcome:
        if step.gpu and self.plan.isolation == "hyperv":
            raise LabError(
                f"The step {step.name!r} needs a GPU, which a container cannot have under Hyper-V isolation.",
                f"Stop before it, with --until. Besides, {NO_CUDA}.",
            )
        recent, ran_out = b"", False

        def watch(chunk: bytes) -> None:
            nonlocal recent, ran_out
            recent = recent[-100:] + chunk
            ran_out = ran_out or bool(self.plan.memory and tool_had_no_memory(recent))
            sink(chunk)

        with docker_errors(f"run the step {step.name!r}"):
            pump = self._start({NEXT: scripts.next_script(step.argv), STATUS: ""}, watch)
            ended = False
            try:
                stopped = supervise(self.daemon.ctx, step, pump.wait, lambda: False)
                ended = stopped is None
            finally:
                pump.drop()
                if not ended:
                    with contextlib.suppress(APIError):  # it has ended meanwhile
                        self.api.kill(self.container)
            self.api.wait(self.container, timeout=self.api.timeout)
            exit_code = None if stopped else self._exit_code(step)
        if step.gpu and stopped != "interrupted" and exit_code != 0:
            raise LabError(
                f"The GPU step {step.name!r} did not pass, which says nothing of the project. {NO_CUDA}.",
                "Build here, with --until, and run the artifacts on the host.",
            )
        return outcome_of(stopped, exit_code, ran_out, None)

    def _exit_code(self, step: PlannedStep) -> int:
        """The step's status, from its file. The container's own may come from a stop or a failed set-up."""
        archive = b"".join(self.api.get_archive(self.container, rf"{FILES_DIR}\{STATUS}")[0])
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            file = files.extractfile(files.getmembers()[0])
            status = file.read(32).strip() if file else b""
        if not re.fullmatch(rb"-?\d+", status):
            raise LabError(f"The container stopped before the step {step.name!r} could end.")
        return int(status) % 2**32  # as Windows writes it: 0xC0000005 is 3221225477

    def put(self, files: Mapping[str, str]) -> None:
        content = io.BytesIO()
        with tarfile.open(fileobj=content, mode="w") as archive:
            for name, text in files.items():
                member = tarfile.TarInfo(name)
                member.size = len(text.encode())
                archive.addfile(member, io.BytesIO(text.encode()))
        with docker_errors(f"copy files to {FILES_DIR}"):
            self.api.put_archive(self.container, FILES_DIR, content.getvalue())

    def shell(self, command: str | None, gpu: bool) -> int:
        if gpu:
            raise LabError(f"A Windows shell gets no GPU. {NO_CUDA}.")
        idle = scripts.batch(["ping -t 127.0.0.1 >nul"])
        with docker_errors("start a container"):
            self._start({**scripts.shell_files(command), NEXT: idle}, lambda _: None).drop()
        enter = [scripts.CMD, "/d", "/c", rf"{FILES_DIR}\{scripts.ENTER}"]
        return self.daemon.attach_terminal(self.container, enter)

    def add_files(self, tree: Path) -> None:
        raise LabError("A Windows container cannot be given files while it runs.")

    def export(self, *folders: str) -> None:
        if "src" in folders:
            source.receive(self.daemon, self.container, self.work / "src")
        if "prefix" in folders:
            copy_out(self.daemon, self.container, scripts.PREFIX_DIR, self.work / "prefix")

    def free_bytes(self) -> int | None:
        return None

    def facts(self) -> dict[str, str]:
        return {}
