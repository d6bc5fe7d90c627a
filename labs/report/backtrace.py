"""A crash's backtrace as text."""

from __future__ import annotations

import itertools
import posixpath

from labs.model.evidence import Crash, Frame
from labs.model.plan import SOURCE_DIR

_MOST_FRAMES = 16


def backtrace_text(crash: Crash) -> str:
    frames = list(crash.frames)
    while any(frame.is_the_projects for frame in frames) and frames[-1].function != "main":
        if frames[-1].is_the_projects and frames[-1].function != "_start":
            break
        frames.pop()  # the C library's start-up code
    runs = [(place, len(list(same))) for place, same in itertools.groupby(map(_place, frames))]
    lines = [f"  {place}{f' ({count} times)' if count > 1 else ''}" for place, count in runs]
    if len(lines) > _MOST_FRAMES:
        lines[_MOST_FRAMES:] = ["  ..."]
    cause = f"{crash.signal}, a stack overflow" if crash.is_stack_overflow else crash.signal
    return "\n".join([f"{posixpath.basename(crash.program)} died of {cause}:", *lines])


def _place(frame: Frame) -> str:
    where = f"at {frame.file.removeprefix(f'{SOURCE_DIR}/')}:{frame.line}" if frame.file else None
    return f"{frame.function or '?'} {where or f'in {posixpath.basename(frame.module)}'}"
