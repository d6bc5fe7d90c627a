"""The recipe of a captured command."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from labs.authoring.capture.commands import options_of, script_of
from labs.authoring.capture.host import host_setup
from labs.authoring.capture.packages import data_files
from labs.authoring.capture.tracing import Traced
from labs.authoring.capture.workspace import Workspace
from labs.authoring.draft.expectation import expected_text
from labs.authoring.draft.report import Report
from labs.authoring.libraries import Library
from labs.authoring.projects import read_projects
from labs.authoring.setup import Fact, Setup, write_linux, write_reporter
from labs.authoring.toml_writer import TomlWriter
from labs.buildsystems.known import action_of
from labs.buildsystems.system import Action, Build, Project
from labs.compilers import DRIVER
from labs.diagnostics.signature import root_errors
from labs.inputs.distro_archive import DistroArchive
from labs.model.distros import DEFAULT_DISTRO, DISTROS
from labs.model.errors import LabError, UsageError
from labs.model.findings import Signature
from labs.model.plan import SOURCE_DIR
from labs.model.text import first_names
from labs.privacy.redact import redact
from labs.privacy.rule import REDACTED
from labs.store.context import Context

_MOST_NAMED = 8
_COMPILES = re.compile(rf"(?:.*-)?{DRIVER}")


class Observed(Struct, frozen=True):
    command: Sequence[str]
    workspace: Workspace
    source: frozenset[str]
    """The files of the source, as it was before the command."""
    began: float
    traced: Traced

    @property
    def source_read(self) -> list[Path]:
        return [path for path in self.traced.files if self.workspace.relative(path) in self.source]

    @property
    def inputs_not_in_source(self) -> list[str]:
        """What the command found in the project's folder, though a run will not."""
        used = {path: self.workspace.relative(path) for path in (*self.traced.programs, *self.traced.files)}
        absent = {path: name for path, name in used.items() if name and name not in self.source}
        found = (name for path, name in absent.items() if path.is_file() and path.stat().st_ctime < self.began)
        return sorted(name for name in found if ".git" not in name.split("/") and not name.endswith(".pyc"))


def step_name(command: Sequence[str]) -> str:
    is_own = "/" in command[0] and not os.path.isabs(command[0])
    is_test = action_of(command) == "test" or (is_own and not _builds(command))
    return "test" if is_test else "build"


def recipe_text(
    ctx: Context,
    seen: Observed,
    path: str,
    exclude: Sequence[str],
    expect: str | None,
    host_run: str,
    variables: Mapping[str, str],
    differences: Sequence[str],
) -> tuple[str, Setup]:
    """Write the recipe. `differences` are the ways in which it is already known to differ from this machine."""
    workspace, configured = seen.workspace, seen.workspace.configured
    used = [*seen.traced.programs, *(configured.programs if configured else ())]
    programs, files = (
        [each for each in paths if not workspace.relative(each) and _was_there(each, seen)]
        for paths in (used, seen.traced.files)
    )
    setup = host_setup(ctx, programs, files)
    steps = _earlier_steps(seen, setup)
    name = step_name(seen.command)
    earlier = steps.pop(name, "")
    earlier += f"cd {SOURCE_DIR}\n" if earlier.startswith("cd ") else ""
    steps[name] = earlier + script_of(workspace, seen.command, setup.differences)
    setup.differences += differences
    if outside := [_without_home(path) for path in data_files(programs, files)]:
        setup.differences.append(
            f"The command read {first_names(outside, _MOST_NAMED)} outside the project. The container has "
            "only the project's files."
        )
    if setup.fact("os") != "linux":
        setup.differences.append(f"lab cannot run {setup.fact('os')}, so the recipe has Linux.")
    setup.others["host_run"] = host_run

    toml = TomlWriter()
    toml.comment("Written by `lab capture`, from what the command used on the machine where it ran.")
    toml.table("source")
    toml.script("path", path)
    toml.value("exclude", exclude, "what builds on that machine left, and lab's own files")
    toml.table("container")
    write_linux(toml, ctx if _has_network(ctx) else None, setup)
    if variables:
        toml.table("env")
    for key, value in variables.items():
        toml.script(key, value)
    for key, script in steps.items():
        toml.table("step", repeated=True)
        toml.value("name", key)
        toml.script("run", script)
    if expect:
        toml.table("expect")
        toml.value("step", name)
        toml.value("error", expect)
    write_reporter(toml, setup)
    return toml.text(), setup


def _has_network(ctx: Context) -> bool:
    """Whether the nearest packages can be looked up. If not, versions are written as they were seen."""
    try:
        return bool(DistroArchive(ctx, DISTROS[DEFAULT_DISTRO]).index())
    except LabError:
        return False


def _without_home(path: Path) -> str:
    is_at_home = path.is_relative_to(Path.home()) and Path.home() != Path("/")
    return redact(f"~/{path.relative_to(Path.home())}" if is_at_home else str(path))


def expected_error(failure: Signature, report: Report) -> str | None:
    """Find a message that names the failure by itself. Without one, runs are compared with the host's in full."""
    errors = [error for error in root_errors(failure) if error.kind != "crash" or not error.code]
    text = (expected_text(report, errors[0]) if errors else None) or ""
    return text if text and REDACTED.decode() not in text else None


def _earlier_steps(seen: Observed, setup: Setup) -> dict[str, str]:
    """What the user did before the command, as far as it relies on that."""
    workspace, configured, absent = seen.workspace, seen.workspace.configured, seen.inputs_not_in_source
    try:
        projects = read_projects(workspace.root, seen.source)
    except UsageError:
        projects = []
    steps: dict[str, str] = {}
    project = next((each for each in projects if not configured or each.system is configured.system), None)
    is_built_first = step_name(seen.command) == "test" or not _builds(seen.command)
    names = ("bootstrap", "configure", *(["build"] if is_built_first else []))
    if configured and "configure" not in _actions(seen.command):
        source, folder = (workspace.relative(each) or "." for each in (configured.source, configured.folder))
        build = Build(
            folder=source,
            build_folder=folder,
            file=project.build.file if project else "",
            bootstrap=project.build.bootstrap if project else "",
            options=tuple(options_of(workspace, configured.options, setup.differences)),
            parallel=True,
        )
        steps = {name: f"{script}\n" for name, script in configured.system.steps(build).items() if name in names}
    elif project and (absent or not seen.traced.programs) and not configured:
        steps = {name: project.steps[name].rstrip() + "\n" for name in names if name in project.steps}
    if (
        absent
        and not steps
        and not configured
        and (kept := [name for name in absent if not name.endswith((".o", ".d", ".a"))])
    ):
        setup.differences.append(
            f"The command used {', '.join(kept[:5])}, which git ignores or an earlier build made."
        )
    if project and (steps or not seen.traced.programs):
        _add_needs(setup, project, steps)
    return steps


def _add_needs(setup: Setup, project: Project, steps: dict[str, str]) -> None:
    """Add what the project's files say that these steps need, since the steps were not watched."""
    scripts = " ".join(steps.values()).lower()
    for name, (version, why) in project.tools.items():
        if name != "gcc" and (name != "ninja" or "ninja" in scripts or "meson" in scripts):
            setup.tools.setdefault(name, Fact(version, why))
    setup.apt |= {name: why for name, why in project.apt.items() if name not in setup.tools}
    setup.libraries += [Library(need, None, f"for {need}") for need in project.needs]


def _builds(command: Sequence[str]) -> bool:
    """Whether it starts a compiler or a build system, other than to run tests."""
    compiles = any(_COMPILES.fullmatch(os.path.basename(call[0])) for call in _calls(command))
    return compiles or bool(_actions(command) - {"test"})


def _actions(command: Sequence[str]) -> set[Action]:
    return {action for call in _calls(command) if (action := action_of(call))}


def _calls(command: Sequence[str]) -> list[Sequence[str]]:
    """The command or, where it only starts others, each run of its words that may be one."""
    if command[0] not in ("sh", "bash", "env", "nice", "time"):
        return [command]
    parts = [part.split() for part in re.split(r"[;&|\n]", " ".join(command))]
    return [words[start:] for words in parts for start in range(len(words))]


def _was_there(path: Path, seen: Observed) -> bool:
    return path.is_file() and path.stat().st_ctime < seen.began
