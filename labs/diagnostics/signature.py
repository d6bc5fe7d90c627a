"""What identifies a failure, and the one answer to "is this the same failure?"."""

from __future__ import annotations

import re
from collections.abc import Mapping

from msgspec.structs import replace

from labs.diagnostics.commands import files_lacked
from labs.diagnostics.ending import ending_of, last_lines
from labs.diagnostics.formats.cuda import RUN_TIME
from labs.diagnostics.gone_past import Compiles
from labs.diagnostics.identity import is_linker_error, is_vague, same_diagnostic, steady
from labs.diagnostics.reader import read_log
from labs.diagnostics.rewording import is_reworded
from labs.diagnostics.sections import failed_outputs, without_passing_tests
from labs.diagnostics.signals import NAMES, signal_in
from labs.diagnostics.stream import Log
from labs.model.findings import CrashSite, Diagnostic, Findings, Signature, TestFailure
from labs.model.text import shortened

CANNOT_TELL = (
    "Both fail in the same step with the same exit status and no message, so lab cannot tell whether it is one "
    "failure. Make the step print why it fails, or give the recipe an [expect]."
)

_CAUSES = ("build", "script", "crash")
_CHILD_FAILED = re.compile(
    r"(?i)error (?:building|compiling)|failed to (?:build|compile)|(?:build|compilation|command|make|ninja) failed"
    r"|exit(?:ed with)? (?:status|code)"
)
_STARVED = re.compile(r"Killed|signal 9|out of memory|memory exhausted|out of heap|No space left")
_CLANG_SPEAKS = re.compile(r"\d+ errors? generated\.|\S*clang\S*: error")
_STOPPED_EARLY = re.compile(r"make\S*: \*\*\* (?:\[|No rule)|^ninja: build stopped")
# Commands that fail for one reason only, which their text gives.
_CHECK = re.compile(r"(?:^|[;&|!]\s*)(?:[ef]?grep|test|\[\[?|cmp|diff) ")
_QUIET_CHECK = re.compile(r"(?:! +)?(?:[ef]?grep|test|\[\[?|cmp) [^;&|`(]*$")
# Shells and most programs use these for any failure at all.
_ORDINARY_STATUSES = (None, 0, 1, 2, 126, 127, 255)
_NOT_RUN = re.compile(
    "(?i)Not Run|BAD_COMMAND|Unable to find executable|Required Files Missing|Failed to change working"
)


def signature_of(
    step: str,
    status: str,
    exit_code: int | None,
    log: Log,
    junit: Mapping[str, str] | None = None,
    compiles: Compiles | None = None,
) -> Signature:
    """A failed step's signature. The test names in `junit` replace the log's, which may be spelled otherwise."""
    findings = read_log(log, compiles)
    signature = Signature(
        step=step,
        status=status,
        exit_code=exit_code,
        errors=findings.errors,
        doubtful=findings.doubtful,
        failed_tests=tuple(sorted(set(junit or findings.failed_tests))),
        stopped_early=any(_STOPPED_EARLY.search(line) for line in findings.tail),
        compilers=("clang",) if any(_CLANG_SPEAKS.match(line) for line in findings.tail) else (),
    )
    if signature.failed_tests:
        return replace(signature, tests=_how_tests_failed(log, findings, junit or {}))
    if root_errors(signature):
        return signature
    return replace(signature, tail=ending_of(last_lines(without_passing_tests(log))))


def same_failure(a: Signature, b: Signature) -> bool:
    """False where there is no evidence, so a program's silent `exit 1` is not even the same as itself."""
    if (a.step, a.status) != (b.step, b.status):
        return False
    both_crashed = bool(a.crashes and b.crashes)
    crashed_apart = both_crashed and not any(_same_crash(a, x, b, y) for x in a.crashes for y in b.crashes)
    certain, theirs = root_errors(a), root_errors(b)
    if certain or theirs:
        pairs = [(x, y) for x in certain for y in _causes(b)] + [(x, y) for x in _causes(a) for y in theirs]
        # An uncaught exception does not say where it was thrown.
        pairs = [(x, y) for x, y in pairs if not (crashed_apart and x.kind == "crash" and x.file is None)]
        return any(_same_error(a, x, b, y) for x, y in pairs) or _is_order_alone(a, b)
    # The build may have gone past these errors, so it must also have ended alike.
    causes, others = _causes(a), _causes(b)
    if (causes or others) and not any(_same_error(a, x, b, y) for x in causes for y in others):
        return False
    if crashed_apart:
        return False
    if a.failed_tests or b.failed_tests:
        return a.failed_tests == b.failed_tests and _tests_fail_alike(a, b)
    if both_crashed:
        return True
    if a.status in ("timeout", "out-of-memory"):  # the exit status says only how it was stopped
        return a.tail == b.tail
    if a.exit_code != b.exit_code or _other_commands(a, b):
        return False
    if a.command and b.command and _QUIET_CHECK.match(a.command):  # whatever was printed, it did not print it
        return True
    commands = [a.inner_command or a.command, b.inner_command or b.command]
    is_check = all(command and _CHECK.search(command) for command in commands)
    return a.tail == b.tail and (bool(a.tail or causes) or is_check or a.exit_code not in _ORDINARY_STATUSES)


def is_silent(sig: Signature) -> bool:
    """Whether the failure left nothing to know it by."""
    return not same_failure(sig, sig)


def cannot_tell(a: Signature, b: Signature) -> bool:
    """Two silent failures of one command are not known to be the same, nor to be different."""
    if (a.step, a.status, a.exit_code) != (b.step, b.status, b.exit_code) or _other_commands(a, b):
        return False
    return not same_failure(a, b) and all(
        is_silent(replace(each, command=None, inner_command=None)) for each in (a, b)
    )


def root_errors(sig: Signature) -> list[Diagnostic]:
    """The errors that are known to have stopped the step, first cause first."""
    return _causes(sig, certain=True)


def is_build_error(sig: Signature) -> bool:
    """Whether a compiler or linker stopped the build, as it will each time that it is given the same input."""
    causes = root_errors(sig)
    if sig.status != "failed" or sig.failed_tests or not causes:
        return False
    return causes[0].kind == "build" and not any(_STARVED.search(cause.message) for cause in causes)


def is_link_error(sig: Signature) -> bool:
    errors = [cause for cause in root_errors(sig) if cause.kind == "build"]
    return is_build_error(sig) and all(map(is_linker_error, errors))


def stopped_building(sig: Signature, *, short_of_a_missing_file: bool) -> bool:
    """Whether make or Ninja gave up at an error of the build's, and left other files unbuilt.

    A rule that fails leaves its file missing, so going on from there would bring about an error of that kind.
    """
    is_script = sig.status == "failed" and not sig.failed_tests and any(e.kind == "script" for e in sig.errors[:1])
    return sig.stopped_early and (is_build_error(sig) or (is_script and not short_of_a_missing_file))


def may_hide(found: Signature, wanted: Signature) -> bool:
    """Whether the build stopped at another error, and so may not have reached the one that is `wanted`."""
    lacks_a_file = any(map(files_lacked, root_errors(wanted)))
    if found.step != wanted.step or not is_build_error(wanted):
        return False
    if not stopped_building(found, short_of_a_missing_file=lacks_a_file):
        return False
    files, others = ({cause.file for cause in root_errors(sig)} for sig in (found, wanted))
    return not (files & others) - {None}


def output_shows(sig: Signature, output: Log, exit_code: int | None) -> bool:
    """Whether one command, run again by itself, failed as the step of `sig` did."""
    if exit_code == 0:
        return False
    found = signature_of(sig.step, sig.status, exit_code, output)
    if not _causes(found):  # the step's status may be that of a make which ran the command
        own = tuple(line for line in sig.tail if not line.startswith("make: ["))
        if own and found.tail == own:
            return True
    found = replace(found, command=sig.command, compilers=sig.compilers)
    return same_failure(found, sig)


def headline(sig: Signature) -> str:
    """The failure in one line."""
    if sig.status in ("timeout", "out-of-memory"):
        return f"{sig.step} {'timed out' if sig.status == 'timeout' else 'ran out of memory'}"
    causes = root_errors(sig) or _causes(sig)
    if sig.crashes and not causes and not sig.failed_tests:
        text = f"{sig.crashes[0].cause} in {sig.crashes[0].function}"
    elif causes or sig.errors:
        text = (causes or sig.errors)[0].message
    elif sig.failed_tests:
        text = f"failed tests: {', '.join(sig.failed_tests)}"
    elif sig.exit_code in (None, 0):
        text = f"{sig.step}: {sig.status}"
    else:
        signal = NAMES.get((sig.exit_code or 0) - 128)
        ending = f"exit status {sig.exit_code}" + (f" ({signal})" if signal else "")
        command = sig.inner_command or (sig.command if _CHECK.search(sig.command or "") else None)
        silence = f"{ending} from `{command}`" if command else f"{ending} with no output"
        is_quiet = not sig.tail or sig.inner_command or _QUIET_CHECK.match(sig.command or "")
        text = silence if is_quiet else f"{ending}: {sig.tail[-1]}"
    return shortened(text, 160)


def _causes(sig: Signature, certain: bool = False) -> list[Diagnostic]:
    """The errors that do not merely follow from an earlier one. Unrelated failures share those that do."""
    causes: list[Diagnostic] = []
    files: set[str | None] = set()
    left_out = set(sig.doubtful) if certain else set()
    for error in sig.errors:
        is_echo = bool(causes) and error.kind == "script" and _CHILD_FAILED.search(error.message)
        follows = is_echo or (bool(causes) and error.code == RUN_TIME) or (error.file in files and is_vague(error))
        if error.kind in _CAUSES and not follows and error not in left_out:
            causes.append(error)
            files.add(error.file)
    return causes


def _same_error(a: Signature, one: Diagnostic, b: Signature, other: Diagnostic) -> bool:
    same_source = a.source is not None and a.source == b.source
    if same_diagnostic(one, other):
        # In one source, two assertions with the same text on two lines are two assertions.
        is_assertion = one.kind == "crash" and one.code is None and one.line and other.line
        return not (same_source and is_assertion and one.line != other.line)
    same_maker = _makers(a) == _makers(b)
    return a.compilers != b.compilers and is_reworded(one, other, same_source=same_source, same_maker=same_maker)


def _makers(sig: Signature) -> set[str]:
    """Which compilers made the log. An entry is a tool with its version, "clang" by its wording, or a digest."""
    return {re.sub(r" .*", " ", entry) for entry in sig.compilers if entry == "clang" or " " in entry}


def _is_order_alone(a: Signature, b: Signature) -> bool:
    """Whether two builds with the same inputs differ only in which compile error each reached first."""
    return a.inputs is not None and a.inputs == b.inputs and may_hide(a, b) and may_hide(b, a)


def _same_crash(a: Signature, one: CrashSite, b: Signature, other: CrashSite) -> bool:
    if one.cause != other.cause:
        return False
    if one.function != other.function:
        # Without -g, a function that one of two compilers inlined has its caller's name there.
        is_rebuilt = a.source is not None and a.source == b.source and a.compilers != b.compilers
        return is_rebuilt and any(
            x.line is None and x.function in y.callers for x, y in ((one, other), (other, one))
        )
    # An optimiser moves lines about, so they count only in one source under one compiler.
    has_lines = (a.source, a.compilers) == (b.source, b.compilers) and one.line and other.line
    return not has_lines or one.line == other.line


def _other_commands(a: Signature, b: Signature) -> bool:
    pairs = ((a.command, b.command), (a.inner_command, b.inner_command))
    return any(one and other and one != other for one, other in pairs)


def _how_tests_failed(log: Log, findings: Findings, junit: Mapping[str, str]) -> tuple[TestFailure, ...]:
    outputs = failed_outputs(log)
    tests = {}
    for name, message in junit.items():
        ending = _test_ending(message) if len(message) < 40 else "failed"
        tests[name] = TestFailure(name=name, ending=ending, said=(steady(message),) if message else ())
    for error in findings.errors:
        if error.kind == "test" and error.scope:
            how = error.message.removeprefix(f"test {error.scope} failed")
            if how == error.message or ".py::" in error.scope:  # a check, with the values that it saw
                check = steady(re.split(r" (?:with expansion|values):(?! \w+\()", how)[0])
                tests[error.scope] = TestFailure(name=error.scope, said=(check,), line=error.line)
            else:
                said = ending_of(outputs.get(error.scope, ()))
                tests[error.scope] = TestFailure(name=error.scope, ending=_test_ending(how), said=said)
    return tuple(tests.values())


def _test_ending(how: str) -> str:
    """Runners, and one runner's progress and summary, have their own words for how a test ended."""
    if _NOT_RUN.search(how):
        return "not run"
    return "timeout" if "timeout" in how.lower() else signal_in(how) or "failed"


def _tests_fail_alike(a: Signature, b: Signature) -> bool:
    theirs = {test.name: test for test in b.tests}
    for one in a.tests:
        other = theirs.get(one.name, one)
        if one.ending != other.ending:
            return False
        # What a test had printed when it crashed or was stopped depends on buffers and on time.
        if one.ending == "failed" and one.said and other.said and one.said != other.said:
            return False
        if a.source is not None and a.source == b.source and one.line != other.line:
            return False
    return True
