"""Recognising, by its name, an option that switches a part of a project on or off."""

from __future__ import annotations

import re

TESTS = r"(?:unit|self)?test(?:s|ing|suite)?"
CUDA = r"cuda|gpu"

_FILLERS = frozenset({"build", "enable", "with", "use", "unit", "opt", "option", "compile", "do", "want", "make"})
_NEGATIONS = frozenset({"disable", "no", "skip", "without"})
# As a first word, these name a special kind of test. Any other is taken for the project's prefix.
_KINDS = re.compile(
    r"fuzz\w*|perf\w*|bench\w*|stress|slow|long|large|net\w*|online|install\w*|system|external|valgrind|coverage"
    r"|integration|extra|manual|gui|cuda|gpu|run|download|fetch|python"
)


def value_for(part: str, option: str, project: str) -> bool | None:
    """The value with which an option builds `part`, as true for FOO_BUILD_TESTS. None if it is about more."""
    words = _words(option)
    if not any(re.fullmatch(part, word) for word in words):
        return None
    own = re.sub(r"[^a-z0-9]", "", project.lower())
    others = [
        word
        for place, word in enumerate(words)
        if not (re.fullmatch(part, word) or word in _FILLERS | _NEGATIONS or word in own)
        and (place or _KINDS.fullmatch(word))
    ]
    return None if others else _NEGATIONS.isdisjoint(words)


def may_be_for_tests(option: str, description: str) -> bool:
    """Whether an option may bring ordinary tests among other things, as one for developers does."""
    words = _words(f"{option} {description}")
    is_other = any(_KINDS.fullmatch(word) or word in _NEGATIONS for word in words if word != "run")
    return not is_other and any(re.fullmatch(rf"{TESTS}|regress\w*", word) for word in words)


def _words(option: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", option).lower())
