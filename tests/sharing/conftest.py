import hashlib
import json
import os
import zipfile
from pathlib import Path

import pytest
from msgspec.structs import replace

from labs.inputs.locker import Locker
from labs.inputs.sources import read_source
from labs.jobs.loading import load_job
from labs.model.snapshot import Snapshot, StepResult
from labs.runner.verdict import judge
from labs.store import runs
from labs.store.context import Context
from labs.store.home import Store

FROZEN = Path(__file__).with_name("format-1.lab")


class Forged:
    """The frozen bundle, to be changed. Unless told otherwise it keeps the manifest true to the members."""

    def __init__(self, path):
        self.path = path
        with zipfile.ZipFile(FROZEN) as archive:
            self.files = {name: archive.read(name) for name in archive.namelist()}
        self.manifest = json.loads(self.files.pop("bundle.json"))

    def put(self, name, data, **facts):
        self.files[name] = data
        self.manifest["members"][name] = {"sha256": hashlib.sha256(data).hexdigest(), "size": len(data), **facts}
        return self

    def edit_recipe(self, old, new):
        assert old.encode() in self.files["recipe.toml"]
        return self.put("recipe.toml", self.files["recipe.toml"].replace(old.encode(), new.encode()))

    def name_source(self, keys):
        """Have the recipe name its source, in place of the one that is carried."""
        for name in [name for name in self.files if name.startswith("source/")]:
            del self.files[name], self.manifest["members"][name]
        self.manifest["carried"] = {}
        return self.edit_recipe('path = "source"', keys)

    def save(self, compression=zipfile.ZIP_DEFLATED):
        with zipfile.ZipFile(self.path, "w", compression) as archive:
            for name, data in {"bundle.json": json.dumps(self.manifest), **self.files}.items():
                archive.writestr(name, data)
        return self.path


@pytest.fixture
def frozen():
    return FROZEN


@pytest.fixture
def forge(tmp_path):
    return lambda name="forged.lab": Forged(tmp_path / name)


@pytest.fixture
def unzipped():
    def read(path):
        with zipfile.ZipFile(path) as archive:
            return {name: archive.read(name) for name in archive.namelist()}

    return read


@pytest.fixture
def record(cold_lab):
    """Store a run of a recipe, with its real source and the log that is given, so that no container is needed."""
    store = Store(cold_lab.home)
    ctx = Context(store=store)

    def save(recipe, log="main.c:1:1: error: 'thing' undeclared\n", status="failed", sets=(), **fields):
        job = load_job(str(recipe), sets)
        locker = Locker(ctx, job.lock)
        sources = [read_source(ctx, locker, job.access(ctx), *item) for item in job.recipe.sources.items()]
        step = StepResult(
            name=job.recipe.steps[0].name,
            status=status,
            exit_code=int(status == "failed"),
            started=0,
            seconds=1,
            peak_memory=None,
            log="logs/01-main.log",
        )
        snapshot = Snapshot(
            id=os.urandom(6).hex(),
            created="2025-01-01T00:00:00.000000+00:00",
            seconds=1,
            name=job.name,
            sets=job.sets,
            status=status,
            engine="sandbox",
            recipe=job.recipe,
            recipe_text=job.text,
            lock=replace(locker.lock, entries={**job.lock.entries, **locker.used}),
            sources=tuple(sources),
            env=job.recipe.env,
            steps=(step,),
            **fields,
        )
        with store.scratch() as scratch:
            (scratch / "run/logs").mkdir(parents=True)
            (scratch / "run" / step.log).write_text(log)
            snapshot = replace(snapshot, verdict=judge(scratch / "run", snapshot, job.recipe.expect))
            runs.save_run(store, snapshot, scratch / "run", job.folder)
        return snapshot.id

    yield save
    store.close()
