"""Something that a build asks for."""

from __future__ import annotations

import re
from typing import Literal

from msgspec import Struct

Kind = Literal[
    "header",  # as in #include: "openssl/ssl.h"
    "library",  # as after -l: "ssl"
    "pkg-config",  # a module: "libssl"
    "cmake",  # as in find_package: "OpenSSL"
    "program",
    "python",  # a module, as imported
    "perl",  # a module's file: "XML/Parser.pm"
    "m4",  # an Autoconf macro
    "fortran",  # a module
    "file",  # an absolute path, or the end of one
    "name",  # what a check looked for, which may be any of the above
    "word",  # from a message: such a name, or plain English
]

_DESCRIPTIONS: dict[Kind, str] = {
    "library": "-l{}",
    "pkg-config": "{}.pc",
    "cmake": "find_package({})",
    "program": "the program {}",
    "python": "the Python module {}",
    "m4": "the macro {}",
    "fortran": "the Fortran module {}",
    "word": "{}, which an error names",
}


class Need(Struct, frozen=True):
    kind: Kind
    name: str

    def __str__(self) -> str:
        return _DESCRIPTIONS.get(self.kind, "{}").format(self.name)


def pkg_config_needs(modules: str) -> list[Need]:
    """The needs in a list such as "glib-2.0 >= 2.40, zlib". Words that hold a variable are left out."""
    words = re.sub(r"\s*(?:[<>!]?=|[<>])\s*[^\s,;]+", " ", modules).replace(",", " ").replace(";", " ").split()
    return [Need("pkg-config", word) for word in words if re.fullmatch(r"[A-Za-z][\w.+-]*", word)]
