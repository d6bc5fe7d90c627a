"""Guessing a probe's outcome from the failing compile or link alone. A guess only steers a search."""

from __future__ import annotations

import contextlib
import functools

from msgspec import Struct
from msgspec.structs import replace

from labs.compilers.command import take_apart
from labs.diagnostics.commands import files_lacked
from labs.diagnostics.matching import log_contains
from labs.diagnostics.signature import is_build_error, output_shows
from labs.executors.choice import LocalExecutor
from labs.model.errors import LabError
from labs.model.evidence import FailedCommand
from labs.model.snapshot import Snapshot
from labs.model.text import file_name
from labs.runner.resolve import resolve
from labs.store import cache, runs
from labs.store.home import digest
from labs.trials.probes import Probe, ProbeOutcome, Prober, Trial
from labs.trials.rerun import Rerun, adapted, rerunning

_MOST_COMMANDS = 4
_COMPILES_ONLY = {"-c", "-dc"}


class Shortcut:
    def __init__(self, prober: Prober, bad: Trial, cleanup: contextlib.ExitStack) -> None:
        """`bad` has shown the failure."""
        self.prober, self.ctx, self.bad, self.cleanup = prober, prober.ctx, bad, cleanup
        failed = prober.verdict(bad).snapshot
        assert failed
        self.failed: Snapshot = failed
        self.ctx.store.pin(runs.work_tree(self.ctx.store, failed))
        self.signature = prober.signature_of(failed)
        self.command: FailedCommand | None = None
        """The one that gives the failure by itself. With None there is no shortcut."""
        self._may_race = False
        self._has_passed = False
        if self.signature and is_build_error(self.signature) and isinstance(prober.batch.executor, LocalExecutor):
            self._choose_command()

    def _choose_command(self) -> None:
        assert self.signature
        places = [place or "" for error in self.signature.errors for place in (error.file, error.origin)]
        outcomes, names = [], {file_name(place.partition(":")[0]) for place in places}

        def is_of_another_file(command: FailedCommand) -> bool:
            return names.isdisjoint(map(file_name, command.argv))

        for command in sorted(self.failed.failed_commands, key=is_of_another_file)[:_MOST_COMMANDS]:
            # Most errors need no code to be generated, which is where a compile that passes spends its time.
            quick = replace(command, argv=(*command.argv, *take_apart(command.argv).compiler.syntax_only))
            if not _COMPILES_ONLY.isdisjoint(command.argv) and self._outcome(quick, self.bad) == "bad":
                self.command = quick
                return
            outcomes.append(self._outcome(command, self.bad))
            if outcomes[-1] == "bad":
                self.command = command
                return
        self._may_race = "good" in outcomes

    @property
    def may_race(self) -> bool:
        """Whether the error may come from the order of a parallel build's jobs, and so only at times.

        It does if the command passes on the finished tree. It may if a file is missing whatever is searched.
        """
        errors = self.signature.errors[:1] if self.signature else ()
        return self._may_race or (not self._has_passed and any(map(files_lacked, errors)))

    @property
    def links_objects(self) -> bool:
        """Whether the command takes the bad side's objects as they are, and so is blind to what compiles them."""
        argv = self.command.argv if self.command else ()
        if not argv or not _COMPILES_ONLY.isdisjoint(argv):
            return False
        return not take_apart(argv).sources or any(word.endswith((".o", ".a")) for word in argv)

    def guess(self, trial: Trial) -> Probe:
        assert self.command
        outcome = self._outcome(self.command, trial)
        self._has_passed |= outcome == "good"
        return Probe(trial.name, outcome, reason="by the failing command alone")

    def _outcome(self, command: FailedCommand, trial: Trial) -> ProbeOutcome:
        store, failure = self.ctx.store, self.prober.failure
        try:
            job = trial.make()
            place = self.prober.batch.key(resolve(self.ctx, job, trial.options))
            key = digest(place, self.failed.inputs, command, str(failure))
            known = None if self.prober.policy.fresh else cache.get(store, "guesses", key, _Guess)
            if known:
                return known.outcome
            if self._rerun is None:
                return "unusable"
            ending = self._rerun.under(adapted(command, self.failed.recipe, job.recipe), job, trial.options)
        except LabError:  # a whole run will say why
            return "unusable"
        assert self.signature
        wanted = failure.expect.error if failure and failure.expect else None
        example = failure.example if failure and wanted else self.signature
        is_shown = ending.exit_code != 0 and bool(
            (wanted and log_contains(ending.output, wanted))
            or (example and output_shows(example, ending.output, ending.exit_code))
        )
        outcome: ProbeOutcome = "bad" if is_shown else "good" if ending.exit_code == 0 else "other"
        cache.put(store, "guesses", key, _Guess(outcome))
        return outcome

    @functools.cached_property
    def _rerun(self) -> Rerun | None:
        rerun = self.cleanup.enter_context(rerunning(self.ctx, self.failed))
        if rerun is None and self.ctx.settings.limits.work_trees:
            self.ctx.observer.note(f"Building {self.bad.name} again, as its work tree is no longer kept")
            rerun = self.cleanup.enter_context(rerunning(self.ctx, self.prober.rerun(self.bad)))
        return rerun


class _Guess(Struct):
    outcome: ProbeOutcome
