"""What was read from a log. `Diagnostic` is stored in snapshots, so its new fields need defaults."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

Kind = Literal[
    "build",  # from a compiler or linker
    "script",  # from CMake, Meson, configure, make, a shell or Python
    "crash",  # from a sanitizer, an assertion or a panic
    "test",  # a failed test, named in `scope`
    "signal",  # a death by signal, which does not say why
    "message",  # looks like an error, in no known format
    "warning",
]


class Diagnostic(Struct, frozen=True, kw_only=True):
    message: str
    file: str | None = None
    line: int | None = None
    code: str | None = None
    count: int = 1
    kind: Kind = "build"
    scope: str | None = None  # the function, test or command that it happened in
    excerpt: str | None = None  # the source line quoted under a message that names nothing
    log_line: int | None = None  # where the log first shows it, from 1
    origin: str | None = None  # for an error in a system header, the project's FILE:LINE that led there


class Hint(Struct, frozen=True, kw_only=True):
    """A well-known cause, and what points to it."""

    advice: str
    evidence: str


class Findings(Struct, frozen=True, kw_only=True):
    """A log's distinct root errors, first cause first, and what else helps to judge it."""

    errors: tuple[Diagnostic, ...] = ()
    warnings: tuple[Diagnostic, ...] = ()
    failed_tests: tuple[str, ...] = ()
    hints: tuple[Hint, ...] = ()
    tail: tuple[str, ...] = ()
    truncated: bool = False  # the log has more distinct errors or failed tests than are kept
    doubtful: tuple[Diagnostic, ...] = ()  # the errors that the build may have gone past


class TestFailure(Struct, frozen=True, kw_only=True):
    """How a test failed."""

    __test__ = False

    name: str
    ending: str = "failed"  # or "timeout", "not run" or a signal's name
    said: tuple[str, ...] = ()
    line: int | None = None  # of the check that failed


class TestCounts(Struct, frozen=True):
    """A disabled test counts as skipped."""

    __test__ = False

    passed: int = 0
    failed: int = 0
    skipped: int = 0

    @property
    def ran(self) -> int:
        return self.passed + self.failed


class CrashSite(Struct, frozen=True, kw_only=True):
    """Where in the project's own code a process died."""

    cause: str  # a signal's name, or "stack overflow"
    function: str
    line: int | None = None
    callers: tuple[str, ...] = ()


class Signature(Struct, frozen=True, kw_only=True):
    """What identifies a failure. It is derived from a run's logs each time, and never stored."""

    step: str
    status: str
    exit_code: int | None
    errors: tuple[Diagnostic, ...] = ()
    doubtful: tuple[Diagnostic, ...] = ()
    failed_tests: tuple[str, ...] = ()
    tests: tuple[TestFailure, ...] = ()
    tail: tuple[str, ...] = ()
    command: str | None = None  # the step's line that failed
    inner_command: str | None = None  # the line of a makefile or script under it, if it failed without a word
    crashes: tuple[CrashSite, ...] = ()
    stopped_early: bool = False  # make or Ninja gave up, and may have left files uncompiled
    compilers: tuple[str, ...] = ()  # where these differ, so may the wording of one error
    source: str | None = None  # a digest: where it is the same, line numbers can be compared
    inputs: str | None = None  # a digest of the source, the tools and the commands
