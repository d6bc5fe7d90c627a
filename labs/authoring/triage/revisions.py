"""Proposals to build another revision of the project."""

from __future__ import annotations

import itertools

from msgspec.structs import replace

from labs.authoring.draft.ways import ways_of
from labs.authoring.search.candidates import Proposal, Tried
from labs.authoring.triage.guess import Guess
from labs.authoring.triage.history import Revision
from labs.authoring.triage.routes import Proposals, on_way


def likely(tried: Tried[Guess]) -> Proposals:
    """The revisions that the report points to. One with a date is seldom about the newest commit."""
    guess = tried.candidate.outline
    for revision in guess.sources.likely:
        if revision.commit or guess.day is None:
            yield from _at(tried, revision)


def last_release(tried: Tried[Guess]) -> Proposals:
    """The last release, for a build that passes. The repository may have lost the failure since."""
    history = tried.candidate.outline.sources.history
    for revision in history.releases()[:1] if history and tried.result.passed else ():
        yield from _at(tried, revision)


def earlier(tried: Tried[Guess]) -> Proposals:
    """Earlier revisions, and then any that `likely` leaves out."""
    sources = tried.candidate.outline.sources
    for revision in itertools.chain(sources.history.earlier() if sources.history else (), sources.likely):
        yield from _at(tried, revision)


def _at(tried: Tried[Guess], revision: Revision) -> Proposals:
    guess = tried.candidate.outline
    if revision.commit != guess.revision.commit:
        moved = replace(guess, revision=revision)
        ways = ways_of(guess.report, moved.files, guess.way.build.windows)
        has_same = any(
            (way.system, way.build.bootstrap) == (guess.way.system, guess.way.build.bootstrap) for way in ways
        )
        candidate = on_way(tried.candidate.outlined_by(moved), guess.way if has_same else ways[0])
        yield Proposal(candidate, f"{(revision.commit or 'HEAD')[:12]}: {revision.why}", must_arrive=True)
