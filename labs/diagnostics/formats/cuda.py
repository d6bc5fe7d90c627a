"""CUDA programs as they run: compute-sanitizer's reports, device assertions and the run time's errors."""

from __future__ import annotations

import re
from itertools import takewhile

from labs.diagnostics.cursor import Cursor
from labs.diagnostics.formats.common import ERROR_CUE, FOLLOW_UP
from labs.diagnostics.identity import bare_name
from labs.model.findings import Diagnostic

RUN_TIME = "CUDA"
"""The code of an error that a call returned. A kernel's fault causes one, so it counts only if it is the first."""

_DESCRIPTIONS = (
    "an illegal (?:memory access|instruction) was|unspecified launch failure|device-side assert triggered"
    "|misaligned address$|invalid (?:device (?:function|ordinal|symbol)|configuration argument)|no kernel image is"
    "|too many resources requested|the launch timed out|the provided PTX was|no CUDA-capable device"
    "|CUDA driver version is insufficient"
)
CUES = (ERROR_CUE, r"\n========= \S", r": \[\d+,\d+,\d+\] Assertion", f": (?:{_DESCRIPTIONS})", "cudaError[A-Z]")

_MARGIN = "========= "
_ASSERTION = re.compile(
    r"(\S+?):(\d{1,9}): (.*): block: \[[\d,]+\], thread: \[[\d,]+\] Assertion `(.*)[`'] failed"
)
_RUN_TIME = re.compile(
    rf"{_DESCRIPTIONS}|\bcudaError[A-Z]\w+|\bCUDA_ERROR_\w+|^(?:\S+ )?(?i:cuda (?:runtime )?error)\b."
)
_READ_ELSEWHERE = re.compile(
    r"what\(\):|[\w.]*(?:Error|Exception): |.*(?:[;{]$|\bwarning\b|no error$|cudaSuccess\W*$)"
)
_FOLLOW_UPS = ("Warp assert", "Error: process didn't terminate")
_VARYING = re.compile(r" at (?:__\w+__ )?0x[0-9a-f]+.*| between .*|(?<=^Leaked) \d+(?= bytes)|[ .:]+$")
# As "f(int*)+0x70 in a.cu:5". Before CUDA 12.3, "0x70 in a.cu:5:f(int*)".
_FRAME = re.compile(
    r"(?:\bat |Device Frame: ?)(?P<name>[^ ].*?)\+0x[0-9a-f]+(?: in (?P<file>\S+):(?P<line>\d{1,9}))?"
)
_OLD_FRAME = re.compile(
    r"(?:\bat 0x[0-9a-f]+ in |Device Frame:)(?:(?P<file>\S+?):(?P<line>\d{1,9}):)?(?P<name>.+)"
)
_HOST_FRAME = re.compile(r"Host Frame: ?(?!.*(?:cudaLaunch|__device_stub|__wrapper))(\S.*\)) \[0x")
_TOOLKITS_OWN = re.compile(r"(?:^|/)(?:sm_\d+_\w+|device_\w+)\.(?:h|hpp)$|/cuda[^/]*/.*include/")


def parse(at: Cursor) -> Diagnostic | None:
    line = at.line
    if line.startswith(_MARGIN):
        return _report(at)
    if found := _ASSERTION.search(line) if "] Assertion" in line else None:
        message = f"Assertion '{found[4]}' failed"
        return Diagnostic(
            message=message, file=found[1], line=int(found[2]), kind="crash", scope=bare_name(found[3])
        )
    if _RUN_TIME.search(line) and not _READ_ELSEWHERE.match(line):
        return Diagnostic(message=line, code=RUN_TIME, kind="crash")
    return None


def _report(at: Cursor) -> Diagnostic | None:
    """A report is a heading with indented lines under it. Other lines are banners and totals."""
    heading = at.line.removeprefix(_MARGIN)
    body = list(takewhile(lambda line: line.lstrip().startswith(f"{_MARGIN} "), at.following(40)))
    if not body or heading.startswith((" ", *_FOLLOW_UPS)):
        return FOLLOW_UP if body or "SUMMARY" in heading else None
    if heading.startswith("Program hit "):
        callers = (found[1] for line in body if (found := _HOST_FRAME.search(line)))
        launched = next(callers, None) if "LaunchKernel" in heading else None
        return Diagnostic(
            message=heading.rstrip("."), code=RUN_TIME, kind="crash", scope=launched and bare_name(launched)
        )
    frames = [found for line in (heading, *body) if (found := _FRAME.search(line) or _OLD_FRAME.search(line))]
    place = next((each for each in frames if each["file"] and not _TOOLKITS_OWN.search(each["file"])), None)
    kernel = bare_name(frames[-1]["name"]) if frames else None  # the outermost
    problem = _VARYING.sub("", re.sub(r"^(?:Error|Warning): ", "", heading))
    return Diagnostic(
        message=f"{problem} in {kernel}" if kernel else problem,
        file=place["file"] if place else None,
        line=int(place["line"]) if place else None,
        code="compute-sanitizer",
        kind="warning" if heading.startswith("Warning: ") else "crash",
        scope=kernel,
    )
