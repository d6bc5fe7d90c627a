"""What counts as private: who and where the sender is, and what looks like a secret."""

from __future__ import annotations

import contextlib
import getpass
import os
import re
import socket
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from labs.model.plan import HOME_DIR


@dataclass(frozen=True)
class Rule:
    what: str
    pattern: re.Pattern[bytes]
    replacement: bytes
    is_secret: bool = False
    identifies: bool = True
    """False for a path such as /root, which is replaced in text but is no reason to stop."""


REDACTED = b"REDACTED"

# Many machines and accounts are called so, and build logs use these as plain words.
_COMMON_NAMES = frozenset(
    """admin administrator alpine apple arch azureuser bill build builder buildkitsandbox centos circleci clang
    client cloud cmake code codespace compute cuda debian default demo desktop developer devel docker ec2-user
    error fedora frank gitlab grant guest home host jenkins laptop linux local localhost login main make mark
    master node nobody nvidia owner pass python root runner runneradmin sandbox server source system test tester
    ubuntu user vagrant vscode will windows work worker workstation""".split()  # noqa: SIM905
)
_SHORTEST_NAME, _SHORTEST_SECRET = 4, 6

_SECRET_FILE = re.compile(
    rb"""(?ix) (?:^|/) (?:
        \.env(?:rc)? | \.env\.(?!example$|sample$|template$|dist$)[^/]+ | [^/]+\.env
      | [._]netrc | \.pypirc | \.npmrc | \.pgpass | \.htpasswd | \.git-credentials | \.(?:bash|zsh)_history
      | id_(?:rsa|dsa|ecdsa|ed25519)(?:_sk)? | [^/]+\.(?:key|p12|pfx|jks|keystore|kdbx|ppk|tfstate)
      | credentials | (?:credentials|secrets?)\.(?:json|toml|ya?ml|txt|ini)
      | \.docker/config\.json | \.kube/config | \.(?:ssh|aws|gnupg|hg|svn)/.+
    ) $"""
)
_SECRET_NAME = re.compile(
    r"(?i)(?:TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|_AUTH|_PAT|(?:DB|SQL|USER|ADMIN|PROXY)_(?:PASS|PWD)"
    r"|(?:API|ACCESS|PRIVATE|SECRET|LICEN[CS]E|SIGNING|DEPLOY|AUTH|SSH)[_-]?KEY)$"
)
_NO_SECRET = re.compile(r"(?i)on|off|yes|no|true|false|\d{0,3}")
_VALUE = r"""(?:"([^"\n$]+)"|'([^'\n]+)'|([^\s"'$`;&|()]+))"""
_SETTING = re.compile(r"""\b([\w.-]{1,100})["']?[ \t]*[=:][ \t]*""" + _VALUE)
# Narrower, since a script may hold a program's text, in which `token=next` is no secret.
_ARGUMENT = re.compile(r"\b([A-Z][A-Z0-9_]{0,100}|(?<=--)[a-z-]{1,100})=" + _VALUE)

SHAPES = (
    Rule(
        "a private key",
        re.compile(
            rb"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
            rb"(?:(?s:.){0,16384}?-----END [A-Z ]{0,40}-----|(?:\s+[\w+/=]{8,})+)"
        ),
        REDACTED,
        is_secret=True,
    ),
    Rule(
        "an access token",
        re.compile(
            rb"(?:gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}|xox[abprs]-[\w-]{20,}"
            rb"|\b(?:AKIA|ASIA)[A-Z0-9]{16}\b|\bAIza[\w-]{35}\b|\bhf_[A-Za-z0-9]{34}\b|\bpypi-AgE[\w-]{50,}"
            rb"|\bsk-(?:ant|proj)-[\w-]{30,}|(?<=Authorization: Bearer )[\w.~+/=-]{16,})"
        ),
        REDACTED,
        is_secret=True,
    ),
    # A script's own ${VARIABLE} is no secret, and neither is the user "git".
    Rule("a password in a URL", re.compile(rb"://[^/\s\"'<>$:\0]*:[^/\s\"'<>$\0]+@"), b"://", is_secret=True),
    Rule(
        "a user in a URL",
        re.compile(rb"://(?!git@)[^/\s\"'<>$:\0]+@"),
        b"://",
        is_secret=True,
        identifies=False,
    ),
    Rule(
        "a token in a URL",
        re.compile(
            rb"(?i)(?<=[?&])[\w-]{0,30}(?:token|key|secret|password|signature|sig|credential|auth)=[\w%.~+/=-]{6,}"
        ),
        b"token=" + REDACTED,
        is_secret=True,
        identifies=False,
    ),
)


def is_secret_file(path: bytes) -> bool:
    return bool(_SECRET_FILE.search(path))


def is_secret_variable(name: str, value: str) -> bool:
    return bool(_SECRET_NAME.search(name)) and not _NO_SECRET.fullmatch(value)


def secrets_in_script(text: str) -> Iterator[str]:
    for found in _ARGUMENT.finditer(text):
        if is_secret_variable(found[1], value := found[2] or found[3] or found[4]):
            yield value


def secrets_in_file(text: str) -> Iterator[str]:
    """What a file of secrets holds, without plain settings such as MODE=release."""
    for found in _SETTING.finditer(text):
        value = found[2] or found[3] or found[4]
        looks_random = len(value) >= 12 and re.search(r"\d", value) and re.search("[A-Za-z]", value)
        if looks_random or is_secret_variable(found[1], value):
            yield value
    yield from re.findall(r"(?m)^[\w+/-]{16,}={0,2}(?=\r?$)", text)
    yield from re.findall(r"\bpassword\s+(\S+)", text)


def secret_rules(values: Iterable[str]) -> list[Rule]:
    """A value that is too short would also be found where it is no secret."""
    long = sorted({value for value in values if len(value) >= _SHORTEST_SECRET}, key=lambda v: (-len(v), v))
    pattern = b"|".join(re.escape(value.encode(errors="replace")) for value in long)
    return [Rule("a secret's value", re.compile(pattern), REDACTED, is_secret=True)] if long else []


def personal_rules(folders: Iterable[Path] = ()) -> list[Rule]:
    """For this user on this machine, and for other `folders` of the host's. Longer matches come first."""
    home = Path.home()
    users, host = sorted(_user_names(home)), socket.gethostname()
    rules = [
        Rule("a folder of this machine's", _path(str(folder)), b"/path", identifies=False)
        for folder in folders
        if len(folder.parts) > 2
    ]
    for path in dict.fromkeys(map(str, (home, home.resolve()))):
        if len(Path(path).parts) > 1 and path not in (HOME_DIR, "/tmp", "/src"):
            is_telling = len(Path(path).parts) > 2 and home.name.lower() not in _COMMON_NAMES
            rules.append(Rule("your home folder", _path(path), b"/home/user", identifies=is_telling))
    hosts = list(dict.fromkeys((host, host.partition(".")[0])))
    for user in users:
        if user != "lab":  # the container's own
            name = re.escape(os.fsencode(user))
            pattern = rb"(?i)(?:(?<=/home/)|(?<=[/\\]Users[/\\])|(?<=\\Users\\\\))%s(?![\w.-])" % name
            rules.append(Rule("your home folder", re.compile(pattern), b"user", identifies=_is_telling(user)))
        if host:
            pair = _word(f"{user}@{hosts[-1]}")
            rules += [] if "." in host else [Rule("your user and host name", pair, b"user@host")]
    rules += [Rule("your host name", _word(name), b"host") for name in hosts if _is_telling(name)]
    return rules + [Rule("your user name", _word(name), b"user") for name in users if _is_telling(name)]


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


def _word(name: str) -> re.Pattern[bytes]:
    return re.compile(rb"(?i)(?<![a-z0-9])%s(?![a-z0-9])" % re.escape(os.fsencode(name)))


def _path(path: str) -> re.Pattern[bytes]:
    """With either slash, doubled or not; as an option's value too, but not as the end of a longer path."""
    parts = (re.escape(os.fsencode(part)) for part in re.split(r"[/\\]", path))
    start = rb"(?:(?<![\w.])|(?<=-[A-Za-z]))" if len(Path(path).parts) < 3 else b""
    return re.compile(start + rb"(?:/|\\{1,2})".join(parts) + rb"(?![\w-]|\.\w)")
