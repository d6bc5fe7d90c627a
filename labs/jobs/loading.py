"""Making a job: from a recipe's file, from an earlier run, or from another job and the user's changes."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from labs.inputs.access import local_path, repository_around
from labs.jobs.job import Job
from labs.model.errors import UsageError, did_you_mean
from labs.model.keys import full_key
from labs.model.lock import read_lock
from labs.model.recipe import Source
from labs.model.recipe_file import build_recipe, parse_toml, read_text, recipe_data
from labs.model.snapshot import Snapshot
from labs.store import runs
from labs.store.bundled import bundled_folder, bundled_recipes
from labs.store.home import Store

_PATH_KEYS = ("source.path", "source.git", "source.url", "container.rootfs")


def locate(reference: str, base: Path = Path()) -> tuple[Path, str | None]:
    """The file and the variant that FILE, NAME, a folder with a lab.toml, or any of them with :variant means."""
    stem, colon, variant = reference.rpartition(":")
    for name, chosen in ((reference, None), *([(stem, variant)] if colon else [])):
        files = [base / name, base / f"{name}.toml", bundled_recipes().get(name), base / name / "lab.toml"]
        if found := next((file for file in files if file and os.path.isfile(file)), None):
            return found, chosen
    if reference == "lab.toml" or (base / reference).is_dir():
        place = "here" if reference == "lab.toml" else f"in {reference}"
        raise UsageError(
            f"There is no lab.toml {place}.", "`lab init` writes one, and `lab recipes` lists some to try."
        )
    is_name = not reference.endswith(".toml") and os.sep not in reference
    advice = did_you_mean(stem or reference, bundled_recipes()) if is_name else ""
    raise UsageError(f"There is no recipe {reference!r}, as a file or bundled with lab.", advice)


def load_job(reference: str, sets: Sequence[str] = (), source: Path | None = None) -> Job:
    path, variant = locate(reference)
    return with_overrides(read_job(path, variant), sets, source)


def read_job(path: Path, variant: str | None = None) -> Job:
    return job_from_text(read_text(path), path, variant)


def job_from_text(text: str, path: Path, variant: str | None = None) -> Job:
    """The job that the file at `path` would give if it held this text."""
    folder, recipe = path.resolve().parent, build_recipe(parse_toml(text, str(path)), str(path), variant)
    lock_path = folder / path.resolve().with_suffix(".lock").name
    return Job(
        name=(recipe.name or path.stem) + (f":{variant}" if variant else ""),
        recipe=recipe,
        text=text,
        folder=folder,
        lock=read_lock(lock_path),
        lock_path=None if folder == bundled_folder("recipes") else lock_path,
    )


def with_overrides(job: Job, sets: Sequence[str] = (), source: Path | None = None) -> Job:
    """The job with `--set` and `--source` applied. It no longer writes its lock."""
    if not sets and source is None:
        return job
    recipe, allowed, anchored = job.recipe, list(job.allowed), []
    if source is not None:
        if not source.is_dir():
            raise UsageError(f"--source {source} is not a folder.")
        allowed.append(source.resolve())
        recipe = replace(recipe, source=Source(path=str(source.resolve())))
    for assignment in sets:
        # A path on the command line is the user's own word, and is relative to where they are.
        key, _, value = assignment.partition("=")
        if full_key(key) in _PATH_KEYS and value and (written := local_path(value)) is not None:
            allowed.append(Path(written).resolve())
            assignment = f"{key}={allowed[-1]}"
        elif key == "source.patches" and value and all(map(os.path.isfile, value.split(","))):
            patches = [Path(patch).resolve() for patch in value.split(",")]
            allowed += patches
            assignment = f"{key}={','.join(map(str, patches))}"
        anchored.append(assignment)
    for text in (*anchored, *map(str, allowed)):
        if re.search(r"[\ud800-\udfff]", text):
            raise UsageError(f"{os.fsencode(text)!r} is not UTF-8, which a recipe's values must be.")
    recipe = build_recipe(recipe_data(recipe), job.name, sets=anchored) if sets else recipe
    unchanged = [
        record
        for record in job.stored
        if recipe.sources.get(record.dest) == job.recipe.sources.get(record.dest) and (record.dest or not source)
    ]
    return replace(
        job,
        recipe=recipe,
        lock_path=None,
        sets=(*job.sets, *sets),
        allowed=tuple(allowed),
        stored=tuple(unchanged),
    )


def follows_checkout(job: Job) -> bool:
    """Whether checking out another commit, where the user is, can change what the job builds."""
    sources, stored = job.recipe.sources, {record.dest for record in job.stored}
    if not sources or any(source.path is not None and dest not in stored for dest, source in sources.items()):
        return True
    here = repository_around(Path())
    return bool(job.lock_path and here and job.lock_path.is_relative_to(here))


def job_from_snapshot(store: Store, snapshot: Snapshot) -> Job:
    """The job that repeats a run: its recipe, its lock and its exact source, whatever has been edited since."""
    if snapshot.bundle:  # which takes the user's consent
        raise UsageError("A bundle's run is repeated through its file.")
    return Job(
        name=snapshot.name,
        recipe=snapshot.recipe,
        text=snapshot.recipe_text,
        folder=runs.recipe_folder(store, snapshot),
        lock=snapshot.lock,
        sets=snapshot.sets,
        stored=snapshot.sources,
        ran_under_wine=snapshot.engine == "wine",
    )
