"""What changed in a file of no known format: its lines if it is text, else the strings in it."""

from __future__ import annotations

import re
import time
from bisect import bisect_left
from collections.abc import Collection, Sequence
from typing import IO, AnyStr

from labs.experiments.diff.logs import unmatched
from labs.experiments.diff.result import Detail
from labs.model.text import first_names, shortened

MOST_BYTES = 16 * 2**20
_MOST_NAMED = 6
_MOST_PAIRS = 3
_WIDTH = 70
_LONGEST_SYMBOL, _LONGEST_NAME = 1024, 200
_LIKELY_GAP = 500 * 86400
_LIKELY_TIMES = range(int(time.time()) - _LIKELY_GAP, int(time.time()) + _LIKELY_GAP)
_TIME = re.compile(
    r"(?<![\d:])\d\d:\d\d(?::\d\d)?(?!\d)|(?<!\d)20\d\d[-/.]?[01]\d[-/.]?[0-3]\d|\b\d\d?[/.]\d\d?[/.](?:20)?\d\d\b"
    r"|\b(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]* +\d|(?<![\w.])[12]\d{9}(?:\d{3}){0,3}(?!\w)"
    r"|(?<![\w.])20\d\d(?!\w)"
)


def listed(names: Collection[str]) -> str:
    return first_names(names, _MOST_NAMED)


def demangled(symbol: str) -> str:
    """Give a C++ or Rust symbol as its source writes it, and any other as it is."""
    import pydemumble  # type: ignore[import-untyped,unused-ignore]

    is_mangled = symbol.startswith(("_Z", "_R", "?")) and symbol.isascii() and len(symbol) <= _LONGEST_SYMBOL
    name = (pydemumble.demangle(symbol) if is_mangled else "") or symbol
    return shortened(name, _LONGEST_NAME)


def listed_symbols(symbols: Sequence[str]) -> str:
    """List the first few, demangled. A constructor has several symbols, and is named once."""
    names = ", ".join(dict.fromkeys(map(demangled, symbols[:_MOST_NAMED])))
    return names + (f" and {len(symbols) - _MOST_NAMED} more" if len(symbols) > _MOST_NAMED else "")


def start_of(file: IO[bytes], size: int) -> bytes:
    file.seek(0)
    data = file.read(size)
    file.seek(0)
    return data


def compare(a: IO[bytes], b: IO[bytes]) -> list[Detail]:
    one, other = start_of(a, MOST_BYTES), start_of(b, MOST_BYTES)
    if one == other:
        return [Detail(f"the first {MOST_BYTES >> 20} MiB are identical, and no more was read")]
    if b"\0" not in one and b"\0" not in other:
        old, new = (data.decode(errors="replace").splitlines() for data in (one, other))
        return pieces("line", old, new) or [Detail("only the line ends, or bytes that are not UTF-8, differ")]
    return [Detail(f"differs from byte {_common_start(one, other)}"), *embedded(one, other)]


def embedded(a: bytes, b: bytes) -> list[Detail]:
    old, new = ([text.decode() for text in re.findall(rb"[ -~]{4,}", data[:MOST_BYTES])] for data in (a, b))
    found = pieces("string", old, new)
    return found if any(detail.clue for detail in found) else _time_field(a, b) + found


def _time_field(a: bytes, b: bytes) -> list[Detail]:
    """Whether the first difference is in a count of seconds, as in a Windows program's header."""
    start = _common_start(a, b) // 4 * 4
    one, other = (int.from_bytes(data[start : start + 4], "little") for data in (a, b))
    # Four letters can read as a time too.
    is_text = all(re.fullmatch(rb"[ -~]{6,}", data[max(0, start - 2) : start + 6]) for data in (a, b))
    if is_text or len(a) != len(b) or one not in _LIKELY_TIMES or not 0 < abs(other - one) < _LIKELY_GAP:
        return []
    old, new = (time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(seconds)) for seconds in (one, other))
    return [Detail(f"a number that reads as a time: {old} -> {new}", "time")]


def pieces(kind: str, a: Sequence[str], b: Sequence[str]) -> list[Detail]:
    """The first few of the lines or strings that only one side has."""
    gone, new = [a[place] for place in unmatched(a, b)], [b[place] for place in unmatched(b, a)]
    if not gone and not new:
        return [] if a == b else [Detail(f"the same {kind}s in another order", "order")]
    if len(gone) != len(new):
        sides = (("removed", gone), ("added", new))
        return [Detail(f"{kind}s {how} ({len(side)}), first {side[0][:_WIDTH]!r}") for how, side in sides if side]
    found = [_pair(kind, *pair) for pair in zip(gone[:1000], new, strict=False)]
    found.sort(key=lambda detail: detail.clue is None)
    more = len(gone) - _MOST_PAIRS
    return found[:_MOST_PAIRS] + ([Detail(f"and {more} more {kind}s")] if more > 0 else [])


def _pair(kind: str, a: str, b: str) -> Detail:
    start = max(0, _common_start(a, b) - _WIDTH // 2)
    one, other = (("..." if start else "") + text[start : start + _WIDTH] for text in (a, b))
    text = f"{kind} {one!r} -> {other!r}"
    times = _TIME.findall(one), _TIME.findall(other)
    if all(times) and times[0] != times[1]:
        return Detail(text, "time")
    is_shuffled = sorted(re.findall(r"\w+", a)) == sorted(re.findall(r"\w+", b)) and sorted(a) == sorted(b)
    return Detail(text, "order" if is_shuffled else None)


def _common_start(a: AnyStr, b: AnyStr) -> int:
    return bisect_left(range(min(len(a), len(b))), True, key=lambda at: a[: at + 1] != b[: at + 1])
