"""Whether a run showed the failure that was asked about."""

from __future__ import annotations

from pathlib import Path

from labs.model.findings import Findings, Signature
from labs.model.recipe import Expect
from labs.model.snapshot import FAILURES, Snapshot, Verdict
from labs.store.home import Store
from labs.store.runs import run_folder


def signature(store: Store, snapshot: Snapshot) -> Signature | None:
    """None unless the project failed."""
    return signature_in(run_folder(store, snapshot), snapshot)


def signature_in(folder: Path, snapshot: Snapshot) -> Signature | None:
    """The same, for a run whose logs are in `folder`."""
    from labs.diagnostics.reader import read_log
    from labs.diagnostics.signature import signature_of

    step = snapshot.failed_step
    if step is None:
        return None
    if step.status == "passed":  # only its JUnit results failed, and they alone say how
        findings = Findings(tail=() if snapshot.failed_tests else (snapshot.reason,))
    else:
        findings = read_log(folder / step.log)
    return signature_of(step.name, snapshot.status, step.exit_code, findings, snapshot.failed_tests)


def judge(
    folder: Path, snapshot: Snapshot, expect: Expect | None, expected: Signature | None = None
) -> Verdict | None:
    """None if nothing was expected, or if the run did not get far enough, or say enough, to tell."""
    if (expect is None and expected is None) or snapshot.status not in ("passed", *FAILURES):
        return None
    if snapshot.status == "passed":
        wanted = expect.step if expect else expected.step if expected else None
        names = [step.name for step in snapshot.steps]
        is_cut_short = len(names) < len(snapshot.recipe.steps)
        return None if is_cut_short and wanted not in names else "not-reproduced"
    if expect is not None:
        same = _meets(folder, snapshot, expect)
    else:
        from labs.diagnostics.signature import cannot_tell, same_failure

        found = signature_in(folder, snapshot)
        if found and expected and cannot_tell(found, expected):
            return None
        same = found is not None and expected is not None and same_failure(found, expected)
    return "reproduced" if same else "different-failure"


def _meets(folder: Path, snapshot: Snapshot, expect: Expect) -> bool:
    from labs.diagnostics.matching import log_contains
    from labs.diagnostics.reader import read_log

    step = snapshot.failed_step
    if step is None or snapshot.status != expect.status or expect.step not in (None, step.name):
        return False
    if expect.error and not log_contains(folder / step.log, expect.error):
        return False
    if expect.test:
        failed = [test for test in snapshot.tests if test.status == "failed"]
        names = {name for test in failed for name in (test.name, f"{test.suite}.{test.name}")}
        return expect.test in names or expect.test in read_log(folder / step.log).failed_tests
    return True
