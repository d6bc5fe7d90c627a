"""Finding the statements of a bash script, at every depth, with their places in its text."""

from __future__ import annotations

import re
from collections.abc import Collection

from msgspec import Struct

_BLANKS = re.compile(r"(?:[ \t]|\\\n)*(?:#[^\n]*)?")
_OPERATOR = re.compile(r"\n|&&|\|\||;;&|;;|;&|\|&|&>>?|<<<|<<-?|[<>]&|>>|<>|>\||[<>](?!\()|[;&|()]")
_PLAIN = re.compile(r"[^ \t\n;&|()<>'\"`$\\]+")
_CLOSED = {"'": re.compile(r"'[^']*'"), "`": re.compile(r"(?s)`(?:\\.|[^`\\])*`")}
_ANSI_QUOTED = re.compile(r"(?s)\$'(?:\\.|[^'\\])*'")
_ENDS_COMMAND = ("", "\n", ";", "&", "&&", "||", "|", "|&", ")", ";;", ";&", ";;&")
_ENDS_CASE = (";;", ";&", ";;&", "esac")


class Unreadable(Exception):
    """The script is not valid bash, and bash will say why."""


class Token(Struct, frozen=True):
    text: str
    """Empty at the end of the script."""
    start: int


class Pipeline(Struct):
    start: int
    end: int = 0
    after: str = ""
    """The operator before it, "&&" or "||", unless it is its statement's first."""
    is_negated: bool = False
    last_start: int = 0
    """Where its last command starts."""
    words: list[str] = []
    """Of its last command. A compound command has only the word that opens it."""
    body: list[Statement] = []
    """The statements of its last command, if that is a group or a loop."""


class Statement(Struct):
    pipelines: list[Pipeline]
    background_at: int | None = None
    """Where its `&` is, if it has one."""
    is_condition: bool = False
    is_in_function: bool = False


class Script:
    """Raises Unreadable. What is inside `$(...)` is passed over."""

    def __init__(self, text: str) -> None:
        self.text, self.at = text, 0
        self.statements: list[Statement] = []
        self._documents: list[tuple[str, bool]] = []
        self._functions = self._last_end = 0
        self._token = Token("", 0)
        try:
            self._next()
            self._list([""])
        except RecursionError as error:
            raise Unreadable from error

    def _list(self, ends: Collection[str]) -> list[Statement]:
        found = []
        while self._skip("\n") not in ends:
            statement = Statement([self._pipeline("")], is_in_function=bool(self._functions))
            while self._token.text in ("&&", "||"):
                operator = self._next().text
                self._skip("\n")
                statement.pipelines.append(self._pipeline(operator))
            statement.background_at = self._token.start if self._token.text == "&" else None
            if self._token.text in (";", "&"):
                self._next()
            found.append(statement)
        for statement in found:
            statement.is_condition = self._token.text in ("then", "do")
        self.statements += found
        return found

    def _pipeline(self, after: str) -> Pipeline:
        pipeline = Pipeline(self._token.start, after=after)
        while self._token.text in ("!", "time", "-p"):
            pipeline.is_negated ^= self._next().text == "!"
        self._command(pipeline)
        while self._token.text in ("|", "|&"):
            self._next()
            self._skip("\n")
            self._command(pipeline)
        pipeline.end = self._last_end
        return pipeline

    def _command(self, pipeline: Pipeline) -> None:
        if self._token.text in (*_ENDS_COMMAND, "then", "do", "done", "fi", "}", "coproc"):
            raise Unreadable
        first = self._token
        pipeline.last_start, pipeline.words, pipeline.body = first.start, [first.text], []
        if self.text.startswith("((", first.start):
            pipeline.words = ["(("]
            self._arithmetic()
        elif first.text in ("(", "{"):
            self._next()
            pipeline.body = self._through(")" if first.text == "(" else "}")
        elif first.text == "[[":
            while (text := self._next().text) != "]]":
                self._require(text != "")
        elif first.text == "if":
            while self._next().text != "fi":
                self._list(["then", "elif", "else", "fi"])
        elif first.text in ("while", "until", "for", "select"):
            pipeline.body = self._loop()
        elif first.text == "case":
            self._case()
        else:
            self._simple(pipeline)
        while re.match(r"(?:\d*|&|\{\w+\})[<>]", self.text[self._token.start : self._token.start + 40]):
            if self._next().text[-1] in "<>&-|":
                self._next()

    def _simple(self, pipeline: Pipeline) -> None:
        first = self._next()
        if first.text == "function" or self._token.text == "(":
            if first.text == "function":
                self._next()
            if re.match(r"\(\s*\)", self.text[self._token.start : self._token.start + 40]):
                self._next()
                self._next()
            self._skip("\n")
            self._functions += 1
            self._command(Pipeline(0))
            self._functions -= 1
            pipeline.words = ["function"]
            return
        while self._token.text not in _ENDS_COMMAND:
            pipeline.words.append(self._next().text)

    def _loop(self) -> list[Statement]:
        if self._next().text in ("while", "until"):
            self._list(["do"])
        else:
            if self.text.startswith("((", self._token.start):
                self._arithmetic()
            elif self._next() and self._skip("\n") == "in":
                while self._token.text not in _ENDS_COMMAND:
                    self._next()
            self._skip(";", "\n")
        self._require(self._next().text == "do")
        return self._through("done")

    def _case(self) -> None:
        self._next()
        self._next()
        self._require(self._skip("\n") == "in")
        self._next()
        while self._skip("\n", ";;", ";&", ";;&") != "esac":
            while (text := self._next().text) != ")":
                self._require(text != "")
            self._list(_ENDS_CASE)
        self._next()

    def _through(self, end: str) -> list[Statement]:
        found = self._list([end])
        self._next()
        return found

    def _arithmetic(self) -> None:
        self.at = self._token.start + 1
        self._nested("(", ")")
        self._next()

    def _require(self, holds: bool) -> None:
        if not holds:
            raise Unreadable

    def _skip(self, *texts: str) -> str:
        while self._token.text in texts:
            self._next()
        return self._token.text

    def _next(self) -> Token:
        """Move on, and return the token that was the current one."""
        passed, end = self._token, self.at
        if passed.text == "\n":
            self._skip_documents()
        blanks = _BLANKS.match(self.text, self.at)
        start = self.at = blanks.end() if blanks else self.at
        if operator := _OPERATOR.match(self.text, start):
            self.at = operator.end()
        else:
            self._word()
        self._token, self._last_end = Token(self.text[start : self.at], start), end
        if passed.text in ("<<", "<<-"):
            self._documents.append((re.sub(r"[\\'\"]", "", self._token.text), passed.text == "<<-"))
        return passed

    def _skip_documents(self) -> None:
        for end, strips_tabs in self._documents:
            tabs = r"\t*" if strips_tabs else ""
            found = re.compile(rf"(?m)^{tabs}{re.escape(end)}$").search(self.text, self.at)
            self.at = found.end() if found else len(self.text)
        self._documents = []

    def _word(self) -> None:
        start = self.at
        while self.at < len(self.text):
            if plain := _PLAIN.match(self.text, self.at):
                self.at = plain.end()
            elif self.text.startswith(("<(", ">("), self.at):
                self._substitution()
            elif self.text[self.at] == "(" and self.at > start and self.text[self.at - 1] in "=@?*+!":
                self.at += 1  # an array, or a pattern
                self._nested("(", ")", has_comments=self.text[self.at - 2] == "=")
            elif not self._quoted():
                return

    def _quoted(self, in_string: bool = False) -> bool:
        """Pass over the escape, string or expansion that starts here, if one does."""
        text, at = self.text, self.at
        if text[at] == "\\":
            self.at += 2
        elif text[at] == "`" or (not in_string and text.startswith(("'", "$'"), at)):
            found = _CLOSED.get(text[at], _ANSI_QUOTED).match(text, at)
            if not found:
                raise Unreadable
            self.at = found.end()
        elif text[at] == '"':
            self.at += 1
            self._nested("", '"', in_string=True)
        elif text.startswith("$((", at):
            self.at += 2
            self._nested("(", ")")
        elif text.startswith("$(", at):
            self._substitution()
        elif text.startswith("${", at):
            self.at += 2
            self._nested("", "}")
        elif text[at] == "$":
            self.at += 2 if text.startswith(("$$", "$#"), at) else 1
        else:
            return False
        return True

    def _nested(self, opening: str, closing: str, in_string: bool = False, has_comments: bool = False) -> None:
        depth = 1
        while depth:
            self._require(self.at < len(self.text))
            letter = self.text[self.at]
            if has_comments and letter == "#" and self.text[self.at - 1].isspace():
                self.at = (self.text + "\n").index("\n", self.at)
            elif letter == closing or not self._quoted(in_string):
                depth += (letter == opening) - (letter == closing)
                self.at += 1

    def _substitution(self) -> None:
        outer = self._token, self.statements, self._documents
        self._token, self.statements, self._documents = Token("(", self.at), [], []
        self.at += 2
        self._next()
        self._list([")"])
        self._token, self.statements, self._documents = outer
