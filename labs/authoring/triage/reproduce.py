"""The search for a recipe that shows a reported failure."""

from __future__ import annotations

import re
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from labs.authoring.draft import environment, platform
from labs.authoring.draft.report import Report, report_of_log, with_words_as_error
from labs.authoring.draft.ways import Way
from labs.authoring.draft.writer import is_from_windows
from labs.authoring.editing import Change
from labs.authoring.search.candidates import Candidate, Tried
from labs.authoring.search.climb import Move, Search
from labs.authoring.search.tries import Tries, Try
from labs.authoring.triage.goal import InTheSameWords, ShowsFailure, WithNoErrorBefore
from labs.authoring.triage.guess import Guess
from labs.authoring.triage.order import climb
from labs.authoring.triage.routes import likeliest_way, on_way
from labs.authoring.triage.shorten import needed_options, shortened
from labs.authoring.triage.sources import Sources
from labs.buildsystems.system import Build
from labs.diagnostics.facts import gave_up_on
from labs.diagnostics.identity import is_linker_error
from labs.jobs.job import Job, RunOptions
from labs.model.errors import UsageError
from labs.model.snapshot import Snapshot
from labs.store import cache, runs
from labs.store.context import Context
from labs.store.home import digest
from labs.store.user_file import UserFile

_NO_ERROR = (
    "lab finds no error in the report that a run could be compared with.",
    "Ask the reporter for the build's output, or to run `lab capture -- COMMAND` and `lab share`.",
)


class Reproduction(Struct, frozen=True, kw_only=True):
    job: Job | None = None
    """The recipe that came nearest."""
    run: Snapshot | None = None
    is_reproduced: bool = False
    tried: tuple[Move, ...] = ()
    differences: tuple[str, ...] = ()
    """Where the recipe cannot be like the reporter's set-up."""
    only: str | None = None
    """The one file or object that the recipe builds, if it does not build the project."""
    questions: tuple[str, ...] = ()
    """What is worth asking the reporter, if the failure was not reproduced."""
    needed_options: dict[str, Snapshot] = {}
    """Each of the reporter's options without which every step passed, and that run."""


def reproduce(
    ctx: Context, report: Report, folder: Path | None, path: Path, force: bool, options: RunOptions
) -> Reproduction:
    """Write the recipe that comes nearest to the report. An interrupt gives the best so far."""

    def key(text: bytes) -> str:
        return digest(report.text, text)

    # What an earlier triage of this report wrote is replaced unasked, unless it has been edited since.
    file = UserFile(
        path, replace=force or (lambda old: bool(cache.get(ctx.store, "triage", key(old.read_bytes()), bool)))
    )
    is_guessed = report.error is None
    report = with_words_as_error(report) if is_guessed else report
    allowed = (folder.resolve(),) if folder else ()
    tries = Tries(ctx, file.path, options, resumes=True, adapt=lambda job: replace(job, allowed=allowed))
    with ctx.store.scratch() as scratch:
        sources = Sources(tries, report, folder, scratch)
        windows = Way(build=Build(windows=is_from_windows(report)))
        guess = Guess(report=report, sources=sources, revision=sources.likely[0], way=windows)
        goal, search = ShowsFailure(ctx.store, report, guess.files), Search[Guess](tries)
        start = on_way(Candidate(guess), likeliest_way(guess, goal.unit))
        _require_enough(start.outline)
        best = climb(search, goal, start, is_brief=is_guessed)
        if is_guessed and not (InTheSameWords(goal).is_met(best.result) or best.result.is_trouble):
            raise UsageError(*_NO_ERROR)
        if goal.is_met(best.result):
            best = shortened(search, goal, best)
        text = _final_text(best, goal.is_met(best.result))
        cache.put(ctx.store, "triage", key(text.encode()), True)
        file.write(text)
        job = tries.job(text)
        found = Reproduction(
            job=job,
            run=(best.result if ctx.cancel.is_set() else search.stopped_by or best.result).snapshot,
            tried=tuple(search.history),
            differences=best.candidate.outline.draft.differences,
            only=best.candidate.outline.way.only,
            questions=_questions(best.candidate.outline),
        )
        if not best.result.is_trouble:
            tries.save_lock(best.result)
        if not goal.is_met(best.result):
            return found
        run = best.result.snapshot if search.has_stopped else _deciding_run(tries, goal, best.result, job)
        is_reproduced = goal.is_shown_by(run)
        return replace(
            found,
            run=run,
            is_reproduced=is_reproduced,
            questions=() if is_reproduced else found.questions,
            needed_options=needed_options(search, best.candidate),
        )


def _deciding_run(tries: Tries, goal: ShowsFailure, best: Try, job: Job) -> Snapshot:
    """The run of the written recipe that gives the verdict."""
    if _is_reached_by_a_plain_run(goal, best) and tries.stand_in(best.snapshot, job):
        return best.snapshot
    tries.ctx.observer.note(f"That shows the failure. Running {tries.path} as it is written")
    run = tries.run_to_failure(job)
    # A plain run stops at the first file with these words. The try went on, to the report's own file.
    is_short = run.status == "interrupted" or (run.verdict == "reproduced" and not goal.is_shown_by(run))
    return best.snapshot if is_short else run


def _is_reached_by_a_plain_run(goal: ShowsFailure, best: Try) -> bool:
    """A try builds on past any failure. A plain run stops at the first, unless that is a compiler's error."""
    run = best.snapshot
    if not run.errors or run.errors[0].log_line is None:
        return False
    first, log = run.errors[0], report_of_log(runs.log_path(goal.store, run, run.steps[-1]))
    stops = gave_up_on("\n".join(log.text.split("\n")[: first.log_line]))
    # Ninja says that a command has failed before it shows why.
    is_own = len(stops) == 1 and any(stops[0].target in command.argv for command in run.failed_commands[:1])
    if stops and not (is_own and stops[0].makefile is None):
        return False
    is_one_command = len(run.failed_commands) == 1 and all(each.kind == "build" for each in run.errors)
    is_compilers = first.kind == "build" and not is_linker_error(first)
    return is_one_command or is_compilers or WithNoErrorBefore(goal).is_met(best)


def _require_enough(guess: Guess) -> None:
    if "expect.error" in guess.draft.missing:
        raise UsageError(*_NO_ERROR)
    if guess.way.system is None:
        raise UsageError(
            "Neither the report nor the source shows a build system that lab knows.",
            "`lab draft` writes the rest of a recipe. Fill in its steps, and give that to `lab triage`.",
        )


def _final_text(best: Tried[Guess], is_met: bool) -> str:
    candidate, step = best.candidate, best.result.snapshot.failed_step
    if is_met and step:
        guess = candidate.outline
        if step.name == "build" and guess.way.failing == "test":  # the tests had only to be compiled
            candidate = candidate.outlined_by(replace(guess, way=replace(guess.way, failing="build")))
        candidate = candidate.plus(Change("expect.step", step.name))
    return re.sub(r"(?m)^\[env\]\n+(?=\[)", "", candidate.text())


def _questions(guess: Guess) -> tuple[str, ...]:
    report, questions = guess.report, []
    if guess.way.build.windows:
        return ("Could they send the whole log, from the first command on, and say which commit it is?",)
    compiler = environment.compiler(report, windows=False)
    if not (compiler and len(environment.versions(report, compiler)) == 1):
        questions.append("Which compiler is it? (`cc --version`)")
    if not platform.distro(report):
        questions.append("Which system and release is it? (`cat /etc/os-release`)")
    if not guess.revision.commit:
        questions.append("Which release or commit of the project is it, and is it patched?")
    if guess.way.call is None:
        questions.append("Which commands were run, with which options and flags?")
    if guess.way.failing in ("test", "run"):
        questions.append("Does it fail every time, and with which input?")
    return (*questions, "Could they run `lab capture -- COMMAND` and send the file that `lab share` writes?")
