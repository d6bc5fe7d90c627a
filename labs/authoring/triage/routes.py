"""Proposals to change what is built, and how: the steps, and the parts that are switched on."""

from __future__ import annotations

import itertools
import posixpath
import re
from collections.abc import Iterator

from msgspec.structs import replace

from labs.authoring.draft import environment
from labs.authoring.draft.calls import calls_of
from labs.authoring.draft.expectation import is_compile_error, may_be_shown_alone
from labs.authoring.draft.report import report_of_log
from labs.authoring.draft.ways import Way, alone, ways_of
from labs.authoring.editing import Change, changes_for
from labs.authoring.nearest import glibc_on, nearest_root
from labs.authoring.search.candidates import Candidate, Proposal, Tried
from labs.authoring.search.tools import older_gcc
from labs.authoring.triage.flags import delivered, past_other_errors
from labs.authoring.triage.goal import ShowsFailure, has_built
from labs.authoring.triage.guess import Guess
from labs.buildsystems.known import is_build_file, system_named
from labs.buildsystems.make import has_target, is_object
from labs.buildsystems.system import TEST_FOLDERS
from labs.dependencies import includes
from labs.diagnostics.facts import gave_up_on, read_facts
from labs.model.needs import Need
from labs.store import runs

_MOST_WAYS, _MOST_SWEPT, _LAST_WORDS = 5, 16, 1500

Proposals = Iterator[Proposal[Guess]]


def on_way(candidate: Candidate[Guess], way: Way) -> Candidate[Guess]:
    """The candidate with other steps."""
    return delivered(candidate.outlined_by(replace(candidate.outline, way=way)))


def likeliest_way(guess: Guess, unit: str | None) -> Way:
    way = ways_of(guess.report, guess.files, guess.way.build.windows)[0]
    is_in_tests = unit and not set(TEST_FOLDERS).isdisjoint(unit.split("/")[:-1])
    return way.with_tests() if is_in_tests and way.project else way


def optional_libraries(tried: Tried[Guess]) -> Proposals:
    """Libraries that configure went on without, where the code uses their names all the same."""
    evidence, remedies = tried.result.evidence, tried.result.remedies
    needs = (*evidence.named, *evidence.others) if evidence.facts.complaint.is_undeclared else ()
    if packages := changes_for(remedies.for_needs(needs))[:_MOST_SWEPT]:
        words = f"{', '.join(map(str, packages))}, for an error that the report does not have"
        yield Proposal(tried.candidate.plus(*packages), words, is_sweep=True)


class Routes:
    def __init__(self, goal: ShowsFailure) -> None:
        self.goal = goal

    def _has_arrived(self, tried: Tried[Guess]) -> bool:
        """Whether the run got as far as the reported one, so that other steps are unlikely to matter."""
        run, way = tried.result.snapshot, tried.candidate.outline.way
        if way.failing == "test":
            return self.goal.has_compiled(tried.result) and any(step.name == "test" for step in run.steps)
        return (
            self.goal.has_compiled(tried.result)
            and has_built(tried.result)
            and (tried.result.passed or bool(self.goal.unit and is_compile_error(self.goal.report)))
        )

    def asked_for(self, tried: Tried[Guess]) -> Proposals:
        """A target that the project's own output says to make first."""
        guess, run = tried.candidate.outline, tried.result.snapshot
        if self._has_arrived(tried) or guess.way.first:
            return
        code = "\n".join(
            guess.files.code(path) for path in guess.files.matching(r"(?i)^(?:\w+/)?(?:gnu)?makefile")
        )
        for step in reversed(run.steps):
            log = report_of_log(runs.log_path(self.goal.store, run, step))
            for call in calls_of(replace(log, text=log.text[-_LAST_WORDS:]), system_named("make")):
                target = call.words[0].rstrip(".,") if call.words else ""
                if re.fullmatch(r"\w[\w-]*", target) and has_target(code, target) and "install" not in target:
                    build = guess.way.build
                    command = build.join("make", *(["-C", build.folder] if build.folder != "." else []), target)
                    way = replace(guess.way, first=command)
                    yield Proposal(on_way(tried.candidate, way), f"`{command}` first, as the project asks")

    def around_other_errors(self, tried: Tried[Guess]) -> Proposals:
        """Milder flags, an older GCC or an older distribution, for old code that stops at another error first."""
        run, day = tried.result.snapshot, tried.candidate.outline.day
        if self._has_arrived(tried) or not any(error.kind == "build" for error in run.errors[:1]):
            return
        if any(forms[0].kind != "library" for forms in tried.result.evidence.lacks):  # which may be its own
            return
        yield from past_other_errors(tried)
        if run.recipe.compiler == "gcc" and not environment.versions(self.goal.report, "gcc"):
            yield from older_gcc(tried)
        then = day and nearest_root(None, glibc_on(day.value), needs_distro=True, without="ubuntu").distro
        if then and then != run.recipe.container.distro:
            why = f"the distribution of the report's date ({day})"
            yield Proposal(tried.candidate.plus(Change("container.distro", then, why)), f"{then}, {why}")

    def without_tests(self, tried: Tried[Guess]) -> Proposals:
        """Tests that stop the configure step, as by fetching their library, are no use for an error elsewhere."""
        guess = tried.candidate.outline
        way = guess.way
        if way.system and way.failing == "build" and not (tried.result.passed or has_built(tried.result)):
            switches = way.system.without_tests(guess.files, way.build.folder)
            if new := [each for each in switches if each not in way.build.options]:
                other = replace(way, build=replace(way.build, options=(*way.build.options, *new)))
                yield Proposal(
                    on_way(tried.candidate, other), f"{' '.join(new)}, as the error is not in the tests"
                )

    def other_steps(self, tried: Tried[Guess]) -> Proposals:
        guess = tried.candidate.outline
        if self._has_arrived(tried) or tried.result.is_trouble:
            return
        way, build, is_blocked = guess.way, guess.way.build, not tried.result.passed
        ways = ways_of(guess.report, guess.files, build.windows)[:_MOST_WAYS]
        ways = [each.with_tests() if way.failing == "test" else each for each in ways]
        ways = [way.with_tests(), *ways] if way.project and not is_blocked else ways
        if is_blocked and build.options and not way.only:
            ways.insert(0, replace(way, build=replace(build, options=())))
        if is_blocked and build.ninja and tried.result.steps_passed and not has_built(tried.result):
            ways.insert(0, replace(way, build=replace(build, ninja=False)))  # Ninja refuses some that make takes
        if is_blocked and build.parallel and tried.result.evidence.facts.gave_up:
            ways.append(replace(way, build=replace(build, parallel=False)))
        for other in ways:
            yield Proposal(on_way(tried.candidate, other), f"other steps: {other}")

    def own_target(self, tried: Tried[Guess]) -> Proposals:
        """The make target of the file with the error, if nothing that was tried leads to that file."""
        guess, unit = tried.candidate.outline, self.goal.unit
        is_left_out = has_built(tried.result) and not self.goal.has_compiled(tried.result)
        if unit and is_left_out and may_be_shown_alone(guess.report):
            code = "\n".join(guess.files.code(path) for path in guess.files.paths if is_build_file(path))
            path = posixpath.relpath(f"{posixpath.splitext(unit)[0]}.o", guess.way.build.folder)
            named = re.findall(rf"(?<!\S)(?:[\w.-]+/)*{re.escape(posixpath.basename(path))}(?![\w.])", code)
            for target in dict.fromkeys((*_failed_objects(guess), *named[:1], path)):
                yield from _making(tried.candidate, target, f"since {unit} was not compiled")

    def past_default_target(self, tried: Tried[Guess]) -> Proposals:
        """The reporter's object from each makefile, if the default target compiles nothing, as `help` does."""
        guess = tried.candidate.outline
        if self.goal.unit and not has_built(tried.result) and may_be_shown_alone(guess.report):
            ways = ways_of(guess.report, guess.files, guess.way.build.windows)[:_MOST_WAYS]
            for way, target in itertools.product(ways, _failed_objects(guess)):
                if way.system is system_named("make"):
                    start = on_way(tried.candidate, way)
                    yield from _making(start, target, f"by {way}, since nothing was compiled")

    def own_compile(self, tried: Tried[Guess]) -> Proposals:
        """The compiler alone on the file with the error, for a build that passes and compiles nothing."""
        guess = tried.candidate.outline
        if tried.result.passed and not (has_built(tried.result) or guess.way.build.windows):
            for project in alone(guess.report, guess.files):
                way = Way(system=project.system, build=project.build, project=project)
                yield Proposal(on_way(tried.candidate, way), f"the compiler alone, on {way.build.file}")

    def failed_target(self, tried: Tried[Guess]) -> Proposals:
        """Only the object at which make stopped. Made alone, it always shows a prerequisite that it lacks."""
        guess = tried.candidate.outline
        # Automake's rules are not meant to be made alone, and an error in a source may have any other cause.
        is_telling = guess.way.system is system_named("make") and self.goal.unit is None
        for target in _failed_objects(guess) if is_telling else ():
            for proposal in _making(tried.candidate, target, "at which the reporter's make stopped"):
                yield replace(proposal, must_arrive=True)

    def other_systems(self, tried: Tried[Guess]) -> Proposals:
        """The project's other build systems, which give its compiler other flags."""
        guess = tried.candidate.outline
        ways = ways_of(guess.report, guess.files, guess.way.build.windows)[:_MOST_WAYS]
        for system, way in {way.system: way for way in reversed(ways)}.items():
            if system and system is not guess.way.system and self._has_arrived(tried):
                other = way.with_tests() if guess.way.failing == "test" else way
                yield Proposal(on_way(tried.candidate, other), f"{system.title}: {other}", must_arrive=True)

    def switched_off(self, tried: Tried[Guess]) -> Proposals:
        """Options and libraries that may switch on the file with the error, if it was never compiled."""
        guess, result, unit = tried.candidate.outline, tried.result, self.goal.unit
        if unit is None or self.goal.has_compiled(result) or not (result.passed or has_built(result)):
            return
        why = f"since {unit} was not compiled"
        headers = includes.of_source(unit, list(guess.files.paths), guess.files.text, under_conditions=True)
        logs = [runs.log_path(self.goal.store, result.snapshot, step) for step in result.snapshot.steps]
        missed = [need for log in logs for need in read_facts(log).missed if need.kind != "program"]
        included = changes_for(result.remedies.for_needs(Need("header", name) for name in headers))
        sought = changes_for(result.remedies.for_needs(missed[: _MOST_SWEPT * 4]))[:_MOST_SWEPT]
        candidates, switches = [tried.candidate], _switches(guess, unit)
        if switches:
            build = replace(guess.way.build, options=(*guess.way.build.options, *switches))
            candidates.append(on_way(tried.candidate, replace(guess.way, build=build)))
        # A file cannot be compiled without its headers, whatever the options.
        for packages, candidate in itertools.product((included, [], sought), candidates):
            words = ", ".join([*switches * (candidate is not tried.candidate), *map(str, packages)])
            if words:
                yield Proposal(candidate.plus(*packages), f"{words}, {why}", is_sweep=bool(packages))


def _failed_objects(guess: Guess) -> list[str]:
    return [each.target for each in gave_up_on(guess.report.text)[:1] if is_object(each.target)]


def _making(candidate: Candidate[Guess], target: str, why: str) -> Proposals:
    way = candidate.outline.way
    if way.system and way.system.name in ("make", "autotools") and re.fullmatch(r"\w[\w./+-]*", target):
        aimed = replace(way, build=replace(way.build, targets=(target,)), failing="build")
        yield Proposal(on_way(candidate, aimed), f"only the target {target}, {why}")


def _switches(guess: Guess, unit: str) -> tuple[str, ...]:
    """The options that switch on a part named like the file or one of its folders."""
    way = guess.way
    words = set(re.findall(r"[a-z0-9]{3,}", unit.rpartition(".")[0].lower())) - {"src", "lib", "source"}
    if not (way.system and words):
        return ()
    part = "|".join(f"{word.removesuffix('s')}s?" for word in sorted(words))
    return way.system.switches(guess.files, way.build.folder, part)
