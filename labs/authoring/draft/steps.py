"""A drafted recipe's steps, up to the one that fails."""

from __future__ import annotations

from labs.authoring.draft.ways import Way
from labs.authoring.toml_writer import TomlWriter

_UNKNOWN_COMMAND = "echo This step is still to be filled in && exit 2"


def write_steps(toml: TomlWriter, way: Way) -> None:
    steps, call = way.steps, way.call
    for name, script in {**steps, way.failing: steps.get(way.failing, "")}.items():
        toml.table("step", repeated=True)
        toml.value("name", name)
        if call and name == ("configure" if "configure" in steps else "build"):
            for option in call.options:
                if option.value in way.build.options:
                    toml.comment(option)
            for option in call.left_out:
                toml.comment(f"Left out, as it may depend on the reporter's machine: {option}")
        if script:
            toml.script("run", script)
        elif steps:
            toml.fill_in("run", _UNKNOWN_COMMAND, "the command that fails once the project is built")
        else:
            toml.fill_in("run", _UNKNOWN_COMMAND, "the report does not show how the project is built")
