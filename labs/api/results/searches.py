"""The results of `Lab.bisect` and `Lab.why`."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct

from labs.api.results.base import Result
from labs.api.results.diff import DiffResult, pairs
from labs.experiments.bisect.result import Bisection
from labs.experiments.why.run import Explanation, keys_of
from labs.model.errors import LabError
from labs.report import bisect, why
from labs.trials.probes import Probe


class ProbeResult(Result):
    def __init__(self, probe: Probe, applied: Sequence[str] = ()) -> None:
        self.version, self.applied = probe.version, applied
        self.outcome, self.cached, self.reason = probe.outcome, probe.cached, probe.reason
        self.run, self.runs, self.flaky = probe.snapshot.id if probe.snapshot else None, probe.runs, probe.flaky


class BisectResult(Result):
    def __init__(self, found: Bisection, command: str) -> None:
        boundary = found.boundary
        self._found, self.axis = found, found.axis.name or None
        self.last_good = boundary.good.version if boundary else None
        self.first_bad = boundary.bad.version if boundary else None
        self.untested = [probe.version for probe in boundary.untested] if boundary else []
        self.direction = ("fix" if boundary.is_fix else "regression") if boundary else None
        self.failure = str(found.failure) if found.failure else None
        self.answer, self.warnings, self.notes = bisect.full_answer(found), found.warnings, found.notes
        self.cause = [
            dict(zip(("axis", "good", "bad"), each.axis.sides(at.good.version, at.bad.version), strict=True))
            for each in (found, *found.further)
            if (at := each.boundary) and not at.is_fix
        ]
        self.also_moved = pairs(found.also_moved)
        self.probes = [ProbeResult(probe) for probe in found.probes.values()]
        self.guesses = {version: guess.outcome for version, guess in found.guesses.items()}
        self.diff = DiffResult(boundary.diff) if boundary else None
        self.command = command

    @property
    def exit_status(self) -> int:
        return 0 if self._found.boundary else LabError.exit_status if self._found.could_not_run else 1

    def text(self) -> str:
        return bisect.bisect_text(self._found, self.command)

    def markdown(self) -> str:
        return bisect.bisect_markdown(self._found, self.command)

    def html(self) -> str:
        return bisect.bisect_page(self._found, self.command)


class DifferenceResult(Struct, frozen=True):
    key: str
    good: str | None
    bad: str | None
    in_cause: bool


class WhyResult(Result):
    def __init__(self, found: Explanation) -> None:
        self._found, self.cause, self.failure = found, keys_of(found.cause), str(found.failure)
        self.answer, self.warnings, self.notes = why.answer(found), found.warnings, found.notes
        self.differences = [DifferenceResult(d.key, d.good, d.bad, d in found.cause) for d in found.differences]
        self.probes = [ProbeResult(probe, keys_of(subset)) for subset, probe in found.probes.items()]
        self.flags = {
            key: [flag.bad or flag.good for flag in found.flags if flag.key == key] for key in keys_of(found.flags)
        }
        self.files = list(found.files)
        self.next = why.next_command(found)

    @property
    def exit_status(self) -> int:
        return 0 if self.cause else LabError.exit_status if self._found.could_not_run else 1

    def text(self) -> str:
        return why.why_text(self._found)

    def markdown(self) -> str:
        return why.why_markdown(self._found)
