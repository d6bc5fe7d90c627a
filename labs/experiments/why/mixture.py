"""What differs between the inputs of two runs, and the job that has only some of those differences."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import Any

from msgspec.structs import replace

from labs.compilers import DRIVERS
from labs.experiments.bisect.commits import submodule_place, with_submodule
from labs.experiments.diff.inputs import git_words
from labs.experiments.why.flags import AlignedFlag, aligned, mixed_value
from labs.experiments.why.sides import (
    OPTIONS,
    Difference,
    Part,
    Side,
    lacking,
    step_words,
    table_words,
    told_apart,
    tool_words,
    tree_words,
)
from labs.inputs.patches import patched
from labs.jobs.job import Job, RunOptions
from labs.model.keys import keys_of
from labs.model.lock import LOCK_FORMAT, Lock, LockKey
from labs.model.recipe import ROOT_KEYS, Recipe
from labs.model.recipe_file import build_recipe
from labs.model.snapshot import SourceRecord, StoredFile
from labs.model.text import first_names
from labs.store import trees
from labs.store.context import Context
from labs.tools.wired import WIRED


class Mixture:
    def __init__(self, ctx: Context, good: Side, bad: Side) -> None:
        self.ctx, self.good, self.bad = ctx, good, bad
        self.steps = _paired_steps(good.data["step"], bad.data["step"]), {s["name"]: s for s in bad.data["step"]}
        self.submodules = self._moved_submodules()
        kinds = (self._tools, self._environment, self._sources, self._steps, self._container)
        self.differences = [difference for kind in kinds for difference in kind()]

    def _tools(self) -> Iterator[Difference]:
        good, bad = sides = self.good, self.bad
        named = {**good.recipe.tools, **bad.recipe.tools}
        moved = dict.fromkeys(option for option in OPTIONS if good.option(option) != bad.option(option))
        for name in named:
            specs = [side.recipe.tools.get(name) for side in sides]
            facts = [
                spec
                and (
                    replace(spec, version="*", **moved),
                    side.tools.get(name),
                    None if moved and name in DRIVERS else side.layer(name),
                )
                for side, spec in zip(sides, specs, strict=True)
            ]
            if facts[0] != facts[1]:
                words = [tool_words(side, name) for side in sides]
                yield Difference(f"toolchain.{name}", ("tool", name), *told_apart(*words))
        for option in moved:
            yield Difference(OPTIONS[option], ("option", option), *(s.option(option) or "default" for s in sides))
        if good.recipe.compiler != bad.recipe.compiler and good.recipe.compiler in bad.recipe.tools:
            yield Difference("toolchain.compiler", ("compiler",), good.recipe.compiler, bad.recipe.compiler)
        # One request, locked at two times: binutils, the base system, an image's tag.
        for key in sorted(good.entries.keys() & bad.entries.keys()):
            name, one, other = LockKey.parse(key).kind, good.entries[key], bad.entries[key]
            if LockKey.parse(key).is_recorded:
                if one.summary != other.summary:
                    yield Difference(key, ("lock", key), one.summary, other.summary)
            elif one != other and name not in (*named, "git", "file", "packages"):
                table = "toolchain" if name in (*WIRED, "libstdcxx") else "container"
                yield Difference(f"{table}.{name}", ("lock", key), lacking(one, other), lacking(other, one))
        for one, other in zip(good.layer("packages")[:1], bad.layer("packages"), strict=False):
            if one != other and not self._moved_packages():
                yield Difference("toolchain.packages", ("packages",), lacking(one, other), lacking(other, one))

    def _moved_packages(self) -> set[str]:
        names = self.good.packages | self.bad.packages
        return {name for name in names if self.good.tools.get(name) != self.bad.tools.get(name)}

    def _environment(self) -> Iterator[Difference]:
        good, bad = self.good.recipe.env, self.bad.recipe.env
        for name in {**good, **bad}:
            if good.get(name) != bad.get(name):
                yield Difference(f"env.{name}", ("env", name), good.get(name), bad.get(name))

    def _flags(self, name: str) -> list[AlignedFlag]:
        return aligned(name, self.good.recipe.env.get(name, ""), self.bad.recipe.env.get(name, ""))

    def pieces(self, whole: Difference) -> list[Difference]:
        """Split a difference in a variable of flags into one for each flag. Any other stays whole."""
        flags = self._flags(whole.part[1]) if whole.part[0] == "env" else []
        pieces = [
            Difference(
                whole.key,
                ("flag", whole.part[1], str(at)),
                *((flag.text, None) if flag.side == "good" else (None, flag.text)),
            )
            for at, flag in enumerate(flags)
            if flag.side != "both"
        ]
        return pieces or [whole]

    def _moved_submodules(self) -> dict[str, str]:
        """The outermost submodules whose commits differ, each with its place in the tree."""
        good, bad = self.good.sources.get(""), self.bad.sources.get("")
        places: dict[str, str] = {}
        if good and bad and self.good.recipe.source and self.bad.recipe.source:
            for path in sorted(good.submodules.keys() & bad.submodules.keys()):
                place = submodule_place(self.ctx.store, good, self.good.recipe.source.subdir, path)
                is_inner = any(path.startswith(f"{outer}/") for outer in places)
                is_moved = good.submodules[path] != bad.submodules[path] and not is_inner
                if place and is_moved and submodule_place(self.ctx.store, bad, "", place):
                    places[path] = place
        return places

    def _sources(self) -> Iterator[Difference]:
        for dest in {**self.good.sources, **self.bad.sources}:
            key = f"input.{dest}" if dest else "source"
            good, bad = self.good.sources.get(dest), self.bad.sources.get(dest)
            if good is None or bad is None:
                yield Difference(key, ("source", dest), tree_words(good), tree_words(bad))
                continue
            places = {} if dest else self.submodules
            if files := self._changed_files(good, bad, places.values()):
                listed = first_names(files, 3)
                yield Difference(
                    key, ("source", dest), tree_words(good), f"{tree_words(bad)}, differing in {listed}"
                )
            elif git_words(good) != git_words(bad):
                yield Difference(
                    key, ("source", dest), *(f"git metadata {git_words(s) or 'off'}" for s in (good, bad))
                )
            elif good.base == bad.base and good.edited != bad.edited:  # make goes by the times of files
                yield Difference(
                    key, ("source", dest), *(f"{len(s.edited or ())} files edited" for s in (good, bad))
                )
            for path in places:
                commits = good.submodules[path][:12], bad.submodules[path][:12]
                yield Difference(f"source.submodules.{path}", ("submodule", path), *commits)
            old, new = ({patch.sha256: patch.path for patch in side.patches} for side in (good, bad))
            for sha256 in {**old, **new}:
                if (sha256 in old) != (sha256 in new):
                    yield Difference(f"{key}.patches", ("patch", dest, sha256), old.get(sha256), new.get(sha256))

    def _changed_files(self, good: SourceRecord, bad: SourceRecord, apart: Collection[str]) -> list[str]:
        old, new = (set(trees.load_tree(self.ctx.store, side.base)) for side in (good, bad))
        names = {entry.name.decode(errors="backslashreplace") for entry in old ^ new}
        return sorted(name for name in names if not name.startswith(tuple(f"{place}/" for place in apart)))

    def _steps(self) -> Iterator[Difference]:
        good, bad = self.steps
        for name in {**good, **bad}:
            if good.get(name) != bad.get(name):
                yield Difference(f"step.{name}", ("step", name), *(step_words(s.get(name)) for s in self.steps))
        old, new = [name for name in good if name in bad], [name for name in bad if name in good]
        if old != new:
            yield Difference("step", ("order",), ", ".join(old), ", ".join(new))

    def _container(self) -> Iterator[Difference]:
        for table in ("container", "collect"):
            good, bad = (_grouped(side.data.get(table, {})) for side in (self.good, self.bad))
            for key in {**good, **bad}:
                if good.get(key) != bad.get(key) and key != "artifacts":
                    words = (table_words(side.get(key)) for side in (good, bad))
                    is_distro = any("distro" in side.get(key, ()) for side in (good, bad))
                    yield Difference(f"{table}.{'distro' if is_distro else key}", (table, key), *words)
        if self.good.options.engine != self.bad.options.engine:
            yield Difference("engine", ("engine",), self.good.options.engine, self.bad.options.engine)

    def options(self, chosen: Collection[Difference]) -> RunOptions:
        return (self.bad if any(each.part == ("engine",) for each in chosen) else self.good).options

    def job(self, chosen: Collection[Difference]) -> Job:
        """The good run's job, with these parts as the bad run has them."""
        parts = {difference.part for difference in chosen}
        good, bad = self.good, self.bad
        data: dict[str, Any] = {"toolchain": self._mixed_tools(parts), "step": self._mixed_steps(parts)}
        data["env"] = _mixed(good.recipe.env, bad.recipe.env, "env", parts)
        for name in {part[1] for part in parts if part[0] == "flag"}:
            places = [int(part[2]) for part in parts if part[:2] == ("flag", name)]
            data["env"][name] = mixed_value(self._flags(name), places)
        for table in ("container", "collect"):
            groups = _mixed(_grouped(good.data.get(table, {})), _grouped(bad.data.get(table, {})), table, parts)
            data[table] = {key: value for group in groups.values() for key, value in group.items()}
        bases = _mixed(dict.fromkeys(good.sources, good), dict.fromkeys(bad.sources, bad), "source", parts)
        stored = tuple(self._mixed_source(dest, side, parts) for dest, side in bases.items())
        for record in stored:
            written = _source_table(bases[record.dest], record)
            data |= {"input": [*data.get("input", ()), written]} if record.dest else {"source": written}
        recipe = build_recipe(data, good.job.name)
        # A path in a recipe means nothing in the other's folder, and a bundle's may not be looked for there.
        owner = next((side.job for side in (good, bad) if _paths(recipe) <= _paths(side.recipe)), None)
        return Job(
            name=good.job.name,
            recipe=recipe,
            folder=owner.folder if owner else None,
            allowed=owner.allowed if owner else (),
            lock=self._mixed_lock(parts),
            sets=tuple(f"+{key}" for key in dict.fromkeys(difference.key for difference in chosen)),
            stored=stored,
        )

    def _mixed_tools(self, parts: set[Part]) -> dict[str, Any]:
        good, bad = self.good, self.bad
        tools = _mixed(good.data.get("toolchain", {}), bad.data.get("toolchain", {}), "tool", parts)
        tools.pop("compiler", None)
        whole = self._packages_side(parts)
        for name in tools:
            side = whole or (bad if ("tool", name) in parts else good)
            if name in side.packages:
                tools[name] = side.data["toolchain"][name] if whole else f"=={side.tools[name]}"
            elif name in DRIVERS:
                tools[name] = self._mixed_options(name, tools[name], parts)
        first, second = (bad, good) if ("compiler",) in parts else (good, bad)
        compiler = next((side.recipe.compiler for side in (first, second) if side.recipe.compiler in tools), None)
        return {**tools, "compiler": compiler} if compiler else tools

    def _mixed_options(self, name: str, written: Any, parts: set[Part]) -> Any:
        """A compiler as one side wrote it, with each of the `OPTIONS` as the side that is chosen for it."""
        own = written if isinstance(written, dict) else {"version": written}
        table = dict(own)
        for option in OPTIONS:
            if name in keys_of("toolchain")[option].tools and self.good.option(option) != self.bad.option(option):
                table[option] = (self.bad if ("option", option) in parts else self.good).option(option)
        table = {key: value for key, value in table.items() if value is not None}
        if table == own:
            return written
        # No lock has this request, and it must not resolve to a newer compiler than that side had.
        version = (self.bad if ("tool", name) in parts else self.good).tools.get(name)
        return {**table, "version": version} if version and "version" in table else table

    def _packages_side(self, parts: set[Part]) -> Side | None:
        """Packages are solved together: they are one side's whole layer, or else a new one of exact versions."""
        taken = [("tool", name) in parts for name in self._moved_packages()] or [("packages",) in parts]
        return self.good if not any(taken) else self.bad if all(taken) else None

    def _mixed_lock(self, parts: set[Part]) -> Lock:
        entries = {**self.bad.entries, **self.good.entries}
        for key, entry in self.bad.entries.items():
            name = LockKey.parse(key).kind
            if {("lock", key), ("tool", name)} & parts or (
                name == "packages" and self._packages_side(parts) is self.bad
            ):
                entries[key] = entry
        return Lock(format=LOCK_FORMAT, entries=entries)

    def _mixed_steps(self, parts: set[Part]) -> list[dict[str, Any]]:
        steps = _mixed(*self.steps, "step", parts)
        first, second = reversed(self.steps) if ("order",) in parts else self.steps
        return [steps[name] for name in _interleaved(list(first), list(second)) if name in steps]

    def _mixed_source(self, dest: str, side: Side, parts: set[Part]) -> SourceRecord:
        record = side.sources[dest]
        good, bad = self.good.sources.get(dest), self.bad.sources.get(dest)
        if good is None or bad is None:
            return record
        for path, place in ({} if dest else self.submodules).items():
            record = with_submodule(
                self.ctx.store, record, bad if ("submodule", path) in parts else good, path, place
            )
        old, new = ({patch.sha256: patch for patch in each.patches} for each in (good, bad))
        patches: list[StoredFile] = [
            old.get(sha256) or new[sha256]
            for sha256 in _interleaved(list(old), list(new))
            if sha256 in (new if ("patch", dest, sha256) in parts else old)
        ]
        return replace(record, patches=tuple(patches), tree=patched(self.ctx, record.base, patches))


def _mixed(good: dict[str, Any], bad: dict[str, Any], kind: str, parts: set[Part]) -> dict[str, Any]:
    sides = {name: bad if (kind, name) in parts else good for name in {**good, **bad}}
    return {name: side[name] for name, side in sides.items() if name in side}


def _source_table(side: Side, record: SourceRecord) -> dict[str, Any]:
    """The side's [source] or [[input]], amended so that the snapshot's recipe describes its tree."""
    own = side.sources[record.dest]
    table = next((i for i in side.data.get("input", ()) if i["dest"] == record.dest), None) or side.data["source"]
    moved = {path: commit for path, commit in record.submodules.items() if own.submodules.get(path) != commit}
    patches = [patch.path for patch in record.patches]
    return {**table, "patches": patches, "submodules": {**table.get("submodules", {}), **moved}}


def _interleaved(first: list[str], second: list[str]) -> list[str]:
    """The names of both lists. One that only `second` has comes after the name that it follows there."""
    names = list(first)
    for place, name in enumerate(second):
        if name not in names:
            names.insert(names.index(second[place - 1]) + 1 if place else 0, name)
    return names


def _paired_steps(good: list[dict[str, Any]], bad: list[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """The good run's steps under the bad run's names: a failure belongs to a step, and a name causes nothing."""
    old, new = ([step["name"] for step in steps] for steps in (good, bad))
    gone, added = [name for name in old if name not in new], [name for name in new if name not in old]
    renamed = dict(zip(gone, added, strict=True)) if len(gone) == len(added) else {}
    return {(name := renamed.get(step["name"], step["name"])): {**step, "name": name} for step in good}


def _grouped(table: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """The keys that say what the root is can only move together."""
    groups: dict[str, dict[str, Any]] = {}
    for key, value in table.items():
        groups.setdefault("image" if key in ROOT_KEYS else key, {})[key] = value
    return groups


def _paths(recipe: Recipe) -> set[str]:
    return {path for path in (recipe.container.rootfs, *(spec.recipe for spec in recipe.tools.values())) if path}
