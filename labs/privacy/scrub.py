"""Replacing what is private in text, without changing what a replay will print.

A source is never altered. So a name that it holds comes out of the build again on any machine, and has to
stay in the recipe, the logs and the expectation, or they would no longer match.
"""

from __future__ import annotations

import functools
import io
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from labs.privacy.private import Rule

_BLOCK = 2**20
_LONGEST_KEY = 2**15
Content = bytes | Path


def _blocks(content: Content) -> Iterator[bytes]:
    """Whole lines, and whole keys."""
    with io.BytesIO(content) if isinstance(content, bytes) else open(content, "rb") as file:
        while block := file.read(_BLOCK):
            block += file.readline()
            while b"-----BEGIN" in block[-_LONGEST_KEY:] and (more := file.read(_LONGEST_KEY)):
                block += more + file.readline()
            yield block


def _worth_trying(rules: Sequence[Rule], data: bytes) -> Iterator[Rule]:
    lowered = data.lower()
    return (rule for rule in rules if any(clue in lowered for clue in rule.clues))


def _matches(rules: Sequence[Rule], content: Content) -> Iterator[tuple[Rule, bytes]]:
    for block in _blocks(content):
        for rule in _worth_trying(rules, block):
            yield from ((rule, found[0]) for found in rule.pattern.finditer(block))


def first_match(rules: Sequence[Rule], content: Content) -> Rule | None:
    """Among the rules that are a reason to stop."""
    return next((rule for rule, _ in _matches([rule for rule in rules if rule.identifies], content)), None)


class Scrubber:
    def __init__(self, rules: Sequence[Rule], sent: Sequence[Content], named: Sequence[Content]) -> None:
        """`sent` leaves with the bundle as it is. `named` is what the receiver fetches, and may be private."""
        self.rules, self.sent, self.named = rules, sent, named
        self.replaced: set[str] = set()
        self.kept: set[str] = set()
        self._projects_own: dict[Rule, set[bytes]] = {}

    def data(self, data: bytes) -> bytes:
        for rule in _worth_trying(self.rules, data):
            data = rule.pattern.sub(functools.partial(self._replacement, rule), data)
        return data

    def text(self, text: str) -> str:
        return self.data(text.encode(errors="replace")).decode(errors="replace")

    def values(self, value: Any) -> Any:
        """Plain data, with all its text scrubbed but the keys."""
        if isinstance(value, dict):
            return {key: self.values(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.values(item) for item in value]
        return self.text(value) if isinstance(value, str) else value

    def file(self, source: Path, target: Path) -> None:
        with open(target, "wb") as file:
            file.writelines(map(self.data, _blocks(source)))

    def _replacement(self, rule: Rule, found: re.Match[bytes]) -> bytes:
        if rule not in self._projects_own:  # only now, since a source can be large
            contents = (*self.sent, *(() if rule.is_secret else self.named))
            self._projects_own[rule] = {
                text.lower() for content in contents for _, text in _matches([rule], content)
            }
        if found[0].lower() in self._projects_own[rule]:
            self.kept |= {rule.what} if rule.identifies else set()
            return found[0]
        if found[0] != rule.replacement:
            self.replaced.add(rule.what)
        return rule.replacement
