"""Making log text comparable between runs."""

from __future__ import annotations

import re

# Eight digits are more often a constant, such as 0xdeadbeef.
ADDRESS = r"\b0x(?:[0-9a-fA-F]{9,}|[0-9a-f]{6,7})\b|(?<=\w\+)0x[0-9a-f]+\b"
# GCC's curly quotes, once their three bytes have been read as ASCII, Latin-1 or Windows-1252.
_MANGLED_QUOTES = re.compile(
    r"(?<!\?)(?:\?\?\?|â€˜|â\x80\x98)([^\s?][^\n]{0,1000}?)(?:\?\?\?(?!\?)|â€™|â\x80\x99)"
)
_VOLATILE = (
    (r"\b\d{4}-\d\d-\d\d[T _]\d\d[:_]\d\d[:_]\d\d(?:[.,_]\d+)?(?:Z|[+-]\d\d:?\d\d)?", "<time>"),
    (r"\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? \w+ +\w+ (?:\d{4} )?\d\d:\d\d:\d\d(?: [A-Z]+)?(?: \d{4})?", "<time>"),
    (r"(?<![\w:])\d\d:\d\d:\d\d(?:[.,]\d+)?\b", "<time>"),
    (r" {0,16}(?<![\w.])(?:\d+m)?\d+(?:\.\d+)? ?(?:[mnuµ]?s|secs?|seconds?|min|minutes?)\b", " <duration>"),
    (r"^\[ *(?:\d+%|\d+/\d+)\]|^ *\d+/\d+(?= Test )", "[<progress>]"),
    (r"\bcc[A-Za-z0-9]{6}(?=\.(?:o|s|res|ltrans\d*)\b)|\btmpxft_[0-9a-f_]+|\bcmTC_[0-9a-f]+", "<temp>"),
    (r"\bTryCompile-\w+|\btmp\.[A-Za-z0-9]{10}\b|(?<=/tmp/)tmp\w{6,8}\b|(?<=-)[0-9a-f]{6}(?=\.o\b)", "<temp>"),
    (ADDRESS, "<address>"),
    (r"==\d+==", "==<pid>=="),
    (r"(?<=\d:) +\d+ (?=[A-Z][a-z]+(?:/| [a-z]|  |$))", " <pid> "),
    (r"\b((?i:pid|process)[ =:]+)\d+", r"\1<pid>"),
)
_NUMBER = r"[-+]?\d[\d,]*(?:\.\d+)?(?:[eE][-+]?\d+)?"
_MEASURED = re.compile(
    r"(?<![\w.])(?:[-+]?\d+\.\d+(?:[eE][-+]?\d+)?(?![.\w])|\d+[eE][-+]?\d+\b"
    rf"|{_NUMBER} ?(?=%|[kKMGT]i?[Bb]\b|\w+/s|x\b|[kMG]?(?:Hz|(?i:flops))"
    r"|(?i:ops|fps|cycles|ticks|iterations|threads?|cores?|cpus?|processors?|workers?|jobs?|tries|attempts)\b))"
    r"|(?P<label>(?i:\b(?:got|actual(?:ly)?|measured|took|elapsed|time|rate|speed|throughput|latency|score|port"
    r"|tid|thread|worker|threads|cpus|cores|jobs|rss|memory|seed|was)|Which is|-j|localhost|127\.0\.0\.1)[ =:]*)"
    rf"(?:0x[0-9a-fA-F]+|{_NUMBER})\b"
    r"|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|(?<![\w.])\d{9,}\b"
    r"|(?<!\S)\[\d{2,}\](?= )"  # a process's number
)
_TEMPORARY = re.compile(r"(?<=/tmp/)[^\s/'\"]*?[._-]?[A-Za-z0-9]{6,10}(?=\.\w+\b|[\s/'\":]|$)")


def with_quotes_restored(text: str) -> str:
    return _MANGLED_QUOTES.sub(r"'\1'", text)


def normalised(line: str) -> str:
    """`line` with a placeholder for whatever differs between two runs of the same thing."""
    for pattern, placeholder in _VOLATILE:
        line = re.sub(pattern, placeholder, line)
    return line.rstrip()


def without_measurements(line: str) -> str:
    """`line` with a placeholder for each rate, size, reading and temporary name. Numbers that name things stay."""
    return _MEASURED.sub(lambda found: f"{found['label'] or ''}N", _TEMPORARY.sub("<temp>", line))
