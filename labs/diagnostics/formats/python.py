"""Python tracebacks, also where pasting took their indentation."""

from __future__ import annotations

import re

from labs.diagnostics.cursor import Cursor
from labs.diagnostics.formats.common import ERROR_CUE
from labs.model.findings import Diagnostic

CUES = (r"\nTraceback \(", r": Traceback \(", ERROR_CUE)

_FRAME = re.compile(r'File "([^"]+)", line (\d{1,9})(?:, in ?(\S+)?)?')
_NAME = r"(?:[A-Za-z_]\w*\.)*"
_EXCEPTION = re.compile(rf"({_NAME}[A-Z]\w*|{_NAME}(?<=\.)\w*error)(?:: ?(.*))?$")
_USUAL = re.compile(rf"(?<![\w.])({_NAME}\w*(?:Error|Exception|Exit|Interrupt))(?:: ?(.*))?$")
_SYNTAX = ("SyntaxError: ", "IndentationError: ", "TabError: ")
# A child process failed, and the cause is in its output.
_WRAPPERS = ("CalledProcessError", "CompileError", "LinkError", "DistutilsExecError")


def parse(at: Cursor) -> Diagnostic | None:
    line = at.line
    if line.startswith(_SYNTAX):  # which has no heading when it is the main script that does not parse
        return _diagnostic(_EXCEPTION.match(line), "\n".join(reversed(list(at.preceding(4)))))
    _, heading, rest = line.partition("Traceback (most recent call last):")
    if not heading:
        return None
    if rest.strip():
        return _diagnostic(_USUAL.search(rest), rest)
    frames = ""
    depth = None
    for later in at.following(400):
        text = later.lstrip(" |")
        indent = len(later) - len(text)
        depth = indent if depth is None else depth
        found = _EXCEPTION.match(text) if indent < depth else _USUAL.match(text) if indent == depth else None
        if found:
            return _diagnostic(found, frames)
        if text.startswith("Traceback (most"):
            break
        frames += text if frames.count('"') % 2 and not text.startswith('File "') else f"\n{text}"
    return None


def _diagnostic(exception: re.Match[str] | None, frames: str) -> Diagnostic | None:
    if exception is None or "Traceback (most" in exception[0]:  # the inner traceback is read by itself
        return None
    file, number, function = (_FRAME.findall(frames) or [("", "", "")])[-1]
    wrapper = exception[1].endswith(_WRAPPERS) or "Error compiling objects" in exception[0]
    # A bare AssertionError is told from the next only by the line that raised it.
    quoted = frames.rpartition('File "')[2].split("\n")[1:2] if not exception[2] else []
    return Diagnostic(
        message=exception[0].strip(),
        file=file or None,
        line=int(number) if number else None,
        code=exception[1],
        kind="message" if wrapper else "script",
        scope=function or None,
        excerpt=" ".join("".join(quoted).split())[:200] or None,
    )
