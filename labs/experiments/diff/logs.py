"""Two runs' logs, step by step."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from labs.diagnostics.stream import plain_blocks
from labs.diagnostics.text import normalised
from labs.experiments.diff.result import Log, LogDiff
from labs.model.snapshot import Snapshot
from labs.model.text import printable
from labs.store.home import Store
from labs.store.runs import log_path

FIRST_LINES, LAST_LINES = 1000, 4000
_LONGEST_LINE = 2000


def read_lines(path: Path, first: int = FIRST_LINES, last: int = LAST_LINES) -> Log:
    lines = (line for block in plain_blocks(path) for line in block.split("\n")[:-1])
    head = list(islice(lines, first))
    tail = deque(enumerate(lines, 1), maxlen=last)
    left_out = tail[0][0] - 1 if tail else 0
    gap = [f"[{left_out} lines left out]"] if left_out else []
    kept = [
        printable(line if len(line) <= _LONGEST_LINE else line[:_LONGEST_LINE] + " [...]")
        for line in (*head, *gap, *(line for _, line in tail))
    ]
    return Log(lines=tuple(kept), normalised=tuple(map(normalised, kept)), left_out=left_out)


def log_diffs(store: Store, a: Snapshot, b: Snapshot) -> tuple[LogDiff, ...]:
    old, new = ({step.name: read_lines(log_path(store, run, step)) for step in run.steps} for run in (a, b))
    return tuple(log_diff(step, old.get(step, Log()), new.get(step, Log())) for step in {**old, **new})


def log_diff(step: str, a: Log, b: Log) -> LogDiff:
    gone, new = unmatched(a.normalised, b.normalised), unmatched(b.normalised, a.normalised)
    return LogDiff(step=step, a=a, b=b, gone=gone, new=new)


def unmatched(lines: Sequence[str], others: Sequence[str]) -> tuple[int, ...]:
    """The places of the lines that `others` lacks, or has fewer of."""
    left = Counter(others)
    found = []
    for place, line in enumerate(lines):
        left[line] -= 1
        if left[line] < 0:
            found.append(place)
    return tuple(found)
