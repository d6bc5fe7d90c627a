"""A bash script's statements, read from tree-sitter's parse and grouped as bash groups them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import pairwise

import tree_sitter_bash
from msgspec import Struct
from tree_sitter import Language, Node, Parser, Point

_JOINING = ("list", "pipeline", "negated_command", "redirected_statement", "heredoc_redirect")
_SIMPLE = ("command", "declaration_command", "unset_command", "variable_assignment", "variable_assignments")
LOOPS = ("for_statement", "c_style_for_statement", "while_statement")
_COMPOUND = (*LOOPS, "subshell", "compound_statement", "if_statement", "case_statement", "function_definition")
_COMMANDS = (*_SIMPLE, *_COMPOUND, "test_command")
_OPENING = (b"{", b"if", b"for", b"while", b"until", b"case")
_MOST_MENDS = 5
BRACKET = "%"
"""Stands for the command `[`, whose arguments the grammar would try to read as an expression."""


class Pipeline(Struct):
    after: str = ""
    """The operator before it: "&&", "||", or nothing for a statement's first pipeline."""
    is_negated: bool = False
    commands: list[Node] = []


class Statement(Struct):
    pipelines: list[Pipeline]
    is_background: bool = False


class Script:
    def __init__(self, text: str) -> None:
        parser, source = Parser(Language(tree_sitter_bash.language())), bytearray(text.encode())
        self._negated: set[Point] = set()
        """Where a `!` was taken out of the text, the start of the command that it negates."""
        root = parser.parse(bytes(source)).root_node
        for _ in range(_MOST_MENDS):
            if not self._mend(root, source):
                break
            root = parser.parse(bytes(source)).root_node
        self.top_level = self.statements(node for node in root.children if not node.has_error)

    def statements(self, nodes: Iterable[Node]) -> list[Statement]:
        found: list[Statement] = []
        for node in nodes:
            if node.type == "&" and found:
                found[-1].is_background = True
            elif node.type in (*_JOINING, *_COMMANDS):
                found.append(self._statement(node))
        return [statement for statement in found if all(part.commands for part in statement.pipelines)]

    def _statement(self, node: Node) -> Statement:
        """The grammar nests these wrongly around a redirection, so only their order is taken from it."""
        pipelines = [Pipeline()]
        for part in _flattened(node):
            if part.type in ("&&", "||"):
                pipelines.append(Pipeline(after=part.type))
            if part.type == "!" or part.start_point in self._negated:
                pipelines[-1].is_negated ^= True
            if part.type in _COMMANDS:
                pipelines[-1].commands.append(part)
        return Statement(pipelines)

    def _mend(self, root: Node, source: bytearray) -> bool:
        """Reword what the grammar is known to misread, and say whether there was any. No command is moved."""
        before, line_ends = bytes(source), []
        for node in _descendants(root):
            if node.type == "[" and node.parent and node.parent.type == "test_command":
                source[node.start_byte] = ord(BRACKET)
            if node.type == "file_redirect" and len(targets := node.children_by_field_name("destination")) > 1:
                # In `make >log all`, the words after the file are the command's.
                source[node.start_byte : targets[0].end_byte] = b" " * (targets[0].end_byte - node.start_byte)
            if node.type != "command":
                continue
            name, *rest = node.children
            if name.text == b"time" and rest:
                end = (rest[0] if rest[0].text == b"-p" else name).end_byte
                source[name.start_byte : end] = b" " * (end - name.start_byte)
            if name.text in _OPENING and node.prev_sibling and node.prev_sibling.type == "!":
                source[node.prev_sibling.start_byte] = ord(" ")
                self._negated.add(node.start_point)
            for word, next_word in pairwise(node.children):  # after `a | b | c`, it may join two lines
                if b"\n" in source[word.end_byte : next_word.start_byte].replace(b"\\\n", b""):
                    line_ends += [word.end_byte] * (word.type != "comment")
        for end in sorted(line_ends, reverse=True):
            source.insert(end, ord(";"))
        return source != before


def text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def is_simple(node: Node) -> bool:
    """Whether bash runs it as one command. The grammar takes `((...))` for a group."""
    return node.type in (*_SIMPLE, "test_command") or node.children[0].type == "(("


def words_of(node: Node) -> list[Node]:
    """The words of a simple command, with its assignments and without its redirections."""
    if node.type == "variable_assignment":
        return [node]
    return [child for child in node.children if not child.type.endswith(("redirect", "comment"))]


def _flattened(node: Node) -> Iterator[Node]:
    if node.type in _JOINING:
        for child in node.children:
            yield from _flattened(child)
    else:
        yield node


def _descendants(root: Node) -> Iterator[Node]:
    pending = [root]
    while pending:
        yield (node := pending.pop())
        pending += reversed(node.children)
