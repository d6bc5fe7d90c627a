"""What was read from a log. `Diagnostic` is stored in snapshots, so its new fields need defaults."""

from __future__ import annotations

from msgspec import Struct


class Diagnostic(Struct, frozen=True, kw_only=True):
    message: str
    file: str | None = None
    line: int | None = None
    code: str | None = None
    count: int = 1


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


class Signature(Struct, frozen=True, kw_only=True):
    """What identifies a failure. It is derived from a run's logs each time, and never stored."""

    step: str
    status: str
    exit_code: int | None
    errors: tuple[Diagnostic, ...] = ()
    failed_tests: tuple[str, ...] = ()
    tail: tuple[str, ...] = ()
