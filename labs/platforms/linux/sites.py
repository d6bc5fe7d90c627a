"""Where each command of a step stands in its script, which decides what its failure means.

guest/step/watch.sh looks each command up in this table as bash comes to it. A command that is not found there
follows bash's own rules, so a script that is misread loses lab's stricter checks and nothing else.
"""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable, Iterator
from typing import Literal

from msgspec import Struct
from msgspec.structs import astuple, replace
from tree_sitter import Node

from labs.platforms.linux.statements import (
    BRACKET,
    LOOPS,
    Pipeline,
    Script,
    Statement,
    is_simple,
    text_of,
    words_of,
)

HANDLED, BEFORE_AND, UNHANDLED = 0, 1, 2
Role = Literal["program", "job", "assert", "none"]

_JUMPS = ("break", "continue", "exit", "return", "false")
_BUILTINS = ("", BRACKET, "test", ":", "true", "false", "echo", "printf", "read", "let", "cd")
_MOST_WORDS = 8
# Words that can be expanded a second time with no effect.
_PURE = re.compile(r"""(?:[^$`(){}<>*?\[]|\$(?!S?RANDOM)[\w@!]|\$\{(?!S?RANDOM)\w+(?:\[@\]|:?-[\w./+-]*)?\})*""")
_HERE = re.compile(r"\$\(pwd\)|`pwd`")
# Words that bash prints in its own way.
_REPRINTED = re.compile(r"""\$['"]|[(\n]""")


class Site(Struct, frozen=True):
    """watch.sh reads the fields by their order."""

    line: int = 0
    level: int = UNHANDLED
    """What sees a failure here: a condition or `||`, only `&&`, or nothing but `bash -e`."""
    role: Role = "program"
    """A failure counts if a watched program fails, here or in the background; or if the statement fails."""
    apart: int = 0
    """How many background subshells it is in."""
    loops: str = ""
    """Each loop that it is in, as <ID>."""
    retry: str = ""
    """The ID of the loop of which it is a try."""
    pipeline: int = 0
    index: int = 0
    size: int = 1
    """An ID of its pipeline, its place there, and the number of places."""
    follows: str = "yes"
    """Empty in a later part of a pipeline, which starts before the earlier parts have ended."""
    words: str = ""
    goes_on: str = ""
    """Not empty if a simple command comes later in its pipeline."""
    ends_subshell: str = ""
    """Not empty if only the parent can judge it: a subshell runs it by exec, or is negated."""
    calm: Literal["", "here", "on"] = ""
    """Whether there is nothing to watch in its top-level statement, or from there on to the script's end."""

    @property
    def needs_watching(self) -> bool:
        name = self.words.partition(" ")[0]
        is_hidden = self.level == BEFORE_AND or (self.level == UNHANDLED and (self.apart or self.role == "job"))
        return self.role == "assert" or name == "wait" or bool(is_hidden and name not in _BUILTINS)


def site_table(script: str) -> str:
    """A bash function that sets `_lab_site` for "LINE COMMAND", as a DEBUG trap is shown them."""
    try:
        found = list(_sites(Script(script)))
    except RecursionError:
        found = []
    sites: dict[tuple[int, str], Site | None] = {}
    for node, site in found:
        pattern = _pattern(node)
        last = node.end_point.row if is_simple(node) else node.start_point.row
        for line in range(site.line, last + 2):  # which of its lines bash names depends on bash's version
            sites[line, pattern] = _more_lenient(sites.get((line, pattern), site), site)
    cases = []
    for (line, pattern), known in sorted(sites.items(), key=lambda item: (item[0][0], -len(item[0][1]))):
        either = " | ".join(f"'{line} '{pattern}{rest}" for rest in ("", r"\ [\<\>\&]*", r"\ [0-9][\<\>]*"))
        values = shlex.join(map(str, astuple(known))) if known else ""
        cases.append(f"  {either}) _lab_site=({values}) ;;\n")
    has_bare_return = "yes" * any(site.words == "return" for _, site in found)
    return f"_lab_has_bare_return={has_bare_return}\n_lab_find() {{ case $1 in\n{''.join(cases)}esac; }}\n"


def _sites(script: Script) -> Iterator[tuple[Node, Site]]:
    walk = _Walk(script)
    statements = [list(walk.block([statement], Site())) for statement in script.top_level]
    needs = [walk.has_watched_function or any(site.needs_watching for _, site in one) for one in statements]
    last = max((number for number, is_needed in enumerate(needs) if is_needed), default=-1)
    for number, statement in enumerate(statements):
        for node, site in statement:
            yield node, replace(site, calm="on" if number > last else "" if needs[number] else "here")


def _more_lenient(one: Site | None, other: Site) -> Site | None:
    """Bash shows two commands with one text on one line alike."""
    if one is None or (one.role, one.index, one.apart) != (other.role, other.index, other.apart):
        return None
    return min(one, other, key=lambda site: (site.level, not site.retry, site.calm))


class _Walk(Struct):
    script: Script
    has_watched_function: bool = False

    def block(self, statements: list[Statement], at: Site) -> Iterator[tuple[Node, Site]]:
        for statement in statements:
            yield from self._statement(statement, at)

    def _statement(self, statement: Statement, at: Site) -> Iterator[tuple[Node, Site]]:
        parts = statement.pipelines
        is_job = statement.is_background and len(parts) == 1
        at = replace(at, apart=at.apart + statement.is_background)
        only_tests = all(_is_test(command) for part in parts for command in part.commands)
        for number, part in enumerate(parts):
            here = self._place(parts[number + 1 :], at)
            is_assertion = (part.is_negated and part is parts[-1]) or (only_tests and part is not parts[-1])
            if is_assertion and here.level != HANDLED and not here.retry and not statement.is_background:
                here = replace(here, level=at.level, role="assert")
            elif part.is_negated:
                here = replace(here, level=HANDLED)
            here = replace(here, pipeline=part.commands[0].start_byte, size=len(part.commands))
            for index, command in enumerate(part.commands):
                site = replace(here, line=command.start_point.row + 1, follows="" if index else here.follows)
                if not is_simple(command):
                    yield from self._compound(command, site, part)
                    continue
                if is_job:
                    site = replace(site, role="job", apart=site.apart - 1)
                if _name(command) == "eval":  # the commands in it come before its status does
                    site = replace(site, role="none")
                goes_on = "yes" * any(map(is_simple, part.commands[index + 1 :]))
                yield command, replace(site, index=index, words=_words(command), goes_on=goes_on)

    def _place(self, later: list[Pipeline], at: Site) -> Site:
        """The place of a pipeline that is followed by `later` in its statement."""
        if not later:
            return at
        alternative = next((number for number, part in enumerate(later) if part.after == "||"), len(later))
        then = [command for part in later[:alternative] for command in self._commands(part)]
        otherwise = [_name(command) for part in later[alternative:] for command in part.commands]
        is_try = then and text_of(then[-1]) == "break" and not any("assignment" in node.type for node in then)
        if is_try and at.loops and set(otherwise) <= {"sleep", "echo", "continue"}:
            return replace(at, level=min(at.level, BEFORE_AND), retry=at.loops.rpartition("<")[2][:-1])
        if otherwise or _name(then[-1]) in _JUMPS:  # `./bad-input && exit 1` expects a failure
            return replace(at, level=HANDLED)
        return replace(at, level=min(at.level, BEFORE_AND))

    def _commands(self, part: Pipeline) -> list[Node]:
        """The commands of a pipeline, or those inside it if it is a group."""
        last = part.commands[-1]
        is_group = last.type in ("compound_statement", "subshell") and not is_simple(last)
        inner = self.script.statements(last.children) if is_group else []
        return [node for one in inner for node in self._commands(one.pipelines[-1])] or part.commands

    def _compound(self, node: Node, at: Site, part: Pipeline) -> Iterator[tuple[Node, Site]]:
        if node.type == "function_definition":
            body = list(self._body(node.children, Site()))
            self.has_watched_function |= any(site.needs_watching for _, site in body)
            yield from body
            return
        if node.type in ("compound_statement", "subshell"):
            yield from self._group(node, at, part)
            return
        if part.is_negated:
            at = replace(at, level=HANDLED, role="program")
        if node.type in LOOPS:
            at = replace(at, loops=f"{at.loops}<{node.start_byte}>")
        if node.type in ("for_statement", "case_statement"):
            yield node, replace(at, role="none")
        yield from self._body(node.children, at)

    def _group(self, node: Node, at: Site, part: Pipeline) -> list[tuple[Node, Site]]:
        """The command that a group ends with gives the group its status."""
        statements = self.script.statements(node.children)
        inner = list(self.block(statements, replace(at, level=HANDLED, role="program") if part.is_negated else at))
        if len(part.commands) > 1 or not inner or statements[-1].is_background:
            return inner
        (command, site), last = inner[-1], statements[-1].pipelines[-1]
        if last.is_negated or command != last.commands[-1]:
            return inner
        if at.role == "assert":
            site = replace(site, level=at.level, role="assert")
        if node.type == "subshell" and (part.is_negated or len(inner) == 1):
            site = replace(site, ends_subshell="yes")
        return [*inner[:-1], (command, site)]

    def _body(self, children: Iterable[Node], at: Site) -> Iterator[tuple[Node, Site]]:
        nodes: list[Node] = []
        for child in children:
            if child.type in ("then", "do_group"):
                yield from self.block(self.script.statements(nodes), replace(at, level=HANDLED))
                nodes = []
            if child.type in ("do_group", "elif_clause", "else_clause", "case_item"):
                yield from self._body(child.children, at)
            else:
                nodes.append(child)
        yield from self.block(self.script.statements(nodes), at)


def _name(command: Node) -> str:
    name = command.child_by_field_name("name") if command.type == "command" else None
    return text_of(name) if name else ""


def _is_test(command: Node) -> bool:
    if command.children and command.children[0].type == "((":
        return not re.search(r"\+\+|--|(?<![=!<>])=(?!=)", text_of(command))
    return command.type == "test_command" or _name(command) in ("test", BRACKET)


def _words(command: Node) -> str:
    """The first words of what it runs. For `out=$(./prog)`, whose status is the program's, those of that."""
    if command.type == "variable_assignment":
        value = command.children[-1]
        value = value.named_children[0] if value.type == "string" and value.named_children else value
        inner = value.named_children if value.type == "command_substitution" else []
        inner = inner[0].named_children[:1] if inner and inner[0].type == "redirected_statement" else inner
        return _words(inner[0]) if len(inner) == 1 else ""
    words = [
        _HERE.sub("${PWD}", text_of(word)) for word in words_of(command) if word.type != "variable_assignment"
    ]
    return " ".join(word if _PURE.fullmatch(word) else "_" for word in words[:_MOST_WORDS]) * (
        command.type == "command"
    )


def _pattern(node: Node) -> str:
    """A pattern of `case` for the command as bash prints it, less its redirections."""
    if not is_simple(node):
        return rf"{node.children[0].type}\ *"
    if node.type in ("test_command", "compound_statement"):
        return "*".join(_word_pattern(word) for word in re.findall(r"[^\s()\\]+", text_of(node))).join(
            ("'(('*", "*") if node.type == "compound_statement" else ("", "")
        )
    return r"\ ".join(_word_pattern(text_of(word)) for word in words_of(node))


def _word_pattern(word: str) -> str:
    word = "[" if word == BRACKET else word
    plain = _REPRINTED.split(word, maxsplit=1)[0]
    return "'" + plain.rstrip("\\").replace("'", r"'\''") + "'" + "*" * (plain != word or word.endswith("\\"))
