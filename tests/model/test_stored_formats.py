"""What a release stored opens whole. The files under format-1 are never edited."""

import json
import shutil
from pathlib import Path

import msgspec
import pytest

from labs.jobs.loading import read_job
from labs.model.errors import UsageError
from labs.model.lock import lock_text
from labs.model.snapshot import decode_snapshot

FROZEN = Path(__file__).with_name("format-1")
[RUN] = FROZEN.glob("2*")


def holds(new, old):
    """Whether all that `old` has is in `new`."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def test_a_recipe_its_lock_and_its_snapshot_open_whole():
    stored = (RUN / "snapshot.json").read_bytes()
    job, snapshot = read_job(FROZEN / "recipe.toml"), decode_snapshot(stored, "it")
    assert holds(json.loads(msgspec.json.encode(snapshot)), json.loads(stored))
    assert (job.recipe, job.lock) == (snapshot.recipe, snapshot.lock)
    assert lock_text(job.lock) == (FROZEN / "recipe.lock").read_text()


def test_an_old_run_is_shown_and_explained(cold_lab):
    shutil.copytree(RUN, cold_lab.home / "runs" / RUN.name)
    shown = cold_lab.json("show", "last")
    assert (shown["verdict"], shown["tools"], shown["tests"]["passed"]) == ("reproduced", {"gcc": "11.4.0"}, 1)
    assert "'answer' undeclared" in cold_lab("explain", "last").stdout


def test_a_newer_snapshot_is_refused():
    with pytest.raises(UsageError, match="Upgrade lab"):
        decode_snapshot(b'{"format": 2}', "it")
