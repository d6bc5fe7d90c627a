"""Running the user's command where they are, and seeing which programs and files it uses."""

from __future__ import annotations

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from labs.authoring.capture.workspace import Workspace
from labs.model.evidence import Crash
from labs.model.plan import SOURCE_DIR
from labs.model.snapshot import StepResult
from labs.model.units import parse_size
from labs.runner.evidence.crashes import read_crashes
from labs.runner.preload import preloading
from labs.store.context import Context

LOG = "logs/01-host.log"
_TABLE_BYTES = 8 << 19  # as in trace.c
_STRAGGLERS_SECONDS = 2


class Traced(Struct, frozen=True):
    step: StepResult
    programs: tuple[Path, ...] = ()
    """In the order in which they first started. Empty if the command could not be watched."""
    files: tuple[Path, ...] = ()
    variables: tuple[str, ...] = ()
    """Those that the programs in the project's folder asked for."""
    crashes: tuple[Crash, ...] = ()
    """If it failed. Their paths are as they would be in the container."""


def run_traced(ctx: Context, script: str, name: str, folder: Path, workspace: Workspace) -> Traced:
    """Run a script on this machine. Its output goes to the observer and to `LOG` in `folder`."""
    (folder / LOG).parent.mkdir()
    # Not in the store, whose path may hold a space, which LD_PRELOAD cannot.
    with tempfile.TemporaryDirectory(prefix="lab-capture-") as temporary:
        trace, stacks = Path(temporary, "trace"), Path(temporary, "stacks")
        stacks.touch()
        trace.write_bytes(bytes(_TABLE_BYTES))
        # The container's tools speak English, and the two logs are to be compared.
        env = {**os.environ, "LANGUAGE": "en", "CTEST_OUTPUT_ON_FAILURE": "1", "LAB_TRACE": str(trace)}
        env["LAB_TRACE_PROJECT"] = f"{workspace.root}/"
        watchers: tuple[str, ...] = ()
        if sys.platform == "linux" and os.path.exists("/bin/bash"):
            # The tracer comes last, or it would see the other being compiled.
            watchers = preloading("backtrace", f"{stacks}.so", TRACES=str(stacks))
            watchers += preloading("trace", f"{trace}.so")
        step = _run(ctx, watchers, script, name, env, folder / LOG)
        records = [os.fsdecode(record) for record in trace.read_bytes()[_TABLE_BYTES:].split(b"\0") if record]
        crashes = (
            read_crashes(os.fsdecode(stacks.read_bytes()), step.exit_code, output_of) if step.exit_code else ()
        )
    programs, files = ([Path(os.path.normpath(each[1:])) for each in records if each[0] == kind] for kind in "XF")
    variables = tuple(each[1:] for each in records if each[0] == "V")
    placed = tuple(_as_in_container(workspace, crash) for crash in crashes)
    return Traced(step, tuple(programs), tuple(files), variables, placed)


def _as_in_container(workspace: Workspace, crash: Crash) -> Crash:
    def placed(path: str) -> str:
        inside = workspace.relative(Path(os.path.normpath(workspace.here / path)))
        # Whatever is not the project's is a library's, wherever this machine keeps it.
        return f"/usr/{os.path.basename(path)}" if inside is None else f"{SOURCE_DIR}/{inside}"

    frames = (replace(f, module=placed(f.module), file=f.file and placed(f.file)) for f in crash.frames)
    return replace(crash, program=placed(crash.program), frames=tuple(frames))


def output_of(*command: str | Path) -> str:
    """What one of the host's programs prints, or nothing if it is not there."""
    with contextlib.suppress(OSError, subprocess.TimeoutExpired):
        env = {**os.environ, "LC_ALL": "C"}
        done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, env=env, timeout=60)
        return os.fsdecode(done.stdout)
    return ""


def _run(
    ctx: Context, behind: tuple[str, ...], script: str, name: str, env: dict[str, str], log: Path
) -> StepResult:
    began, room = time.monotonic(), parse_size(ctx.settings.limits.log)
    ctx.observer.step_started(f"{name}, on this machine")
    # The shell stays, as a step's does, so that it reports a death by signal in the same words.
    command = [*behind, shutil.which("bash") or "/bin/sh", "-c", f"{script}\nexit $?", "bash"]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=env, bufsize=0)

    def copy() -> None:
        assert process.stdout
        with process.stdout, log.open("wb", buffering=0) as file:
            while chunk := process.stdout.read(1 << 16):
                file.write(chunk[: max(room - file.tell(), 0)])
                ctx.observer.output(chunk)

    copier = threading.Thread(target=copy, daemon=True)
    copier.start()
    try:
        while process.poll() is None:
            ctx.check_cancel()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(0.2)
    finally:
        process.terminate()
    copier.join(_STRAGGLERS_SECONDS)  # a server that the command started may hold the pipe open for ever
    code = process.returncode if process.returncode >= 0 else 128 - process.returncode
    result = StepResult(
        name=name,
        status="failed" if code else "passed",
        exit_code=code,
        started=0,
        seconds=round(time.monotonic() - began, 3),
        peak_memory=None,
        log=LOG,
    )
    ctx.observer.step_finished(result)
    return result
