"""Taking a compiler's command line apart."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from msgspec import Struct

from labs.compilers import GCC, SOURCE_SUFFIX, Compiler, compiler_of
from labs.model.plan import TOOLS_DIR

NEEDS_WFORMAT = "-Werror=format-"
"""GCC refuses flags that start so, unless the checking of formats is on."""

Flag = tuple[str, ...]
"""An option, with its value if that is a word of its own."""


class Command(Struct, frozen=True):
    compiler: Compiler
    driver: str
    flags: tuple[Flag, ...]
    sources: tuple[str, ...]
    """Objects and libraries are not among them."""


def take_apart(argv: Sequence[str]) -> Command:
    compiler = compiler_of(argv[0]) or GCC
    flags: list[Flag] = []
    sources: list[str] = []
    remaining = iter(argv[1:])
    for word in remaining:
        if word.startswith(("-", "@")):
            flags.append((word, next(remaining, "")) if re.fullmatch(compiler.takes_value, word) else (word,))
        elif re.search(f"{SOURCE_SUFFIX}$", word):
            sources.append(word)
    return Command(compiler, argv[0], tuple(flags), tuple(sources))


def words(flags: Iterable[Flag]) -> list[str]:
    return [word for flag in flags for word in flag]


def without_host(argv: Sequence[str]) -> tuple[str, ...]:
    """The command less an option that names lab's own host compiler, so that it takes that of any toolchain."""
    options, kept = (compiler_of(argv[0]) or GCC).host_options, list(argv)
    for at, word in enumerate(argv):
        option, _, value = word.partition("=")
        if option in options and (value or "".join(argv[at + 1 : at + 2])).startswith(f"{TOOLS_DIR}/"):
            del kept[at : at + (1 if value else 2)]
            break
    return tuple(kept)
