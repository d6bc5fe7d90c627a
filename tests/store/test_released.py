"""Stores, locks and bundles that each release made open whole, and replay.

The files under `released` are never edited. Each release ran the recipes in its `project` and shared the runs.
Of its store, the runs and what they name are kept, but not the path of the recipes' folder.
"""

import json
import os
import shutil
from pathlib import Path

import msgspec
import pytest

from labs.jobs.loading import read_job
from labs.model.lock import lock_text
from labs.model.plan import SOURCE_DATE_EPOCH
from labs.model.snapshot import decode_snapshot

RELEASED = Path(__file__).with_name("released")
RECIPES = {f"{path.parents[1].name}/{path.stem}": path for path in sorted(RELEASED.glob("*/project/*.toml"))}
# Debian's mirrors drop a package once it is updated, and it then comes from a slow service.
REPLAYED = [
    pytest.param(name, marks=pytest.mark.slow if "distro" in name else pytest.mark.container) for name in RECIPES
]


def stored_record(name):
    release, _, stem = name.partition("/")
    records = (path.read_bytes() for path in RELEASED.glob(f"{release}/store/runs/*/snapshot.json"))
    return next(record for record in records if json.loads(record)["name"] == stem)


def install(name, home):
    """Put a release's store into `home`, with the time that a store gives its objects."""

    def copy(source, target):
        if not os.path.exists(target):
            shutil.copyfile(source, staged := f"{home}/{os.getpid()}")
            os.utime(staged, (SOURCE_DATE_EPOCH, SOURCE_DATE_EPOCH))
            os.replace(staged, target)

    store = RELEASED / name.partition("/")[0] / "store"
    for folder in (home / "live", home / "locks"):
        folder.mkdir(parents=True, exist_ok=True)
    for file in filter(Path.is_file, store.rglob("*")):
        (target := home / file.relative_to(store)).parent.mkdir(parents=True, exist_ok=True)
        copy(file, target)
    return json.loads(stored_record(name))


def holds(new, old):
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


@pytest.mark.parametrize("name", RECIPES)
def test_nothing_is_lost_in_reading(name):
    record, job = stored_record(name), read_job(RECIPES[name])
    snapshot = decode_snapshot(record, name)
    assert holds(json.loads(msgspec.json.encode(snapshot)), json.loads(record))
    assert job.recipe == snapshot.recipe
    assert lock_text(job.lock) == RECIPES[name].with_suffix(".lock").read_text()


@pytest.mark.parametrize("name", RECIPES)
def test_a_run_is_shown_compared_with_its_bundle_and_shared_again(cold_lab, name):
    old = install(name, cold_lab.home)
    shown = cold_lab.json("show", old["id"])
    assert (shown["status"], shown["verdict"], shown["tools"]) == (old["status"], old["verdict"], old["tools"])
    assert cold_lab.json("diff", old["id"], RELEASED / f"{name}.lab")["differs_in"] == []
    cold_lab("gc")
    cold_lab("share", old["id"], "--allow-all")
    assert cold_lab.json("diff", "bug.lab", RELEASED / f"{name}.lab")["differs_in"] == []


@pytest.mark.parametrize("name", REPLAYED)
def test_the_run_its_bundle_and_its_locked_recipe_end_as_they_did(lab, name):
    old = install(name, lab.home)
    recipe = shutil.copytree(RECIPES[name].parent, lab.folder / "project") / RECIPES[name].name
    for reference in (old["id"], RELEASED / f"{name}.lab", recipe):
        new = lab.json("run", reference, "--locked", "--trust", status=None)
        assert (new["status"], new["tools"]) == (old["status"], old["tools"]), reference
        assert [source["tree"] for source in new["sources"]] == [source["tree"] for source in old["sources"]]
        assert new["verdict"] in ("reproduced", old["verdict"])
        compared = lab.json("diff", old["id"], new["id"], status=None)
        assert compared["same_failure"] == (True if old["status"] == "failed" else None)
    assert recipe.with_suffix(".lock").read_text() == RECIPES[name].with_suffix(".lock").read_text()
