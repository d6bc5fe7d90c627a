"""What went into a run, as names and values that can be compared."""

from __future__ import annotations

from collections import defaultdict

from msgspec.structs import replace

from labs.experiments.diff.result import ChangedValue, FileChanges, changes
from labs.inputs.sources import work_tree_entries
from labs.model.errors import LabError
from labs.model.lock import LockedFile, LockKey
from labs.model.recipe_file import without_defaults
from labs.model.snapshot import Snapshot, SourceRecord
from labs.platforms.linux.shims import without_shims
from labs.store.home import Store, digest


def source_changes(a: Snapshot, b: Snapshot) -> tuple[ChangedValue, ...]:
    """How the sources differ. Only files count, unless `git_metadata` lets a step ask for the commit."""
    old, new = ({source.dest: source for source in run.sources} for run in (a, b))
    found: list[ChangedValue] = []
    for dest in {**old, **new}:
        one, other = old.get(dest), new.get(dest)
        if (one and (one.tree, git_words(one))) != (other and (other.tree, git_words(other))):
            found += changes(_source_facts(one), _source_facts(other))
    return tuple(found)


def git_words(source: SourceRecord) -> str:
    """What git answers in the work tree, in short. Empty without `git_metadata`."""
    return f"{(source.commit or '')[:12]} ({digest(source.git)[:8]})" if source.git else ""


def _source_facts(source: SourceRecord | None) -> dict[str, str]:
    if source is None:
        return {}
    facts = {
        "commit": (source.commit or "")[:12],
        **{f"submodule {path}": commit[:12] for path, commit in source.submodules.items()},
        "patches": ", ".join(f"{patch.path} ({patch.sha256[:8]})" for patch in source.patches),
        "git metadata": git_words(source),
        "tree": source.tree[:12],
    }
    return {f"{source.dest} {name}".strip(): value for name, value in facts.items() if value}


def file_changes(store: Store, a: Snapshot, b: Snapshot) -> FileChanges | None:
    """The files that differ. None if the store lacks a run's list of files, as after importing a bundle."""
    try:
        old, new = (
            {
                entry.name.decode(errors="backslashreplace"): f"{entry.kind} {entry.sha256}"
                for entry in work_tree_entries(store, run.sources)
            }
            for run in (a, b)
        )
    except LabError:
        return None
    found = changes(old, new)
    return FileChanges(
        changed=tuple(change.name for change in found if change.a and change.b),
        added=tuple(change.name for change in found if not change.a),
        removed=tuple(change.name for change in found if not change.b),
    )


def package_changes(a: Snapshot, b: Snapshot) -> tuple[ChangedValue, ...]:
    old, new = _packages(a), _packages(b)
    found = []
    for name in sorted({**old, **new}):
        sides = old.get(name, set()), new.get(name, set())
        if {file.sha256 for file in sides[0]} == {file.sha256 for file in sides[1]}:
            continue
        one, other = (", ".join(sorted(file.version for file in side)) for side in sides)
        if one == other:  # another build of one version
            one, other = (", ".join(sorted(f"{f.version} ({f.sha256[:8]})" for f in side)) for side in sides)
        found.append(ChangedValue(name, one or None, other or None))
    return tuple(found)


def _packages(run: Snapshot) -> dict[str, set[LockedFile]]:
    """A run's packages by layer and name, as in "gcc: libgcc". The request in a lock's key is no input."""
    found = defaultdict(set)
    for key, entry in run.lock.entries.items():
        for file in entry.files:
            found[f"{LockKey.parse(key).kind}: {file.name}"].add(file)
    return found


def settings_of(run: Snapshot) -> dict[str, str]:
    recipe = run.recipe
    data = without_defaults(
        replace(recipe, toolchain={name: replace(spec, version="*") for name, spec in recipe.tools.items()})
    )
    tables = {name: data.get(name, {}) for name in ("container", "collect")}
    tables |= {f"toolchain.{name}": options for name, options in data.get("toolchain", {}).items()}
    found = {
        f"{table}.{key}": ", ".join(value) if isinstance(value, list) else str(value)
        for table, values in tables.items()
        for key, value in values.items()
    }
    # What went into a tool that another recipe builds is in neither this recipe nor its lock.
    found |= {name: key for name, key in run.reported.items() if name.endswith(" built from")}
    found["toolchain.compiler"] = recipe.compiler or ""
    found["image digest"] = ", ".join(sorted(entry.digest for entry in run.lock.entries.values() if entry.digest))
    found |= {key: entry.summary for key, entry in run.lock.recorded.items()}
    return {name: value for name, value in found.items() if value}


def environment_changes(a: Snapshot, b: Snapshot) -> tuple[ChangedValue, ...]:
    """A run that never reached its container knows only its recipe's variables."""
    return changes(_variables(a), _variables(b)) if a.env and b.env else changes(a.recipe.env, b.recipe.env)


def _variables(run: Snapshot) -> dict[str, str]:
    """A run's variables, without those for watching and caching. They change no result, and old runs lack them."""
    return {
        name: value
        for name, value in without_shims(run.env).items()
        if name in run.recipe.env or not name.startswith(("CCACHE_", "CTEST_OUTPUT_ON_FAILURE"))
    }


def command_changes(a: Snapshot, b: Snapshot) -> tuple[ChangedValue, ...]:
    found = changes(_commands(a), _commands(b))
    old, new = ([step.name for step in run.recipe.steps_until(run.until)] for run in (a, b))
    if [name for name in old if name in new] != [name for name in new if name in old]:
        found += (ChangedValue("order of steps", ", ".join(old), ", ".join(new)),)
    return found


def _commands(run: Snapshot) -> dict[str, str]:
    found = {}
    for step in run.recipe.steps_until(run.until):
        found[step.name] = step.run.replace("\r\n", "\n").strip("\n")
        options = {"timeout": step.timeout, "gpu": "true" if step.gpu else None, "shell": step.shell}
        found |= {f"{step.name} ({key})": value for key, value in options.items() if value}
    return found
