"""Reads a log of any size into findings."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from labs.diagnostics.cursor import LONGEST_LINE, Cursor
from labs.diagnostics.formats import FORMATS
from labs.diagnostics.formats.common import EXCERPT
from labs.diagnostics.gone_past import Compiles
from labs.diagnostics.identity import is_from_sanitizer
from labs.diagnostics.pasting import rewrapped, unjoined
from labs.diagnostics.sections import without_passing_tests
from labs.diagnostics.stops import Stops
from labs.diagnostics.stream import Log, clean_blocks
from labs.diagnostics.tally import MOST_KEPT, Sighting, Tally
from labs.model.findings import Diagnostic, Findings
from labs.model.text import printable

TAIL_LINES = 40
_MARGIN = 1 << 16  # how far a parser can see beyond the block that its line is in
_LARGEST_PASTE = 1 << 18
_MEMORY = 1 << 22  # characters of lines whose outcome is remembered
_MAYBE_JOINED = 100
_SAMPLED_LINES = 50
_TESTS_RAN = re.compile(r"% tests passed|\[ +(?:OK|PASSED) +\]")
_AFTER_PLACE = re.compile(r": (?<=[\d)]: )(?=error|warning|fatal error|undefined reference)")


def _passes() -> list[re.Pattern[str]]:
    """The formats' cues, gathered into few patterns. Each match ends at the end of its line."""
    cues = dict.fromkeys(cue for module in FORMATS for cue in module.CUES)
    after_space = "|".join(cue[2:] for cue in cues if cue.startswith(": "))
    behind = "|".join(cue[1:] for cue in cues if cue.startswith(":("))
    at_start = "|".join(cue[2:] for cue in cues if cue.startswith(r"\n"))
    others = [cue for cue in cues if not cue.startswith((":", r"\n"))]
    patterns = (rf":(?=\s)(?: (?:{after_space})|{behind})", rf"\n[ \t]*(?![ \t])(?:{at_start})", *others)
    return [re.compile(f"{pattern}.*") for pattern in patterns]


_PASSES = _passes()
_PARSERS = tuple(module.parse for module in FORMATS)


def read_log(source: Log, compiles: Compiles | None = None) -> Findings:
    """The log's distinct root errors, first cause first, with its warnings, failed tests, hints and tail."""
    compiles = compiles or Compiles()
    findings = _read(clean_blocks(source), compiles)
    has_tests = findings.failed_tests or any(_TESTS_RAN.search(line) for line in findings.tail)
    if has_tests and any(error.kind != "test" for error in findings.errors):
        return replace(_read(without_passing_tests(source), compiles), tail=findings.tail)
    return findings


def has_sanitizer_report(source: Log) -> bool:
    """Whether a log has a sanitizer's report, even one that the program survived or a passing test printed."""
    found = _read(clean_blocks(source), Compiles())
    return any(map(is_from_sanitizer, (*found.errors, *found.warnings)))


def _read(blocks: Iterable[str], compiles: Compiles) -> Findings:
    scanner = _Scanner()
    text = ""
    for text, start, stop, whole in _windows(blocks):
        if whole:
            scanner.scan_paste(text)
        else:
            scanner.scan(text, start, stop, last=stop == len(text) - 1)
    lines = (printable(line[:LONGEST_LINE]).rstrip() for line in text.rstrip().rsplit("\n", 200)[-200:])
    return scanner.tally.findings(
        tuple(line for line in lines if line)[-TAIL_LINES:], scanner.stops.effects(compiles)
    )


def _windows(blocks: Iterable[str]) -> Iterator[tuple[str, int, int, bool]]:
    """Yields text, the newlines in it between which lines are to be read, and whether it is a whole log.

    The text outside those newlines is there as the lines' context.
    """
    text, start, whole = "\n", 0, True
    for block in blocks:
        text += block
        if len(text) > _LARGEST_PASTE:
            whole = False
            stop = max(text.rfind("\n", start, len(text) - _MARGIN), start)
            yield text, start, stop, False
            keep = text.find("\n", max(stop - _MARGIN, 0))
            text, start = text[keep:], stop - keep
    yield text, start, len(text) - 1, whole


class _Scanner:
    def __init__(self) -> None:
        self.tally = Tally()
        self.stops: Stops[Sighting] = Stops()
        self._lines_passed = 0
        self._characters_passed = 0
        self._numbers: Sequence[int] = range(1 << 62)
        # Logs repeat themselves. For a line: where it is counted, and the neighbours that decided it.
        self._seen: dict[str, tuple[Sighting | None, str, str]] = {}
        self._readings: Counter[str] = Counter()
        self._remembered = 0

    def scan_paste(self, text: str) -> None:
        """A log small enough to have been pasted may have been wrapped on the way."""
        lines = rewrapped(text[1:].split("\n"))
        self._numbers = [0, *(number for number, _ in lines)]
        text = "\n" + "\n".join(line for _, line in lines)
        self.scan(text, 0, len(text) - 1)

    def scan(self, text: str, start: int, stop: int, last: bool = True, joined: bool = False) -> None:
        ends = {found.end() for pattern in _PASSES for found in pattern.finditer(text, start, stop)}
        recall, find_message, full = self._seen.get, _AFTER_PLACE.search, self.tally.overflowed
        # Once a log has shown more distinct errors than are kept, its middle is only sampled.
        flooded = not last and bool(full - {"warning"})
        allowance = _SAMPLED_LINES if flooded else len(ends)
        origin, first = self._characters_passed - start, start
        stops = None if joined or flooded or self.stops.is_full else self.stops
        for end in sorted(ends):
            begin = text.rfind("\n", 0, end) + 1
            line = text[begin:end]
            placed = find_message(line)
            message = line[placed.end() :] if placed else ""
            known = recall(message) or recall(line)
            if known and text.startswith(known[2], end) and text.endswith(known[1], 0, begin):
                entry = known[0]
            else:
                no_room = ("warning" if message[0] == "w" else "build") in full if message else allowance <= 0
                if no_room:
                    continue
                allowance -= not message
                if not joined:  # counting lines is put off until one needs its number
                    self._lines_passed += text.count("\n", start, end)
                    self._characters_passed, start = origin + begin, end
                entry = self._read(text, begin, end, message, joined)
            if entry is not None:
                entry.count += 1
                entry.last_seen = origin + end
                if entry.dropped:
                    self.tally.restore(entry)
                if stops and entry.can_be_passed:
                    stops.error(entry, entry.first, text, end, origin)
        if not joined:
            self.stops.read(text, first, stop, origin, last)
            self._lines_passed += text.count("\n", start, stop)
            self._characters_passed = origin + stop

    def _read(self, text: str, begin: int, end: int, message: str, joined: bool) -> Sighting | None:
        line = text[begin:end]
        if not joined and len(line) > _MAYBE_JOINED and (parts := unjoined(line)) != line:
            self.scan(f"\n{parts}{text[end : end + LONGEST_LINE]}", 0, len(parts) + 1, joined=True)
            return None
        if EXCERPT.match(line):  # quoted source may contain anything
            return None
        at = Cursor(text, begin, end)
        for parse in _PARSERS:
            if found := parse(at):
                break
        entry = self.tally.entry(found, self._numbers[self._lines_passed]) if found else None
        before, after = text[at.earliest : begin], text[end : at.latest]
        if message and found and found.file and self._stands_alone(found, message, bool(before or after)):
            self._remember(message, entry, "", "")
        elif not at.saw_the_end:
            self._remember(line, entry, before, after)
        return entry

    def _stands_alone(self, found: Diagnostic, message: str, looked_around: bool) -> bool:
        """Whether the message is to count as the same error wherever in the source it points."""
        if not looked_around:
            return True
        # Its surroundings tell it from others like it, which is not worth knowing a thousand times over.
        self._readings[message] += 1
        return self._readings[message] > MOST_KEPT and found.message in message

    def _remember(self, key: str, entry: Sighting | None, before: str, after: str) -> None:
        self._remembered += len(key) + len(before) + len(after) + 100
        if self._remembered > _MEMORY:
            self._seen.clear()
            self._readings.clear()
            self._remembered = 0
        self._seen[key] = (entry, before, after)
