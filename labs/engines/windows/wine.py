"""The wine engine: Windows steps under Wine, in a container of a Linux engine."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec.structs import replace

from labs import guest
from labs.engines.engine import Engine, Session, SessionWrapper, Sink
from labs.engines.script import output_of
from labs.engines.windows import scripts
from labs.model.errors import LabError
from labs.model.plan import FILES_DIR, PREFIX_DIR, SOURCE_DIR, Outcome, Plan, PlannedStep
from labs.store.context import Context

_STEP = ("/bin/bash", "-p", f"{FILES_DIR}/step.sh")  # with -p, bash reads no file that a variable names
_RUN = "drive/lab/run"
_IN_WINDOWS = ("comp", "curl", "forfiles", "tar", "timeout")
# Wine's own powershell.exe does nothing, and passes.
_TRAPS = (
    *(f"drive/windows/{name}.exe" for name in ("msbuild", "devenv", "pwsh", *_IN_WINDOWS)),
    "drive/windows/system32/WindowsPowerShell/v1.0/powershell.exe",
)
_RESULT = f"cd {SOURCE_DIR}/lab/run; head -n 1 status.txt | tr -d '\\n'; echo; head -n 1 gap.txt"


def under_wine(windows: Plan, linux: Plan, folders: Mapping[str, str]) -> Plan:
    """The plan of a Linux container that runs a Windows plan. `folders` maps Windows paths to Linux ones."""
    places = {scripts.PREFIX_DIR: PREFIX_DIR, **folders}
    starts = {f"start-{number}.bat": step for number, step in enumerate(windows.steps, 1)}
    batches = {**windows.files, **{name: scripts.next_script(step.argv) for name, step in starts.items()}}
    return replace(
        linux,
        files={
            **{name: guest.text(f"wine/{name}") for name in ("step.sh", "gaps.sh")},
            "drive/windows/system32/cmd.exe.manifest": guest.text("wine/cmd.exe.manifest"),
            **dict.fromkeys(_TRAPS, guest.text("wine/trap.sh")),
            **{f"{_RUN}/{name}": text for name, text in batches.items()},
        },
        links={"drive" + place[2:].replace("\\", "/"): target for place, target in places.items()},
        env={**windows.env, **linux.env},
        steps=tuple(replace(step, argv=(*_STEP, name)) for name, step in starts.items()),
        memory=windows.memory,
        cpus=windows.cpus,
    )


class WineEngine:
    name = "wine"

    def __init__(self, ctx: Context, linux: Engine, ways_on: str) -> None:
        """`ways_on` is the advice for what Wine cannot do."""
        self.ctx, self.linux, self.ways_on = ctx, linux, ways_on

    def facts(self) -> dict[str, str]:
        return self.linux.facts()

    @contextlib.contextmanager
    def open(self, plan: Plan, work: Path) -> Iterator[Session]:
        """The container's /src is drive C, so that C:\\src is a real folder and no link leads out of it."""
        (work / "src").rename(work / "drive")
        (work / "src").mkdir()
        (work / "drive").rename(work / "src/src")
        with self.linux.open(plan, work) as session:
            yield _WineSession(session, self, work)


class _WineSession(SessionWrapper):
    def __init__(self, inner: Session, engine: WineEngine, work: Path) -> None:
        super().__init__(inner)
        self.engine, self.work = engine, work

    def execute(self, step: PlannedStep, sink: Sink) -> Outcome:
        if step.gpu:
            raise LabError(
                f"The step {step.name!r} needs a GPU, which lab cannot give to Wine.",
                "Stop before it, with --until, and run the artifacts on a Windows machine.",
            )
        outcome = self.inner.execute(replace(step, gpu=False), sink)
        if outcome.status not in ("failed", "out-of-memory") or outcome.exit_code is None:
            return outcome
        # A Windows status has 32 bits, and Linux's has 8.
        read = PlannedStep(name="read the step's status", argv=("/bin/bash", "-pc", f"exec 2>&-; {_RESULT}; :"))
        status, _, gap = (part.strip() for part in output_of(self.inner, read).partition("\n"))
        if gap:
            cause = f"Wine cannot run {gap}, so the step {step.name!r} says nothing of the project."
            raise LabError(cause, self.engine.ways_on)
        if re.fullmatch(r"-?\d+", status):
            return replace(outcome, exit_code=int(status) % 2**32)
        if outcome.status == "failed":
            raise LabError(f"Wine stopped before the step {step.name!r} could end.", self.engine.ways_on)
        return outcome

    def export(self, *folders: str) -> None:
        """Once "src" is exported, no further step can run."""
        drive, tree = self.work / "drive", self.work / "src"
        if "src" in folders and not drive.exists():
            self.inner.export("src")
            tree.rename(drive)
            if (drive / "src").is_dir() and not (drive / "src").is_symlink():
                (drive / "src").rename(tree)
            else:
                tree.mkdir()

    def shell(self, command: str | None, gpu: bool) -> int:
        if gpu:
            raise LabError("lab cannot give a GPU to Wine.")
        with self.engine.ctx.store.scratch() as tree:
            (tree / _RUN).mkdir(parents=True)
            for name, text in scripts.shell_files(command).items():
                (tree / _RUN / name).write_bytes(text.encode())
                (tree / _RUN / name).chmod(0o644)
            self.inner.add_files(tree)
        return self.inner.shell(" ".join([*_STEP, scripts.ENTER, "terminal"]), False)
