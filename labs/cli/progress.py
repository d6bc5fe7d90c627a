"""Progress on standard error. A terminal also gets a status line, so that lab is never silent for long."""

from __future__ import annotations

import codecs
import contextlib
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator

from labs import Observer
from labs.cli.output import say, status_line, tell
from labs.model.snapshot import StepResult
from labs.model.units import format_size

_WORTH_MENTIONING = 2**20
_LONGEST_LINE = 2**16
_MOST_SHOWN = 2**25
_TICK_SECONDS, _SILENT_SECONDS = 0.25, 1


class Reporter(Observer):
    def __init__(self, *, steps: bool = True, output: bool = True) -> None:
        """Without `steps` it prints nothing of them, as suits many runs at once."""
        self.shows_steps, self.shows_output = steps, steps and output
        self.is_terminal = sys.stderr.isatty() and not os.environ.get("CI") and os.environ.get("TERM") != "dumb"
        self._downloads: dict[str, tuple[int, int | None]] = {}
        self._running: list[str] = []
        self._doing = ""
        self._refused: set[str] = set()
        self._lent = 0
        self._closed = threading.Event()
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._partial = ""
        self._shown = 0
        self._place: Callable[[str], str] = str
        if self.is_terminal:
            threading.Thread(target=self._tick, daemon=True).start()

    def close(self) -> None:
        with status_line.guard:
            self._closed.set()
            status_line.clear()

    def note(self, message: str) -> None:
        self._doing = ""
        tell(message, error=True)

    def doing(self, activity: str) -> None:
        if self.is_terminal:
            self._doing = activity
        else:
            self.note(activity)

    def warn(self, message: str) -> None:
        self.note(f"warning: {message}")

    def confirm(self, question: str) -> bool:
        if question in self._refused or not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
            return False
        *explanation, last = question.split("\n")
        with self.lending_terminal():
            self.note("\n".join(explanation))
            print(f"{last} [y/N] ", end="", file=sys.stderr, flush=True)
            if sys.stdin.readline().strip().lower() in ("y", "yes"):
                return True
        self._refused.add(question)
        return False

    @contextlib.contextmanager
    def lending_terminal(self) -> Iterator[None]:
        with status_line.guard:
            self._lent += 1
            status_line.clear()
        try:
            yield
        finally:
            with status_line.guard:
                self._lent -= 1
                status_line.quiet_since = time.monotonic()

    def download(self, name: str, done: int, total: int | None) -> None:
        with status_line.guard:
            self._downloads[name] = done, total
            if done == total:
                del self._downloads[name]
                if done >= _WORTH_MENTIONING and not self.is_terminal:
                    self.note(f"Fetched {name} ({format_size(done)})")

    def _tick(self) -> None:
        while not self._closed.wait(_TICK_SECONDS):
            with status_line.guard:
                seconds = time.monotonic() - status_line.quiet_since
                if seconds >= _SILENT_SECONDS and not (self._lent or self._closed.is_set()) and _has_terminal():
                    status_line.show(f"[{seconds:.0f} s] {self._activity()}")

    def _activity(self) -> str:
        if self._downloads:
            (name, *others), sizes = self._downloads, self._downloads.values()
            done, total = sum(done for done, _ in sizes), sum(total or done for done, total in sizes)
            more = f" and {len(others)} more" if others else ""
            return f"Fetched {format_size(done)} of {format_size(total)}: {name}{more}"
        return f"Running {', '.join(self._running)}" if self._running else self._doing or "Working"

    def placing(self, place: Callable[[str], str]) -> None:
        self._place = place

    def step_started(self, name: str) -> None:
        self._shown, self._doing = 0, ""
        with status_line.guard:
            self._running.append(name)
        if self.shows_steps:
            say(f"\x1b[1m==> {name}", error=True)

    def output(self, chunk: bytes) -> None:
        if self.shows_output and self._shown <= _MOST_SHOWN:
            # Whole lines, so that an escape sequence cannot slip through in two halves.
            lines, newline, self._partial = (self._partial + self._decoder.decode(chunk)).rpartition("\n")
            if newline:
                say(self._place(lines), error=True)
            if len(self._partial) > _LONGEST_LINE:
                self._flush()
            self._shown += len(chunk)
            if self._shown > _MOST_SHOWN:
                self.warn("The rest of this step's output goes only to its log.")

    def _flush(self) -> None:
        if self._partial:
            say(self._place(self._partial), error=True)
            self._partial = ""

    def step_finished(self, result: StepResult) -> None:
        self._flush()
        with status_line.guard, contextlib.suppress(ValueError):
            self._running.remove(result.name)
        if self.shows_steps:
            say(f"\x1b[{32 if result.status == 'passed' else 31}m==> {result.summary}", error=True)


def _has_terminal() -> bool:
    """False for a job in the background, and while a program such as ssh asks for a password."""
    if sys.platform == "win32":
        return True
    import termios

    try:
        return os.tcgetpgrp(2) == os.getpgrp() and bool(termios.tcgetattr(2)[3] & termios.ECHO)
    except (OSError, termios.error):  # it is not this process's own terminal, so no job control applies
        return True
