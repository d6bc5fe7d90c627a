"""A log as blocks of whole lines, less what terminals and CI systems added, in bounded memory."""

from __future__ import annotations

import codecs
import io
import re
from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path
from typing import IO

from labs.diagnostics.text import with_quotes_restored
from labs.model.errors import UsageError
from labs.model.text import ESCAPES

Log = Path | bytes

BLOCK_BYTES = 1 << 19
_LONGEST_LINE = 1 << 19
_RAW_BLOCK, _RAW_OVERLAP = 1 << 22, 1 << 18

_STAMP = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?"
_PREFIX = re.compile(
    r"\n(?=[\d\[#>]| +\d+(?::\d+)?>|  [ >]{2} \d+   |npm |DEBUG util| *cargo:w)(?:"
    rf"{_STAMP}Z? ?(?:\d\d[OE][ +])?"  # GitHub, Azure, GitLab
    rf"|\[(?:{_STAMP}Z?|\d\d:\d\d:\d\d(?:\.\d+)?)\]:? ?|\d\d:\d\d:\d\d(?:\.\d+)? "  # Jenkins, TeamCity
    r"|#\d+ \d+\.\d+ |\[(?:build|cmake|ctest)\] |> "  # BuildKit, VS Code, a quotation
    r"|  [ >]{2} \d{1,7} {3,8}|npm (?:ERR!|error) "  # Spack, npm
    r"|DEBUG util\.py:\d+:  | *cargo:warning=|\[ *\d+s\] "  # mock, cargo, the Open Build Service
    r")?(?:##\[(?:error|warning)\])?"
    r"(?: *\d{1,4}(?::\d+)?>|\d{1,4}: )?"  # MSBuild's project number, ctest's test number
)
# Spack numbers the lines that it quotes, and cuts a long one anywhere.
_SPACK_WRAPPED = re.compile(r"(?m)^(  >> \d{1,7} {3,8}).*(?:\n {9}.*)+")
# `gh run view --log` puts the job and the step before the time.
_JOB_AND_STEP = re.compile(rf"\n[^\t\n]{{1,200}}\t[^\t\n]{{1,200}}\t\ufeff?(?={_STAMP})")
_LINE_END = re.compile(r"\r(?:\r?\n)?")
_NOT_UTF8 = re.compile("[\udc80-\udcff]")
_PLAIN = (
    *(("‘", "'"), ("’", "'"), ("“", '"'), ("”", '"'), ("„", '"'), ("\xa0", " "), ("：", ": ")),
    *(("«", "'"), ("»", "'")),
)
# French sets its guillemets off with spaces.
_FRENCH_QUOTES = re.compile("«[ \xa0]([^«»\n]{0,500}?)[ \xa0]»")
_COMPILERS_LINE = re.compile(r"(?m)^.{0,1000}?(?:: (?:error|warning|note|In)|In function|undefined ref)\b.*")
# What is left of a terminal's link once a web form has dropped the escape characters.
_LINK_REMNANT = re.compile(r"\]?8;;(?:https?://[^\s#]{1,200}#index-[\w+-]{1,80}?(?=\\?-[Wf][a-z]))?\\?")


def clean_blocks(source: Log) -> Iterator[str]:
    """The same as `plain_blocks`, without the lines' timestamps and other prefixes."""
    return map(without_prefixes, plain_blocks(source))


def plain_blocks(source: Log) -> Iterator[str]:
    """The log as blocks of text that each end in a newline. A line too long to hold is broken up."""
    pending = ""
    for text in _decoded(source):
        pending += text
        # A final carriage return waits, as its line feed may start the next read.
        cut = max(pending.rfind("\n"), pending.rfind("\r", 0, -1)) + 1
        if cut:
            yield _plain(pending[:cut])
            pending = pending[cut:]
        elif len(pending) > _LONGEST_LINE:
            cut = pending.rfind(" ", -4096) + 1 or len(pending)
            yield _plain(pending[:cut] + "\n")
            pending = pending[cut:]
    if pending:
        yield _plain(pending + "\n")


def raw_blocks(source: Log) -> Iterator[tuple[bytes, int]]:
    """Undecoded blocks, for a quick search. Each overlaps the next, and comes with the length of its own part."""
    with source.open("rb") if isinstance(source, Path) else io.BytesIO(source) as stream:
        block = b"\n" + stream.read(_RAW_BLOCK)
        while more := stream.read(_RAW_BLOCK):
            yield block + more[:_RAW_OVERLAP], len(block)
            block = more
        yield block, len(block)


def _decoded(source: Log) -> Iterator[str]:
    try:
        with source.open("rb") if isinstance(source, Path) else io.BytesIO(source) as stream:
            yield from decoded(stream)
    except OSError as error:
        raise UsageError(f"Cannot read {source!s}: {error.strerror}.") from error


def decoded(stream: IO[bytes]) -> Iterator[str]:
    """UTF-16 or UTF-8. Bytes that are not UTF-8 become surrogates, to be read line by line in a code page."""
    head = stream.read(4096)
    wide = _encoding_of(head) if b"\0" in head or head[:2] in (b"\xff\xfe", b"\xfe\xff") else ""
    encoding, errors = (
        (wide, "replace") if wide.startswith(("utf-16", "utf-32")) else ("utf-8-sig", "surrogateescape")
    )
    yield from codecs.iterdecode(chain([head], iter(partial(stream.read, BLOCK_BYTES), b"")), encoding, errors)


@lru_cache(maxsize=4)
def _encoding_of(sample: bytes) -> str:
    import chardet

    return (chardet.detect(sample)["encoding"] or "utf-8").lower()


def _in_code_page(block: str) -> str:
    """Decode line by line, since the tools of one build may mix UTF-8 with a code page."""
    lines = block.split("\n")
    foreign = {n: line.encode(errors="surrogateescape") for n, line in enumerate(lines) if _NOT_UTF8.search(line)}
    encoding = _encoding_of(b"\n".join(foreign.values())[:4096])
    for number, data in foreign.items():
        lines[number] = data.decode("utf-8" if encoding.startswith("utf") else encoding, "replace")
    return "\n".join(lines)


def _plain(block: str) -> str:
    if "\r" in block:
        block = _LINE_END.sub("\n", block)
    if "\x1b" in block:
        block = ESCAPES.sub("", block)
    if "8;;" in block:
        block = _LINK_REMNANT.sub("", block)
    if "???" in block or "â" in block:
        block = _COMPILERS_LINE.sub(lambda line: with_quotes_restored(line[0]), block)
    if not block.isascii():
        block = _in_code_page(block) if _NOT_UTF8.search(block) else block
        block = _FRENCH_QUOTES.sub(r"'\1'", block) if "«" in block else block
        for fancy, plain in _PLAIN:
            block = block.replace(fancy, plain)
    return block


def without_prefixes(block: str) -> str:
    block = "\n" + block
    if "\n  >> " in block:
        block = _SPACK_WRAPPED.sub(lambda line: re.sub(rf"\n {{1,{len(line[1])}}}", "", line[0]), block)
    if _JOB_AND_STEP.match(block):
        block = _JOB_AND_STEP.sub("\n", block)
    return _PREFIX.sub("\n", block)[1:]
