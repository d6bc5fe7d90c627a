"""Reading what the step scripts and the shims noted in the container. A step can write anything there."""

from __future__ import annotations

from collections import Counter
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from labs.engines.engine import Session
from labs.model.evidence import FailedCommand, ProgramUse
from labs.model.plan import EVIDENCE_FOLDER, Plan

_MOST_COMMANDS = 50
_LARGEST_LOG, _LARGEST_COMMAND = 2**26, 2**22


class Journal(Struct):
    programs: tuple[ProgramUse, ...] | None = None
    line: int | None = None
    """This and the commands are of the last step."""
    failed_commands: list[FailedCommand] = []


def read_journal(session: Session, plan: Plan, work: Path, has_failed: bool) -> Journal:
    if plan.watched is None:
        return Journal()
    if not plan.watched and not has_failed:
        return Journal(programs=())
    lines = _log(session, work)
    journal = Journal(programs=_programs(plan.watched, Counter(lines)))
    if has_failed:
        start = len(lines) - lines[::-1].index("step") if "step" in lines else 0
        numbers = (value for value in _noted("line", lines[start:]) if value.isdecimal() and len(value) < 9)
        journal.line = next(map(int, numbers), None)
        journal.failed_commands = _commands(_noted("failed", lines[start:]), plan, work)
    return journal


def wanted_commands(session: Session, plan: Plan, work: Path) -> list[FailedCommand]:
    """The compiles that matched the shim's note "wanted", whether or not they failed."""
    return _commands(_noted("wanted", _log(session, work)), plan, work)


def _log(session: Session, work: Path) -> list[str]:
    if not (work / EVIDENCE_FOLDER).is_symlink():
        session.export(EVIDENCE_FOLDER)
    return _read(work / EVIDENCE_FOLDER, "log", _LARGEST_LOG).splitlines()


def _noted(kind: str, lines: list[str]) -> list[str]:
    return [line.removeprefix(f"{kind} ") for line in lines if line.startswith(f"{kind} ")]


def _commands(names: list[str], plan: Plan, work: Path) -> list[FailedCommand]:
    records = (_read(work / EVIDENCE_FOLDER, name, _LARGEST_COMMAND) for name in names[-_MOST_COMMANDS:])
    return [command for record in records if (command := _command(record, plan))]


def _programs(watched: dict[str, ProgramUse], counts: Counter[str]) -> tuple[ProgramUse, ...]:
    """The programs that were used, each once, though it may have several names."""
    found: dict[str, ProgramUse] = {}
    for name, program in watched.items():
        so_far, checks = found.get(program.path, program), counts[f"check {name}"]
        runs = so_far.runs + counts[f"run {name}"] + checks
        found[program.path] = replace(
            so_far,
            runs=runs,
            checks=so_far.checks + checks,
            cached=so_far.cached + counts[f"cached {name}"],
            is_native=so_far.is_native or f"native {name}" in counts,
            uses_cuda=so_far.uses_cuda or f"cuda {name}" in counts,
        )
    return tuple(found[path] for path in sorted(found))


def _command(record: str, plan: Plan) -> FailedCommand | None:
    head, _, command = record.partition("\0\0")
    status, folder, *settings = (*head.split("\0"), "")
    argv = tuple(command.split("\0")[:-1])
    program = (plan.watched or {}).get(argv[0]) if argv else None
    if not program or not status.isdecimal() or len(status) > 3:
        return None
    variables = dict(setting.partition("=")[::2] for setting in settings if setting)
    env = {name: value for name, value in variables.items() if plan.env.get(name) != value}
    return FailedCommand(argv=argv, folder=folder, exit_code=int(status), tool=program.tool, env=env)


def _read(folder: Path, name: str, most: int) -> str:
    file = folder / name
    if file.parent != folder or folder.is_symlink() or file.is_symlink() or not file.is_file():
        return ""
    with open(file, "rb") as stream:
        return stream.read(most).decode(errors="replace")
