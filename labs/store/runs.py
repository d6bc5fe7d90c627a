"""Snapshots on disk. A run's folder is named TIME-ID, so listing the folders orders and finds them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

import msgspec

from labs.model.errors import UsageError
from labs.model.snapshot import Snapshot, StepResult, decode_snapshot
from labs.store import cache
from labs.store.home import Store

_RECIPE_FOLDER = "recipe-folder"


def run_folder(store: Store, snapshot: Snapshot) -> Path:
    if snapshot.bundle:  # apart, so that it is never listed, `last` or reused
        return store.cache / "bundles" / snapshot.id
    return store.runs / f"{re.sub(r'[^0-9]', '', snapshot.created)[:20]}-{snapshot.id}"


def log_path(store: Store, snapshot: Snapshot, step: StepResult) -> Path:
    return run_folder(store, snapshot) / step.log


def recipe_folder(store: Store, snapshot: Snapshot) -> Path | None:
    """The folder that the run's recipe was in. It is kept beside the snapshot, which may be shared."""
    file = run_folder(store, snapshot) / _RECIPE_FOLDER
    # Stores of format 1 have it in their cache.
    name = file.read_bytes() if file.exists() else cache.get(store, "folders", snapshot.id, bytes)
    return Path(os.fsdecode(name)) if name else None


def save_run(store: Store, snapshot: Snapshot, staged: Path, recipe_folder: Path | None = None) -> None:
    """Publish `staged`, a scratch folder that holds the logs, as this snapshot's folder."""
    if recipe_folder:
        (staged / _RECIPE_FOLDER).write_bytes(os.fsencode(recipe_folder))
    (staged / "snapshot.json").write_bytes(msgspec.json.format(msgspec.json.encode(snapshot)))
    for file in (staged / "snapshot.json", *(staged / step.log for step in snapshot.steps)):
        file.chmod(0o444)
    store.runs.mkdir(exist_ok=True)
    staged.rename(run_folder(store, snapshot))
    # The others may come from this machine's state at the time, so they are never reused.
    if snapshot.inputs and snapshot.status in ("passed", "failed"):
        cache.put(store, "results", snapshot.inputs, run_folder(store, snapshot).name)


def run_names(store: Store) -> list[str]:
    """Newest first."""
    names = os.listdir(store.runs) if store.runs.is_dir() else []
    return sorted((name for name in names if re.fullmatch(r"\d+-[0-9a-f]{12}", name)), reverse=True)


def whole_run_names(store: Store) -> list[str]:
    """The run folders that have a record. Any other may be a folder of the user's with such a name."""
    return [name for name in run_names(store) if (store.runs / name / "snapshot.json").exists()]


def load_run(store: Store, name: str) -> Snapshot:
    label = f"The snapshot {name.partition('-')[2]}"
    try:
        return decode_snapshot((store.runs / name / "snapshot.json").read_bytes(), label)
    except FileNotFoundError as error:
        raise UsageError(f"{label} is damaged: its record is missing.") from error


def readable_runs(store: Store) -> Iterator[Snapshot]:
    """Newest first. A damaged snapshot hides no other; `lab doctor --store` names it."""
    for name in run_names(store):
        try:
            yield load_run(store, name)
        except UsageError:
            continue


def find_run(store: Store, reference: str) -> Snapshot:
    """Find a run by its id, by a unique prefix of that, or as `last`."""
    names = run_names(store)
    if reference == "last":
        found = names[:1]
    else:
        found = [name for name in names if reference and name.partition("-")[2].startswith(reference)]
    if not names and reference == "last":
        raise UsageError("There is no run yet.", "`lab run RECIPE` makes one.")
    if not found:
        raise UsageError(f"There is no run {reference!r}.", "`lab runs` lists them.")
    if len(found) > 1:
        ids = ", ".join(name.partition("-")[2] for name in found[:5])
        raise UsageError(f"{len(found)} runs start with {reference!r}.", f"Give more of the id: {ids}")
    return load_run(store, found[0])


def run_with_inputs(store: Store, inputs: str) -> Snapshot | None:
    """The newest run with these inputs that passed or failed on this machine."""
    name = cache.get(store, "results", inputs, str)
    try:
        snapshot = load_run(store, name) if name else None
    except UsageError:
        return None
    whole = snapshot and all(log_path(store, snapshot, step).exists() for step in snapshot.steps)
    return snapshot if whole else None


def keep_work_tree(store: Store, snapshot: Snapshot, tree: Path, most: int) -> None:
    """Keep a failed run's work tree for `lab shell`, and only the newest `most` of them."""
    from labs.store import inventory

    store.work_trees.mkdir(mode=0o700, exist_ok=True)
    tree.rename(work_tree(store, snapshot))
    store.added.add(work_tree(store, snapshot))
    for old in inventory.work_trees(store)[most:]:
        if f"{old.parent.name}/{old.name}" not in inventory.live_pins(store):
            store.discard(old)


def work_tree(store: Store, snapshot: Snapshot) -> Path:
    return store.work_trees / run_folder(store, snapshot).name
