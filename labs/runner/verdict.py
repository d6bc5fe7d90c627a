"""Whether a run showed the failure that was asked about."""

from __future__ import annotations

import re
from collections import Counter
from pathlib import Path

from msgspec.structs import replace

from labs.compilers import COMPILERS
from labs.diagnostics.gone_past import Compiles
from labs.model.evidence import Crash
from labs.model.findings import CrashSite, Signature
from labs.model.recipe import Expect
from labs.model.snapshot import FAILURES, Snapshot, StepResult, Verdict
from labs.store.home import Store, digest
from labs.store.runs import run_folder

_COMPILERS = ("llvm", *(each.tool for each in COMPILERS))


def signature(store: Store, snapshot: Snapshot) -> Signature | None:
    """The signature of a stored run's failure. None unless the project failed."""
    return signature_in(run_folder(store, snapshot), snapshot)


def signature_in(folder: Path, snapshot: Snapshot) -> Signature | None:
    """The signature of a run whose logs are in `folder`."""
    from labs.diagnostics.signature import signature_of

    step, recipe = snapshot.failed_step, snapshot.recipe
    if step is None:
        return None
    junit = {test.name: test.message for test in snapshot.tests if test.status == "failed"}
    # Where only its JUnit results failed, they alone say how.
    log = folder / step.log if step.status != "passed" else b"" if junit else snapshot.reason.encode()
    found = signature_of(step.name, snapshot.status, step.exit_code, log, junit, Compiles.of(snapshot))
    source = digest([(record.dest, record.tree) for record in snapshot.sources]) if snapshot.sources else None
    compilers = [f"{name} {version}" for name, version in snapshot.tools.items() if name in _COMPILERS]
    chosen = digest(recipe.container, recipe.env.get("CC"), recipe.env.get("CXX"))
    return replace(
        found,
        command=_failed_line(snapshot, step),
        inner_command=step.inner_command or None,
        crashes=tuple(filter(None, map(_crash_site, snapshot.crashes))),
        compilers=(*found.compilers, *compilers, chosen),
        source=source,
        inputs=source and digest(source, snapshot.tools, recipe.env, recipe.steps, chosen),
    )


def _failed_line(snapshot: Snapshot, step: StepResult) -> str | None:
    """The failed line by its text, since numbers move when a script is edited. Equal lines are counted."""
    if not (step.line and step.command):
        return None
    script = next((each.run for each in snapshot.recipe.steps if each.name == step.name), "")
    text = step.command.strip()
    earlier = [line.strip() for line in script.split("\n")[: step.line - 1]].count(text)
    return f"{text} #{earlier + 1}" if earlier else text


def _crash_site(crash: Crash) -> CrashSite | None:
    site = crash.site
    if site is None or not site.function:
        return None
    own = [_uncloned(frame.function) for frame in crash.frames if frame.function and frame.is_the_projects]
    if crash.is_stack_overflow:  # any function of the cycle may be the one that found no room
        cycle = ", ".join(sorted(name for name, times in Counter(own).items() if times > 1))
        return CrashSite(cause="stack overflow", function=cycle or site.function)
    return CrashSite(cause=crash.signal, function=_uncloned(site.function), line=site.line, callers=tuple(own[1:]))


def _uncloned(function: str) -> str:
    return re.sub(r"(?: \[clone .*|\.(?:isra|part|constprop|cold|lto_priv)\b.*)", "", function)


def judge(
    folder: Path, snapshot: Snapshot, expect: Expect | None, expected: Signature | None = None
) -> Verdict | None:
    """A run's verdict. None if nothing was expected, or the run did not get far enough or say enough to tell."""
    if (expect is None and expected is None) or snapshot.status not in ("passed", *FAILURES):
        return None
    if snapshot.status == "passed":
        wanted = expect.step if expect else expected.step if expected else None
        names = [step.name for step in snapshot.steps]
        is_cut_short = len(names) < len(snapshot.recipe.steps)
        return None if is_cut_short and wanted not in names else "not-reproduced"
    if expect is not None:
        same = _meets(folder, snapshot, expect) or _has_senders_error(folder, snapshot, expect, expected)
    else:
        from labs.diagnostics.signature import cannot_tell, same_failure

        found = signature_in(folder, snapshot)
        if found and expected and cannot_tell(found, expected):
            return None
        same = found is not None and expected is not None and same_failure(found, expected)
        if not same and expected is not None:
            found = signature_as_shared(folder, snapshot)
            same = found is not None and same_failure(found, expected)
    return "reproduced" if same else "different-failure"


def _has_senders_error(folder: Path, snapshot: Snapshot, expect: Expect, sent: Signature | None) -> bool:
    """A bundle says where the expected error is, so it can be known in any compiler's words."""
    from labs.diagnostics.matching import log_contains
    from labs.diagnostics.signature import root_errors, same_failure

    if sent is None or not expect.error or expect.test or (found := signature_in(folder, snapshot)) is None:
        return False
    meant = tuple(
        error
        for error in root_errors(sent)[:20]
        if error.kind == "build" and log_contains(error.message.encode(), expect.error)
    )
    return bool(meant) and same_failure(found, replace(sent, errors=meant, inputs=None))


def signature_as_shared(folder: Path, snapshot: Snapshot) -> Signature | None:
    """The signature once secrets are replaced, as they were in a bundle's logs before it was sent."""
    import tempfile

    from labs.privacy.scrub import Scrubber
    from labs.privacy.secrets import RULES

    scrubber = Scrubber(RULES, (), ())
    tests = tuple(replace(test, message=scrubber.text(test.message)) for test in snapshot.tests)
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "logs").mkdir()
        for step in snapshot.steps[-1:]:
            scrubber.file(folder / step.log, Path(scratch, step.log))
        return signature_in(Path(scratch), replace(snapshot, tests=tests)) if scrubber.replaced else None


def _meets(folder: Path, snapshot: Snapshot, expect: Expect) -> bool:
    from labs.diagnostics.matching import log_contains

    step = snapshot.failed_step
    if step is None or snapshot.status != expect.status or expect.step not in (None, step.name):
        return False
    if expect.error and not log_contains(folder / step.log, expect.error, Compiles.of(snapshot)):
        return False
    if expect.test:
        failed = [test for test in snapshot.tests if test.status == "failed"]
        names = {name for test in failed for name in (test.name, f"{test.suite}.{test.name}")}
        found = signature_in(folder, snapshot)
        endings = {test.name: test.ending for test in found.tests} if found else {}
        # A test whose program was never built has not shown anything, unless that is what is expected of it.
        never_ran = endings.get(expect.test) == "not run"
        return (expect.test in names or expect.test in endings) and (not never_ran or bool(expect.error))
    return True
