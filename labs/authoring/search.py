"""Build, add what is missing, and build again, for as long as that gets further."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from labs.authoring.editing import with_additions
from labs.authoring.tries import Tries, Try
from labs.dependencies.remedies import Addition, distinct

_MOST_ROUNDS = 40
_MOST_NAMED, _MOST_OTHERS = 4, 3
_ONE_FILE = ("header", "library", "pkg-config", "program", "python", "perl")


@dataclass(frozen=True)
class Found:
    added: tuple[Addition, ...]
    last: Try


def search(tries: Tries, text: str, known: Sequence[Addition] = ()) -> Found:
    """Find what to add to a recipe's text, beyond what is `known` to be needed."""

    def attempt(additions: Sequence[Addition]) -> Try:
        return tries.run(with_additions(text, additions, tries.variant))

    found = Found(tuple(known), attempt(known))
    useless: set[Addition] = set()
    for _ in range(_MOST_ROUNDS):
        if found.last.is_settled or found.last.is_trouble:
            break
        before = found.last
        waiting = [batch for batch in _candidates(before, useless) if batch]
        seen = {each for batch in waiting for each in batch}
        while waiting:
            batch = waiting.pop(0)
            announce(tries, batch)
            after = attempt([*found.added, *batch])
            if after.is_trouble and not after.snapshot.steps and after.remedies.has_conflict():
                tries.ctx.observer.note("That cannot be installed with the others, and is left out.")
                continue
            if after.is_trouble:
                return Found(found.added, after)
            if after.differs_from(before):
                idle = {each for each in batch if _is_still_lacked(each, after)}
                useless |= idle
                found = Found((*found.added, *(each for each in batch if each not in idle)), after)
                break
            tries.ctx.observer.note("That did not help, and is left out.")
            # One message may stand for two checks, of which the second is reached only now.
            second = [each for each in after.remedies.for_needs(after.evidence.named) if each not in seen][:1]
            if second and len(batch) <= 2:
                seen.update(second)
                waiting.insert(0, [*batch, *second])
        else:
            break
    return found


def announce(tries: Tries, additions: Sequence[Addition]) -> None:
    for addition in additions:
        tries.ctx.observer.note(f"Adding {addition.package} {addition.why}")


def _candidates(failed: Try, useless: set[Addition]) -> Iterator[list[Addition]]:
    """All that the failure names at once. Then guesses one by one, so that each is judged alone."""
    evidence, remedies = failed.evidence, failed.remedies
    certain = [each for each in remedies.certain(evidence) if each not in useless]
    yield certain
    named = [each for each in remedies.for_needs(evidence.named) if each not in {*useless, *certain}][:_MOST_NAMED]
    others = [each for each in remedies.for_needs(evidence.others) if each not in {*useless, *certain, *named}]
    yield from ([*certain, each] for each in named)
    if len(named) > 1:
        yield distinct([*certain, *named])
    yield from ([*certain, each] for each in others[:_MOST_OTHERS])


def _is_still_lacked(addition: Addition, after: Try) -> bool:
    need = addition.need
    return need is not None and need.kind in _ONE_FILE and (need,) in after.evidence.lacks
