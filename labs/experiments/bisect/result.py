"""What a bisect found, and what a reader must know to trust it."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import Struct

from labs.diagnostics.identity import same_diagnostic
from labs.experiments.bisect.axis import Axis
from labs.experiments.diff.result import ChangedValue, RunDiff
from labs.trials.failure import Failure
from labs.trials.probes import Probe


class Boundary(Struct, frozen=True, kw_only=True):
    good: Probe
    bad: Probe
    untested: tuple[Probe, ...]
    """What lies between them and could not be judged, oldest first."""
    is_fix: bool
    """The good side is the newer."""
    diff: RunDiff


class Bisection(Struct, kw_only=True):
    axis: Axis
    failure: Failure | None = None
    probes: dict[str, Probe] = {}
    """In the order tried."""
    guesses: dict[str, Probe] = {}
    """What the failing command alone gave."""
    candidates: list[str] = []
    """Oldest first."""
    boundary: Boundary | None = None
    problem: str = ""
    """Why there is no boundary."""
    could_not_run: bool = False
    warnings: list[str] = []
    notes: list[str] = []
    until: str | None = None
    """The last step that the probes ran."""
    added: tuple[str, ...] = ()
    """The `KEY=VALUE` settings that lab added to the job before this search."""
    further: list[Bisection] = []
    """The other inputs that the failure needs."""

    @property
    def also_moved(self) -> list[ChangedValue]:
        """The inputs that differ at the boundary, other than the axis and its own packages."""
        if self.boundary is None:
            return []
        diff, sides = self.boundary.diff, {self.boundary.good.version, self.boundary.bad.version}
        moved = [change for change in diff.tools if change.name != self.axis.name]
        # Packages are split and renamed between versions, and those named "_..." are empty markers.
        packages = [c for c in diff.packages if not {c.a, c.b} <= {*sides, None} and ": _" not in c.name]
        if self.axis.name == "distro":  # all of them move, so only those that a build is sure to use are of note
            wanted = {"libc6", *(request.partition("=")[0] for request in self.axis.job.recipe.container.apt)}
            packages = [change for change in packages if change.name.partition(": ")[2] in wanted]
        # What comes in the tool's own layer is a part of the tool.
        moved += [
            change
            for change in packages
            if not change.name.startswith(f"{self.axis.name}: ") or self.axis.name == "distro"
        ]
        if self.axis.unit == "commit":
            own = f"submodule {self.axis.name}"
            moved += [change for change in diff.source if "submodule " in change.name and change.name != own]
        return moved


def answer(found: Bisection) -> str:
    axis, boundary = found.axis, found.boundary
    if boundary is None:
        return f"No answer. {found.problem}"
    good, bad = boundary.good.version, boundary.bad.version
    if axis.unit == "flag" and not boundary.untested:
        return f"The failure needs the flag {bad}, in {axis.sides(good, bad)[0]}."
    if axis.unit == "choice":
        return f"The failure shows with {axis.label(bad)}, and not with {axis.short(good)}."
    old, new, event = (bad, good, "is fixed in") if boundary.is_fix else (good, bad, "starts with")
    if boundary.is_fix and boundary.good.outcome == "other":
        event = "is gone in"
    last = f"The last {'bad' if boundary.is_fix else 'good'} {axis.unit} is {axis.short(old)}."
    if not boundary.untested:
        about = axis.about(new)
        name = f"commit {axis.short(new)}" if boundary.is_fix and axis.name == "source" else axis.label(new)
        return f"The failure {event} {name}{f': {about}' * bool(about)}. {last}"
    names = ", ".join(axis.short(probe.version) for probe in boundary.untested)
    count = len(boundary.untested)
    return (
        f"The failure {event} one of {count + 1} {axis.unit}s: {axis.label(new)}, or "
        f"{f'one of {count}' if count > 1 else 'the one'} before it that could not be judged ({names}). {last}"
    )


def fault_of_ends(found: Bisection, good: Probe | None, bad: Probe, *, is_gone: bool) -> str:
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
    if good and good.outcome == "other" and not is_gone:
        advice = "Leave --good out, or add --until-gone to count other failures as good."
        return f"{good_end} fails in another way: {good.reason}\n{advice}"
    return ""


def doubts(found: Bisection, boundary: Boundary, *, until_gone: bool) -> Iterator[str]:
    """What could make the answer mean less than it seems to."""
    label, failure = found.axis.label, found.failure
    assert failure and boundary.good.snapshot and boundary.bad.snapshot
    if boundary.good.outcome == "other" and not until_gone:
        yield f"{label(boundary.good.version)} gets past the failure, and then has another: {boundary.good.reason}"
    elif boundary.good.outcome == "other":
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
