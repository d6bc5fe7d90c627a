"""A drafted recipe's steps, up to the one that fails."""

from __future__ import annotations

from msgspec.structs import replace

from labs.authoring.draft.commands import Build
from labs.authoring.toml_writer import TomlWriter
from labs.buildsystems import system
from labs.buildsystems.known import system_named
from labs.buildsystems.system import Project, Tests

_UNKNOWN_COMMAND = "echo This step is still to be filled in && exit 2"


def write_steps(toml: TomlWriter, build: Build, project: Project | None, failing: str, windows: bool) -> str:
    """Returns the name of the step that fails."""
    steps = _of_project(build, project) if project else _of_system(build, windows)
    if failing == "configure" and "configure" not in steps:
        failing = "build"
    if failing == "run" and project and "test" in steps:  # the likeliest way to run what was built
        failing = "test"
    if failing != "test":
        steps.pop("test", None)
    if not steps:
        steps = {failing: ""}
    for name, script in {**steps, failing: steps.get(failing, "")}.items():
        toml.table("step", repeated=True)
        toml.value("name", name)
        if name == ("configure" if "configure" in steps else "build"):
            for option in filter(None, (build.folder, *build.options)):
                toml.comment(option)
            for option in build.left_out:
                toml.comment(f"Left out, as it may depend on the reporter's machine: {option}")
        if script:
            toml.script("run", script, "from the project" if project else build.system)
        elif steps.get("build"):
            toml.fill_in("run", _UNKNOWN_COMMAND, "the command that fails once the project is built")
        else:
            toml.fill_in("run", _UNKNOWN_COMMAND, "the report does not show how the project is built")
    return failing


def _of_project(build: Build, project: Project) -> dict[str, str]:
    if not (build.system and build.system.value == project.system.name):
        return project.steps
    # The reporter's build type is the one that they gave, or none.
    release = project.build.release and not build.has_command
    options = tuple(option.value for option in build.options)
    return project.system.steps(replace(project.build, options=options, release=release))


def _of_system(build: Build, windows: bool) -> dict[str, str]:
    return system_named(build.system.value).steps(choices_of(build, windows)) if build.system else {}


def choices_of(build: Build, windows: bool) -> system.Build:
    return system.Build(
        folder=build.folder.value if build.folder else ".",
        options=tuple(option.value for option in build.options),
        tests=Tests(),
        ninja=bool(build.ninja),
        configuration=build.configuration.value if build.configuration else "",
        windows=windows,
    )
