"""What a run would do."""

from __future__ import annotations

from labs.inputs.access import local_path
from labs.inputs.download import without_credentials
from labs.inputs.locker import Locker
from labs.jobs.job import Job, RunOptions
from labs.model.lock import Entry, LockKey
from labs.model.recipe import Source
from labs.platforms.backend import Sections
from labs.runner.resolve import backend_for
from labs.store.context import Context


def describe(ctx: Context, job: Job, options: RunOptions) -> Sections:
    """Titled sections. Nothing is installed, no container starts, and the lock is not written."""
    recipe = job.recipe
    locker = Locker(ctx, job.lock, frozen=options.locked)
    sections = [
        (f"Input {dest}" if dest else "Source", _source(locker, source)) for dest, source in recipe.sources.items()
    ]
    sections += backend_for(ctx, job, options, is_dry=True).describe(locker)
    sections.append(("Recorded downloads", without_credentials("\n".join(sorted(job.lock.recorded)))))
    if collected := [*recipe.collect.artifacts, *recipe.collect.junit]:
        sections.append(("Collect", "\n".join(collected)))
    if expect := recipe.expect:
        values = {"step": expect.step, "status": expect.status, "error": expect.error, "test": expect.test}
        sections.append(("Expect", "\n".join(f"{key}: {value}" for key, value in values.items() if value)))
    return [(title, text) for title, text in sections if text]


def _source(locker: Locker, source: Source) -> str:
    if source.git is not None:
        key = str(LockKey.of_git(without_credentials(source.git), source.rev or ""))
        # A frozen locker refuses what it lacks, as the run would.
        entry = locker.entry(key, Entry) if locker.frozen else locker.known.get(key)
        is_full = len(source.rev or "") == 40
        commit = entry.commit if entry else source.rev if is_full else "UNRESOLVED"
        lines = [f"git: {source.git}", f"rev: {source.rev}", f"commit: {commit}"]
    elif source.url and not source.sha256:
        key = str(LockKey.of_file(without_credentials(source.url)))
        must_be_locked = locker.frozen and local_path(source.url) is None
        entry = locker.entry(key, Entry) if must_be_locked else locker.known.get(key)
        lines = [f"url: {source.url}", f"sha256: {entry.sha256 if entry else 'UNRESOLVED'}"]
    elif source.sha256:
        lines = [
            f"sha256: {source.sha256}",
            *(f"{origin}: {getattr(source, origin)}" for origin in source.origins),
        ]
    else:
        lines = [f"path: {source.path}", *([f"rev: {source.rev}"] if source.rev else [])]
    lines += [f"submodule {path}: {rev}" for path, rev in source.submodules.items()]
    return without_credentials("\n".join([*lines, *(f"patch: {patch}" for patch in source.patches)]))
