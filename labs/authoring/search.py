"""Build, add what is missing, and build again, for as long as that gets further."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from labs.authoring.editing import with_additions
from labs.authoring.tries import Tries, Try
from labs.dependencies.remedies import Addition, distinct

_MOST_ROUNDS = 40
_MOST_NAMED, _MOST_OTHERS, _MOST_SWEPT = 4, 3, 12
_ONE_FILE = ("header", "library", "pkg-config", "program", "python", "perl")


@dataclass(frozen=True)
class Found:
    added: tuple[Addition, ...]
    last: Try


class _Batch(NamedTuple):
    additions: list[Addition]
    is_sweep: bool = False
    """Many guesses at once, to be narrowed if they help."""


_Attempt = Callable[[Sequence[Addition]], Found]


def search(tries: Tries, text: str, known: Sequence[Addition] = ()) -> Found:
    """Find what to add to a recipe's text, beyond what is `known` to be needed."""

    def attempt(additions: Sequence[Addition]) -> Found:
        return Found(tuple(additions), tries.run(with_additions(text, additions, tries.variant)))

    found, useless = attempt(known), set[Addition]()
    for _ in range(_MOST_ROUNDS):
        if found.last.is_complete or found.last.is_trouble:
            break
        further = _one_round(tries, attempt, found, useless)
        if further is None:
            break
        idle = {each for each in further.added[len(found.added) :] if _is_still_lacked(each, further.last)}
        useless |= idle
        found = Found(tuple(each for each in further.added if each not in idle), further.last)
    return found


def _one_round(tries: Tries, attempt: _Attempt, found: Found, useless: set[Addition]) -> Found | None:
    """The first additions that change the failure, if any do."""
    note, waiting = (
        tries.ctx.observer.note,
        [batch for batch in _candidates(found.last, useless) if batch.additions],
    )
    seen = {each for batch in waiting for each in batch.additions}
    while waiting:
        batch, is_sweep = waiting.pop(0)
        if any(each.package == "xsltproc" for each in batch):  # which fails only once all else is built
            batch = distinct([*batch, *found.last.remedies.for_needs(found.last.evidence.stylesheets)])
        guess = (frozenset(batch), found.last.failure, found.last.snapshot.recipe.container.distro)
        if guess in tries.refuted:
            continue
        announce(tries, batch)
        further = attempt([*found.added, *batch])
        after = further.last
        if after.is_trouble and not after.snapshot.steps and after.remedies.has_conflict():
            note("That cannot be installed with the others, and is left out.")
        elif after.is_trouble:
            return Found(found.added, after)
        elif after.differs_from(found.last):
            return _narrowed(tries, attempt, found, further) if is_sweep else further
        else:
            note("That did not help, and is left out.")
            if found.last.failure:
                tries.refuted.add(guess)
            # One message may stand for two checks, of which the second is reached only now.
            second = [each for each in after.remedies.for_needs(after.evidence.named) if each not in seen][:1]
            if second and len(batch) <= 2:
                seen.update(second)
                waiting.insert(0, _Batch([*batch, *second]))
    return None


def _narrowed(tries: Tries, attempt: _Attempt, before: Found, further: Found) -> Found:
    """Halve the new additions for as long as a half changes the failure too."""
    batch = further.added[len(before.added) :]
    for half in (batch[: len(batch) // 2], batch[len(batch) // 2 :]) if len(batch) > 1 else ():
        tries.ctx.observer.note(f"Trying only {', '.join(each.package for each in half)}")
        fewer = attempt([*before.added, *half])
        if fewer.last.is_trouble:
            return Found(further.added, fewer.last)
        if fewer.last.differs_from(before.last):
            return _narrowed(tries, attempt, before, fewer)
    return further


def announce(tries: Tries, additions: Sequence[Addition]) -> None:
    for addition in additions:
        tries.ctx.observer.note(f"Adding {addition.package} {addition.why}")


def _candidates(failed: Try, useless: set[Addition]) -> Iterator[_Batch]:
    """All that the failure names at once. Then guesses, each judged alone."""
    evidence, remedies = failed.evidence, failed.remedies
    certain = [each for each in remedies.certain(evidence) if each not in useless]
    yield _Batch(certain)
    if failed.is_settled:
        return
    named = [each for each in remedies.for_needs(evidence.named) if each not in {*useless, *certain}][:_MOST_NAMED]
    others = [each for each in remedies.for_needs(evidence.others) if each not in {*useless, *certain, *named}]
    yield from (_Batch([*certain, each]) for each in named)
    if len(named) > 1:
        yield _Batch([*certain, *named])
    if failed.snapshot.unrecorded:
        return
    if evidence.stop:  # a configure step stops soon after the check that matters
        yield from (_Batch([*certain, each]) for each in others[:_MOST_OTHERS])
    elif others:
        yield _Batch([*certain, *others[:_MOST_SWEPT]], is_sweep=True)


def _is_still_lacked(addition: Addition, after: Try) -> bool:
    need = addition.need
    return need is not None and need.kind in _ONE_FILE and any(forms[0] == need for forms in after.evidence.lacks)
