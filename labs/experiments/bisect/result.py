"""What a bisect found, and what a reader must know to trust it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from labs.diagnostics.signature import same_diagnostic
from labs.experiments.bisect.axis import Axis
from labs.experiments.diff.result import Change, RunDiff
from labs.trials.failure import Failure
from labs.trials.probes import Probe


@dataclass(frozen=True, kw_only=True)
class Boundary:
    good: Probe
    bad: Probe
    untested: tuple[Probe, ...]
    """What lies between them and could not be judged, oldest first."""
    is_fix: bool
    """The good side is the newer."""
    diff: RunDiff


@dataclass(kw_only=True)
class Bisection:
    axis: Axis
    failure: Failure | None = None
    probes: dict[str, Probe] = field(default_factory=dict)
    """In the order tried."""
    guesses: dict[str, Probe] = field(default_factory=dict)
    """What the failing command alone gave."""
    candidates: list[str] = field(default_factory=list)
    """Oldest first."""
    boundary: Boundary | None = None
    problem: str = ""
    """Why there is no boundary."""
    could_not_run: bool = False
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def also_moved(self) -> list[Change]:
        """The inputs that differ at the boundary, other than the axis and the packages that carry its version."""
        if self.boundary is None:
            return []
        diff, sides = self.boundary.diff, {self.boundary.good.version, self.boundary.bad.version}
        moved = [change for change in diff.tools if change.name != self.axis.name]
        # Packages are split and renamed between versions, and those named "_..." are empty markers.
        moved += [c for c in diff.packages if not {c.a, c.b} <= {*sides, None} and ": _" not in c.name]
        if self.axis.unit == "commit":
            own = f"submodule {self.axis.name}"
            moved += [change for change in diff.source if "submodule " in change.name and change.name != own]
        return moved


def fault_of_ends(found: Bisection, good: Probe | None, bad: Probe, *, until_gone: bool) -> str:
    """Why a search cannot start from these ends, if it cannot. The good one may not have been tried."""
    label = found.axis.label
    bad_end = f"The bad end, {label(bad.version)}," if found.axis.name else "The recipe"
    good_end = f"The good end, {label(good.version)}," if good else ""
    for end, probe in ((bad_end, bad), (good_end, good)):
        if probe and probe.outcome == "unusable":
            return f"{end} cannot be tried: {probe.reason}"
    if bad.outcome == "good" and good and good.outcome == "bad":
        return f"{bad_end} passes and t{good_end[1:]} fails. Swap --good and --bad."
    if bad.outcome == "good":
        times = f" {bad.runs} times in a row" * (bad.runs > 1)
        return f"{bad_end} passes{times}. If it fails only rarely, add --repeat N."
    if bad.outcome == "other":
        return f"{bad_end} fails in another way than expected: {bad.reason}\nExpected: {found.failure}"
    if good and good.outcome == "bad":
        advice = "Leave --good out, and lab looks for one."
        return f"{good_end} has the same failure as the bad end: {good.reason}\n{advice}"
    if good and good.outcome == "other" and not until_gone:
        advice = "Leave --good out, or add --until-gone to count other failures as good."
        return f"{good_end} fails in another way: {good.reason}\n{advice}"
    return ""


def doubts(found: Bisection, boundary: Boundary) -> Iterator[str]:
    """What could make the answer mean less than it seems to."""
    label, failure = found.axis.label, found.failure
    assert failure and boundary.good.snapshot and boundary.bad.snapshot
    if boundary.good.outcome == "other":
        reached = failure.step in (None, *(step.name for step in boundary.good.snapshot.steps))
        hides = "which could be hiding this one" if reached else f"and never reached the step {failure.step!r}"
        yield (
            f"{label(boundary.good.version)} counts as good only by --until-gone. It has another failure, "
            f"{hides}: {boundary.good.reason}"
        )
    alike = [
        p for p in boundary.untested if p.snapshot and (s := p.snapshot.failed_step) and s.name == failure.step
    ]
    if alike:
        yield (
            f"{len(alike)} of the untested fail in the same step in another way. If that is the same fault, name "
            "the words that all share with --set expect.error=TEXT; if not, --until-gone counts them as good."
        )
    errors = failure.signature.errors if failure.signature else ()
    shown = boundary.bad.snapshot.errors
    later = [
        error for error in errors if error.kind == "build" and not any(same_diagnostic(error, e) for e in shown)
    ]
    if later:
        yield (
            f"{label(boundary.bad.version)} has only some of the bad end's errors. To follow another, such as "
            f'"{later[0].message[:120]}", name it with --set expect.error=TEXT.'
        )
