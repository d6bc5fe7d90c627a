"""Projects with a configure script, or with the Autoconf sources of one."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace

from labs.authoring.projects.make import test_target
from labs.authoring.projects.project import JOBS, Files, Project, inside
from labs.model.needs import Need, pkg_config_needs

_SCRIPTS = ("autogen.sh", "bootstrap.sh", "bootstrap", "buildconf", "autogen")
_PACKAGES = (
    (r"LT_INIT|PROG_LIBTOOL", "libtool"),
    (r"\bPKG_(?:CHECK|PROG|INSTALLDIR)", "pkgconf"),
    (r"AM_GNU_GETTEXT|AM_ICONV|AM_GLIB_GNU_GETTEXT", "gettext"),
    (r"AM_GNU_GETTEXT_(?:REQUIRE_)?VERSION", "autopoint"),
    (r"IT_PROG_INTLTOOL", "intltool"),
    (r"GTK_DOC_CHECK", "gtk-doc-tools"),
)
_TOKEN = re.compile(r"[\[\](),]|\w+|#.*")


def read_autotools(files: Files, folder: str) -> Iterator[Project]:
    """A release's own configure script comes first, then the ways to make one."""

    def path(name: str) -> str:
        return posixpath.join(folder, name)

    code = files.code(path("configure.ac")) or files.code(path("configure.in"))
    # In a folder that has been built in, the host's objects would pass for up to date.
    clean = "make clean && " if path("config.status") in files else ""
    steps = {"configure": "./configure", "build": f"{clean}make -j{JOBS}"}
    makefiles = (files.code(path(name)) for name in ("Makefile.am", "Makefile.in", "Makefile"))
    if any(re.search(r"\bTESTS\b|check-local", files.code(each)) for each in files.matching(r"\.am$")):
        steps["test"] = "make check VERBOSE=1"
    elif target := test_target(next(filter(None, makefiles), "")):
        steps["test"] = f"make {target}"
    name = re.search(r"AC_INIT\(\s*\[?([\w.+ -]+)\]?\s*,", code)

    def project(**first: str) -> Project:
        return Project(
            name=name[1].strip() if name else "",
            system="Autotools",
            steps={step: inside(folder, script) for step, script in {**first, **steps, **first}.items()},
            fortran=bool(re.search(r"(?m)^AC_PROG_(?:FC|F77)", code)),
            needs=list(_required(code)),
        )

    if script := next((path(name) for name in ("configure", "configure.sh") if path(name) in files), None):
        # Without pkg-config, a configure script passes over libraries that are there.
        uses_it = "pkg-config" in files.code(script)
        apt = {"pkgconf": "configure finds libraries with it"} if uses_it else {}
        yield replace(project(configure=files.command(script)), apt=apt)
    if code:
        apt = {"autoconf": "makes the configure script", "automake": "makes the configure script"}
        for pattern, package in _PACKAGES:
            if macro := re.search(rf"\w*(?:{pattern})\w*", code):
                apt[package] = f"for {macro[0]}"
        own = "".join(map(files.text, files.matching(r"\.m4$|configure\.(?:ac|in)$")))
        lacking = set(re.findall(r"(?m)^[ \t]*(AX_[A-Z0-9_]+)", code)) - set(
            re.findall(r"(?i)defun\w*\(\s*\[?(\w+)", own)
        )
        if lacking:
            apt["autoconf-archive"] = f"for {min(lacking)}"
        yield replace(project(bootstrap="autoreconf --force --install"), apt=apt)
        if script := next((path(name) for name in _SCRIPTS if path(name) in files), None):
            yield replace(project(bootstrap=f"NOCONFIGURE=1 {files.command(script)}"), apt=dict(apt))


def _required(code: str) -> Iterator[Need]:
    for macro, given in _unconditional(code):
        first, second, _, fourth = (*given, "", "", "", "")[:4]
        if macro == "PKG_CHECK_MODULES" and (not fourth or _stops(fourth)):
            yield from pkg_config_needs(second)
        elif macro == "AC_CHECK_LIB" and _stops(fourth) and "$" not in first:
            yield Need("library", first)
        elif macro in ("AC_CHECK_HEADER", "AC_CHECK_HEADERS") and _stops("".join(given[2:3])):
            yield from (Need("header", name) for name in first.split() if re.fullmatch(r"[\w/.+-]+", name))


def _stops(action: str) -> bool:
    return bool(re.match(r"AC_(?:MSG_)?(?:ERROR|FAILURE)", action))


def _unconditional(code: str) -> Iterator[tuple[str, list[str]]]:
    """The macro calls that are in no other call and no shell condition, with their arguments."""
    quotes = brackets = conditions = start = 0
    macro = ""
    arguments: list[str] = []
    for found in _TOKEN.finditer(re.sub(r"\bdnl\b.*", "", code)):
        token, text = found[0], found.string
        quotes += (token == "[") - (token == "]")
        if quotes:
            continue
        if not brackets:
            if token in ("if", "case", "fi", "esac") and text[found.start() - 1] in " \t\n;":
                conditions += 1 if token in ("if", "case") else -1
            elif token == "(":
                brackets, start, arguments = 1, found.end(), []
            else:
                macro = token
            continue
        brackets += (token == "(") - (token == ")")
        if not brackets or (brackets == 1 and token == ","):
            arguments.append(text[start : found.start()].strip("[] \t\n\\"))
            start = found.end()
        if not brackets and not conditions:
            yield macro, arguments
