"""cut.py FILE FLAG...: cut whole declarations and statements out of a C, C++ or CUDA file, before C-Vise starts.

It only guesses at the syntax, and check.sh judges every guess. It runs on the container's Python, 3.8 or later.
"""

from __future__ import annotations

import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

_TOKEN = re.compile(
    r"""\s*?(?:^[ \t]*\#(?:\\\n|[^\n])*|//[^\n]*|/\*.*?\*/|\w*R"([^(\s]*)\(.*?\)\1"|\d[\w.']*|\w+"""
    r"""|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\S)""",
    re.DOTALL | re.MULTILINE,
)
_IN_BRACKETS = re.compile(r"\((?!\s*\*)[^()]*\)|\[[^\[\]]*\]|__attribute__")
_DECLARED = re.compile(r"(\w+)\s*(?:[;,={)]|:(?!:)|@)|(?:struct|class)\s+(\w+)")
_NO_NAMES = {"void", "int", "char", "long", "const", "struct", "union", "enum", "noexcept", "throw", "__asm__"}
_SMALL = 3000
_BRACKETS = r"\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)"
_PHRASES = (
    (rf"(?<=[\w\]]) ?=(?!=)(?:[^;,(){{}}]|{_BRACKETS})+", ""),  # an initial value
    (_BRACKETS, "()"),
    (rf", ?(?:[^;,(){{}}]|{_BRACKETS})+", ""),  # a parameter or an argument
    (r"(?<=\()[^(),]+, ?", ""),
    (rf" (?:[-+*/%<>]|&&|\|\||[=!<>]=) (?:[\w.]|->|{_BRACKETS})+", ""),  # an operand
    (rf"(?<![\w.>])(?:[\w.]|->|{_BRACKETS})+ (?:[-+*/%<>]|&&|\|\|) ", ""),
    (r"\b(?:static|inline|const|unsigned|extern|return) ", ""),
)
_CONTROL = re.compile(r"\s*(?:\{|(?:if|else|for|while|do|switch|try)\b)")
_SCOPE = re.compile(r'\s*(?:(?:inline\s+)?namespace\b|extern\s*"C[+]*"\s*\{)')


class Item:
    """A declaration, a statement, a directive or an element of a list. Each block in it is a list of items."""

    def __init__(self) -> None:
        self.parts: list[str | list[Item]] = []
        self.is_cut = False

    def __str__(self) -> str:
        parts = () if self.is_cut else self.parts
        return "".join(part if isinstance(part, str) else "".join(map(str, part)) for part in parts)

    @property
    def head(self) -> str:
        """Its text with the blocks empty."""
        return "".join(part for part in self.parts if isinstance(part, str))

    @property
    def inner(self) -> list[Item]:
        return [item for part in self.parts if isinstance(part, list) for item in part if not item.is_cut]

    @property
    def is_directive(self) -> bool:
        return self.head.lstrip().startswith("#")

    @property
    def is_function(self) -> bool:
        return bool(re.search(r"\)[\w\s]*\{\s*\}$", self.head)) and not self.is_directive

    def names(self) -> set[str]:
        """What it may declare."""
        head, count = str(self) if re.search(r"\benum\b", self.head) else self.head, 1
        while count:
            head, count = _IN_BRACKETS.subn("@", head)
        return {one or other for one, other in _DECLARED.findall(head)} - _NO_NAMES


def parse(text: str) -> Item:
    tokens = [found[0] for found in _TOKEN.finditer(text)][::-1]
    whole = Item()
    whole.parts = [_block(tokens, ";"), *reversed(tokens), "\n"]
    return whole


def _block(tokens: list[str], separator: str) -> list[Item]:
    """Take items from the end of `tokens`, up to a closing brace or the #endif of a conditional."""
    items, depth = [Item()], 0
    while tokens and (depth > 0 or not re.match(r"\s*(?:\}|#\s*(?:el|endif))", tokens[-1])):
        item, token = items[-1], tokens.pop()
        word, is_first = token.strip(), not item.parts
        item.parts.append(token)
        depth += (word == "(") - (word == ")")
        is_over = depth <= 0 and (word in (";", separator) or (is_first and word.startswith(("#", "//", "/*"))))
        if depth <= 0 and word == "{":
            is_list = re.search(r"=\s*\{$|\benum\b[^()]*\{$", item.head)
            item.parts += [_block(tokens, "," if is_list else ";"), tokens.pop() if tokens else ""]
            is_on_new_line = tokens and re.match(r"\s*\n\s*(?![\s;,]|else\b|catch\b)", tokens[-1])
            is_over = bool(is_on_new_line) and not re.match(r"\s*(?:typedef|do)\b", item.head)
        while depth <= 0 and tokens and re.match(r"#\s*(?:if|el)", word):
            item.parts += [_block(tokens, separator), token := tokens.pop() if tokens else ""]
            word = token.strip()
        if is_over:
            items.append(Item())
    return [item for item in items if item.parts]


def declarations(scope: Item) -> Iterator[Item]:
    """The items that are in no function or class."""
    for item in scope.inner:
        yield from declarations(item) if item.inner and _SCOPE.match(item.head) else (item,)


class Cutter:
    def __init__(self, text: str, shows: Callable[[str], bool]) -> None:
        self.whole, self.shows = parse(text), shows

    def cut(self, items: list[Item]) -> bool:
        """Cut them if the failure still shows."""
        for item in items:
            item.is_cut = True
        is_cut = bool(items) and self.shows(str(self.whole))
        for item in items:
            item.is_cut = is_cut
        return is_cut

    def cut_end(self) -> None:
        """Find the declaration with which the failure starts to show, by bisection, and cut all after it."""
        items, needed = list(declarations(self.whole)), 0
        while needed + 1 < len(items):
            middle = (needed + len(items) + 1) // 2
            if self.cut(items[middle:]):
                del items[middle:]
            else:
                needed = middle

    def cut_unreachable(self, *, through_bodies: bool) -> bool:
        """Cut each declaration that the last one does not name, even through others."""
        items = [item for item in declarations(self.whole) if not item.is_directive]
        declaring: dict[str, list[Item]] = {}
        for item in items[:-1]:
            for name in item.names():
                declaring.setdefault(name, []).append(item)
        needed, bodies = items[-1:], []
        unreached = set(items[:-1])
        for item in needed:
            is_emptied = item.is_function and not through_bodies and item is not items[-1]
            bodies += item.inner if is_emptied else []
            for name in re.findall(r"\w+", item.head if is_emptied else str(item)):
                reached = unreached.intersection(declaring.pop(name, ()))
                needed += reached
                unreached -= reached
        return self.cut([*unreached, *bodies])

    def cut_some(self, items: list[Item]) -> None:
        """Try all, then halves, quarters and so on. Later items go first, as they need the earlier ones."""
        size = len(items)
        while items:
            for end in range(len(items), 0, -size):
                self.cut(items[max(end - size, 0) : end])
            items = [item for item in items if not item.is_cut and size > 1]
            size = max(min(size, len(items)) // 2, 1)

    def cut_inside(self, items: list[Item]) -> None:
        while items := [inner for item in items if not item.is_cut for inner in item.inner]:
            self.cut_some(items)
            for item in items:
                if not item.is_cut and item.inner and _CONTROL.match(item.head):
                    self.unwrap(item)

    def unwrap(self, item: Item) -> None:
        """Keep only what is in its blocks, if the failure still shows."""
        parts, item.parts = item.parts, [item.inner]
        if not self.shows(str(self.whole)):
            item.parts = parts

    def cut_code(self) -> None:
        self.cut_end()
        size = None
        while size is None or len(str(self.whole)) < size * 0.8:
            size = len(str(self.whole))
            if not self.cut_unreachable(through_bodies=False):
                self.cut_unreachable(through_bodies=True)
            self.cut_inside(list(declarations(self.whole))[-1:])
            self.cut_unreachable(through_bodies=True)
            others = [item for item in list(declarations(self.whole))[:-1] if item.inner or not item.is_directive]
            self.cut_some(others)
            self.cut_inside(others)


def cut_phrases(text: str, shows: Callable[[str], bool]) -> None:
    """Try each of `_PHRASES` at each place, from the end."""
    for pattern, instead in _PHRASES:
        for start in range(len(text) - 1, -1, -1):
            found = re.compile(pattern).match(text, start)
            if found and not text[text.rfind("\n", 0, start) + 1 :].startswith("#include"):
                shorter = text[:start] + instead + text[found.end() :]
                text = shorter if len(shorter) < len(text) and shows(shorter) else text


def with_includes_first(text: str) -> str:
    """Then one precompiled header can stand for them all. Macros that come before them may configure them."""
    lines = text.splitlines(keepends=True)
    if any(re.match(r"\s*#\s*if", line) for line in lines):
        return text
    return "".join(sorted(lines, key=lambda line: not re.match(r"#(?:include|define|undef)\b", line)))


def tidied(text: str) -> str:
    """Without the padding and the line breaks that macros leave."""
    lines = (" ".join(line.split()) for line in text.replace("\\\n", " ").splitlines())
    text = "".join(line + ("\n" if re.search(r"^#|//|[;{}]$", line) else " ") for line in lines if line)
    return re.sub(r" (?=#\s*(?:if|el|endif|include|define|pragma))", "\n", text)


def main(name: str, *flags: str) -> None:
    file = Path(name)
    best = file.read_bytes().decode("latin-1")

    def shows(text: str) -> bool:
        nonlocal best
        file.write_bytes(text.encode("latin-1"))
        if subprocess.call(["/bin/bash", "/src/check.sh", *flags]):
            return False
        best = text
        print("size", len(text), flush=True)
        return True

    def precompile() -> None:
        file.write_bytes(best.encode("latin-1"))
        subprocess.call(["/bin/bash", "/src/check.sh", "--precompile", *flags])

    shows(with_includes_first(best))
    precompile()
    cutter = Cutter(best, shows)
    cutter.cut_code()
    shows(tidied(best))
    if len(best) < _SMALL:
        cut_phrases(best, shows)
    cutter = Cutter(best, shows)
    cutter.cut_some(cutter.whole.inner)
    cutter.cut_inside(cutter.whole.inner)
    precompile()


if __name__ == "__main__":
    main(*sys.argv[1:])
