"""Whether a file that would be sent is private, by its name and its content.

A project's own files, as committed or released, are full of keys and passwords that are there to be public.
So they are held to less than the files that the user has added or changed.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from labs.privacy.packed import packed_files
from labs.privacy.personal import USER_NAME
from labs.privacy.rule import Rule
from labs.privacy.scrub import Content, matches
from labs.privacy.secrets import ACCESS_TOKEN, PRIVATE_KEY, RULES, is_secret_variable, looks_random, secrets_in

_SMALL = 2**16
_SECRET_FILE = re.compile(
    rb"""(?ix) (?:^|/) (?:
        \.env(?:rc)? | \.env\.(?!example$|sample$|template$|dist$)[^/]+ | [^/]+\.env
      | [._]netrc | \.pypirc | \.npmrc | \.pgpass | \.htpasswd | \.git-credentials | \.\w+_history | \.s3cfg
      | id_(?:rsa|dsa|ecdsa|ed25519)(?:_sk)? | [^/]+\.(?:key|p12|pfx|jks|keystore|kdbx|ppk|tfstate|keytab)
      | credentials | (?:credentials|secrets?)\.(?:json|toml|ya?ml|txt|ini)
      | \.vault[_-]\w+ | \.?(?:api_?key|token)
      | \.docker/config\.json | \.kube/config | \.(?:ssh|aws|azure|gnupg|hg|svn)/.+
    ) $"""
)
_SETTINGS = re.compile(rb"(?i)(?:^|/)(?:\.env[^/]*|[^/]+\.env|\.npmrc|\.pypirc)$")
_PUBLIC = re.compile(
    rb"-----BEGIN (?:[A-Z0-9 ]*PUBLIC KEY|CERTIFICATE)|\A(?:(?:ssh|ecdsa)-[\w-]+ AAAA|untrusted comment: .*public)"
    rb"|\A(?:[\x98\xc6].|[\x99\xc6]..)\x04|\A\s*\Z",  # the last but one is OpenPGP's public key packet
    re.DOTALL,
)
_SAMPLE = re.compile(
    rb"""(?ix) (?:^|[/_.-]) (?: (?:unit|self)?test(?:s|ing|data|suite|cases?|[a-z]*(?=/))? | t(?=/) | specs?
    | regress(?:ion)? | fixtures? | examples? | samples? | demos? | docs? | documentation | man | tutorials?
    | fuzz\w* | corpus | bench(?:marks?)? | dummy | snakeoil ) (?:$|[/_.\d-])"""
)
_CODE_OR_PROSE = re.compile(
    rb"""(?ix) (?: \.(?: [ch](?:c|h|pp|xx)? | cuh? | in[cl] | f\d* | rs | go | py | p[lm] | rb | lua | tcl | [jt]s
    | java | cs | m4? | ac | y | l | md | rst | adoc | texi | html? | pod? | \d )
    | (?:^|/) (?: readme | news | change | configure ) [^/]* ) (?:\.in)? $"""
)
_PLACEHOLDER = re.compile(
    rb"(?i)pass|pwd|secret|token|example|sample|dummy|change|your|user|test|fake|foo|xxx|\.\.\.|1234|abcd|[$%{<]"
)


def is_secret_file(path: bytes) -> bool:
    return bool(_SECRET_FILE.search(path))


def secrets_in_file(path: bytes, content: Content) -> set[str]:
    """What a step may have printed of a file's secrets, without plain settings such as MODE=release."""
    text = _start(content).replace(b"\0", b"").decode(errors="replace")
    found = secrets_in(text)
    if is_secret_file(path):
        for name, value in re.findall(r"""\b([\w.-]{1,100})["']?[ \t]*[=:][ \t]*["']?([^\s"'$]+)""", text):
            if is_secret_variable(name, value) or (len(value) >= 12 and looks_random(value.encode())):
                found.add(value)
        found.update(re.findall(r"(?m)^[\w+/-]{16,}={0,2}(?=\r?$)", text), re.findall(r"\bpassword\s+(\S+)", text))
    return found


def concern(
    path: bytes, content: Content, rules: Sequence[Rule], *, is_upstream: bool, patched: Sequence[bytes] = ()
) -> str | None:
    """Why a file should not leave unasked, as the end of a sentence about it. `patched` is for a patch."""
    is_sample = is_upstream and bool(_SAMPLE.search(path))
    rules = [rule for rule in rules if rule.identifies and not (is_upstream and rule.what == USER_NAME)]
    if is_sample:
        rules = [rule for rule in rules if rule is ACCESS_TOKEN or rule not in RULES]
    elif is_secret_file(path) and _is_what_its_name_says(path, content, is_upstream):
        return "looks like a file of secrets"
    for rule, _ in matches(rules, path):
        return f"has {rule.what} in its name"
    is_lenient = is_upstream or all(
        _CODE_OR_PROSE.search(name) for name in set(patched) - {b"/dev/null"} or [path]
    )
    for rule, text in matches(rules, content):
        is_guess = rule in RULES and rule not in (PRIVATE_KEY, ACCESS_TOKEN)
        if not (is_guess and is_lenient) or _is_convincing(text):
            return f"holds {rule.what}"
    for name, data in packed_files(path, content) if isinstance(content, Path) and not is_upstream else ():
        if problem := concern(name, data, rules, is_upstream=bool(_SAMPLE.search(name))):
            return f"is an archive with a file that {problem}"
    return None


def _start(content: Content) -> bytes:
    if isinstance(content, bytes):
        return content[:_SMALL]
    with open(content, "rb") as file:
        return file.read(_SMALL)


def _is_what_its_name_says(path: bytes, content: Content, is_upstream: bool) -> bool:
    if _PUBLIC.search(_start(content)):  # a private key beside a certificate is found by its own shape
        return False
    return not (is_upstream and _SETTINGS.search(path)) or bool(secrets_in_file(path, content))


def _is_convincing(text: bytes) -> bool:
    """Whether a value is neither an identifier, an expression nor what a manual writes in a password's place."""
    value = text.removesuffix(b"@").rpartition(b":")[2]
    is_constant = re.fullmatch(rb"0x\w{1,18}|//.*|[A-Z]+_[A-Z0-9_]+", value)
    if is_constant or not any(map(looks_random, re.split(rb"[][_.(),-]", value))):
        return False
    is_long = len(value) >= 20 and not re.search(rb"(?i)example|your|xxx|[$%{<]", value)
    return is_long or not _PLACEHOLDER.search(value)
