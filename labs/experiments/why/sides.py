"""The two runs that `why` compares, and their differences in words."""

from __future__ import annotations

from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from labs.jobs.job import Job, RunOptions
from labs.model.lock import Entry, LockKey
from labs.model.recipe import ToolSpec
from labs.model.recipe_file import recipe_data
from labs.model.snapshot import SourceRecord
from labs.model.text import first_names
from labs.runner.resolve import resolve
from labs.store.context import Context
from labs.tools.wired import WIRED

OPTIONS = {"sysroot": "glibc", "stdlib": "stdlib"}
"""The compilers' options that are differences of their own, and their names."""
Part = tuple[str, ...]
"""Something that can be taken from either run, such as ("env", "CFLAGS")."""


class Difference(Struct, frozen=True):
    key: str
    """As for `--set`."""
    part: Part
    good: str | None
    bad: str | None


class Side:
    """One run's job, resolved, and its parts: for each a value that can be compared, and words for it."""

    def __init__(self, ctx: Context, job: Job, options: RunOptions) -> None:
        resolved = resolve(ctx, replace(job, lock_path=None), options)
        self.job, self.options, self.recipe = job, options, job.recipe
        self.data = recipe_data(job.recipe)
        self.tools, self.entries = resolved.backend.versions, resolved.job.lock.entries
        self.sources = {record.dest: record for record in resolved.job.stored}
        self.packages = {
            name
            for name, spec in job.recipe.tools.items()
            if name not in (*WIRED, "msvc") and spec == ToolSpec(version=spec.version)
        }

    def option(self, name: str) -> str | None:
        return next(filter(None, (getattr(spec, name) for spec in self.recipe.tools.values())), None)

    def layer(self, name: str) -> list[Entry]:
        return [entry for key, entry in sorted(self.entries.items()) if LockKey.parse(key).kind == name]


def tool_words(side: Side, name: str) -> str | None:
    spec = side.recipe.tools.get(name)
    if spec is None:
        return None
    table = side.data["toolchain"][name]
    options = (
        [f"{key}={in_words(table[key])}" for key in table if key not in ("version", *OPTIONS)]
        if isinstance(table, dict)
        else []
    )
    return " ".join(filter(None, [side.tools.get(name) or spec.version.strip("*"), *options]))


def told_apart(good: str | None, bad: str | None) -> tuple[str | None, str | None]:
    return good, f"{bad}, of other packages" if good == bad else bad


def lacking(entry: Entry, other: Entry) -> str:
    """What of one entry the other does not have."""
    files = [f"{file.name} {file.version}" for file in entry.files if file not in other.files]
    return (entry.digest or "")[:19] or first_names(files, 3)


def tree_words(record: SourceRecord | None) -> str | None:
    if record is None:
        return None
    return f"tree {record.base[:12]}" + (f" (commit {record.commit[:12]})" if record.commit else "")


def step_words(step: dict[str, Any] | None) -> str | None:
    options = [f"[{key} {in_words(value)}]" for key, value in (step or {}).items() if key not in ("name", "run")]
    return " ".join([step["run"].strip(), *options]) if step else None


def table_words(group: dict[str, Any] | None) -> str | None:
    return in_words(list(group.values())) if group else None


def in_words(value: object) -> str:
    return ", ".join(map(in_words, value)) if isinstance(value, list) else str(value)
