"""A rule finds one kind of private text."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from msgspec import Struct

REDACTED = b"REDACTED"
Match = re.Match[bytes]


class Rule(Struct, frozen=True):
    what: str
    pattern: re.Pattern[bytes]
    """If it has a group named `private`, the rest of a match is only context."""
    replacement: bytes
    clues: tuple[bytes, ...]
    """In lower case. Every match holds one, and looking for them is many times quicker than the pattern."""
    is_secret: bool = False
    identifies: bool = True
    """False for a path such as /root, which is replaced in text but is no reason to stop."""
    accepts: Callable[[Match], object] | None = None
    spans_lines: bool = False

    def find(self, data: bytes, lowered: bytes) -> Iterator[tuple[int, int]]:
        """Where each private part starts and ends, in order. `lowered` is `data` in lower case."""
        group = "private" if "private" in self.pattern.groupindex else 0
        for start, end in self._regions(lowered):
            while found := self.pattern.search(data, start, end):
                if self.accepts is None or self.accepts(found):
                    yield found.span(group)
                    start = found.end()
                else:
                    start = found.start() + 1

    def _regions(self, lowered: bytes) -> list[tuple[int, int]]:
        """The lines that hold a clue."""
        if self.spans_lines:
            return [(0, len(lowered))] if any(clue in lowered for clue in self.clues) else []
        lines = set()
        for clue in self.clues:
            end = 0
            while (at := lowered.find(clue, end)) >= 0:
                end = lowered.find(b"\n", at) + 1 or len(lowered)
                lines.add((lowered.rfind(b"\n", 0, at) + 1, end))
        return sorted(lines)
