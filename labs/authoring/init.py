"""`lab init`: write a recipe for the project in a folder, and complete it by building."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from labs.authoring.adjustments import adjustments, last_resorts
from labs.authoring.deps import Completed, reason_for_stopping
from labs.authoring.editing import Change, changes_for, with_changes
from labs.authoring.layout import recipe_text
from labs.authoring.products import Products, read_products, with_products
from labs.authoring.projects import read_projects, require_project
from labs.authoring.search.candidates import Candidate, Written
from labs.authoring.search.climb import Search
from labs.authoring.search.packages import Packages
from labs.authoring.search.tries import Tries, Try
from labs.buildsystems.system import Project
from labs.dependencies.remedies import Remedies, well_known_additions
from labs.inputs import conda
from labs.inputs.sources import work_tree_entries
from labs.jobs.job import RunOptions
from labs.model.errors import LabError, UsageError
from labs.model.lock import EMPTY_LOCK
from labs.store.context import Context
from labs.store.user_file import UserFile

RECIPE_NAME = "lab.toml"

_ONLY_THE_SOURCE = 'source.path = "."\n[[step]]\nname = "build"\nrun = "true"\n'

_Changes = Callable[[Project, Try], Iterator[tuple[str, Project]]]


@dataclass(frozen=True)
class Found:
    added: tuple[Change, ...]
    last: Try


@dataclass(frozen=True)
class _Built:
    project: Project
    found: Found
    products: Products


def init_recipe(
    ctx: Context, folder: Path, options: RunOptions, *, force: bool = False, run: bool = True, record: bool = False
) -> tuple[Project, Completed]:
    """Writes `lab.toml` in `folder`, whether or not the project builds."""
    path = folder / RECIPE_NAME
    require_project(folder)
    fix = f"Pass --force to replace it, or run `lab deps {path}`."
    file = UserFile(path, replace=force, refusal="exists already", fix=fix)
    tries = Tries(ctx, path, replace(options, until="build"), record=record)
    sources = {entry.path for entry in work_tree_entries(ctx.store, tries.job(_ONLY_THE_SOURCE).stored)}
    projects = read_projects(folder, sources)
    known = tuple(changes_for(well_known_additions(projects[0].needs)))
    file.write(with_changes(recipe_text(projects[0]), known))  # so that there is one, however it ends
    if not run:
        return projects[0], Completed(path, known)
    try:
        built = _Builder(tries).first_that_builds(projects)
    except UsageError:
        raise
    except LabError as error:
        return projects[0], Completed(path, known, reason=str(error))
    found = built.found
    project = with_products(built.project, built.products) if found.last.passed else built.project
    file.write(with_changes(recipe_text(project), found.added))
    if not found.last.is_trouble:
        tries.save_lock(found.last)
    return project, Completed(path, found.added, found.last.snapshot, reason_for_stopping(found.last))


class _Builder:
    def __init__(self, tries: Tries) -> None:
        self.tries, self.note = tries, tries.ctx.observer.note
        self.products = Products()
        self.search = Search[Written](tries)
        self.packages = Packages(self.search)

    def first_that_builds(self, projects: list[Project]) -> _Built:
        """If none does, the one that got furthest."""
        tried: list[_Built] = []
        for project in projects:
            if any(each.project.system == project.system and _code_is_refused(each) for each in tried):
                continue
            self.note(f"{'Trying again' if tried else f'Building {project.name}'} with {_way(project)}")
            if project.system.name == "python":
                self._drop_unpackaged(project)
            built = self._adjusted(self._search(project, self._required(project)))
            last = built.found.last
            # A Makefile's first target may only print help, and a second build system may be a stub.
            is_empty = not built.products.binaries and (project.system.name == "make" or bool(tried))
            if last.is_trouble or (last.passed and not is_empty):
                return built
            tried.append(built)
        if tried[0].found.last.passed:
            return tried[0]
        failed = [each for each in tried if not each.found.last.passed]
        best = max(failed, key=_promise)
        return best if _code_is_refused(best) else self._adjusted(best, last_resorts)

    def _drop_unpackaged(self, project: Project) -> None:
        """A requirement that conda-forge lacks would stop the run, and the build may not even need it."""
        for name in [name for name in project.tools if name not in ("gcc", "cuda", "cmake", "python")]:
            if not conda.available(self.tries.ctx, name):
                self.tries.ctx.observer.warn(f"conda-forge has no {name}, which the package asks for.")
                del project.tools[name]

    def _required(self, project: Project) -> list[Change]:
        recipe = self.tries.job(recipe_text(project)).recipe
        additions = Remedies(self.tries.ctx, recipe, EMPTY_LOCK).for_needs(project.needs)
        return changes_for(additions)

    def _search(self, project: Project, known: list[Change]) -> _Built:
        self.tries.inspect = lambda tree: setattr(self, "products", read_products(project, tree))
        found = self.packages(self.search.run(Candidate(Written(recipe_text(project)), tuple(known))))
        last = self.search.stopped_by or found.result
        return _Built(project, Found(found.candidate.changes, last), self.products)

    def _adjusted(self, built: _Built, changes: _Changes = adjustments) -> _Built:
        """With other tools, for as long as one gets it further."""
        tried: set[str] = set()
        while built.found.last.snapshot.status == "failed":
            before = built.found
            change = next((each for each in changes(built.project, before.last) if each[0] not in tried), None)
            if change is None:
                break
            tried.add(change[0])
            self.note(f"Trying {change[0]}")
            try:
                other = self._search(change[1], list(before.added))
            except LabError as error:  # what was found so far still holds
                self.tries.ctx.observer.warn(error.cause)
                continue
            after = other.found
            if after.last.steps_passed > before.last.steps_passed or len(after.added) > len(before.added):
                built = other
            elif after.last.snapshot.status == "interrupted":
                return _Built(built.project, Found(before.added, after.last), built.products)
        return built


def _promise(built: _Built) -> tuple[bool, bool]:
    """One that only lacks a download comes first, then one that got as far as compiling."""
    run = built.found.last.snapshot
    return bool(run.unrecorded), any(step.name == "build" for step in run.steps)


def _code_is_refused(built: _Built) -> bool:
    """Another way to start the same build system cannot help with that."""
    return any(error.kind == "build" and error.line for error in built.found.last.snapshot.errors[:1])


def _way(project: Project) -> str:
    return f"{project.system}: {next(iter(project.steps.values()))}"
