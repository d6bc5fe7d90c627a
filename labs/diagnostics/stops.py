"""Which errors stopped the build, and which it went past, as a feature probe's."""

from __future__ import annotations

import bisect
import re
from typing import Generic, Literal, TypeVar

from msgspec import Struct

from labs.compilers import DRIVER, HELPER
from labs.diagnostics.gone_past import Compiles, stem
from labs.diagnostics.identity import is_internal
from labs.model.findings import Diagnostic
from labs.model.text import file_name

T = TypeVar("T")
Effect = Literal["stopped", "doubtful", "passed"]

REPORTS_HEADING = "lab: a sanitizer reported this, which fails the step:"

_MOST_ERRORS = 5000  # a build that prints more has not gone past them
_MOST_JOBS = 256
_LOOK_BACK = 1 << 14
_MAKE = r"\S*make(?:\.exe)?(?:\[\d+\])?: "
# The first line that is not more of the same compiler's, linker's or interpreter's output.
_OTHER_LINE = re.compile(
    rf"\n(?![ \t\n]|{_MAKE}(?!\*\*\*|\[)\S+ directory|.*\n[ \t~]*\^[ ~^]*\n|In |>>> |compilation terminated"
    r"|(?i:[ck]omp[ií]l|oversæt|käännös|derleme|コンパイル|компи|компі|编译|編譯).{0,30}[.。]\n"
    r"|\d+ (?:\w+ and \d+ )?(?:error|warning)s? (?:generated|detected)|[\w.-]+\.(?:c|cc|cpp|cxx|cu)\n"
    r"|(?:[A-Za-z]:)?[^\s:]+(?::\d+)+[:,]|(?:[A-Za-z]:)?[^\s:]+:\(|(?:[A-Za-z]:)?[^:\n]+\(\d+(?:,\d+)?\) ?: "
    rf"|\S+\.\w+ ?: |\S*(?:ld|{DRIVER}|{HELPER}): |Please |See <"
    r"|\{standard input\}|<[\w -]+>:|\d+ +\||error\[E|error: (?:aborting|could not compile)|For more information"
    r"|Traceback \(|During handling|The above exception|[\w.]*(?:Error|Exception|Exit)\b(?::|\n)|SUMMARY: "
    r"|={9} )(.+)"
)
_GAVE_UP = re.compile(r"\*\*\* \[(?:\S+:\d+ ?: )?([^\]\n]+)\] (?:\S+ (\d+)\b)?(?!.*\(ign)")
_IGNORED = re.compile(rf"{_MAKE}\[.*\(\w+\)$")
_BUILD_FAILED = re.compile(
    r"(?i)\b(?:build|building|compil\w+|link\w*|command|cmake|configur\w+|target \S+)\b.{0,200}"
    r"(?:\b(?:failed|failure|stopped|incomplete|broke|exited with)\b)"
    r"|\b(?:failed to|error|could not|cannot) (?:while )?(?:build|compil|link)|fatal error U1077|end of output"
)
WENT_ON = re.compile(
    r"(?i)\b(?:(?:go(?:ing)?|carry(?:ing)?|mov(?:e|ing)) on|continu(?:e|ing)|ignor(?:ed|ing)|skipp(?:ed|ing)"
    r"|disabl(?:ed|ing)|without|fall(?:ing)? ?back|optional|instead|as expected|harmless)\b|(?:^|\.\.\. ?|: )no$"
)
_OBJECT = re.compile(r"\.(?:o|obj|lo|os|a|la|so[.\d]*|dll|exe|gch|pch)$")
_NINJA_FAILED = re.compile(r"\nFAILED: [^\n]*\n(?:(?!\[\d+/\d+\] )[^\n]*\n)*[^\n]*\Z")


class _Burst(Struct, Generic[T]):
    """Errors with nothing between them but their own notes and quoted source."""

    reach: int
    effect: Effect
    is_build: bool
    is_set_apart: bool = False  # by a blank line, as prose in a report is
    items: set[T] = set()
    stems: set[str] = set()


class Stops(Generic[T]):
    """Follows a log's errors. Positions count characters from the start of the log."""

    def __init__(self) -> None:
        self._bursts: list[_Burst[T]] = []
        self._gave_up: list[tuple[int, str]] = []
        self._last_build_failed = -1
        self._files: dict[T, str] = {}
        self._has_ninja = False
        self._errors = 0
        self.is_full = False

    def error(self, item: T, found: Diagnostic, text: str, end: int, origin: int) -> None:
        """Notes an error on the line that ends at `end` in `text`, which starts at `origin`."""
        if not self._bursts or origin + end > self._bursts[-1].reach:
            self._bursts.append(_burst(found, text, end, origin))
        burst = self._bursts[-1]
        self._errors += 1
        self.is_full = self._errors >= _MOST_ERRORS
        if item not in burst.items:
            burst.items.add(item)
            self._files[item] = file_name(found.file or "") if found.kind == "build" else ""
            burst.stems.add(stem(found.file or ""))

    def read(self, text: str, start: int, stop: int, origin: int, is_last: bool) -> None:
        """Notes where build tools gave up, once the errors in this stretch of `text` have been noted."""
        if not self._bursts or self.is_full:
            return
        for found in _GAVE_UP.finditer(text, start, stop):
            # Status 2 is a parent make's, which passes on the news.
            if (found[2] != "2" or _OBJECT.search(found[1])) and len(self._gave_up) < _MOST_ERRORS:
                self._gave_up.append((origin + text.rfind("\n", 0, found.start()), found[1]))
        if is_last:
            self._has_ninja = "ninja: build stopped" in text[-_LOOK_BACK:]  # under one of make's targets
            for found in _BUILD_FAILED.finditer(text, max(len(text) - _LOOK_BACK, 0)):
                self._last_build_failed = origin + found.start()

    def effects(self, compiles: Compiles) -> dict[T, Effect]:
        """An error that is not listed was not followed, and stands."""
        if self.is_full:
            return {}
        self._match_make()
        unsettled = [burst for burst in self._bursts if burst.effect != "passed"]
        if (
            unsettled
            and (last := unsettled[-1]).is_build
            and (compiles.ended_step or last.reach < self._last_build_failed)
        ):
            last.effect = "stopped"
        found: dict[T, Effect] = {}
        for effect in ("passed", "doubtful", "stopped"):
            found.update((item, b.effect) for b in self._bursts if b.effect == effect for item in b.items)
        passed = compiles.gone_past([] if self._has_ninja else [target for _, target in self._gave_up])
        found.update((item, "passed") for item, name in self._files.items() if name in passed)
        return found

    def _match_make(self) -> None:
        """make names each recipe that failed, though in a parallel build other jobs' output comes first."""
        reaches = [burst.reach for burst in self._bursts]
        for position, target in self._gave_up:
            count = bisect.bisect(reaches, position)
            earlier = self._bursts[max(count - _MOST_JOBS, 0) : count]
            if earlier and earlier[-1].effect == "stopped" and position == earlier[-1].reach:
                continue
            waiting = [burst for burst in earlier if burst.effect == "doubtful" and burst.is_build]
            named = [burst for burst in waiting if stem(target) in burst.stems]
            is_explained = any(stem(target) in burst.stems for burst in earlier if burst.effect == "stopped")
            for burst in named or (waiting[-1:] if _OBJECT.search(target) and not is_explained else []):
                burst.effect = "stopped"
        last = self._gave_up[-1][0] if self._gave_up else -1
        for burst in self._bursts:
            if burst.effect == "doubtful" and burst.is_build and burst.reach < last and not burst.is_set_apart:
                burst.effect = "passed"


def _burst(found: Diagnostic, text: str, end: int, origin: int) -> _Burst[T]:
    other = _OTHER_LINE.search(text, end)
    is_build = found.kind == "build"
    if other is None or (found.kind == "crash" and text.rfind(REPORTS_HEADING, 0, end) >= 0):
        return _Burst(origin + len(text), "stopped", is_build)
    line = other[1][:500].rstrip()
    is_set_apart = text[other.start() - 1] == "\n" or line.startswith("```")
    if _IGNORED.match(line) or (WENT_ON.search(line) and not is_set_apart and not _is_command(line)):
        return _Burst(origin + other.start(), "passed", is_build)
    if (
        _GAVE_UP.search(line)
        or _BUILD_FAILED.search(line)
        or line.startswith(("```", "ninja: "))
        or text.endswith("proj]", 0, end)  # MSBuild goes on with other projects, and fails in the end
        or _NINJA_FAILED.search(text, max(end - _LOOK_BACK, 0), end)
    ):
        return _Burst(origin + other.start(), "stopped", is_build)
    return _Burst(origin + other.start(), "doubtful", is_build, is_set_apart)


def _is_command(line: str) -> bool:
    """Another job's progress, whose paths and flags may hold any word."""
    return bool(re.match(r"\[ *\d+[%/]", line) or re.search(r" -[A-Za-z]|\.(?:c|cc|cpp|o)\b", line))


def can_be_passed(found: Diagnostic) -> bool:
    """A crash ends its program, and CMake's errors fail it in the end. These others need not."""
    if is_internal(found):  # no probe expects one
        return False
    if found.message.startswith("Program hit "):  # compute-sanitizer counts it as an error
        return False
    is_from_program = found.kind == "script" and found.code is not None  # Python or pkg-config
    return found.kind == "build" or is_from_program or found.code in ("UndefinedBehaviorSanitizer", "CUDA")
