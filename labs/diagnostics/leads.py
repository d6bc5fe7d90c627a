"""What a failure's words point to. A lead decides what is tried first, and never an answer."""

from __future__ import annotations

import itertools
import re
from pathlib import Path

from msgspec import Struct

from labs.diagnostics.reader import read_log

# A warning that has become an error. These two are as often about a library that has changed.
_STRICTER = r"\[-w(?!\S*(?:deprecated|implicit-function))"
_SIGNS = {
    "gcc": rf"internal compiler error|\b(?:gnu|gcc) version|/include/c\+\+/|{_STRICTER}",
    "clang": rf"clang frontend command failed|\bclang version|{_STRICTER}",
    "cuda": r"\b(?:nvcc|ptxas|nvlink|cub)\b|cuda|thrust|\.cuh?\b",
    "cmake": r"cmakelists\.txt|\.cmake\b|cmake error",
    "make": r"no rule to make target|missing separator|recipe commences|unterminated call|prerequisites cannot",
    "meson": r"meson\.build",
    "python": r"\.py\b|python|\b_?py[a-z]*_[a-z]",
    "msvc": r"\b(?:c|lnk)\d{4}\b",
    "binutils": r"assembler messages|no such instruction|\brelocation\b|\bdwarf error",
    # Its own files, and what its releases are known to have removed or changed.
    "glibc": r"\bglibc|/sysroot/|\b(?:min)?sigstksz\b|pthread_stack_min|sys_(?:siglist|errlist|nerr)|\bgettid\b"
    r"|sys/(?:sysctl|sysmacros|ustat)\.h|\brpc/|\bstrlc(?:py|at)\b|__malloc_hook|\bstime\b",
}
_IN_EVERY_LOG = ("ninja", "bash", "c", "stdc++", "pkg")
_LACKS_A_NAME = (
    r"undefined (?:reference|symbol)|undeclared|implicit declaration|not (?:been )?declared|no member"
    r"|does not name a type|unknown type name"
)


class Leads(Struct, frozen=True):
    words: str
    """The first errors and the lines that follow them, in lower case."""

    def point_to(self, package: str) -> bool:
        """Whether they show a sign of a tool, or a package's name: libxml2-dev is in `libxml/tree.h`."""
        stem = re.sub(r"^lib|[\d.]*(?:-.*)?$", "", package)
        if package not in _SIGNS and (len(stem) < 2 or stem in _IN_EVERY_LOG):
            return False
        return bool(re.search(_SIGNS.get(package) or rf"(?:\b|lib|open|_)(?!glibc){re.escape(stem)}", self.words))

    @property
    def in_system_header(self) -> bool:
        return bool(re.search(r"/usr/include/(?!c\+\+)", self.words))

    @property
    def lacks_a_name(self) -> bool:
        """Whether a function or a type is gone, as when a library drops it."""
        return bool(re.search(_LACKS_A_NAME, self.words))

    @property
    def flag(self) -> str | None:
        """How the flag starts that makes a failure of this kind possible."""
        if re.search(r"sanitizer|runtime error: ", self.words):
            return "-fsanitize="
        return "-Werror" if "[-werror" in self.words else None


def read_leads(log: Path) -> Leads:
    findings = read_log(log)
    words = [text for e in findings.errors[:5] for text in (e.message, e.file, e.excerpt, e.code) if text]
    if first := next((error.log_line for error in findings.errors if error.log_line), None):
        with open(log, errors="replace") as lines:
            # A compiler's notes say which header is involved. A command line names every library, guilty or not.
            words += [line for line in itertools.islice(lines, first - 1, first + 12) if " -o " not in line]
    return Leads("\n".join(words or findings.tail).lower())
