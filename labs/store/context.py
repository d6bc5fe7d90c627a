"""What every operation needs: the store, settings, permitted paths and a progress observer."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct, field

from labs.model.errors import Cancelled, LabError
from labs.model.settings import Settings
from labs.model.snapshot import StepResult
from labs.store.home import Store


class Observer:
    """Hears of progress, from any thread. This one ignores it."""

    def note(self, message: str) -> None:
        pass

    def doing(self, activity: str) -> None:
        """A note on routine work, which a terminal shows only while it lasts."""
        self.note(activity)

    def warn(self, message: str) -> None:
        pass

    def confirm(self, question: str) -> bool:
        """Whether the user agrees to a change to their machine."""
        return False

    def lending_terminal(self) -> contextlib.AbstractContextManager[None]:
        """Entered while another program, such as a shell, has the user's terminal."""
        return contextlib.nullcontext()

    def download(self, name: str, done: int, total: int | None) -> None:
        """Called as bytes arrive, and last with `done == total`."""

    def placing(self, place: Callable[[str], str]) -> None:
        """Called before a run. `place` turns /src/FILE:LINE in the steps' output into the user's own path."""

    def step_started(self, name: str) -> None:
        pass

    def output(self, chunk: bytes) -> None:
        pass

    def step_finished(self, result: StepResult) -> None:
        pass


class Forwarding(Observer):
    """Passes on all but the steps' progress to another observer."""

    def __init__(self, observer: Observer) -> None:
        self.observer = observer

    def note(self, message: str) -> None:
        self.observer.note(message)

    def doing(self, activity: str) -> None:
        self.observer.doing(activity)

    def confirm(self, question: str) -> bool:
        return self.observer.confirm(question)

    def lending_terminal(self) -> contextlib.AbstractContextManager[None]:
        return self.observer.lending_terminal()

    def warn(self, message: str) -> None:
        self.observer.warn(message)

    def download(self, name: str, done: int, total: int | None) -> None:
        self.observer.download(name, done, total)


class Context(Struct, frozen=True, kw_only=True):
    store: Store
    settings: Settings = field(default_factory=Settings)
    observer: Observer = field(default_factory=Observer)
    offline: bool = False
    allowed_paths: tuple[Path, ...] = ()
    """Folders outside a recipe's own that the user has let it read."""
    accepted_licences: tuple[str, ...] = ()
    cancel: threading.Event = field(default_factory=threading.Event)
    """Set it to interrupt work on other threads, which Ctrl-C does not reach."""
    unreachable: set[str] = set()
    """What this command has failed to fetch and can do without. Each try of a search would ask for it again."""

    def require_network(self, what: str) -> None:
        if self.offline:
            raise LabError(f"Offline, and the store lacks {what}.", "Run it once without --offline.")

    def check_cancel(self) -> None:
        if self.cancel.is_set():
            raise Cancelled
