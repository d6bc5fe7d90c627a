"""Telling which proposals are likely to show a compile error, by compiling only the file that has it.

That takes a moment where a try takes a build. It only decides what is tried first.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from labs.authoring.draft.flags import warning_name
from labs.authoring.search.candidates import Candidate, Proposal, Proposer, Tried
from labs.authoring.search.climb import Search
from labs.authoring.search.tries import Try
from labs.authoring.triage import flags
from labs.authoring.triage.guess import Guess
from labs.compilers.command import take_apart
from labs.diagnostics.commands import is_crash_message
from labs.diagnostics.matching import log_contains
from labs.jobs.job import Job
from labs.model.errors import LabError
from labs.model.evidence import FailedCommand
from labs.model.findings import Diagnostic
from labs.model.recipe import Recipe
from labs.store import cache
from labs.store.home import digest
from labs.trials.rerun import Rerun, adapted, rerunning

Proposals = Iterator[Proposal[Guess]]


class Screen(contextlib.ExitStack):
    """While it is open, each try of the search records how it compiled `unit`."""

    def __init__(self, search: Search[Guess], unit: str | None) -> None:
        super().__init__()
        self.search, self.tries, self.ctx = search, search.tries, search.ctx
        self._reruns: dict[str, Rerun | None] = {}
        self._first = ""
        """The id of the first try that was screened from, under which a resumed search finds the answers."""
        self.tries.unit = unit
        self.callback(setattr, self.tries, "unit", None)

    def likely(self, proposers: Sequence[Proposer[Guess]]) -> Proposer[Guess]:
        """A proposer of only those proposals with which the file gives the error, each with the fewest flags."""

        def propose(tried: Tried[Guess]) -> Proposals:
            for proposal in _proposals(proposers, tried):
                candidate = proposal.candidate
                if not _can_judge(tried, candidate) or self.search.result_of(candidate):
                    continue
                if self._shows(tried.result, candidate, proposal.words):
                    spare = flags.spare(candidate, functools.partial(self._shows, tried.result))
                    fewer = flags.without(candidate, spare)
                    yield replace(proposal, candidate=fewer, must_arrive=True, uses_cache=False)
                    if flags.flag_changes(fewer):  # the build may not have passed them on
                        yield from (replace(each, must_arrive=True) for each in flags.deliveries(fewer))

        return propose

    def unjudged(self, proposers: Sequence[Proposer[Guess]]) -> Proposer[Guess]:
        """A proposer of only those proposals of which one compile says nothing, as they have other steps."""
        return lambda tried: (
            each for each in _proposals(proposers, tried) if not _can_judge(tried, each.candidate)
        )

    def _shows(self, base: Try, candidate: Candidate[Guess], words: str = "") -> bool:
        """Whether the file gives the error. Candidates that differ only in how they pass flags share a compile."""
        try:
            job, way = self.tries.job(candidate.text()), candidate.outline.way
            self._first = self._first or base.snapshot.id
            key = digest(self._first, replace(job.recipe, steps=()), way.system and way.system.name, way.build)
            is_shown = cache.get(self.ctx.store, "guesses", key, bool)
            if is_shown is None and (rerun := self._rerun(base)):
                is_shown = self._compile(rerun, base, job, candidate.outline.report.error)
                cache.put(self.ctx.store, "guesses", key, is_shown)
                if words:
                    self.ctx.observer.note(
                        f"  {self.tries.unit} {'has' if is_shown else 'lacks'} the error with {words}"
                    )
        except LabError:  # a whole run will say why
            return False
        return bool(is_shown)

    def _rerun(self, base: Try) -> Rerun | None:
        """The try's work tree, reopened. None if the store no longer has it."""
        run = base.snapshot
        if run.id not in self._reruns:
            self._reruns[run.id] = self.enter_context(rerunning(self.ctx, run))
        return self._reruns[run.id]

    def _compile(self, rerun: Rerun, base: Try, job: Job, error: Diagnostic | None) -> bool:
        run, wanted = base.snapshot, job.recipe.expect and job.recipe.expect.error
        if not (wanted and base.compile):
            return False
        command = _with_flags_of(job.recipe, base.compile, run.recipe)
        # Some warnings, and a compiler's own crashes, come only when it generates code.
        if not (warning_name(error) or (error and is_crash_message(error.message))):
            command = replace(command, argv=(*command.argv, *take_apart(command.argv).compiler.syntax_only))
        ending = rerun.under(command, job, self.tries.options)
        return ending.exit_code != 0 and log_contains(ending.output, wanted)


def _proposals(proposers: Iterable[Proposer[Guess]], tried: Tried[Guess]) -> Proposals:
    for proposer in proposers if tried.result.compile else ():
        yield from proposer(tried)


def _can_judge(tried: Tried[Guess], candidate: Candidate[Guess]) -> bool:
    old, new = tried.candidate.outline, candidate.outline
    return old.revision != new.revision or (old.way.system, old.way.build) == (new.way.system, new.way.build)


def _with_flags_of(new: Recipe, command: FailedCommand, old: Recipe) -> FailedCommand:
    """The command with the new recipe's compiler, and with its flags last, so that none is overridden."""
    is_c = all(path.endswith(".c") for path in take_apart(command.argv).sources)
    names = ("CPPFLAGS", "CFLAGS" if is_c else "CXXFLAGS")
    before, after = ([flag for name in names for flag in each.env.get(name, "").split()] for each in (old, new))
    driver, *words = adapted(command, old, replace(new, env=old.env)).argv
    for flag in before:
        with contextlib.suppress(ValueError):
            words.remove(flag)
    return replace(command, argv=(driver, *words, *after))
