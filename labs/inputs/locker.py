"""Obeying a lock, and filling in what it lacks."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection

from labs.model.errors import LabError, UsageError
from labs.model.lock import LOCK_FORMAT, Entry, Lock
from labs.store import cache
from labs.store.context import Context
from labs.store.home import digest
from labs.version import __version__

DAY = 86400.0


class Locker:
    def __init__(
        self, ctx: Context, known: Lock, *, frozen: bool = False, update: Collection[str] | None = None
    ) -> None:
        """`frozen` refuses to resolve. `update` names what to resolve afresh; empty, it means everything."""
        self.ctx = ctx
        self.known = known.entries
        self.frozen = frozen
        self.update = update
        self.used: dict[str, Entry] = {}

    @property
    def lock(self) -> Lock:
        """The entries that have been asked for."""
        return Lock(format=LOCK_FORMAT, entries=dict(sorted(self.used.items())))

    def updates(self, *names: str) -> bool:
        return self.update is not None and (not self.update or any(name in self.update for name in names))

    def entry(
        self,
        key: str,
        resolve: Callable[[], Entry],
        *,
        names: Collection[str] = (),
        fresh_for: float = 0,
        given: object = None,
    ) -> Entry:
        """The entry for a request, which `lab lock --update` knows by its `names`.

        Requests that no lock holds, such as those of `--set`, reuse this store's last answer while it is
        `fresh_for` seconds old, or when offline. `given` is whatever else that answer depends on.
        """
        if key not in self.used:
            stale = self.updates(*names)
            known = None if stale else self.known.get(key)
            self.used[key] = known or self._resolve(key, resolve, 0 if stale else fresh_for, given)
        return self.used[key]

    def carry(self, start: str) -> None:
        """Keep the known entries whose keys start so, for inputs that are taken from the store unread."""
        self.used = {**{key: entry for key, entry in self.known.items() if key.startswith(start)}, **self.used}

    def _resolve(self, key: str, resolve: Callable[[], Entry], fresh_for: float, given: object) -> Entry:
        if self.frozen:
            raise UsageError(f"--locked, but the lock has no entry for {key!r}.", "`lab lock RECIPE` adds it.")
        memo_key = digest(__version__, key, given, self.ctx.settings.mirrors)
        last = cache.get(self.ctx.store, "resolved", memo_key, tuple[float, Entry])
        if last and (self.ctx.offline or time.time() - last[0] < fresh_for):
            return last[1]
        entry = resolve()
        cache.put(self.ctx.store, "resolved", memo_key, (time.time(), entry))
        return entry


def incomplete(key: str) -> LabError:
    return UsageError(
        f"The lock's entry for {key!r} does not answer that request.", "`lab lock --update` mends it."
    )
