"""Proposers that change how a project is built, so that it builds and its tests run."""

from __future__ import annotations

import re
from collections.abc import Iterator

from labs.authoring.editing import changes_for
from labs.authoring.init import cuda
from labs.authoring.init.pins import Pins
from labs.authoring.init.progress import InitSearch, ProjectOutline, Stage
from labs.authoring.init.statements import ci_options, ci_packages, is_wanted
from labs.authoring.search.candidates import Proposal, Proposer, Tried
from labs.authoring.search.tools import other_tools
from labs.authoring.search.tries import Try
from labs.buildsystems.files import Files
from labs.buildsystems.known import is_build_file
from labs.dependencies.remedies import Addition
from labs.diagnostics.commands import files_lacked
from labs.model.needs import Need
from labs.store import trees

Proposals = Iterator[Proposal[ProjectOutline]]

_MOST_SWEPT, _MOST_WAYS, _MOST_TEST_FILES = 12, 4, 200
_TEST_FILE = r"(?i)(?:^|[/_.-])(?:unit_?)?test(?:s|ing|suite)?[/_.-]|[a-z]tests?\.\w+$"
_BUILD_OR_CODE = r"\.(?:c|cc|cpp|cxx|cu|h|hpp|sh|py|t|am|build)$|CMakeLists\.txt$"


class Proposers:
    def __init__(self, search: InitSearch, pins: Pins) -> None:
        self.search, self.files, self.pins = search, search.files, pins

    @property
    def all(self) -> list[Proposer[ProjectOutline]]:
        return [
            self.tests_that_were_made,
            self.pinned_versions,
            other_settings,
            self.other_tools,
            self.missed_libraries,
            self.other_tests,
            self.what_ci_does,
            self.without_extras,
        ]

    def tests_that_were_made(self, tried: Tried[ProjectOutline]) -> Proposals:
        """The build may have defined tests that its files did not show, or left their programs unbuilt."""
        tests, way = self.search.products(tried.result).tests, tried.candidate.outline
        if self._is_untested(tried) and tests and tests != way.project.build.tests:
            words = "the tests, with their own targets" if tests.prepare else "the tests that the build defined"
            yield _proposal(tried, way.building(tests=tests), words)

    def pinned_versions(self, tried: Tried[ProjectOutline]) -> Proposals:
        needs = [forms[0] for forms in tried.result.evidence.lacks]
        if changes := changes_for(filter(None, map(self.pins.for_need, needs))):
            yield Proposal(tried.candidate.plus(*changes), ", ".join(map(str, changes)))

    def other_tools(self, tried: Tried[ProjectOutline]) -> Proposals:
        """No other distribution has what the project pins either."""
        return iter(()) if self.pins.refusals else other_tools(tried)

    def missed_libraries(self, tried: Tried[ProjectOutline]) -> Proposals:
        """A configure step that misses a library may drop the tests, or all there is, and pass."""
        if not self._is_untested(tried):
            return
        missed = self.search.facts(tried.result, "configure").missed
        if self.search.stage(tried.result) == Stage.BUILDS:
            text = "\n".join(map(self.files.text, test_files(self.files)[:_MOST_TEST_FILES])).lower()
            missed = tuple(need for need in missed if _is_named(need, text))
        yield from self._sweep(tried, tried.result.remedies.for_needs(missed))

    def lacked_by_tests(self, tried: Tried[ProjectOutline]) -> Proposals:
        """Some tests ran. Others may have failed for want of a program, or been dropped by the configure step."""
        result = tried.result
        lists = [path for path in test_files(self.files) if is_build_file(path)][:_MOST_TEST_FILES]
        text = "\n".join(map(self.files.code, lists)).lower()
        needs = [need for need in self.search.facts(result, "configure").missed if _is_named(need, text)]
        if not result.passed or result.snapshot.test_counts["skipped"]:
            needs += self.search.facts(result, "test").missed
        yield from self._sweep(
            tried, [each for each in result.remedies.for_needs(needs) if is_wanted(each.package)]
        )

    def other_tests(self, tried: Tried[ProjectOutline]) -> Proposals:
        way = tried.candidate.outline
        if self._is_untested(tried) and self._may_have_tests(way):
            for words, build in self.search.products(tried.result).other_tests[:_MOST_WAYS]:
                yield _proposal(tried, way.changed(build=build), words)

    def what_ci_does(self, tried: Tried[ProjectOutline]) -> Proposals:
        """The packages and options of the project's CI files and presets."""
        way, result = tried.candidate.outline, tried.result
        project, is_untested = way.project, self._is_untested(tried)
        if result.snapshot.unrecorded or self.pins.refusals or (is_untested and not self._may_have_tests(way)):
            return
        if packages := ci_packages(self.files):
            wanted = packages.keys() & result.remedies.finder.index.packages - result.remedies.present
            yield from self._sweep(tried, [Addition(name, f"as in {packages[name]}") for name in sorted(wanted)])
        if not (is_untested or result.evidence.stop) or project.build.preset or way.left_out:
            return
        stated = [*ci_options(self.files, project.system), *project.system.stated_options(self.files, project)]
        useful = [each for each in stated if not is_untested or "test" in " ".join(each[1]).lower()]
        for place, options in useful[:_MOST_WAYS]:
            combined = tuple(dict.fromkeys((*project.build.options, *options)))
            yield _proposal(tried, way.building(options=combined), f"the options of {place}")

    def without_extras(self, tried: Tried[ProjectOutline]) -> Proposals:
        """Give up what lab switched on, if that is what stops the build. The project's defaults always stay."""
        way, project = tried.candidate.outline, tried.candidate.outline.project
        if self.search.stage(tried.result) != Stage.FAILS:
            return
        parts = {"tests": project.test_options, "CUDA": project.cuda_options}
        parts = {part: options for part, options in parts.items() if set(options) & set(project.build.options)}
        for dropped in [*([part] for part in parts), *([list(parts)] if len(parts) > 1 else [])]:
            words = [option for part in dropped for option in parts[part]]
            why = f"With {' '.join(words)}, {self.pins.refusal() or why_it_fails(tried.result)}"
            fewer = way.building(options=tuple(each for each in project.build.options if each not in words))
            fewer = fewer.building(tests=None) if "tests" in dropped else fewer
            fewer = fewer.changed(build=cuda.without_cuda(fewer.project)) if "CUDA" in dropped else fewer
            fewer = ProjectOutline(fewer.project, (*way.left_out, *((part, why) for part in dropped)))
            yield _proposal(tried, fewer, f"without {' or '.join(dropped)}")

    def _is_untested(self, tried: Tried[ProjectOutline]) -> bool:
        return self.search.stage(tried.result) in (Stage.MAKES_NOTHING, Stage.BUILDS)

    def _may_have_tests(self, way: ProjectOutline) -> bool:
        return bool(way.project.build.tests or test_files(self.files)) and "tests" not in dict(way.left_out)

    def _sweep(self, tried: Tried[ProjectOutline], additions: list[Addition]) -> Proposals:
        allowed = list(filter(None, map(self.pins.vet, additions)))[:_MOST_SWEPT]
        if changes := changes_for(allowed):
            yield Proposal(tried.candidate.plus(*changes), ", ".join(map(str, changes)), is_sweep=True)


def other_settings(tried: Tried[ProjectOutline]) -> Proposals:
    """Take back a choice of lab's that the error objects to."""
    way, symptoms = tried.candidate.outline, tried.result.evidence.facts.symptoms
    project, build = way.project, way.project.build
    if "no git repository" in symptoms and project.in_repository and not project.asks_git:
        yield _proposal(tried, way.changed(asks_git=True), "git_metadata, as the build asks git")
    if "Ninja refused" in symptoms and build.ninja:
        tools = {name: tool for name, tool in project.tools.items() if name != "ninja"}
        yield _proposal(tried, way.changed(tools=tools).building(ninja=False), "Makefiles in place of Ninja")
    if "build type" in symptoms and build.release:
        yield _proposal(tried, way.building(release=False), "the project's own build type")
    if build.parallel and _was_made_too_late(tried.result):
        yield _proposal(tried, way.building(parallel=False), "one job at a time")


def test_files(files: Files) -> list[str]:
    """The sources and build files whose paths say that they are tests."""
    return [path for path in files.matching(_TEST_FILE) if re.search(_BUILD_OR_CODE, path)]


def why_it_fails(result: Try) -> str:
    """The end of a sentence."""
    run = result.snapshot
    if run.unrecorded:
        return f"the build downloads {run.unrecorded[0]}. `lab init --force --record` locks that."
    if lacks := [str(forms[0]) for forms in result.evidence.lacks]:
        return f"the build lacks {', '.join(lacks[:3])}, and no package mends that."
    first = next((" ".join(error.message.split())[:160] for error in run.errors), run.reason)
    return f"the build fails: {first or 'no error is named'} (`lab show {run.id}`)."


def _proposal(tried: Tried[ProjectOutline], way: ProjectOutline, words: str) -> Proposal[ProjectOutline]:
    return Proposal(tried.candidate.outlined_by(way), words)


def _is_named(need: Need, text: str) -> bool:
    name = re.sub(r"^lib|\.\w+$", "", need.name.lower().rpartition("/")[2])
    return len(name) > 2 and bool(re.search(rf"(?<![a-z0-9])(?:lib|-l)?{re.escape(name)}(?![a-z])", text))


def _was_made_too_late(failed: Try) -> bool:
    """Whether an error is about a file that the build went on to make."""
    names = {name for error in failed.snapshot.errors if not failed.evidence.stop for name in files_lacked(error)}
    made = trees.walk(failed.tree) if names and failed.tree.is_dir() else ()
    return any(path.rpartition("/")[2] in names and not trees.has_source_time(failed.tree / path) for path in made)
