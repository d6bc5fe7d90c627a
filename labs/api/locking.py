"""`lab lock`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from labs.api.call import Commands, Options, StrPath, named
from labs.api.references import is_bundle
from labs.api.results.base import Result
from labs.jobs.loading import locate, read_job
from labs.model.errors import LabError, UsageError
from labs.model.lock import Entry, Lock, lock_text
from labs.model.recipe_file import parse_toml, variants_of
from labs.platforms.features import Feature, supports
from labs.store.user_file import UserFile

if TYPE_CHECKING:
    from typing_extensions import Unpack


class LockResult(Result, Struct, eq=False):
    lock: Path
    changes: list[str]
    unresolved: dict[str, str]
    """The reason, for each variant or cell that was left out."""

    @property
    def exit_status(self) -> int:
        return LabError.exit_status if self.unresolved else 0


class Locking(Commands):
    def lock(
        self,
        recipe: StrPath,
        *,
        update: bool | Sequence[str] = False,
        record: bool = False,
        **options: Unpack[Options],
    ) -> LockResult:
        """Resolve a recipe, its variants and its matrix into NAME.lock. `update` is True, or the tools to move.

        `record` runs the recipe and each variant once with their downloads let through, and locks those too.
        """
        from labs.experiments.matrix.cells import own_axes, plan_matrix
        from labs.runner.locking import Locked, lock_jobs, record_jobs

        recipe = named(recipe)
        if is_bundle(recipe):
            raise UsageError(
                "A bundle holds its own lock, which does not change.", "`lab run --set` tries other versions."
            )
        path = locate(recipe)[0]
        lock_path = path.resolve().with_suffix(".lock")
        file = UserFile(lock_path, replace=True)
        base = read_job(path)
        jobs = [base, *(read_job(path, variant) for variant in variants_of(parse_toml(base.text, recipe), recipe))]
        with self._call(options) as call:
            variants = [job for job in jobs if supports(job.recipe, Feature.RECORDED_DOWNLOADS)] or jobs[:1]
            matrices = [plan_matrix(call.ctx, job) for job in jobs if own_axes(job)[0]]
            jobs += [cell.job for matrix in matrices for cell in matrix.cells if cell.job]
            locked = lock_jobs(call.ctx, jobs, [] if update is True else update or None, call.run_options())
            if record:
                pinned = [replace(job, lock=locked.lock) for job in variants]
                recorded = record_jobs(call.ctx, pinned, call.run_options(), afresh=update is True)
                lock = locked.lock.without_recorded.adding(recorded.lock.entries)
                locked = Locked(lock, {**locked.unresolved, **recorded.unresolved})
        if locked.lock != base.lock:
            file.write(lock_text(locked.lock))
        invalid = {f"{m.job.name} {m.label(c)}": c.problem for m in matrices for c in m.cells if not c.job}
        return LockResult(lock_path, _changes(base.lock, locked.lock), {**invalid, **locked.unresolved})


def _changes(old: Lock, new: Lock) -> list[str]:
    lines = [f"removed {key}" for key in old.entries if key not in new.entries]
    for key, entry in sorted(new.entries.items()):
        if key not in old.entries:
            lines.append(f"added {key}")
        elif entry != old.entries[key]:
            lines.append(
                f"changed {key}: {', '.join(sorted(_parts(entry) - _parts(old.entries[key]))) or 'builds'}"
            )
    return lines


def _parts(entry: Entry) -> set[str]:
    files = (f"{file.name} {file.version}" for file in entry.files)
    refs = (f"{name} {commit[:12]}" for name, commit in entry.refs.items())
    return {*files, *refs, entry.commit or entry.digest or entry.sha256 or ""}
