"""A snapshot as plain files."""

from __future__ import annotations

import shutil
from pathlib import Path

from msgspec.structs import replace

from labs.inputs.edits import newer_files
from labs.inputs.sources import work_tree_entries
from labs.model.errors import UsageError
from labs.model.lock import lock_text
from labs.model.recipe_file import recipe_data, recipe_toml
from labs.model.snapshot import Snapshot
from labs.store import trees
from labs.store.home import Store
from labs.store.runs import log_path


def extract_run(store: Store, snapshot: Snapshot, folder: Path) -> None:
    """The exact source, the artifacts, the logs, and a recipe with its lock that builds that source."""
    if folder.exists() and any(folder.iterdir()):
        raise UsageError(f"{folder} is not empty.", "Name a new folder.")
    if snapshot.bundle:
        if not all(trees.is_whole(store, source.tree) for source in snapshot.sources):
            raise UsageError(
                "The bundle names its source and does not hold it.",
                "Replay it with `lab run`, and extract that run.",
            )
        snapshot = replace(snapshot, artifacts=())  # it has only their hashes
    artifacts = [
        trees.TreeEntry(file.path.encode(), "program", file.sha256, file.size) for file in snapshot.artifacts
    ]
    for name, entries in (("source", work_tree_entries(store, snapshot.sources)), ("artifacts", artifacts)):
        (folder / name).mkdir(parents=True)
        newer = newer_files(store, snapshot.sources) if name == "source" else {}
        trees.materialise(store, entries, folder / name, newer)
    if snapshot.crash_files:
        (folder / "crash").mkdir()
        files = {file.path: file for file in snapshot.crash_files}.values()
        entries = [trees.TreeEntry(file.path.encode(), "file", file.sha256, file.size) for file in files]
        trees.materialise(store, entries, folder / "crash")
    (folder / "logs").mkdir()
    for step in snapshot.steps:
        shutil.copyfile(log_path(store, snapshot, step), folder / step.log)
    recipe = {**recipe_data(snapshot.recipe), "source": {"path": "source"}}
    recipe.pop("input", None)
    (folder / "lab.toml").write_bytes(recipe_toml(recipe).encode())
    (folder / "lab.lock").write_bytes(lock_text(snapshot.lock).encode())
