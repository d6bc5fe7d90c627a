"""Whether two compilers' errors at one place in the source are two wordings of one complaint."""

from __future__ import annotations

import re

from labs.diagnostics.identity import is_internal, is_linker_error, subject_of
from labs.model.findings import Diagnostic
from labs.model.text import file_name

# What an error complains of. The first that matches decides.
_COMPLAINTS = {
    "static assertion": r"^static.assert",
    "deleted": r"deleted (?:\w+ ){0,2}(?:function|constructor|operator)|has been .*deleted"
    r"|overload resolution selected",
    "incomplete type": r"incomplete (?:\w+ )?type|undefined (?:type|template)|incomplete definition"
    r"|storage size of",
    "abstract class": r"abstract (?:class|type)",
    "too many initializers": r"too many initializers|excess elements",
    "uninitialized": r"uninitialized|not initialized|(?:no|requires an) initializer|default initialization",
    "ambiguous": r"ambiguous|more than one (?:instance|operator)",
    "access": r"\b(?:private|protected|inaccessible)\b",
    "narrowing": r"narrow|changes value",
    "unused result": r"ignoring return value",
    "no value returned": r"no return statement|does not return a value|reaches end of non-void|with no value"
    r"|non-void .* should return",
    "value returned": r"with a value, in function returning|should not return a value",
    "override": r"override",
    "constant": r"constant.expression|constexpr|non-constant|not (?:a )?(?:compile-time )?constant",
    "read-only": r"read-only|const-qualified|discards qualifiers|not marked const|within const member"
    r"|modifiable lvalue",
    "redefinition": r"redefinition|redeclar|conflicting|already (?:been )?defined",
    "not assignable": r"lvalue required|not assignable|address of an rvalue",
    "not callable": r"cannot be used as a function|not a function|does not provide a call|no match for call",
    "types do not fit": r"no match|too (?:few|many) (?:template )?arguments|wrong number of|conver(?:t|sion)"
    r"|no viable (?:overl|cons)"
    r"|invalid (?:operands|initialization|\w+_cast)|_cast from|cannot (?:initialize|bind)|incompatible"
    r"|no instance of"
    r"|makes (?:pointer|integer) from|reference to type .* could not bind|no suitable|deduction failed",
    "syntax": r"^expected |syntax error|^(?:stray|extraneous|missing terminating) ",
}
_SAYS_LITTLE = re.compile(
    r"cannot|type|function|use|as|class|decl.*|on|or|non|member|static|variable|but|before|value"
)


def is_reworded(a: Diagnostic, b: Diagnostic, *, same_source: bool, same_maker: bool) -> bool:
    """Whether two errors are one complaint. `same_maker` means two versions of one compiler, which quote alike."""
    if not (a.kind == b.kind == "build") or is_internal(a) or is_internal(b):
        return False
    if is_linker_error(a) or is_linker_error(b) or _place(a) is None or _place(a) != _place(b):
        return False
    one, other = subject_of(a), subject_of(b)
    shares_a_name = bool(set(one.names) & set(other.names))
    if not (same_source or shares_a_name or (a.excerpt and a.excerpt == b.excerpt)):
        return False
    if not (set(one.names) <= set(other.names) or set(other.names) <= set(one.names)):
        is_one_sentence = one.family == other.family and (one.family or one.words == other.words)
        if is_one_sentence or (not shares_a_name and (same_maker or (one.family and other.family))):
            return False
    complaint, theirs = _complaint(a), _complaint(b)
    if a.code and a.code == b.code and not (complaint and theirs):
        return True
    if complaint or theirs:
        return complaint == theirs
    # lab does not know the complaint, so the two must have something to show for being one.
    return len(_stems(a) & _stems(b)) + shares_a_name >= 2


def _stems(error: Diagnostic) -> set[str]:
    """The stems of the message's telling words, with the keywords that it quotes."""
    words = {*subject_of(error).words, *re.findall(r"'(this|virtual|delete|new|typename|static)'", error.message)}
    return {word[:6] for word in words if not _SAYS_LITTLE.fullmatch(word)}


def _complaint(error: Diagnostic) -> str | None:
    if subject_of(error).family in ("undeclared", "missing file"):
        return "unknown name"
    words = re.sub(r"'(constexpr|\w+_cast|override)'|'[^']*'", r"\1", error.message)  # a name may hold any word
    return next((name for name, pattern in _COMPLAINTS.items() if re.search(pattern, words)), None)


def _place(diagnostic: Diagnostic) -> str | None:
    """Where an error is. Inside a library's template, that is the project's line that asked for it."""
    if diagnostic.origin:
        return file_name(diagnostic.origin)
    return f"{file_name(diagnostic.file)}:{diagnostic.line}" if diagnostic.file and diagnostic.line else None
