"""The captured command and its variables, as they will be in the container."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path

from labs.authoring.capture.workspace import Workspace
from labs.model.plan import SOURCE_DIR
from labs.privacy.redact import redact
from labs.privacy.secrets import holds_secret

_FOR_BUILDS = re.compile(
    r"CC|CXX|FC|CPP|(?:C|CXX|CPP|LD|F|FC|AS|CUDA|NVCC|RUST|MAKE)FLAGS|LDLIBS|LIBS|CUDAARCHS|TZ|SOURCE_DATE_EPOCH"
    r"|CMAKE_(?:BUILD_TYPE|GENERATOR|POLICY_VERSION_MINIMUM)|[A-Z]{1,2}SAN_OPTIONS|(?:OMP|GTEST|MALLOC)_\w+"
    r"|GLIBC_TUNABLES|CPATH|C(?:PLUS)?_INCLUDE_PATH|(?:LD_)?LIBRARY_PATH|PKG_CONFIG_PATH|PYTHONPATH"
)
# These describe the user or the session. The container has its own.
_PERSONAL = re.compile(
    r"HOME|PATH|USER(?:NAME)?|LOGNAME|(?:OLD)?PWD|SHELL|SHLVL|TERM\w*|HOST(?:NAME)?|DISPLAY|TMPDIR|TE?MP|LANG\w*|MAIL"
    r"|EDITOR|VISUAL|PAGER|COLUMNS|LINES|_|NAME|EMAIL|PS\d|IFS|(?:LC|XDG|SSH|GIT|LAB|DBUS|GPG|LS|SUDO|BASH|CONDA)_\w+"
    r"|(?i:\w*proxy)|LD_PRELOAD"
)
_READS_VARIABLE = re.compile(
    r"""(?:\$[({]?|ENV\{|(?:getenv|environ(?:\.get)?) ?[(\[] ?["']|ifn?def )([A-Za-z_]\w+)|^(\w+) *[?+]=""",
    re.MULTILINE,
)
_COMPILER = re.compile(
    r"(?P<before>^|[= ])(?:[^\s=]*/)?(?:\w+-linux-\w+-)?"
    r"(?P<name>gcc|g\+\+|cc|c\+\+|clang(?:\+\+)?|gfortran)(?:-[\d.]+)?(?= |$)"
)
_OF_THE_HOST = re.compile(rf"(?:^|[=:, ]|-[ILB])/(?!{SOURCE_DIR[1:]}\b|usr/(?!local)|bin/|tmp\b|dev/)\w")
_MOST_READ = 2**20


def portable(workspace: Workspace, word: str) -> str:
    """With the container's paths, and its compilers by their plain names."""
    word = re.sub(r"(?<![^= ])(?:[^\s=]*/)?s?ccache ", "", workspace.translated(word))
    is_choice = re.match(r"(?:-D)?\w*(?:CC|CXX|FC|COMPILER)(?::\w+)?=", word)
    return _COMPILER.sub(r"\g<before>\g<name>", word) if is_choice else word


def script_of(workspace: Workspace, command: Sequence[str], differences: list[str]) -> str:
    program, *arguments = (portable(workspace, word) for word in command)
    if not program.startswith((SOURCE_DIR, ".")) and (os.path.isabs(program) or _COMPILER.fullmatch(program)):
        program = _COMPILER.sub(r"\g<name>", os.path.basename(program))
    script = shlex.join([program, *arguments])
    if (hidden := redact(script)) != script:
        differences.append(
            "The command holds a secret or a personal name, for which the recipe has a placeholder."
        )
        script = shlex.join(map(redact, [program, *arguments])) if "'" not in script else hidden
    folder = workspace.relative(workspace.here) or "."
    return script if folder == "." else f"mkdir -p {shlex.quote(folder)} && cd {shlex.quote(folder)}\n{script}\n"


def options_of(workspace: Workspace, options: Iterable[str], differences: list[str]) -> list[str]:
    """Those of a configure command that mean something on another machine."""
    kept = []
    for option in (portable(workspace, each) for each in options):
        name, _, value = option.partition("=")
        if _OF_THE_HOST.search(value) or holds_secret(name.lstrip("-D"), value) or redact(option) != option:
            differences.append(
                f"The option {name} is left out, for it is private or names a place on this machine."
            )
        else:
            kept.append(option)
    return kept


def variables_of(
    workspace: Workspace, read: Iterable[Path], asked: Iterable[str], differences: list[str]
) -> dict[str, str]:
    """The well-known ones, those that its programs `asked` for, and those named in the project's files `read`."""
    named = set(asked)
    for path in read:
        if path.is_file() and path.stat().st_size <= _MOST_READ and os.access(path, os.R_OK):
            text = path.read_text(encoding="utf-8", errors="replace")
            named |= {first or second for first, second in _READS_VARIABLE.findall(text)}
    found = {}
    for name, given in sorted(os.environ.items()):
        if not given or not (_FOR_BUILDS.fullmatch(name) or name in named) or _PERSONAL.fullmatch(name):
            continue
        value = portable(workspace, f"{name}={given}").partition("=")[2]
        if holds_secret(name, value):
            differences.append(f"${name} is left out, for it holds a secret.")
            continue
        joint = ":" if name.endswith("PATH") else " "
        parts = value.split(joint)
        kept = [part for part in parts if not _OF_THE_HOST.search(part) and redact(part) == part]
        kept = [part for part in kept if not part.startswith("--jobserver")]
        if kept != parts and name != "MAKEFLAGS":
            differences.append(f"${name} names places on this machine, which are left out.")
        if joint.join(kept).strip():
            found[name] = joint.join(kept)
    return found
