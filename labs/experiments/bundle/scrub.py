"""Replacing what is private in text, without changing what a replay will print.

A source is never altered. So a name that it holds comes out of the build again on any machine, and has to
stay in the recipe, the logs and the expectation, or they would no longer match.
"""

from __future__ import annotations

import contextlib
import functools
import mmap
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from labs.experiments.bundle.private import Rule

_BLOCK = 2**20
_LONGEST_KEY = 2**15
Content = bytes | Path


@contextlib.contextmanager
def opened(content: Content) -> Iterator[bytes | mmap.mmap]:
    if isinstance(content, bytes) or content.stat().st_size < _BLOCK:
        yield content if isinstance(content, bytes) else content.read_bytes()
    else:
        with open(content, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
            yield mapped


def first_match(rules: Sequence[Rule], content: Content) -> Rule | None:
    with opened(content) as data:
        return next((rule for rule in rules if rule.identifies and rule.pattern.search(data)), None)


class Scrubber:
    def __init__(self, rules: Sequence[Rule], sent: Sequence[Content], named: Sequence[Content]) -> None:
        """`sent` leaves with the bundle as it is. `named` is what the receiver fetches, and may be private."""
        self.rules, self.sent, self.named = rules, sent, named
        self.replaced: set[str] = set()
        self.kept: set[str] = set()
        self._projects_own: dict[Rule, set[bytes]] = {}

    def data(self, data: bytes) -> bytes:
        for rule in self.rules:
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
        with open(source, "rb") as reader, open(target, "wb") as writer:
            while block := reader.read(_BLOCK):
                block += reader.readline()
                while b"-----BEGIN" in block[-_LONGEST_KEY:] and (more := reader.read(_LONGEST_KEY)):
                    block += more + reader.readline()
                writer.write(self.data(block))

    def _replacement(self, rule: Rule, found: re.Match[bytes]) -> bytes:
        if rule not in self._projects_own:  # only now, since a source can be large
            own = self._projects_own[rule] = set()
            for content in (*self.sent, *(() if rule.is_secret else self.named)):
                with opened(content) as data:
                    own.update(match[0].lower() for match in rule.pattern.finditer(data))
        if found[0].lower() in self._projects_own[rule]:
            self.kept |= {rule.what} if rule.identifies else set()
            return found[0]
        if found[0] != rule.replacement:
            self.replaced.add(rule.what)
        return rule.replacement
