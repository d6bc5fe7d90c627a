"""What identifies a failure, and the one answer to "is this the same failure?"."""

from __future__ import annotations

import re
from collections.abc import Iterable

from labs.diagnostics.formats.common import CARET, EXCERPT
from labs.diagnostics.identity import comparable, is_vague, same_diagnostic
from labs.model.findings import Diagnostic, Findings, Signature

__all__ = [
    "CANNOT_TELL",
    "cannot_tell",
    "headline",
    "is_silent",
    "same_diagnostic",
    "same_failure",
    "signature_of",
]

CANNOT_TELL = (
    "Both fail in the same step with the same exit status and no message, so lab cannot tell whether it is one "
    "failure. Make the step print why it fails, or give the recipe an [expect]."
)

_LAST_LINES = 3
_CAUSES = ("build", "script", "crash")
# What a build prints whatever went wrong, and what changes with the compiler though nothing did.
_NOISE = re.compile(
    r"\[ *\d+(?:%|/\d+)\] |\S*make(?:\[\d+\])?: (?:Entering|Leaving|\*\*\* Waiting|Target .* not remade)"
    r"|ninja: (?:build stopped|Entering)|-- |In file included from|\s+from \S+:\d|\S+: (?:In|At) [a-z]"
    r"|\S+:\d+: +(?:recursively )?(?:required|in '?constexpr'? expansion)|\s+inlined from "
    r"|In (?:[a-z]+ ){0,2}(?:function|constructor|destructor) '"
    r"|.*: (?:warning|note)\b|\d+ warnings? generated|compilation terminated|[\W_]*$"
)
_MAKE_GAVE_UP = re.compile(r"\S*make(?:\[\d+\])?: \*\*\* \[(?:\S+:\d+: )?(.*)")
_UNINFORMATIVE = re.compile(
    r"(?i)\b(?:errors?|fatal|fail(?:ed|ures?)?|tests?|checks?|build|run|some|exit(?:ed)?|with|code|status)\b|[\W\d]"
)
_CHILD_FAILED = re.compile(
    r"(?i)error (?:building|compiling)|failed to (?:build|compile)|(?:build|compilation|command|make|ninja) failed"
    r"|exit(?:ed with)? (?:status|code)"
)
# Shells and most programs use these for any failure at all.
_ORDINARY_STATUSES = (None, 0, 1, 2, 126, 127, 255)
_SIGNALS = {4: "SIGILL", 6: "SIGABRT", 7: "SIGBUS", 8: "SIGFPE", 9: "SIGKILL", 11: "SIGSEGV", 15: "SIGTERM"}


def signature_of(
    step: str, status: str, exit_code: int | None, findings: Findings, failed_tests: Iterable[str] = ()
) -> Signature:
    """`failed_tests` come from JUnit files, and replace the log's, which may spell the names otherwise."""
    return Signature(
        step=step,
        status=status,
        exit_code=exit_code,
        errors=findings.errors,
        failed_tests=tuple(sorted(set(failed_tests) or set(findings.failed_tests))),
        tail=_last_words(findings),
    )


def same_failure(a: Signature, b: Signature) -> bool:
    """False where there is no evidence, so a silent `exit 1` is not even the same as itself."""
    if (a.step, a.status) != (b.step, b.status):
        return False
    causes, others = _causes(a), _causes(b)
    if causes and others:
        return any(same_diagnostic(one, other) for one in causes for other in others)
    if a.failed_tests or b.failed_tests:
        return a.failed_tests == b.failed_tests and _unfinished(a) == _unfinished(b)
    if causes or others or a.tail != b.tail:
        return False
    if a.status in ("timeout", "out-of-memory"):  # the exit status says only how it was stopped
        return True
    return a.exit_code == b.exit_code and (bool(a.tail) or a.exit_code not in _ORDINARY_STATUSES)


def is_silent(sig: Signature) -> bool:
    """Whether the failure left nothing to know it by."""
    return not same_failure(sig, sig)


def cannot_tell(a: Signature, b: Signature) -> bool:
    """Two silent failures that end alike are not known to be the same, nor to be different."""
    return (a.step, a.status, a.exit_code) == (b.step, b.status, b.exit_code) and is_silent(a) and is_silent(b)


def headline(sig: Signature) -> str:
    """The failure in one line."""
    if sig.status in ("timeout", "out-of-memory"):
        return f"{sig.step} {'timed out' if sig.status == 'timeout' else 'ran out of memory'}"
    if sig.errors:
        text = sig.errors[0].message
    elif sig.failed_tests:
        text = f"failed tests: {', '.join(sig.failed_tests)}"
    elif sig.exit_code in (None, 0):
        text = f"{sig.step}: {sig.status}"
    else:
        signal = _SIGNALS.get((sig.exit_code or 0) - 128)
        ending = f"exit status {sig.exit_code}" + (f" ({signal})" if signal else "")
        text = f"{ending}: {sig.tail[-1]}" if sig.tail else f"{ending} with no output"
    return text if len(text) <= 160 else text[:157] + "..."


def _causes(sig: Signature) -> list[Diagnostic]:
    """Without those that only follow from an earlier one, for unrelated failures have them in common."""
    causes: list[Diagnostic] = []
    files: set[str | None] = set()
    for error in sig.errors:
        is_echo = bool(causes) and error.kind == "script" and _CHILD_FAILED.search(error.message)
        if error.kind in _CAUSES and not is_echo and not (error.file in files and is_vague(error)):
            causes.append(error)
            files.add(error.file)
    return causes


def _unfinished(sig: Signature) -> set[str]:
    """A test that hung, or whose program was never built, has not failed as it does when it runs to its end."""
    return {e.message for e in sig.errors if e.kind == "test" and e.message.endswith(("(Not Run)", "(Timeout)"))}


def _last_words(findings: Findings) -> tuple[str, ...]:
    """The last lines that say something, and the first target that make gave up on."""
    said: list[str] = []
    target: list[str] = []
    for line, after in zip(findings.tail, (*findings.tail[1:], ""), strict=False):
        if gave_up := _MAKE_GAVE_UP.match(line):
            target = target or [f"make: [{comparable(gave_up[1])}"]
        elif not (_NOISE.match(line) or EXCERPT.match(line) or CARET.match(after)):
            said.append(line.strip())
    messages = [error.message for error in findings.errors if error.kind == "message"]
    if (
        said and said[-1] in messages and _UNINFORMATIVE.sub("", said[-1])
    ):  # the program said why it stopped, so what came before is beside the point
        return tuple(sorted({comparable(message) for message in messages}))
    return (*target, *(comparable(line) for line in said[-_LAST_LINES:]))
