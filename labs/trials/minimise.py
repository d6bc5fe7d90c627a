"""Delta debugging, as a pure function."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")


def minimise(
    items: Sequence[T], first_failing: Callable[[list[tuple[T, ...]]], tuple[T, ...] | None], thorough: bool = True
) -> tuple[T, ...]:
    """Find a subset that fails, and passes without any one item. The full set fails, and the empty set passes.

    `first_failing` gets several subsets at a time, so that it can try them at once. It sees none twice.
    A `thorough` search ends by trying each item alone.
    """
    tried: set[tuple[T, ...]] = {(), tuple(items)}

    def attempt(subsets: list[tuple[T, ...]]) -> tuple[T, ...] | None:
        fresh = [subset for subset in dict.fromkeys(subsets) if subset not in tried]
        found = first_failing(fresh) if fresh else None
        tried.update(fresh[: fresh.index(found) + 1] if found else fresh)
        return found

    current, pieces = tuple(items), 2
    while len(current) > 1:
        parts = [current[len(current) * at // pieces : len(current) * (at + 1) // pieces] for at in range(pieces)]
        if found := attempt(parts):
            current, pieces = found, 2
        elif found := attempt([tuple(item for item in current if item not in part) for part in parts]):
            current, pieces = found, max(pieces - 1, 2)
        elif pieces < len(current):
            pieces = min(pieces * 2, len(current))
        else:
            # What was set aside early may hold an item that is enough by itself.
            return attempt([(item,) for item in items if thorough]) or current
    return current
