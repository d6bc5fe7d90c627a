"""`lab init`: write a recipe for the project in a folder, and complete it by building and testing."""

from __future__ import annotations

from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from labs.authoring.deps import Completed, reason_for_stopping
from labs.authoring.editing import changes_for
from labs.authoring.init import cuda
from labs.authoring.init.left_out import left_out
from labs.authoring.init.pins import Pins
from labs.authoring.init.products import artifact_patterns
from labs.authoring.init.progress import (
    InitSearch,
    MoreTests,
    NothingToAdd,
    ProjectOutline,
    Stage,
    TestsRun,
    with_patience,
)
from labs.authoring.init.proposers import Proposers
from labs.authoring.projects import read_projects, require_project
from labs.authoring.search.candidates import Candidate, Tried
from labs.authoring.search.packages import Packages
from labs.authoring.search.tools import last_resorts
from labs.authoring.search.tries import Tries
from labs.buildsystems.files import Files
from labs.buildsystems.presets import with_preset
from labs.buildsystems.system import Project
from labs.dependencies.remedies import Remedies, well_known_additions
from labs.inputs import conda
from labs.inputs.sources import work_tree_entries
from labs.jobs.job import RunOptions
from labs.model.errors import INTERRUPTS, LabError, UsageError
from labs.model.lock import EMPTY_LOCK
from labs.store.context import Context
from labs.store.user_file import UserFile

RECIPE_NAME = "lab.toml"

_ONLY_THE_SOURCE = 'source.path = "."\n[[step]]\nname = "build"\nrun = "true"\n'


class Initialised(Struct, frozen=True):
    project: Project
    completed: Completed
    builds: bool = False
    """Whether it made a program or library, or ran tests."""
    is_tested: bool = False
    left_out: dict[str, str] = {}


def init_recipe(
    ctx: Context,
    folder: Path,
    options: RunOptions,
    *,
    force: bool = False,
    run: bool = True,
    record: bool = False,
    preset: str | None = None,
) -> Initialised:
    """Writes `lab.toml` in `folder`, whether or not the project builds."""
    path = folder / RECIPE_NAME
    require_project(folder)
    fix = f"Pass --force to replace it, or run `lab deps {path}`."
    file = UserFile(path, replace=force, refusal="exists already", fix=fix)
    tries = Tries(ctx, path, options, record=record, adapt=with_patience)
    sources = tries.job(_ONLY_THE_SOURCE).stored
    files = Files(folder, frozenset(entry.path for entry in work_tree_entries(ctx.store, sources)))
    projects = _ways(files, preset)
    pins = Pins(None, files, sources, projects[0].name)
    projects = [pins.with_package_manager(project) for project in projects] if record else projects
    known = changes_for(filter(None, map(pins.vet, well_known_additions(projects[0].needs))))
    first = Candidate(ProjectOutline(projects[0]), tuple(known))
    file.write(first.text())  # so that there is one, however it ends
    if not run:
        return Initialised(projects[0], Completed(path, first.changes, reason=_sentence(pins.refusal())))
    pins.ctx = ctx
    builder = _Builder(InitSearch(tries, files), pins)
    try:
        done, candidate = builder.finished(builder.best_of(projects), path)
    except UsageError:
        raise
    except LabError as error:
        return Initialised(projects[0], Completed(path, first.changes, reason=str(error)))
    file.write(candidate.text())
    return done


def _ways(files: Files, preset: str | None) -> list[Project]:
    """The ways to build the project, with tests and CUDA switched on. Those that have tests come first."""
    projects = read_projects(files.root, files.paths)
    if preset is not None:
        return [cuda.with_cuda(with_preset(projects, files, preset), files)]
    if projects[0].system.name != "python":
        projects.sort(key=lambda project: project.build.tests is None)
    return [
        cuda.with_cuda(replace(each, build=replace(each.build, options=each.test_options)), files)
        for each in projects
    ]


class _Builder:
    def __init__(self, search: InitSearch, pins: Pins) -> None:
        self.search, self.pins, self.ctx = search, pins, search.ctx
        self.goal, self.proposers = TestsRun(search), Proposers(search, pins)
        self.packages = Packages(search, NothingToAdd(search), pins.vet)
        self._refusals: dict[str, str] = {}
        """By build system."""

    def best_of(self, projects: list[Project]) -> Tried[ProjectOutline]:
        """The first way that runs the tests or, if none does, the one that got furthest."""
        tried: list[Tried[ProjectOutline]] = []
        try:
            for project in projects:
                if not any(self._is_pointless(project, each) for each in tried):
                    tried.append(self._climb(project, is_first=not tried))
            best = max(tried, key=self.progress_rank)
            has_cause = self._refusal(best) or self.pins.empty_submodules
            if self.search.stage(best.result) == Stage.FAILS and not has_cause:
                best = self.search.climb(best, self.goal, [last_resorts], self.packages)
                if self.search.stage(best.result) > Stage.FAILS:
                    best = self.search.climb(best, self.goal, self.proposers.all, self.packages)
            if self.goal.is_met(best.result):
                best = self.search.climb(
                    best, MoreTests(self.search), [self.proposers.lacked_by_tests], self.packages
                )
            return best
        except (LabError, *INTERRUPTS) as error:
            if not tried:
                raise
            if isinstance(error, INTERRUPTS):
                self.ctx.cancel.set()
            return max(tried, key=self.progress_rank)

    def finished(self, best: Tried[ProjectOutline], path: Path) -> tuple[Initialised, Candidate[ProjectOutline]]:
        """The recipe without what its build had no use for, and with the files that it turned out to make."""
        search, stage = self.search, self.search.stage(best.result)
        parts, way = left_out(search, best) if stage > Stage.FAILS else {}, best.candidate.outline
        lean = way.building(tests=None) if Stage.FAILS < stage <= Stage.BUILDS else way
        if "CUDA" in parts:
            tools = {name: tool for name, tool in way.project.tools.items() if name != "cuda"}
            lean = lean.changed(tools=tools, env={}, build=cuda.without_cuda(lean.project))
        if lean != way and best.result.passed and "CUDA" not in parts:  # its other steps have just run
            best = Tried(best.candidate.outlined_by(lean), best.result)
        elif lean != way and not search.has_stopped:
            again = search.run(best.candidate.outlined_by(lean))
            best = again if search.stage(again.result) >= stage else best
        way, result, products = best.candidate.outline, best.result, search.products(best.result)
        reason = self._reason(best)
        if stage > Stage.FAILS:
            way = way.changed(artifacts=way.project.artifacts or artifact_patterns(products.binaries))
        if (tests := way.project.build.tests) and stage >= Stage.TESTS_FAIL and products.has_results:
            way = way.building(tests=replace(tests, has_results=True))
        if products.has_device_code and _may_lack_a_gpu(stage, best):
            way, reason = way.changed(tests_need_gpu=True), ""
            parts["tests"] = "They fail or skip without a GPU, so their step asks for one."
        last = search.stopped_by or result
        if not result.is_trouble or stage == Stage.TESTS_GO_ON:
            search.tries.save_lock(result)
        completed = Completed(path, best.candidate.changes, last.snapshot, reason)
        is_tested = stage >= Stage.TESTS_FAIL and not way.project.tests_need_gpu
        done = Initialised(way.project, completed, stage >= Stage.BUILDS, is_tested, parts)
        return done, best.candidate.outlined_by(way)

    def _climb(self, project: Project, is_first: bool) -> Tried[ProjectOutline]:
        how = next(iter(project.steps.values())).splitlines()[0]
        title = project.system.title
        self.ctx.observer.note(f"Building {project.name} with {title}" if is_first else f"Trying {title}: {how}")
        if project.system.name == "python":
            self._drop_unpackaged(project)
        self.pins.refusals.clear()
        recipe = self.search.tries.job(ProjectOutline(project).text()).recipe
        required = Remedies(self.ctx, recipe, EMPTY_LOCK).for_needs(project.needs)
        start = self.search.run(
            Candidate(ProjectOutline(project), tuple(changes_for(filter(None, map(self.pins.vet, required)))))
        )
        if self.search.stage(start.result) != Stage.TROUBLE:
            start = self.search.climb(start, self.goal, self.proposers.all, self.packages)
        self._refusals[project.system.name] = self.pins.refusal()
        return start

    def _is_pointless(self, project: Project, earlier: Tried[ProjectOutline]) -> bool:
        """Whether an earlier try leaves nothing for this way to better."""
        stage, run = self.search.stage(earlier.result), earlier.result.snapshot
        if self.search.has_stopped or stage == Stage.TROUBLE or stage >= Stage.TESTS_FAIL:
            return True
        if project.system is earlier.candidate.outline.project.system:
            return stage >= Stage.BUILDS or any(error.kind == "build" and error.line for error in run.errors[:1])
        return stage >= Stage.BUILDS and project.build.tests is None

    def progress_rank(self, tried: Tried[ProjectOutline]) -> tuple[int, bool, bool]:
        """An error says more than an empty build. One that only lacks a download comes first among failures."""
        run, stage = tried.result.snapshot, self.search.stage(tried.result)
        got_to_build = any(step.name == "build" for step in run.steps)
        return -1 if stage == Stage.MAKES_NOTHING else stage, bool(run.unrecorded), got_to_build

    def _refusal(self, tried: Tried[ProjectOutline]) -> str:
        return self._refusals.get(tried.candidate.outline.project.system.name, "")

    def _reason(self, best: Tried[ProjectOutline]) -> str:
        stage, run = self.search.stage(best.result), best.result.snapshot
        if self.search.stopped_by:
            return reason_for_stopping(self.search.stopped_by)
        if stage == Stage.MAKES_NOTHING:
            return "The build passes, but it makes no program or library and runs no test."
        if stage == Stage.TESTS_GO_ON:
            return f"The tests were still running after {run.steps[-1].seconds:.0f} s. `lab run` waits for them."
        if stage == Stage.TESTS_FAIL and run.status == "failed":
            return "The tests run, and they fail."
        if run.status == "failed" and self._refusal(best):
            return f"The step {run.steps[-1].name!r} fails, as {self._refusal(best)}"
        if run.status == "failed" and (empty := self.pins.empty_submodules):
            return (
                f"The step {run.steps[-1].name!r} fails, and these submodules are empty: {', '.join(empty)}. "
                "Run `git submodule update --init --recursive`, and then `lab init --force`."
            )
        # The project is not blamed while something that might have helped could not be tried.
        for move in self.search.history if run.status == "failed" else ():
            if move.result and move.result.is_trouble and not move.result.remedies.has_conflict():
                why = move.result.snapshot.reason
                return f"The step {run.steps[-1].name!r} fails. lab could not try {move.words}: {why}"
        return reason_for_stopping(best.result, self.search.tries.record)

    def _drop_unpackaged(self, project: Project) -> None:
        """A requirement that conda-forge lacks would stop the run, and the build may not even need it."""
        for name in [name for name in project.tools if name not in ("gcc", "cuda", "cmake", "python")]:
            if not conda.available(self.ctx, name):
                self.ctx.observer.warn(f"conda-forge has no {name}, which the package asks for.")
                del project.tools[name]


def _may_lack_a_gpu(stage: Stage, tried: Tried[ProjectOutline]) -> bool:
    return stage == Stage.TESTS_FAIL or (stage > Stage.BUILDS and tried.result.snapshot.test_counts["skipped"] > 0)


def _sentence(words: str) -> str:
    return words and f"A package was left out: {words}"
