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

from labs.model.plan import HOME_DIR, SOURCE_DIR, TOOLS_DIR, USER


@dataclass(frozen=True)
class Rule:
    what: str
    pattern: re.Pattern[bytes]
    replacement: bytes
    clues: tuple[bytes, ...]
    """In lower case. Every match holds one, and looking for them is many times quicker than the pattern."""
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

_TOKENS = {
    **{f"gh{kind}_": "[A-Za-z0-9]{30,}" for kind in "pousr"},
    **{f"xox{kind}-": r"[\w-]{20,}" for kind in "abprs"},
    **dict.fromkeys(("github_pat_", "glpat-", "pypi-AgE", "sk-ant-", "sk-proj-"), r"[\w-]{20,}"),
    **dict.fromkeys(("AKIA", "ASIA"), r"[A-Z0-9]{16}\b"),
    "AIza": r"[\w-]{35}\b",
    "hf_": r"[A-Za-z0-9]{34}\b",
    "Authorization: Bearer ": r"[\w.~+/=-]{16,}",
}
_QUERY_KEYS = ("token", "key", "secret", "password", "signature", "sig", "credential", "auth")


def _secret(what: str, pattern: str, clues: Iterable[str], new: bytes = REDACTED, *, stops: bool = True) -> Rule:
    lowered = tuple(clue.encode(errors="replace").lower() for clue in clues)
    return Rule(what, re.compile(pattern.encode(errors="replace")), new, lowered, True, stops)


SHAPES = (
    _secret(
        "a private key",
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
        r"(?:(?s:.){0,16384}?-----END [A-Z ]{0,40}-----|(?:\s+[\w+/=]{8,})+)",
        ["private key"],
    ),
    _secret("an access token", rf"(?<![A-Za-z0-9])(?:{'|'.join(map(''.join, _TOKENS.items()))})", _TOKENS),
    # A script's own ${VARIABLE} is no secret, and neither is the user "git".
    _secret("a password in a URL", r"://[^/\s\"'<>$:\0]*:(?!\$)[^/\s\"'<>\0]+@", ["://"], b"://"),
    _secret("a user in a URL", r"://(?!git@)[^/\s\"'<>$:\0]+@", ["://"], b"://", stops=False),
    _secret(
        "a token in a URL",
        rf"(?i)(?<=[?&])[\w-]{{0,30}}(?:{'|'.join(_QUERY_KEYS)})=[\w%.~+/=-]{{6,}}",
        [f"{key}=" for key in _QUERY_KEYS],
        b"token=" + REDACTED,
        stops=False,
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
    return [_secret("a secret's value", "|".join(map(re.escape, long)), long)] if long else []


def personal_rules(folders: Iterable[Path] = ()) -> list[Rule]:
    """For this user on this machine, and for other `folders` of the host's. Longer matches come first."""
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
        rules += [_word("your user name", f"{user}@{name}", b"user@host", identifies=identifies) for name in hosts]
    rules += [_word("your host name", name, b"host") for name in hosts if _is_telling(name)]
    return rules + [_word("your user name", name, b"user") for name in users if _is_telling(name)]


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
    """With either slash, doubled or not. A short one such as /root does not count at the end of a longer path."""
    parts = [os.fsencode(part) for part in re.split(r"[/\\]", str(path))]
    start = rb"(?:(?<![\w.})])|(?<=-[A-Za-z]))" if len(path.parts) < 3 else b""
    pattern = re.compile(start + rb"(?:/|\\{1,2})".join(map(re.escape, parts)) + rb"(?![\w-]|\.\w)")
    return Rule(what, pattern, new, (parts[-1].lower(),), identifies=identifies)
