"""The captured command and its variables, as they will be in the container."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec import Struct

from labs.authoring.capture.workspace import Workspace
from labs.compilers import DRIVER, driver_name
from labs.model.plan import SOURCE_DIR
from labs.privacy.redact import redact
from labs.privacy.secrets import SHORTEST, holds_secret, is_secret_variable, looks_random, secrets_in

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
_COMPILER = re.compile(rf"(?<![^= ])(?:[^\s=]*/)?(?:(?:\w+-){{1,2}}linux-\w+-)?{DRIVER}(?= |$)")
_OF_THE_HOST = re.compile(
    rf"(?:^|[=:, ]|-[ILBFT]|-i[a-z]+)/(?!{SOURCE_DIR[1:]}\b|usr/(?!local)|bin/|tmp\b|dev/)\w"
)
# A word, together with the option before it if it is that option's argument.
_WITH_ITS_OPTION = re.compile(
    r"(?:(?:-Xlinker +|-Wl,)(?:-rpath|-rpath-link|-[LRT]) +)?"
    r"(?:(?:-[ILBFT]|-i[a-z]+|-X[a-z]+|-rpath|-ccbin|--(?:sysroot|include|gcc-toolchain|compiler-bindir)) +)?\S+"
)
_MOST_READ = 2**20


class Variables(Struct, frozen=True):
    """The user's variables that bear on a command, with the values that they would have in the container."""

    settings: dict[str, str]
    """Well-known build settings, which a recipe always gets."""
    others: dict[str, str]
    """Those that the project names or asks for. A recipe gets one only if a try shows that it is needed."""
    secrets: set[str]
    """The values that must be redacted wherever they appear."""


def portable(workspace: Workspace, word: str) -> str:
    """Rewrite a word with the container's paths, and its compilers by their plain names."""
    word = re.sub(r"(?<![^= ])(?:[^\s=]*/)?s?ccache ", "", workspace.translated(word))
    is_choice = re.match(r"(?:-D)?\w*(?:CC|CXX|FC|COMPILER)(?::\w+)?=", word)
    return _with_plain_compilers(word) if is_choice else word


def _with_plain_compilers(text: str) -> str:
    return _COMPILER.sub(lambda found: driver_name(found[0]) or found[0], text)


def script_of(workspace: Workspace, command: Sequence[str], differences: list[str]) -> str:
    program, *arguments = (portable(workspace, word) for word in command)
    if not program.startswith((SOURCE_DIR, ".")) and (os.path.isabs(program) or _COMPILER.fullmatch(program)):
        program = _with_plain_compilers(os.path.basename(program))
    script = shlex.join([program, *arguments])
    if (hidden := redact(script)) != script:
        differences.append(
            "The command holds a secret or a personal name, for which the recipe has a placeholder."
        )
        script = shlex.join(map(redact, [program, *arguments])) if "'" not in script else hidden
    folder = workspace.relative(workspace.here) or "."
    return script if folder == "." else f"mkdir -p {shlex.quote(folder)} && cd {shlex.quote(folder)}\n{script}\n"


def options_of(workspace: Workspace, options: Iterable[str], differences: list[str]) -> list[str]:
    """Keep the options of a configure command that mean something on another machine."""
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
) -> Variables:
    """Sort the environment, given the project's files that were `read` and what its programs `asked` for."""
    named = set(asked)
    for path in read:
        if path.is_file() and path.stat().st_size <= _MOST_READ and os.access(path, os.R_OK):
            text = path.read_text(encoding="utf-8", errors="replace")
            named |= {first or second for first, second in _READS_VARIABLE.findall(text)}
    found = Variables({}, {}, set())
    for name, given in sorted(os.environ.items()):
        is_setting = bool(_FOR_BUILDS.fullmatch(name))
        is_used = bool(given) and (is_setting or name in named) and not _PERSONAL.fullmatch(name)
        if secrets := {given} if is_secret_variable(name, given) else secrets_in(given):
            # A plain word in a variable that the build never names is in its output only by chance.
            found.secrets.update(each for each in secrets if is_used or looks_random(os.fsencode(each)))
            differences += [f"${name} is left out, for it holds a secret."] * is_used
        elif is_used and (value := _without_host_paths(workspace, name, given, differences)):
            (found.settings if is_setting else found.others)[name] = value
    for table in (found.settings, found.others):
        for name in [
            name for name, value in table.items() if any(each in value for each in _telling(found.secrets))
        ]:
            differences.append(f"${name} is left out, for it holds a secret.")
            del table[name]
    return found


def _telling(secrets: Iterable[str]) -> list[str]:
    return [secret for secret in secrets if len(secret) >= SHORTEST]


def _without_host_paths(workspace: Workspace, name: str, given: str, differences: list[str]) -> str:
    value = portable(workspace, f"{name}={given}").partition("=")[2]
    joint, parts = (":", value.split(":")) if name.endswith("PATH") else (" ", _WITH_ITS_OPTION.findall(value))
    kept = [
        part
        for part in parts
        if not _OF_THE_HOST.search(part) and redact(part) == part and not part.startswith("--jobserver")
    ]
    if kept == parts:
        return value
    if name != "MAKEFLAGS":
        differences.append(f"${name} names places on this machine, which are left out.")
    return joint.join(kept)
