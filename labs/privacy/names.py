"""Whether the name of a variable, option or key says that its value is a secret."""

from __future__ import annotations

import enum
import functools
import re


class Secrecy(enum.IntEnum):
    NONE = 0
    POSSIBLE = 1
    """As for STRIPE_KEY, which is a secret if its value looks like one."""
    CERTAIN = 2


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


CLUES = (
    "pass",
    "token",
    "secret",
    "key",
    "auth",
    "pwd",
    "cred",
    "_pat",
    "_pw",
    "cookie",
    "webhook",
    "jwt",
    "bearer",
)
"""Every secret's name holds one."""

_PASSWORDS = ("password", "passwd", "passphrase", "storepass", "keypass", "sshpass", "dbpass")
_ENDINGS = (
    *_PASSWORDS,
    "secret",
    "token",
    "apikey",
    "accesskey",
    "secretkey",
    "credential",
    "credentials",
    "creds",
)
_SHORT = _set("pass pwd pw auth pat cookie webhook jwt bearer secrets")
_KINDS_OF_KEY = _set(
    "access account api app auth client crypt deploy encryption licence license master private secret signing ssh"
)
_ACCOUNTS = _set("admin db ftp login mysql proxy root smtp sql user")
# As in HAVE_GETPASSPHRASE, LLVM_PASS and CACHE_KEY.
_SWITCHES = _set("allow ask disable enable has have is max min need no num require skip use without")
_HARMLESS = _set(
    """after before cache compiler expect expected first foreign function gcc gpg last llvm lto map module
    must next opt optimizer pgo primary pub public render second should single sort test tests will"""
)
# As in next_token, which a lexer has.
_LEXERS = _set("bos cancel cancellation cur current end eof eos first last lex next pad peek prev start stop unk")
# As in TOKEN_FILE and token.c.
_ABOUT = _set(
    """algo algorithm buffer bytes c callback cb cc cmd command count cpp cxx dir enabled endpoint env error expiry
    field file files fmt format func go h header helper hpp id index js kind len length lib limit list log manager
    max method min mode name names o path policy prefix prompt provider py re regex required rs scope server sh
    size sock socket source stdin store support timeout ttl txt type types uri url user username var
    version"""
)


@functools.lru_cache(4096)
def secrecy(name: str) -> Secrecy:
    name = re.sub(r"^-[DP](?=\w)", "", name)
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]
    places = [at for at, word in enumerate(words) if word.endswith(_ENDINGS) or word in _SHORT or word == "key"]
    if not places or words[0] in _SWITCHES:
        return Secrecy.NONE
    word, before, after = words[places[-1]], set(words[: places[-1]]), set(words[places[-1] + 1 :])
    if word == "webhook":
        return Secrecy.POSSIBLE
    if after & _ABOUT or (word == "token" and before & _LEXERS):
        return Secrecy.NONE
    if word == "token" and {"public", "key"} <= before:  # as in a Windows manifest
        return Secrecy.NONE
    if words[0] == "with":  # a switch of configure's, which may take a value too
        return Secrecy.POSSIBLE
    if word.endswith(_ENDINGS):  # TOKEN_PASTING is about tokens, and GITHUB_TOKEN_RO is one
        return Secrecy.POSSIBLE if word == "token" and after and not before else Secrecy.CERTAIN
    if before & (_KINDS_OF_KEY if word == "key" else _ACCOUNTS):
        return Secrecy.CERTAIN
    if before & _HARMLESS or (after and not before):
        return Secrecy.NONE
    return Secrecy.CERTAIN if before and not after and word != "key" and name.isupper() else Secrecy.POSSIBLE


def is_password(name: str) -> bool:
    """People choose these, so a plain word can be one."""
    return any(word in name.lower() for word in _PASSWORDS)
