"""Progress on standard error: bars and live output in a terminal, plain lines elsewhere."""

from __future__ import annotations

import codecs
import os
import sys
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from labs.cli.output import say
from labs.diagnostics.text import printable
from labs.model.snapshot import StepResult
from labs.model.units import format_size
from labs.report.run import step_line
from labs.store.context import Observer

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

_WORTH_MENTIONING = 2**20
_LONGEST_LINE = 2**16
_MOST_SHOWN = 2**25


class Reporter(Observer):
    def __init__(self, *, steps: bool = True, output: bool = True) -> None:
        """Without `steps` it says nothing of them, as suits many runs at once."""
        self.shows_steps, self.shows_output = steps, steps and output
        self.is_terminal = sys.stderr.isatty() and not os.environ.get("CI")
        self._guard = threading.RLock()
        self._bars: Progress | None = None
        self._tasks: dict[str, TaskID] = {}
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._partial = ""
        self._shown = 0
        self._place: Callable[[str], str] = str

    def note(self, message: str) -> None:
        with self._guard:
            say(message, error=True)

    def warn(self, message: str) -> None:
        self.note(f"warning: {message}")

    def download(self, name: str, done: int, total: int | None) -> None:
        with self._guard:
            if done == total:
                self._end_bar(name)
                if done >= _WORTH_MENTIONING and not self.is_terminal:
                    self.note(f"Fetched {name} ({format_size(done)})")
            elif self.is_terminal:
                bars = self._bars = self._bars or _start_bars()
                if name not in self._tasks:
                    self._tasks[name] = bars.add_task(printable(name), total=total)
                bars.update(self._tasks[name], completed=done)

    def close(self) -> None:
        """Take down the bars of downloads that never finished."""
        with self._guard:
            for name in list(self._tasks):
                self._end_bar(name)

    def _end_bar(self, name: str) -> None:
        if self._bars and name in self._tasks:
            self._bars.remove_task(self._tasks.pop(name))
            if not self._tasks:
                self._bars.stop()
                self._bars = None

    def placing(self, place: Callable[[str], str]) -> None:
        self._place = place

    def step_started(self, name: str) -> None:
        self._shown = 0
        if self.shows_steps:
            self.note(f"\x1b[1m==> {name}")

    def output(self, chunk: bytes) -> None:
        if self.shows_output and self._shown <= _MOST_SHOWN:
            # Whole lines, so that an escape sequence cannot slip through in two halves.
            lines, newline, self._partial = (self._partial + self._decoder.decode(chunk)).rpartition("\n")
            if newline:
                self.note(self._place(lines))
            if len(self._partial) > _LONGEST_LINE:
                self._flush()
            self._shown += len(chunk)
            if self._shown > _MOST_SHOWN:
                self.warn("The rest of this step's output goes only to its log.")

    def _flush(self) -> None:
        if self._partial:
            self.note(self._place(self._partial))
            self._partial = ""

    def step_finished(self, result: StepResult) -> None:
        self._flush()
        if self.shows_steps:
            self.note(f"\x1b[{32 if result.status == 'passed' else 31}m==> {step_line(result)}")


def _start_bars() -> Progress:
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn, TransferSpeedColumn

    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        DownloadColumn(),
        TransferSpeedColumn(),
    )
    bars = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    bars.start()
    return bars
