"""What a parser is given: one line of a log, and a way to look at its neighbours."""

from __future__ import annotations

import re
from collections.abc import Iterator

LONGEST_LINE = 2000  # parsers see no more of a line, which bounds the cost of their patterns
_UNFINISHED_CHECK = re.compile(r"^checking .*?\.\.\. (?=\S+: )")


class Cursor:
    __slots__ = ("_end", "_start", "_text", "earliest", "latest", "line", "saw_the_end")

    def __init__(self, text: str, start: int, end: int) -> None:
        self._text = text
        self._start = start
        self._end = end
        self.line = text[start : min(end, start + LONGEST_LINE)].strip()
        if self.line[:1] == "`":  # pasted as Markdown's inline code
            self.line = self.line.strip("`")
        elif self.line.startswith("checking "):  # configure had not ended its line when it failed
            self.line = _UNFINISHED_CHECK.sub("", self.line)
        # The span that was looked at. The reader reuses a result where the same text comes again.
        self.earliest = start
        self.latest = end
        self.saw_the_end = False

    def following(self, limit: int) -> Iterator[str]:
        """Up to `limit` later lines, with their indentation."""
        text, start = self._text, self._end + 1
        for _ in range(limit):
            end = text.find("\n", start)
            if end < 0:
                self.saw_the_end = True
                return
            self.latest = max(self.latest, end + 1)
            yield text[start : min(end, start + LONGEST_LINE)].rstrip()
            start = end + 1

    def preceding(self, limit: int) -> Iterator[str]:
        """Up to `limit` earlier lines, nearest first, with their indentation."""
        text, end = self._text, self._start - 1
        for _ in range(limit):
            if end <= 0:
                return
            start = text.rfind("\n", 0, end) + 1
            self.earliest = min(self.earliest, start - 1)
            yield text[start : min(end, start + LONGEST_LINE)].rstrip()
            end = start - 1

    def next_line(self) -> str:
        return next(self.following(1), "")
