"""Merges repeated diagnostics, in bounded memory, and ranks what is left."""

from __future__ import annotations

import re
from collections.abc import Mapping

from msgspec.structs import replace

from labs.diagnostics.hints import hints_for
from labs.diagnostics.stops import Effect, can_be_passed
from labs.diagnostics.text import ADDRESS
from labs.model.findings import Diagnostic, Findings, Kind
from labs.model.text import printable

MOST_KEPT = 1000  # of each kind
_LONGEST_MESSAGE = 1000
_MESSAGES_SHOWN = 20
_NEAR_CHARACTERS = 8000
_MARKS_A_TEST = re.compile(r"(?:\S+: ){0,2}(?:not ok\b(?!.*# *TODO)|\[?FAIL)")


class Sighting:
    __slots__ = ("can_be_passed", "count", "dropped", "first", "last_seen")

    def __init__(self, first: Diagnostic) -> None:
        self.first = first
        self.count = 0
        self.last_seen = 0  # characters into the log
        self.dropped = False
        self.can_be_passed = can_be_passed(first)

    def diagnostic(self) -> Diagnostic:
        first = self.first
        file, code, scope, excerpt = (
            text and printable(text) for text in (first.file, first.code, first.scope, first.excerpt)
        )
        message = first.message
        if len(message) > _LONGEST_MESSAGE:
            message = message[: _LONGEST_MESSAGE - 3] + "..."
        return replace(
            first, message=message, file=file, code=code, scope=scope, excerpt=excerpt, count=self.count
        )


class Tally:
    def __init__(self) -> None:
        self._kinds: dict[Kind, dict[object, Sighting]] = {}
        self.overflowed: set[Kind] = set()

    def entry(self, found: Diagnostic, log_line: int) -> Sighting | None:
        """Where `found` is counted; None if it says nothing, or is new and there is no room."""
        found = replace(found, message=printable(found.message).strip(), log_line=log_line)
        if not found.message:
            return None
        entries = self._kinds.setdefault(found.kind, {})
        key = _key(found)
        if known := entries.get(key):
            return known
        if len(entries) >= MOST_KEPT and found.kind != "message":
            self.overflowed.add(found.kind)
            return None
        entry = Sighting(found)
        self.restore(entry)
        return entry

    def restore(self, entry: Sighting) -> None:
        """Makes room for it: of the messages in no known format, it is the latest that matter."""
        entries = self._kinds[entry.first.kind]
        if len(entries) >= MOST_KEPT:
            self.overflowed.add("message")
            kept = set(self._first_failed_tests())
            for key in sorted(entries, key=lambda key: entries[key].last_seen)[:-_MESSAGES_SHOWN]:
                if entries[key] not in kept:
                    entries.pop(key).dropped = True
        entry.dropped = False
        entries[_key(entry.first)] = entry

    def findings(self, tail: tuple[str, ...], effects: Mapping[Sighting, Effect]) -> Findings:
        """An error that the build went past is listed among the warnings."""
        passed = {entry.diagnostic() for entry, effect in effects.items() if effect == "passed"}
        doubtful = {entry.diagnostic() for entry, effect in effects.items() if effect == "doubtful"}
        causes = [cause for cause in self._in_order("build", "script", "crash") if cause not in passed]
        tests = [replace(test, count=1) for test in self._in_order("test")]  # a runner names each several times
        signals = self._in_order("signal")
        if causes:
            errors = causes + tests
        else:
            # A test runner says that a test failed before it shows why.
            detailed = [test for test in tests if test.file]
            guesses = sorted(self._last_messages() + signals, key=_position)
            errors = detailed + guesses + [test for test in tests if not test.file]
        warnings = self._in_order("warning")
        return Findings(
            errors=tuple(errors),
            warnings=tuple(
                sorted([*warnings, *(replace(each, kind="warning") for each in passed)], key=_position)
            ),
            failed_tests=tuple(test.scope for test in tests if test.scope),
            hints=hints_for(errors + warnings, tail),
            tail=tail,
            truncated=bool(self.overflowed - {"warning"}),
            # Where tests failed, a traceback is how one of them did.
            doubtful=tuple(each for each in causes if each in doubtful and not (tests and each.kind == "script")),
        )

    def _in_order(self, *kinds: Kind) -> list[Diagnostic]:
        found = (entry.diagnostic() for kind in kinds for entry in self._kinds.get(kind, {}).values())
        return sorted(found, key=_position)

    def _last_messages(self) -> list[Diagnostic]:
        entries = sorted(self._kinds.get("message", {}).values(), key=lambda entry: entry.last_seen)
        near = [entry for entry in entries if entry.last_seen >= entries[-1].last_seen - _NEAR_CHARACTERS]
        return [entry.diagnostic() for entry in {*self._first_failed_tests(), *near[-_MESSAGES_SHOWN:]}]

    def _first_failed_tests(self) -> list[Sighting]:
        """Lines of a project's own runner. Unlike other messages, these matter however early they come."""
        entries = self._kinds.get("message", {}).values()
        return [entry for entry in entries if _MARKS_A_TEST.match(entry.first.message)][: MOST_KEPT // 2]


def _position(diagnostic: Diagnostic) -> int:
    return diagnostic.log_line or 0


def _key(found: Diagnostic) -> object:
    message = re.sub(ADDRESS, "", found.message) if found.kind == "crash" else found.message
    return found.scope if found.kind == "test" else (message, found.code, found.scope, found.excerpt)
