"""The commands, in the groups that `lab --help` shows, and the layout of each one's help."""

from __future__ import annotations

from typing import Any

from typer.core import TyperCommand, TyperGroup

GROUPS = {
    "Reproduce a bug report": {
        "triage": "From a report to its cause, its fix and a way round",
        "draft": "Write a recipe from a report or a build log",
        "capture": "Run a command here, and write the recipe that matches",
        "share": "Write one file that replays a run",
    },
    "Build": {
        "run": "Run a recipe, or replay a shared run",
        "init": "Write lab.toml for a project, and build it",
        "deps": "Add to a recipe the packages that it lacks",
        "lock": "Pin a recipe's tools and downloads",
        "shell": "Open a shell in a recipe's or a run's container",
        "export": "Write a GitHub workflow or a Dockerfile",
    },
    "Find a cause": {
        "bisect": "Find the version or commit where a failure starts",
        "why": "Find which differences between two runs matter",
        "matrix": "Try each combination of tools and settings",
        "diff": "Compare two runs",
        "explain": "Cut a log down to its first errors",
        "reduce": "Cut a failed compile down to one small file",
        "verify": "Check that two builds give the same bytes",
    },
    "Look up": {
        "runs": "List your runs",
        "show": "Show one run in full",
        "recipes": "List the bundled recipes",
        "versions": "List the versions of a tool",
        "schema": "Print the JSON Schema of recipes",
    },
    "This machine": {
        "doctor": "Check what it can run, and mend what it cannot",
        "gc": "Free disk space",
    },
}
"""Each command is `command` in the module of its name."""
COMMANDS = tuple(name for group in GROUPS.values() for name in group)

# By their names in `open_lab`.
_SHARED = ("engine", "host", "gpus", "offline", "locked", "allow_paths", "licences", "trust")


# The two `Any` are typer's private copy of click's context and formatter.
class GroupedCommands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, COMMANDS))
        for title, group in GROUPS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), summary) for name, summary in group.items()])


class OwnOptionsFirst(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        """The words of the usage line, as manuals write them: RECIPE, not {recipe}."""
        pieces = (piece.replace("{", "").replace("}", "") for piece in super().collect_usage_pieces(ctx))
        return [piece if "|" in piece else piece.upper() for piece in pieces]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": [], "Shared options": []}
        for param in self.get_params(ctx):
            is_argument = param.param_type_name == "argument"
            title = "Arguments" if is_argument else "Shared options" if param.name in _SHARED else "Options"
            if record := param.get_help_record(ctx):
                sections[title].append(record)
        for title, rows in sections.items():
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows, col_max=22)
