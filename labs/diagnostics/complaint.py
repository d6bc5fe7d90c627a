"""The message with which a step failed: what sort of trouble it speaks of, and the names in it."""

from __future__ import annotations

import re

from msgspec import Struct

_COMPLAINT = re.compile(
    r"(?i)(?:\berror: |undefined reference|\*\*\* (?!\[)|^(?=.{0,200}(?:not found|install\b))).{0,300}", re.M
)
_ABOUT_A_LACK = re.compile(
    r"(?i)\(message\)|Problem encountered|Assert failed|not.?found|(?:not|n't) find|install|#error"
    r"|download|could not get|subproject|not present|not available"
)
_UNDECLARED = re.compile(
    r"undefined reference|undeclared|unknown type name|implicit declaration|not (?:been )?declared"
    r"|does not name a type|incomplete type|storage size of"
)
ORDINARY_WORDS = frozenset(
    """
    a an and are at be build but by call can cannot check checking
    cmake cmakelists compile compiler config configure
    could dependency details dev devel development dir directory disable enable encountered error failed file
    files find first for found from has have header headers help here if in include included incomplete install
    installed is it least lib libraries library libs link list locate log make message meson missing module
    modules more most must need needed needs new newer no not of old on one only option or package packages path
    please prefix problem program recent require required requires run script see set share src stack suitable
    support system test that the this to too tool try txt unable use using usr version was were which with
    without working yes you your
    """.split()  # noqa: SIM905
)


class Complaint(Struct, frozen=True, kw_only=True):
    names: tuple[str, ...] = ()
    """Its words that may name a dependency."""
    is_undeclared: bool = False
    """The code uses a name that nothing declares or defines."""
    is_mistake: bool = False
    """It is an error in the code or the build's files, and says of nothing that it is missing."""
    is_about_a_lack: bool = False


def complaint_in(text: str, stop: str) -> Complaint:
    """What a failed step complained of. `stop` is the message with which a configure step gave up, if any."""
    said = stop or "\n".join(_COMPLAINT.findall(text)[:10]) or "\n".join(text.rstrip().splitlines()[-4:])
    # Beside a compiler's error, a Makefile's advice on what to install says nothing.
    errors = re.findall(r"(?s)(?:^CMake Error|: ERROR: ).*" if stop else r"error: (?!#error).*", said)
    return Complaint(
        names=_names(said),
        is_undeclared=not stop and bool(_UNDECLARED.search(said)),
        is_mistake=bool(errors) and not _ABOUT_A_LACK.search("\n".join(errors)) and "#error" not in said,
        is_about_a_lack=bool(_ABOUT_A_LACK.search(said)),
    )


def _names(message: str) -> tuple[str, ...]:
    """The places that a message cites are left out."""
    message = re.sub(
        r"(?m)^CMake Error at .*|^Call Stack.*|\S+:\d+(?::\d+)?:?(?: \(\w+\))?|\S*://\S+|(?<!\S)\.?/\S+|--\w+-",
        " ",
        message,
    )
    found = re.findall(r"[\w/+-]+\.h\b|[A-Za-z][A-Za-z0-9+]*(?:[-_.][A-Za-z0-9+]+)*", message[:2000])
    bare = [
        re.sub(r"(?i)[-_](?:dev|devel|librar\w+|libs?|include\w*|executable|found|dir)$", "", word)
        for word in found
    ]
    return tuple(dict.fromkeys(word for word in bare if len(word) > 1 and word.lower() not in ORDINARY_WORDS))[:40]
