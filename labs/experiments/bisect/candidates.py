"""Trying the values of one axis, by whole runs and by guesses, and what each has shown."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from msgspec.structs import replace

from labs.compilers import DRIVERS
from labs.diagnostics.identity import same_diagnostic
from labs.diagnostics.signature import is_build_error, root_errors
from labs.experiments.bisect.axis import Axis
from labs.experiments.bisect.flags import FlagAxis
from labs.experiments.bisect.result import Bisection
from labs.experiments.bisect.workbench import Workbench
from labs.model.errors import LabError
from labs.model.snapshot import Snapshot
from labs.platforms.features import Feature, supports
from labs.runner.verdict import signature
from labs.trials.kept_tree import KeptTree, suits_kept_tree
from labs.trials.probes import Probe, Trial
from labs.trials.search import Side
from labs.trials.shortcut import Shortcut

_IS_GOOD = {"good": True, "bad": False}


class Candidates:
    def __init__(self, bench: Workbench, axis: Axis, written: Candidates | None = None) -> None:
        """`written` has run the job that the axis was made from. That run serves for the axis's own value."""
        self.bench, self.ctx, self.prober, self.axis = bench, bench.ctx, bench.prober, axis
        self.options = bench.options
        self.found = Bisection(axis=axis, notes=list(axis.notes), until=self.options.run.until)
        self.trials: dict[str, Trial] = {}
        self.counts_past = axis.good is None
        """Whether a run that gets past the failure, and then fails in another way, is good."""
        self._is_past: dict[str, bool] = {}
        self._written = written if axis.own == axis.bad and not axis.holding_changes_job else None
        if self._written:
            self.trials[axis.bad] = self._written.trial(self._written.axis.bad)

    @property
    def failed(self) -> Snapshot:
        """The run of the bad end."""
        snapshot = self.found.probes[self.axis.bad].snapshot
        assert snapshot
        return snapshot

    def trial(self, version: str) -> Trial:
        axis = self.axis
        if version not in self.trials:
            make = functools.partial(axis.job_at, version)
            self.trials[version] = Trial(axis.label(version), make, self.options.run, axis.tool)
        return self.trials[version]

    def probe(self, versions: Sequence[str]) -> None:
        """Run those that have not been run whole."""
        versions = [version for version in versions if version not in self.found.probes]
        probes = self.prober.batch.each(self.prober.probe, [self.trial(version) for version in versions])
        for version, probe in zip(versions, probes, strict=True):
            self.found.probes[version] = replace(probe, version=version)
            if not (self._written and version == self.axis.bad):
                self.ctx.observer.note(f"  {probe.version} is {probe}")
            if probe.outcome == "unusable" and self.prober.canary:
                self.prober.require_working_machine(probe)
                try:
                    self.axis.require_origin()
                except LabError as error:
                    cause = f"Stopped at {probe.version}. Its channel is out of reach: {error.cause}"
                    fix = "Run the same command to resume; --offline uses what is here."
                    raise LabError(cause, fix) from error

    def refresh(self) -> None:
        """Judge the probes again, after more runs or once the failure is known."""
        for version in self.found.probes:
            self.found.probes[version] = replace(self.prober.verdict(self.trials[version]), version=version)

    def is_good(self, version: str) -> bool | None:
        """Whether a candidate's whole runs show it to be good. None if they do not say."""
        outcome = self.found.probes[version].outcome
        if outcome == "other" and (self.options.until_gone or self._has_got_past(version)):
            return True
        return _IS_GOOD.get(outcome)

    def known(self, is_fix: bool) -> dict[str, Side | None]:
        return {version: side_of(self.is_good(version), is_fix) for version in list(self.found.probes)}

    def _has_got_past(self, version: str) -> bool:
        if not self.counts_past or self.found.probes[self.axis.bad].outcome != "bad":
            return False
        if version not in self._is_past:
            self._is_past[version] = self._shows_the_way_past(version)
        return self._is_past[version]

    def _shows_the_way_past(self, version: str) -> bool:
        """Whether the failing step or command passed, or the failing build or script got further."""
        run = self.found.probes[version].snapshot
        assert run
        found, wanted = signature(self.ctx.store, run), self.prober.signature_of(self.failed)
        if not (found and wanted and any(step.name == wanted.step for step in run.steps)):
            return False
        if found.step != wanted.step:
            return True
        if self.has_shortcut:
            return self.guess(version).outcome == "good"
        if is_build_error(found) and is_build_error(wanted) and supports(run.recipe, Feature.KEEP_GOING):
            return self._has_no_new_error(version)
        if not (found.errors and wanted.errors and all(e.kind == "script" and e.line for e in wanted.errors)):
            return False
        stop = found.errors[0]
        return all(stop.file == error.file and (stop.line or 0) > (error.line or 0) for error in wanted.errors)

    def _has_no_new_error(self, version: str) -> bool:
        """Whether all that stops its build also stops the bad end's, which comes to the failure all the same."""
        own, bad = (self.prober.build_past_errors(self.trial(each)) for each in (version, self.axis.bad))
        found, theirs = (signature(self.ctx.store, run) for run in (own, bad))
        if not (found and theirs) or [self.prober.outcome_of(run) for run in (own, bad)] != ["other", "bad"]:
            return False
        errors = root_errors(found)
        return bool(errors) and all(any(same_diagnostic(e, old) for old in root_errors(theirs)) for e in errors)

    @functools.cached_property
    def shortcut(self) -> Shortcut:
        if self._written and self.trials[self.axis.bad] in self._written.trials.values():
            return self._written.shortcut
        return Shortcut(self.prober, self.trials[self.axis.bad], self.bench.cleanup)

    @property
    def has_shortcut(self) -> bool:
        return self.axis.suits_shortcut and can_see(self.shortcut, self.axis)

    @property
    def can_guess(self) -> bool:
        return self.has_shortcut or (self.axis.unit == "commit" and suits_kept_tree(self.prober, self.failed))

    @functools.cached_property
    def _guide(self) -> Shortcut | KeptTree:
        return self.shortcut if self.has_shortcut else KeptTree(self.prober, self.failed, self.bench.cleanup)

    def guess(self, version: str) -> Probe:
        if version not in self.found.guesses:
            guess = self.found.guesses[version] = self._guide.guess(self.trial(version))
            self.ctx.observer.note(f"  {self.axis.label(version)} looks {guess.outcome}, {guess.reason}")
        return self.found.guesses[version]

    def guessed(self) -> dict[str, bool]:
        """Whether each guess that said either was good."""
        return {v: _IS_GOOD[guess.outcome] for v, guess in self.found.guesses.items() if guess.outcome in _IS_GOOD}


def can_see(shortcut: Shortcut, axis: Axis) -> bool:
    """Whether the failing command, run by itself, can tell the axis's values apart."""
    is_for_compiling = isinstance(axis, FlagAxis) and not axis.is_for_linking
    is_blind = shortcut.links_objects and (
        is_for_compiling or axis.name in (*DRIVERS, "compiler", "source", "distro")
    )
    return shortcut.command is not None and axis.suits_shortcut and not is_blind


def side_of(is_good: bool | None, is_fix: bool) -> Side | None:
    return None if is_good is None else "old" if is_good != is_fix else "new"
