"""Who and where the sender is: the user name, the host name and the home folder."""

from __future__ import annotations

import contextlib
import getpass
import os
import re
import socket
import sys
from collections.abc import Iterable
from pathlib import Path

from labs.model.plan import HOME_DIR, SOURCE_DIR, TOOLS_DIR, USER
from labs.privacy.rule import Rule

USER_NAME = "your user name"

# Many machines and accounts are called so, and build logs use these as plain words.
_COMMON_NAMES = frozenset(
    """admin administrator alpine apple arch azureuser bill build builder buildkitsandbox centos circleci clang
    client cloud cmake code codespace compute cuda debian default demo desktop developer devel docker ec2-user
    error fedora frank gitlab grant guest home host jenkins laptop linux local localhost login main make mark
    master node nobody nvidia owner pass python root runner runneradmin sandbox server source system test tester
    ubuntu user vagrant vscode will windows work worker workstation""".split()  # noqa: SIM905
)
_SHORTEST_NAME = 4


def personal_rules(folders: Iterable[Path] = ()) -> list[Rule]:
    """Rules for this user on this machine, and for other `folders` of the host's, longer matches first."""
    home, host = Path.home(), socket.gethostname()
    users = sorted(_user_names(home) - {USER})
    hosts = [name for name in dict.fromkeys((host, host.partition(".")[0])) if name]
    rules = [
        _path("a folder of this machine's", folder, b"/path", identifies=False)
        for folder in folders
        if len(folder.parts) > 2 and not folder.is_relative_to(SOURCE_DIR) and not folder.is_relative_to(TOOLS_DIR)
    ]
    for path in dict.fromkeys((home, home.resolve())):
        if len(path.parts) > 1 and path.as_posix() not in (HOME_DIR, SOURCE_DIR, "/tmp"):
            identifies = len(path.parts) > 2 and home.name.lower() not in _COMMON_NAMES
            rules.append(_path("your home folder", path, b"/home/user", identifies=identifies))
    for user in users:
        identifies = user.lower() not in _COMMON_NAMES
        in_path = rb"(?:(?<=/home/)|(?<=[/\\]Users[/\\])|(?<=\\Users\\\\))"
        rules.append(_word("your home folder", user, b"user", identifies=identifies, after=in_path))
        rules += [
            _word("your user and host name", f"{user}@{name}", b"user@host", identifies=identifies)
            for name in hosts
        ]
    rules += [_word("your host name", name, b"host") for name in hosts if _is_telling(name)]
    return rules + [_word(USER_NAME, name, b"user") for name in users if _is_telling(name)]


def _user_names(home: Path) -> set[str]:
    names = {os.environ.get(variable) for variable in ("USER", "LOGNAME", "USERNAME", "SUDO_USER")}
    with contextlib.suppress(KeyError, OSError):
        names.add(getpass.getuser())
        if sys.platform != "win32":
            import pwd

            names.add(pwd.getpwuid(os.getuid()).pw_name)
    if home.parent.name in ("home", "Users"):
        names.add(home.name)
    return {name for name in names if name}


def _is_telling(name: str) -> bool:
    """Whether the word, wherever it stands, is likely to mean this user or this machine."""
    return len(name) >= _SHORTEST_NAME and name.lower() not in _COMMON_NAMES and not name.isdigit()


def _word(what: str, name: str, new: bytes, *, identifies: bool = True, after: bytes = b"(?<![a-z0-9])") -> Rule:
    word = os.fsencode(name)
    pattern = re.compile(b"(?i)%s%s(?![a-z0-9])" % (after, re.escape(word)))
    return Rule(what, pattern, new, (word.lower(),), identifies=identifies)


def _path(what: str, path: Path, new: bytes, *, identifies: bool) -> Rule:
    """A rule for a path with either slash, doubled or not. A short one such as /root must start the path."""
    parts = [os.fsencode(part) for part in re.split(r"[/\\]", str(path))]
    start = rb"(?:(?<![\w.})])|(?<=-[A-Za-z]))" if len(path.parts) < 3 else b""
    pattern = re.compile(start + rb"(?:/|\\{1,2})".join(map(re.escape, parts)) + rb"(?![\w-]|\.\w)")
    return Rule(what, pattern, new, (parts[-1].lower(),), identifies=identifies)
