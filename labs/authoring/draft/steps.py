"""A drafted recipe's steps, up to the one that fails."""

from __future__ import annotations

import shlex

from labs.authoring.draft.commands import Build
from labs.authoring.projects.project import Project
from labs.authoring.toml_writer import TomlWriter

_UNKNOWN_COMMAND = "echo This step is still to be filled in && exit 2"
_BUILDS = {
    "cmake": "cmake --build build",
    "meson": "meson compile -C build",
    "autotools": "make",
    "make": "make",
    "python": "python -m pip wheel --verbose --no-build-isolation --no-deps --wheel-dir /tmp/wheels .",
    "bazel": "bazel build",
}
_TESTS = {
    "cmake": "ctest --test-dir build --output-on-failure",
    "meson": "meson test -C build --print-errorlogs",
    "autotools": "make check VERBOSE=1",
    "make": "make check",
    "bazel": "bazel test --test_output=errors //...",
}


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
    steps = dict(project.steps)
    if build.system and build.system.value == project.system.lower():
        name = "configure" if "configure" in steps else "build"
        if build.has_command:  # the reporter's build type is the one that they gave, or none
            for own in (" -DCMAKE_BUILD_TYPE=Release", " --buildtype=release"):
                steps[name] = steps[name].replace(own, "")
        steps[name] = " ".join([steps[name].rstrip(), *(shlex.quote(option.value) for option in build.options)])
    return steps


def _of_system(build: Build, windows: bool) -> dict[str, str]:
    if build.system is None:
        return {}
    system, options = build.system.value, [option.value for option in build.options]
    steps = {"build": _BUILDS[system], **({"test": _TESTS[system]} if system in _TESTS else {})}
    if system == "cmake":
        configuration = build.configuration.value if build.configuration else None
        steps["build"] += f" --config {configuration}" if configuration else ""
        steps["test"] += f" -C {configuration or 'Debug'}" if windows else ""
        folder, generator = build.folder.value if build.folder else ".", ["-G", "Ninja"] if build.ninja else []
        return {
            "configure": _joined(["cmake", "-S", folder, "-B", "build", *generator, *options], windows),
            **steps,
        }
    if system == "meson":
        return {"configure": _joined(["meson", "setup", "build", *options], windows), **steps}
    if system == "autotools":
        bootstrap = "" if windows else "[ -x configure ] || autoreconf -fi; "
        return {"configure": bootstrap + _joined(["./configure", *options], windows), **steps}
    if system == "bazel" and not any(option[0] in "/:@" for option in options):
        options.append("//...")
    return {**steps, "build": f"{steps['build']} {_joined(options, windows)}".rstrip()}


def _joined(words: list[str], windows: bool) -> str:
    if windows:  # options hold nothing that cmd expands between double quotes
        return " ".join(word if shlex.quote(word) == word else f'"{word}"' for word in words)
    return shlex.join(words)
