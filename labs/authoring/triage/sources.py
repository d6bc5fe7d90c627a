"""The project that a report is about, at any of its revisions."""

from __future__ import annotations

import contextlib
import functools
import os
import tempfile
from pathlib import Path

import tomli_w

from labs.authoring.draft import origin
from labs.authoring.draft.expectation import is_compile_error
from labs.authoring.draft.report import Report
from labs.authoring.draft.ways import failing_source
from labs.authoring.libraries import Library
from labs.authoring.search.tries import Tries
from labs.authoring.triage.history import Revision, Revisions
from labs.buildsystems.files import Files
from labs.dependencies import includes
from labs.diagnostics.commands import files_lacked
from labs.inputs.access import Access, is_usual_url, repository_around
from labs.inputs.checkout import SKIP, MissingSubmodule
from labs.inputs.git import GitError, Repository
from labs.inputs.sources import work_tree_entries
from labs.jobs.job import Job
from labs.model.errors import UsageError
from labs.model.needs import Need
from labs.store import trees


class Sources:
    def __init__(self, tries: Tries, report: Report, folder: Path | None, scratch: Path) -> None:
        """Without a `folder`, the project is the repository that the report names."""
        self.tries, self.scratch, ctx = tries, scratch, tries.ctx
        self.history: Revisions | None = None
        self.path: str | None = None
        self.exclude: tuple[str, ...] = ()
        # An error about a missing file, library or folder would come or go with a submodule or a package.
        self._is_in_code = is_compile_error(report) and not (report.error and files_lacked(report.error))
        self.skipped: dict[str | None, dict[str, str]] = {}
        """For each commit whose files have been read, its recipe's `submodules`."""
        self._report = report
        self._files: dict[str | None, Files] = {}
        self._libraries: dict[str | None, list[Library]] = {}
        if folder is None:
            named = origin.repository(report)
            if named is None or not is_usual_url(named.value, ctx.settings):
                said = f"names {named.value}, which is no well-known site" if named else "names no repository"
                raise UsageError(f"The report {said}.", "Give the project's folder with --source DIR.")
            self.url = named.value
            self.history = Revisions(
                Repository.at(ctx, self.url, Access(None)), report, self.url.rpartition("/")[2]
            )
            return
        if not folder.is_dir():
            raise UsageError(f"--source {folder} is not a folder.")
        folder, recipe = folder.resolve(), tries.path.resolve()
        self.path = Path(os.path.relpath(folder, recipe.parent)).as_posix()
        if recipe.is_relative_to(folder):  # or writing the recipe would change the source
            own = (recipe.relative_to(folder), recipe.with_suffix(".lock").relative_to(folder))
            self.exclude = tuple(path.as_posix() for path in own)
        with contextlib.suppress(GitError, UsageError):
            repository = Repository(ctx, folder)
            if repository_around(folder) and repository.git("ls-tree", "HEAD"):
                self.history = Revisions(repository, report, folder.name)

    @functools.cached_property
    def likely(self) -> list[Revision]:
        """The revisions that the report points to, likeliest first."""
        return self.history.likely() if self.history else [Revision()]

    def files(self, revision: Revision) -> Files:
        """A copy of the files that a run of this revision gets."""
        if revision.commit not in self._files:
            source: dict[str, object] = {"git": self.url} if self.path is None else {"path": self.path}
            source |= {"rev": revision.commit} if revision.commit else {"exclude": self.exclude}
            job = self._job(source, self.skipped.setdefault(revision.commit, {}))
            store, root = self.tries.ctx.store, Path(tempfile.mkdtemp(dir=self.scratch))
            entries = work_tree_entries(store, job.stored)
            trees.materialise(store, entries, root)
            paths = (entry.path for entry in entries if not (root / entry.path).is_symlink())
            self._files[revision.commit] = Files(root, frozenset(paths))
        return self._files[revision.commit]

    def libraries(self, revision: Revision) -> list[Library]:
        """The libraries whose headers the file with the error always includes."""
        if revision.commit not in self._libraries:
            files, headers = self.files(revision), []
            if self._is_in_code and (unit := failing_source(self._report, files)):
                headers = includes.of_source(unit, list(files.paths), files.text, under_conditions=False)
            self._libraries[revision.commit] = [
                Library(Need("header", each), None, f"for {each}") for each in headers
            ]
        return self._libraries[revision.commit]

    def _job(self, source: dict[str, object], skipped: dict[str, str]) -> Job:
        """Submodules that cannot be fetched are added to `skipped`. The error may well be outside them."""
        while True:
            tables = {"source": {**source, "submodules": skipped}, "step": [{"name": "none", "run": "true"}]}
            try:
                return self.tries.job(tomli_w.dumps(tables))
            except MissingSubmodule as missing:
                if not self._is_in_code:
                    raise
                self.tries.ctx.observer.warn(f"{missing.cause.splitlines()[0]}\nGoing on without it.")
                skipped[missing.path] = SKIP
