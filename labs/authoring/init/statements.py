"""What a project's CI files say that it needs. They only propose: nothing in them is run."""

from __future__ import annotations

import re
from collections.abc import Iterator

from labs.buildsystems.files import Files
from labs.buildsystems.system import BuildSystem

_CI_FILES = (
    r"^(?:\.(?:github|forgejo|gitea)/workflows/[^/]+|\.circleci/config|\.builds/[^/]+"
    r"|\.(?:gitlab-ci|travis|cirrus|drone|woodpecker)|azure-pipelines)\.ya?ml$|^\.?ci/[^/]+\.(?:sh|ya?ml)$"
)
_INSTALLS = re.compile(r"\bapt(?:-get)?(?: +-\S+)* +install\b([^\n;&|]*)|\bpackages:[ \t]*((?:\n[ \t]*- .*)+|.*)")
# The recipe has its own compilers and build tools, and builds neither documents nor for other machines.
_UNWANTED = re.compile(
    r"gcc|g\+\+|clang|llvm|lld|^lib(?:std)?c\+\+|^libc6|cmake|ninja|meson|^make$|ccache|multilib|cross|mingw|wine"
    r"|qemu|cuda|nvidia|valgrind|cov|doxygen|graphviz|^tex|sphinx|pandoc|cppcheck|jdk|^sudo$|^docker"
)
_PLAIN = re.compile(r"[\w=:+.,-]+")  # no variable, path or quotes
_OF_THEIR_MACHINE = re.compile(r"(?i)compiler|toolchain|build_?type|sanitiz|[aumt]san|cov|fuzz|flags|valgrind|osx")


def is_wanted(package: str) -> bool:
    """Whether a package is worth a try that no error has asked for."""
    return not _UNWANTED.search(package)


def ci_packages(files: Files) -> dict[str, str]:
    """The Debian packages that they install, each with a file that does."""
    return {
        word: path
        for path, text in _ci_files(files)
        for lists in _INSTALLS.findall(text)
        for word in re.split(r"[\s,\[\]\"']+", " ".join(lists))
        if re.fullmatch(r"[a-z0-9][a-z0-9.+-]+", word) and is_wanted(word)
    }


def ci_options(files: Files, system: BuildSystem) -> list[tuple[str, tuple[str, ...]]]:
    """Each set of options that the CI files give this build system, with a file that does."""
    found: dict[tuple[str, ...], str] = {}
    for path, text in _ci_files(files) if system.option else ():
        for rest in re.findall(rf"(?m){system.call}([^\n;&|]*)", text):
            words = [word for word in re.sub(r"(?<= -D) ", "", f" {rest}").split() if _PLAIN.fullmatch(word)]
            options = [each for each in words if re.fullmatch(system.option, each)]
            found.setdefault(tuple(each for each in options if not _OF_THEIR_MACHINE.search(each)), path)
    return [(path, options) for options, path in found.items() if options]


def _ci_files(files: Files) -> Iterator[tuple[str, str]]:
    """The CI files, with each command on one line. A line that starts with an option continues the last."""
    for path in files.matching(_CI_FILES):
        yield path, re.sub(r"\\\n|\n[ \t]*(?=--?\w)", " ", files.code(path))
