"""Replacing what is private in text, without changing what a replay will print.

A source is never altered. So a name that it holds comes out of the build again on any machine, and has to
stay in the recipe, the logs and the expectation, or they would no longer match.
"""

from __future__ import annotations

import io
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from labs.privacy.rule import Rule

_BLOCK = 2**20
_LONGEST_KEY = 2**15
_UTF_16 = re.compile(rb"(?:[\t-~]\0){6,}")
Content = bytes | Path


def _blocks(content: Content) -> Iterator[bytes]:
    """Whole lines, and whole keys."""
    with io.BytesIO(content) if isinstance(content, bytes) else open(content, "rb") as file:
        while block := file.read(_BLOCK):
            block += file.readline()
            while b"-----BEGIN" in block[-_LONGEST_KEY:] and (more := file.read(_LONGEST_KEY)):
                block += more + file.readline()
            yield block


def matches(rules: Sequence[Rule], content: Content) -> Iterator[tuple[Rule, bytes]]:
    for block in _blocks(content):
        wide = b"\n".join(run[::2] for run in _UTF_16.findall(block)) if b"\0" in block else b""
        for data in (block, wide):
            lowered = data.lower()
            yield from ((rule, data[start:end]) for rule in rules for start, end in rule.find(data, lowered))


def first_match(rules: Sequence[Rule], content: Content) -> Rule | None:
    """Among the rules that are a reason to stop."""
    return next((rule for rule, _ in matches([rule for rule in rules if rule.identifies], content)), None)


class Scrubber:
    def __init__(self, rules: Sequence[Rule], sent: Sequence[Content], named: Sequence[Content]) -> None:
        """`sent` leaves with the bundle as it is. `named` is what the receiver fetches, and may be private."""
        self.rules, self.sent, self.named = rules, sent, named
        self.replaced: set[str] = set()
        self.kept: set[str] = set()
        self._projects_own: dict[Rule, set[bytes]] = {}

    def data(self, data: bytes) -> bytes:
        data = self._narrow(data)
        if b"\0" in data:
            data = _UTF_16.sub(lambda run: self._narrow(run[0][::2]).decode().encode("utf-16-le"), data)
        return data

    def _narrow(self, data: bytes) -> bytes:
        lowered = data.lower()
        for rule in self.rules:
            pieces, done = [], 0
            for start, end in rule.find(data, lowered):
                pieces += [data[done:start], self._replacement(rule, data[start:end])]
                done = end
            if pieces:
                data = b"".join([*pieces, data[done:]])
                lowered = data.lower()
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

    def _replacement(self, rule: Rule, found: bytes) -> bytes:
        if rule not in self._projects_own:  # only now, since a source can be large
            contents = (*self.sent, *(() if rule.is_secret else self.named))
            self._projects_own[rule] = {
                text.lower() for content in contents for _, text in matches([rule], content)
            }
        if found.lower() in self._projects_own[rule]:
            self.kept |= {rule.what} if rule.identifies else set()
            return found
        if found != rule.replacement:
            self.replaced.add(rule.what)
        return rule.replacement + b"\f" * found.count(b"\f")
