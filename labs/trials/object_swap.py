"""Building a program from object files that two toolchains made."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable

from msgspec.structs import replace

from labs import guest
from labs.buildsystems.known import PROBES
from labs.compilers import DRIVERS
from labs.jobs.job import Job, RunExtension
from labs.model.plan import FILES_DIR, SOURCE_DIR, Plan
from labs.model.snapshot import Snapshot, StoredFile
from labs.store import objects, trees
from labs.store.context import Context
from labs.store.home import Store

_FOLDER = ".lab-objects"
_BIN = f"{FILES_DIR}/object-swap"

Objects = dict[str, tuple[StoredFile, ...]]
"""The object files of each source file, by its path in the work tree."""


class ObjectSwap(RunExtension, frozen=True, kw_only=True):
    note: str = "Object files were kept, or taken from another run, to find the source file that matters."

    def change_plan(self, ctx: Context, job: Job, plan: Plan) -> Plan:
        names = [name for tool, drivers in DRIVERS.items() if tool in job.recipe.toolchain for name in drivers]
        folder = posixpath.join(SOURCE_DIR, _folder(job))
        script = guest.text("object_swap.sh", BIN=_BIN, FOLDER=folder, PROBES="\n".join(PROBES))
        return replace(
            plan,
            files={**plan.files, **{f"object-swap/{name}": script for name in (*names, "cc", "c++")}},
            env={**plan.env, "PATH": f"{_BIN}:{plan.env['PATH']}"},
        )


def _folder(job: Job) -> str:
    return posixpath.join(min(job.recipe.sources), _FOLDER)


def keeping_objects(job: Job) -> Job:
    """The job whose run, with `ObjectSwap`, has its object files as artifacts."""
    collect = replace(job.recipe.collect, artifacts=(f"{_folder(job)}/*",))
    return replace(job, recipe=replace(job.recipe, collect=collect)).without_ccache()


def objects_of(store: Store, snapshot: Snapshot) -> Objects:
    files = {file.path: file for file in snapshot.artifacts}
    found: Objects = {}
    for path, file in files.items():
        if label := files.get(f"{path.removesuffix('.o')}.source"):
            source = objects.object_path(store, label.sha256).read_text("utf-8", "backslashreplace")
            source = source.removeprefix(f"{SOURCE_DIR}/")
            found[source] = (*found.get(source, ()), file)
    return found


def with_objects(store: Store, job: Job, files: Iterable[StoredFile]) -> Job:
    """The job whose run, with `ObjectSwap`, uses these object files. Its sources must be stored."""
    first, *others = sorted(job.stored, key=lambda record: record.dest)
    added = [trees.TreeEntry(posixpath.basename(f.path).encode(), "file", f.sha256, f.size) for f in files]
    base, tree = (
        trees.save_tree(store, trees.overlaid(trees.load_tree(store, name), _FOLDER, added))
        for name in (first.base, first.tree)
    )
    return replace(job, stored=(replace(first, base=base, tree=tree), *others)).without_ccache()
