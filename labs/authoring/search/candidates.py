"""The values of a search: recipes to try, and what came of trying them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Generic, Protocol, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from labs.authoring.editing import Change, with_changes
from labs.authoring.search.tries import Try


class Outline(Protocol):
    """What a recipe is first written from, such as a project's build files or a bug report."""

    def text(self) -> str: ...


class Written(Struct, frozen=True):
    """The outline of a recipe that has a text already."""

    toml: str

    def text(self) -> str:
        return self.toml


T = TypeVar("T", bound=Outline)


class Candidate(Struct, Generic[T], frozen=True):
    """A recipe to try: an outline, and changes to its text."""

    outline: T
    changes: tuple[Change, ...] = ()

    def text(self, variant: str | None = None) -> str:
        return with_changes(self.outline.text(), self.changes, variant)

    def plus(self, *changes: Change) -> Candidate[T]:
        """The candidate with these changes, in the place of any that they replace."""
        kept = [old for old in self.changes if old in changes or not any(new.replaces(old) for new in changes)]
        return replace(self, changes=tuple(dict.fromkeys((*kept, *changes))))

    def minus(self, *changes: object) -> Candidate[T]:
        return replace(self, changes=tuple(each for each in self.changes if each not in changes))

    def outlined_by(self, outline: T) -> Candidate[T]:
        return replace(self, outline=outline)


class Tried(Struct, Generic[T], frozen=True):
    candidate: Candidate[T]
    result: Try


class Proposal(Struct, Generic[T], frozen=True):
    """A candidate that may come nearer to the goal."""

    candidate: Candidate[T]
    words: str
    """What is tried and why, as in "GCC 14, since the compiler is too old"."""
    is_sweep: bool = False
    """Its new changes are many guesses at once, to be narrowed down if they help."""
    idle: Callable[[Try], Iterable[Change]] | None = None
    """Says which of its changes the run shows to have done nothing."""
    must_arrive: bool = False
    """It gives up something that is likely right, so it is kept only if it meets the goal."""
    uses_cache: bool = True
    """Whether its try has the compiler cache. One that is likely to give the verdict had better not."""


Proposer = Callable[[Tried[T]], Iterable[Proposal[T]]]
"""Turns a run's evidence into proposals, the likeliest first. The next is asked for if one did not help."""
