"""Comparing two snapshots."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence

from labs.diagnostics.identity import same_diagnostic
from labs.diagnostics.reader import read_log
from labs.diagnostics.signature import CANNOT_TELL, cannot_tell, headline, same_failure
from labs.diagnostics.tally import MOST_KEPT
from labs.experiments.diff import inputs
from labs.experiments.diff.artifacts import diff_artifacts
from labs.experiments.diff.logs import log_diffs
from labs.experiments.diff.result import ChangedValue, FileChanges, NewAndGone, RunDiff, changes
from labs.model.findings import Diagnostic, Signature
from labs.model.snapshot import Snapshot
from labs.runner.verdict import signature
from labs.store.home import Store
from labs.store.runs import log_path


def diff_runs(store: Store, a: Snapshot, b: Snapshot) -> RunDiff:
    store.lease()
    source = inputs.source_changes(a, b)
    files = inputs.file_changes(store, a, b) if source else FileChanges()
    notes = [] if files else ["The store lacks a run's list of source files, so the changed ones are not named."]
    one, other = signature(store, a), signature(store, b)
    is_one_run = (a.id, a.bundle) == (b.id, b.bundle)
    undecided = bool(one and other and not is_one_run and cannot_tell(one, other))
    alike = (is_one_run or same_failure(one, other)) if one and other and not undecided else None
    notes += [CANNOT_TELL] * undecided
    notes += [
        f"The run {run.id} was incremental, so files that earlier runs left may explain a difference."
        for run in (a, b)
        if run.incremental
    ]
    old, new = _warnings(store, a), _warnings(store, b)
    flooded = {step for side in (old, new) for step, found in side.items() if len(found) >= MOST_KEPT}
    notes += [f"The step {step!r} has {MOST_KEPT} warnings or more, so they are not compared." for step in flooded]
    # A step that one run never finished has not lost its warnings: it did not get to them.
    finished = [{step.name for step in run.steps if step.status == "passed"} - flooded for run in (a, b)]
    warnings = NewAndGone(
        new=_only_in(_of_steps(new, finished[0]), _of_steps(old, old)),
        gone=_only_in(_of_steps(old, finished[1]), _of_steps(new, new)),
    )
    before, after = (one.errors if one else ()), (other.errors if other else ())
    if before and not after and a.failed_step and a.failed_step.name not in new:
        notes.append(f"The second run did not reach the step {a.failed_step.name!r}, where the first failed.")
    ends = _outcome(a, one), _outcome(b, other)
    return RunDiff(
        a=a,
        b=b,
        source=source,
        files=files or FileChanges(),
        tools=changes(a.tools, b.tools),
        packages=inputs.package_changes(a, b),
        settings=changes(inputs.settings_of(a), inputs.settings_of(b)),
        environment=inputs.environment_changes(a, b),
        commands=inputs.command_changes(a, b),
        outcome=None if alike or (alike is None and ends[0] == ends[1]) else ChangedValue("outcome", *ends),
        same_failure=alike,
        undecided=undecided,
        errors=NewAndGone(new=_only_in(after, before), gone=_only_in(before, after)),
        warnings=warnings,
        tests=changes(_tests(a), _tests(b)) if a.tests or b.tests else _logged_tests(one, other),
        artifacts=diff_artifacts(store, a.artifacts, b.artifacts),
        host=changes({**a.host, "engine": a.engine}, {**b.host, "engine": b.engine}),
        logs=log_diffs(store, a, b),
        notes=tuple(notes),
    )


def _outcome(run: Snapshot, failure: Signature | None) -> str:
    if failure:
        return f"{run.status} in {failure.step}: {headline(failure)}"
    return ": ".join(filter(None, [run.status, run.reason.partition("\n")[0]]))


def _warnings(store: Store, run: Snapshot) -> dict[str, Sequence[Diagnostic]]:
    return {step.name: read_log(log_path(store, run, step)).warnings for step in run.steps}


def _of_steps(warnings: dict[str, Sequence[Diagnostic]], steps: Collection[str]) -> list[Diagnostic]:
    return [warning for step, found in warnings.items() if step in steps for warning in found]


def _only_in(these: Sequence[Diagnostic], those: Sequence[Diagnostic]) -> tuple[Diagnostic, ...]:
    exact = {(other.message, other.excerpt, other.scope) for other in those}
    return tuple(
        one
        for one in these
        if (one.message, one.excerpt, one.scope) not in exact
        and not any(same_diagnostic(one, other) for other in those)
    )


def _tests(run: Snapshot) -> dict[str, str]:
    """Tests that share a name keep all their statuses, so that one which passed hides none that failed."""
    found = defaultdict(list)
    for test in run.tests:
        found[f"{test.suite}.{test.name}" if test.suite not in ("", test.name) else test.name].append(test.status)
    return {name: ", ".join(sorted(statuses)) for name, statuses in found.items()}


def _logged_tests(a: Signature | None, b: Signature | None) -> tuple[ChangedValue, ...]:
    """How the failed tests in the logs differ. Without JUnit results, no others are known."""
    old, new = (dict.fromkeys(failure.failed_tests if failure else (), "failed") for failure in (a, b))
    return changes(old, new)
