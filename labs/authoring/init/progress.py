"""How far a try of `lab init` got, and the goal that its tests run."""

from __future__ import annotations

import enum
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from labs.authoring.init.products import Products, read_products
from labs.authoring.layout import recipe_text
from labs.authoring.search.candidates import Candidate, Tried
from labs.authoring.search.climb import Goal, Search
from labs.authoring.search.packages import LacksNothing
from labs.authoring.search.tries import Tries, Try
from labs.buildsystems.files import Files
from labs.buildsystems.system import Build, Project
from labs.diagnostics.facts import Facts, read_facts
from labs.jobs.job import Job
from labs.store import runs

PATIENCE = 180
"""Seconds that a try waits for the tests, since some suites take hours."""


def with_patience(job: Job) -> Job:
    steps = tuple(
        replace(each, timeout=f"{PATIENCE}s") if each.name == "test" else each for each in job.recipe.steps
    )
    return replace(job, recipe=replace(job.recipe, steps=steps))


class Stage(enum.IntEnum):
    TROUBLE = 0
    FAILS = 1
    MAKES_NOTHING = 2
    BUILDS = 3
    TESTS_DO_NOT_START = 4
    TESTS_FAIL = 5
    TESTS_PASS = 6
    TESTS_GO_ON = 7
    """They were still running at the end of lab's patience."""


class ProjectOutline(Struct, frozen=True):
    """The outline of a recipe: a way to build the project, and the parts that were given up, with the reasons."""

    project: Project
    left_out: tuple[tuple[str, str], ...] = ()

    def text(self) -> str:
        return recipe_text(self.project)

    def changed(self, **fields: object) -> ProjectOutline:
        return replace(self, project=replace(self.project, **fields))

    def building(self, **fields: object) -> ProjectOutline:
        return self.changed(build=replace(self.project.build, **fields))


class InitSearch(Search[ProjectOutline]):
    """A search that also looks at what each try made."""

    def __init__(self, tries: Tries, files: Files) -> None:
        super().__init__(tries)
        self.files = files
        self._seen: dict[str, tuple[Stage, Products]] = {}

    def run(self, candidate: Candidate[ProjectOutline], *, uses_cache: bool = True) -> Tried[ProjectOutline]:
        project, made = candidate.outline.project, [Products()]

        def inspect(tree: Path) -> None:
            made.append(read_products(project, tree))

        self.tries.inspect = inspect
        tried = super().run(candidate, uses_cache=uses_cache)
        if tried.result.snapshot.id not in self._seen:
            self._seen[tried.result.snapshot.id] = self._stage(project.build, tried.result, made[-1]), made[-1]
        return tried

    def stage(self, result: Try) -> Stage:
        return self._seen[result.snapshot.id][0]

    def products(self, result: Try) -> Products:
        return self._seen[result.snapshot.id][1]

    def rank(self, result: Try) -> tuple[int, int]:
        return self.stage(result), result.steps_passed if self.stage(result) == Stage.FAILS else 0

    def facts(self, result: Try, step: str) -> Facts:
        """What a step's log says, also if the step passed."""
        run = result.snapshot
        logs = [runs.log_path(self.ctx.store, run, each) for each in run.steps if each.name == step]
        return read_facts(logs[0]) if logs else Facts()

    def _stage(self, build: Build, result: Try, products: Products) -> Stage:
        run = result.snapshot
        steps = {step.name: step for step in run.steps}
        if "build" not in steps or steps["build"].status != "passed":
            return Stage.TROUBLE if result.is_trouble else Stage.FAILS
        if run.status == "timeout":
            return Stage.TESTS_GO_ON
        untested = Stage.BUILDS if products.binaries else Stage.MAKES_NOTHING
        if build.tests is None or products.tests is None or "test" not in steps:
            return untested
        if products.tests.prepare != build.tests.prepare:  # a runner calls a test that was not built failed
            return untested
        if run.tests_ran:
            return Stage.TESTS_PASS if result.passed else Stage.TESTS_FAIL
        if counts := steps["test"].tests:
            return Stage.TESTS_DO_NOT_START if counts.skipped else untested
        # No runner that lab knows has spoken, so the project has a harness of its own.
        if result.passed:
            return untested if "nothing to do" in self.facts(result, "test").symptoms else Stage.TESTS_PASS
        is_unbuilt = any(error.kind in ("build", "script") for error in run.errors[:1]) or result.evidence.lacks
        return Stage.TESTS_DO_NOT_START if is_unbuilt or run.status != "failed" else Stage.TESTS_FAIL


class TestsRun(Goal):
    """A test that fails has run. No other tool or option is tried to make it pass."""

    __test__ = False

    def __init__(self, search: InitSearch) -> None:
        self.search = search

    def is_met(self, result: Try) -> bool:
        return self.search.stage(result) >= Stage.TESTS_FAIL

    def is_nearer(self, result: Try, before: Try) -> bool:
        if self.search.rank(result) != self.search.rank(before):
            return self.search.rank(result) > self.search.rank(before)
        # One step may need two other tools, and asks for the second only once it has the first.
        now, then = result.evidence.facts.symptoms, before.evidence.facts.symptoms
        return bool(now and then and now.isdisjoint(then))


class MoreTests(Goal):
    """Once tests run, a package is kept only if more of them run or pass."""

    def __init__(self, search: InitSearch) -> None:
        self.search = search

    def is_met(self, result: Try) -> bool:
        return self.search.stage(result) == Stage.TESTS_GO_ON

    def is_nearer(self, result: Try, before: Try) -> bool:
        now, then = (
            (each.snapshot.tests_ran, each.snapshot.test_counts["passed"], self.search.stage(each))
            for each in (result, before)
        )
        return self.search.stage(result) >= Stage.TESTS_FAIL and now > then


class NothingToAdd(LacksNothing):
    """Packages are not guessed at for tests that ran, nor for a project that turned out to have none."""

    def __init__(self, search: InitSearch) -> None:
        super().__init__(stops_at_trouble=False)
        self.search = search

    def is_met(self, result: Try) -> bool:
        stage = self.search.stage(result)
        if stage in (Stage.FAILS, Stage.TESTS_DO_NOT_START):
            return False
        return stage != Stage.TESTS_FAIL or not result.remedies.certain(result.evidence)
