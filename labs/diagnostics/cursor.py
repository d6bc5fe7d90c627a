"""What a parser is given: one line of a log, and a way to look at its neighbours."""

from __future__ import annotations

from collections.abc import Iterator

LONGEST_LINE = 2000  # parsers see no more of a line, which bounds the cost of their patterns


class Cursor:
    __slots__ = ("_end", "_start", "_text", "line", "looked_around")

    def __init__(self, text: str, start: int, end: int) -> None:
        self._text = text
        self._start = start
        self._end = end
        self.line = text[start : min(end, start + LONGEST_LINE)].strip()
        # While this is false the result depends on the line alone, so the reader may reuse it.
        self.looked_around = False

    def following(self, limit: int) -> Iterator[str]:
        """Up to `limit` later lines, with their indentation."""
        self.looked_around = True
        text, start = self._text, self._end + 1
        for _ in range(limit):
            end = text.find("\n", start)
            if end < 0:
                return
            yield text[start : min(end, start + LONGEST_LINE)].rstrip()
            start = end + 1

    def preceding(self, limit: int) -> Iterator[str]:
        """Up to `limit` earlier lines, nearest first, with their indentation."""
        self.looked_around = True
        text, end = self._text, self._start - 1
        for _ in range(limit):
            if end <= 0:
                return
            start = text.rfind("\n", 0, end) + 1
            yield text[start : min(end, start + LONGEST_LINE)].rstrip()
            end = start - 1

    def next_line(self) -> str:
        return next(self.following(1), "")

    def previous_line(self) -> str:
        return next(self.preceding(1), "")
