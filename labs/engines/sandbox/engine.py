"""The embedded engine: a bubblewrap sandbox for each step, with no daemon and no root."""

from __future__ import annotations

import sys

assert sys.platform == "linux"

import contextlib
import json
import os
import platform
import random
import re
import select
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from labs import guest
from labs.engines import gpu
from labs.engines.engine import (
    SHARED_MEMORY,
    Sink,
    machine_out_of_memory,
    outcome_of,
    shell_command,
    supervise,
)
from labs.engines.files import move_into, write_files
from labs.engines.machine import own_processor, room_at
from labs.engines.sandbox.bubblewrap import NOBODY, Argument, Bind, Bubblewrap, find_bubblewrap, is_real_root
from labs.engines.sandbox.memory import Watchdog, kills_for_memory, memory_cgroup
from labs.engines.sandbox.seccomp import filter_program
from labs.model.errors import LabError
from labs.model.plan import (
    CACHE_DIR,
    FILES_DIR,
    HOME_DIR,
    HOSTNAME,
    MAX_PROCESSES,
    SOURCE_DIR,
    TOOLS_DIR,
    UID,
    Layer,
    Outcome,
    Plan,
    PlannedStep,
)
from labs.store.context import Context
from labs.store.folders import make_readable, walk

_ENTER = guest.code("engine/limits.sh", "engine/sandbox.sh", "engine/step.sh", MAX_PROCESSES=MAX_PROCESSES)
_KILLED = (b"Killed", b"killed", b"Error 137", b"signal 9", b"SIGKILL")


class Sandbox:
    name = "sandbox"

    def __init__(self, ctx: Context) -> None:
        self.ctx = ctx
        self.bubblewrap = find_bubblewrap(ctx)

    def facts(self) -> dict[str, str]:
        return {
            "engine": f"bubblewrap {self.bubblewrap.version}",
            "os": "linux",
            "kernel": platform.release(),
            "arch": platform.machine(),
            **own_processor(),
            "cpus": str(len(os.sched_getaffinity(0))),
            "memory": str(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")),
        }

    @contextlib.contextmanager
    def open(self, plan: Plan, work: Path) -> Iterator[SandboxSession]:
        assert isinstance(plan.root, Layer)
        for name in ("tmp", "home", "prefix"):
            (work / name).mkdir(exist_ok=True)
        write_files(plan, work / "files")
        if plan.as_root:
            shutil.copytree(plan.root.path, work / "root", symlinks=True)
        if is_real_root():
            for name in ("src", "tmp", "home", "prefix", "root"):
                if not (plan.reuses_tree and name == "src" and (work / name).stat().st_uid == NOBODY):
                    _give_to_nobody(work / name)
            if plan.cache:
                os.chown(plan.cache, NOBODY, NOBODY)
        yield SandboxSession(self.ctx, self.bubblewrap, plan, work)


class SandboxSession:
    def __init__(self, ctx: Context, bubblewrap: Bubblewrap, plan: Plan, work: Path) -> None:
        self.ctx = ctx
        self.bubblewrap = bubblewrap
        self.plan = plan
        self.work = work
        self._gpus: gpu.Passthrough | None = None

    def execute(self, step: PlannedStep, sink: Sink) -> Outcome:
        (reader, writer), (held, holder), (heard, spoken) = os.pipe(), os.pipe(), os.pipe()
        kills = kills_for_memory()
        with (
            open(reader, "rb") as reports,
            open(holder, "wb") as hold,
            open(heard, "rb", buffering=0) as output,
            memory_cgroup(self.plan.memory) as cgroup,
        ):
            try:
                if is_real_root():  # only a pipe's owner can open it again, as /dev/stdout or /dev/stderr
                    os.fchown(spoken, NOBODY, NOBODY)
                process = self._start(
                    [self.plan.native("/bin/bash"), "-c", _ENTER, "lab", *self.plan.launcher, *step.argv],
                    ["--new-session", "--json-status-fd", str(writer), "--block-fd", str(held)],
                    step.gpu,
                    (writer, held),
                    stdin=subprocess.PIPE,
                    stdout=spoken,
                    stderr=spoken,
                    preexec_fn=_undo_ignored_signals(),
                )
            finally:
                for end in (writer, held, spoken):
                    os.close(end)
            said, tells_of_kill = bytearray(), False

            def wait(seconds: float) -> bool:
                nonlocal tells_of_kill
                if not select.select([output], [], [], seconds)[0]:
                    return False
                if chunk := output.read(2**16):
                    said.extend(chunk[: 1000 - len(said)])
                    tells_of_kill = tells_of_kill or any(word in chunk for word in _KILLED)
                    sink(chunk)
                return not chunk

            with process:
                init = 0
                try:
                    init = json.loads(reports.readline() or "{}").get("child-pid", 0)
                    watchdog = Watchdog(init, None if cgroup else self.plan.memory)
                    if cgroup and init:
                        cgroup.add(init)
                    hold.close()  # only now does it fork the step, which so starts inside the cgroup
                    stopped = supervise(self.ctx, step, wait, watchdog.look)
                    if stopped:
                        _kill(process, init)
                        while not wait(1):
                            pass
                except BaseException:
                    _kill(process, init)
                    raise
            # bubblewrap reports an exit code only for a command that it started and saw end.
            exit_code = next((json.loads(line).get("exit-code") for line in reports), None)
            oom_killed = bool(cgroup and cgroup.oom_killed())
        if exit_code is None and not stopped and not oom_killed:
            complaint = said.decode(errors="replace").strip() if re.match(rb"bwrap:|\S*chroot:", said) else ""
            raise LabError(f"The sandbox failed: {complaint or 'it was killed from outside'}.", trouble="machine")
        # The count is the whole machine's, so the step must also show that one of its own was killed.
        if exit_code and not oom_killed and (exit_code == 137 or tells_of_kill) and kills_for_memory() > kills:
            raise machine_out_of_memory()
        return outcome_of(stopped, exit_code, oom_killed, watchdog.peak or None)

    def shell(self, command: str | None, gpu: bool) -> int:
        argv = shell_command(self.plan, command)
        if not (os.isatty(0) and os.isatty(1)):
            return self._start(argv, ["--new-session"], gpu).wait()
        from labs.engines.sandbox.terminal import run_on_terminal

        return run_on_terminal(lambda **streams: self._start(argv, [], gpu, **streams))

    def add_files(self, tree: Path) -> None:
        move_into(tree, self.work / "files")

    def export(self, *folders: str) -> None:
        for name in folders:
            if not (self.plan.reuses_tree and name == "src"):
                make_readable(self.work / name)

    def free_bytes(self) -> int:
        return room_at(self.work)

    def facts(self) -> dict[str, str]:
        return self._gpus.facts if self._gpus else {}

    def _start(
        self, argv: Sequence[str], extra: list[str], with_gpu: bool, keep: tuple[int, ...] = (), **streams: Any
    ) -> subprocess.Popen[bytes]:
        launcher, options = self.bubblewrap.command([*self._arguments(with_gpu), *extra])
        # Options go through a file and the environment is empty, since a step can read both of its PID 1.
        with (
            _in_memory(b"".join(os.fsencode(option) + b"\0" for option in options)) as arguments,
            _in_memory(filter_program(self.ctx.settings.limits.allow_syscalls, self.plan.as_root)) as seccomp,
            _limited_to(self.plan.cpus),
        ):
            return subprocess.Popen(
                [*launcher, "--args", str(arguments), "--seccomp", str(seccomp), *argv],
                env={},
                cwd="/",
                pass_fds=(arguments, seccomp, *keep),
                start_new_session=True,
                umask=0o022,
                **streams,
            )

    def _arguments(self, with_gpu: bool) -> list[Argument]:
        plan, work = self.plan, self.work
        assert isinstance(plan.root, Layer)
        user = "0" if plan.as_root else str(UID)
        arguments: list[Argument] = [
            *("--uid", user, "--gid", user, "--hostname", HOSTNAME, "--chdir", SOURCE_DIR, "--clearenv"),
            Bind("--bind", str(work / "root"), "/")
            if plan.as_root
            else Bind("--ro-bind", str(plan.root.path), "/"),
            *("--proc", "/proc", "--dev", "/dev", "--size", str(SHARED_MEMORY), "--tmpfs", "/dev/shm"),
            *("--size", str(2**20), "--tmpfs", TOOLS_DIR),
            *(Bind("--ro-bind", str(layer.path), layer.mount_point) for layer in plan.layers),
            Bind("--ro-bind", str(work / "files"), FILES_DIR),
        ]
        for name, target in (("src", SOURCE_DIR), ("tmp", "/tmp"), ("home", HOME_DIR), ("prefix", plan.prefix)):
            arguments.append(Bind("--bind", str(work / name), target))
        if plan.cache:
            arguments.append(Bind("--bind", str(plan.cache), CACHE_DIR))
        env = plan.env
        if with_gpu:
            self._gpus = self._gpus or gpu.find_gpus(plan.gpus)
            arguments += [Bind("--dev-bind", node, node) for node in self._gpus.devices]
            arguments += [Bind("--ro-bind", source, target) for target, source in self._gpus.files.items()]
            env = self._gpus.environment(env)
        for name, value in env.items():
            arguments += ["--setenv", name, os.fsdecode(value.encode())]  # UTF-8, whatever the host's locale
        return [*arguments, "--remount-ro", TOOLS_DIR, "--remount-ro", "/dev"]


@contextlib.contextmanager
def _in_memory(content: bytes) -> Iterator[int]:
    """The descriptor of a file that holds `content`."""
    with open(os.memfd_create("lab"), "w+b") as file:
        file.write(content)
        file.seek(0)
        yield file.fileno()


def _undo_ignored_signals() -> Callable[[], None] | None:
    """A function that restores the signals which `nohup` or `&` ignore. A step's shell could not do that."""
    ignored = {number for number in signal.valid_signals() if signal.getsignal(number) == signal.SIG_IGN}
    ignored -= {signal.SIGPIPE, signal.SIGXFSZ}  # Python's own, which Popen undoes

    def undo() -> None:
        for number in ignored:
            signal.signal(number, signal.SIG_DFL)

    return undo if ignored else None


def _kill(process: subprocess.Popen[bytes], init: int) -> None:
    """Returns when nothing holds the work tree: the namespace's PID 1 is the last of its processes to die."""
    assert process.stdin
    process.stdin.close()
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    deadline = time.monotonic() + 30
    with contextlib.suppress(OSError):
        while time.monotonic() < deadline and b") Z " not in Path(f"/proc/{init}/stat").read_bytes():
            time.sleep(0.01)


@contextlib.contextmanager
def _limited_to(cpus: int | None) -> Iterator[None]:
    """Affinity belongs to this thread and passes to its children. Chosen at random, so that runs spread out."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, random.sample(sorted(before), min(cpus or len(before), len(before))))
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def _give_to_nobody(root: Path) -> None:
    for folder, folders, files in walk(root):
        for name in (".", *folders, *files):
            os.lchown(f"{folder}/{name}", NOBODY, NOBODY)
