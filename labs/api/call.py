"""One call of a `Lab` method: its options, its context and its cancellation."""

from __future__ import annotations

import contextlib
import json
import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, TypedDict, TypeVar

from labs.api.references import References
from labs.jobs.job import Job, RunOptions
from labs.model.errors import Cancelled, LabError
from labs.model.settings import load_settings
from labs.store.context import Context, Observer
from labs.store.home import Store, default_home

if TYPE_CHECKING:
    from typing_extensions import Unpack

T = TypeVar("T")
StrPath = str | os.PathLike[str]


class _Run(Protocol):
    @property
    def id(self) -> str: ...


Reference = StrPath | _Run
"""A recipe, a run or a bundle as the command line names it, or a run's result."""
Sets = Mapping[str, object] | Sequence[str]
"""As `--set`: {"gcc": "14"} or ["gcc=14"]."""


class Options(TypedDict, total=False):
    """The options that commands share. Give them to `Lab`, or to one call."""

    engine: str | None
    host: str | None
    gpus: Sequence[str]
    offline: bool
    locked: bool
    allow_paths: Sequence[StrPath]
    accept_licences: Sequence[str]
    trust: bool


def named(reference: Reference) -> str:
    return os.fspath(reference) if isinstance(reference, str | os.PathLike) else reference.id


def assignments(sets: Sets) -> list[str]:
    if not isinstance(sets, Mapping):
        return [sets] if isinstance(sets, str) else list(sets)
    return [f"{key}={as_text(value)}" for key, value in sets.items()]


def as_text(value: object) -> str:
    """A Python value as `--set` takes it. None removes a tool."""
    return "" if value is None else json.dumps(value) if isinstance(value, bool | list | tuple) else str(value)


class Call:
    def __init__(self, ctx: Context, options: Options) -> None:
        self.ctx, self.store, self.options = ctx, ctx.store, options
        self.references = References(ctx, trust=options.get("trust", False))

    def job(self, reference: Reference, sets: Sets = (), source: StrPath | None = None) -> Job:
        return self.references.job(named(reference), assignments(sets), None if source is None else Path(source))

    def run_options(self, until: str | None = None) -> RunOptions:
        return RunOptions(
            engine=self.options.get("engine") or os.environ.get("LAB_ENGINE") or None,
            host=self.options.get("host"),
            until=until,
            locked=self.options.get("locked", False),
            gpus=tuple(self.options.get("gpus", ())),
        )

    def finished(self, result: T) -> T:
        """Return the result or, if the work was interrupted, raise Cancelled with it."""
        if self.ctx.cancel.is_set():
            raise Cancelled(result)
        return result


class Commands:
    """What the groups of commands share."""

    def __init__(
        self,
        home: StrPath | None = None,
        *,
        settings: StrPath | Mapping[str, object] | None = None,
        observer: Observer | None = None,
        **options: Unpack[Options],
    ) -> None:
        """`home` is the store, `settings` a file or its tables, and `observer` hears of progress."""
        given = Path(home).expanduser().resolve() if home else None
        self.home = given or default_home()
        self.settings = load_settings(
            Path(settings) if isinstance(settings, str | os.PathLike) else settings, given
        )
        self._observer, self._options = observer or Observer(), _checked(options)
        self._running: list[threading.Event] = []

    def cancel(self) -> None:
        """Stop the calls that other threads are making: each raises Cancelled. Later calls work as usual."""
        for event in list(self._running):
            event.set()

    @contextlib.contextmanager
    def _call(self, given: Options | None = None) -> Iterator[Call]:
        options = self._options | _checked(given or {})
        ctx = Context(
            store=Store(self.home),
            settings=self.settings,
            observer=self._observer,
            offline=options.get("offline", False),
            allowed_paths=tuple(Path(path).resolve() for path in options.get("allow_paths", ())),
            accepted_licences=tuple(options.get("accept_licences", ())),
        )
        self._running.append(ctx.cancel)
        try:
            yield Call(ctx, options)
            if ctx.store.added and not ctx.cancel.is_set():
                from labs.store.cap import keep_under_cap

                with contextlib.suppress(OSError, LabError):  # the call's own result stands, even on a full disk
                    keep_under_cap(ctx)
        except KeyboardInterrupt:
            ctx.cancel.set()
            raise Cancelled from None
        finally:
            self._running.remove(ctx.cancel)
            ctx.store.close()


def _checked(options: Options) -> Options:
    for name, value in options.items():
        if name not in Options.__annotations__:
            raise TypeError(f"unexpected keyword argument {name!r}")
        if name in ("gpus", "allow_paths", "accept_licences") and isinstance(value, str):
            raise TypeError(f"{name} takes a list, not one string")
    return options
