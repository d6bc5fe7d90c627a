"""Secrets in text: those with a shape of their own, and those known by the name or option before them."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Callable, Iterable, Iterator
from urllib.parse import quote

from labs.model.recipe import Recipe
from labs.privacy.names import CLUES, Secrecy, is_password, secrecy
from labs.privacy.rule import REDACTED, Match, Rule

SHORTEST = 6
"""A shorter value would also be found where it is no secret."""

_NO_SECRET = re.compile(
    rb"""(?xs) (?i: on | off | yes | no | true | false | none | null | nil | auto | default ) | \d{0,3}
    | (?i: ok | pass(?:ed)? | fail(?:ed|ure)? | error | skip(?:ped)? | success | timeout | found | missing )
    | REDACTED | [*.]+ | [\s<{\[=] .* | \$[({A-Z_].* | \$[a-z_]\w* | \$(?i:env):\w+ | \$\d | %\w+%? | @\w+@
    | (?: ~ | \.{1,2} | /[a-z]+ | [A-Za-z]: ) (?: [/\\][\w.+-]* )+ | /src"""
)
_PROSE = re.compile(rb"[A-Z_]+]?|and|are|argument|can|flag|for|is|may|must|not|option|or|requires|the|to|was|with")

# Not host:8080, a list of paths, ns::name or 1000:1000.
_LOGIN = re.compile(rb"(?P<user>[A-Za-z_][\w.@+-]+):(?!\d+$)(?P<password>[^\s:/\\]\S{5,})")
_NAMES_A_LOGIN = re.compile(r"(?i)(?:login|user|account|userpass|userpwd)$")
_LOGIN_CLUES = ("login=", "user=", "account=")
_TOKENS = {
    **{f"gh{kind}_": "[A-Za-z0-9]{30,}" for kind in "pousr"},
    **{f"xox{kind}-": r"[\w-]{20,}" for kind in "abeprs"},
    **dict.fromkeys(("github_pat_", "glpat-", "glrt-", "gldt-", "glptt-", "dckr_pat_", "ATATT"), r"[\w-]{20,}"),
    **dict.fromkeys(("pypi-AgE", "sk-ant-", "sk-proj-", "ya29.", "hvs.", "GOCSPX-"), r"[\w-]{20,}"),
    **dict.fromkeys(("sk_live_", "rk_live_"), "[A-Za-z0-9]{16,}"),
    **dict.fromkeys(("AKIA", "ASIA"), r"[A-Z0-9]{16}(?![\w+/])"),
    **dict.fromkeys(("hooks.slack.com/services/", "discord.com/api/webhooks/"), r"[\w/-]{20,}"),
    "AIza": r"[\w-]{35}(?![\w+/])",
    "AKCp": r"[A-Za-z0-9]{60,}(?![\w+/])",
    "AGE-SECRET-KEY-1": "[A-Z0-9]{50,}",
    "SG.": r"[\w-]{22}\.[\w-]{43}",
    "eyJ": r"[\w-]{8,2000}\.eyJ[\w-]{8,}\.[\w-]{8,}",
    "hf_": r"[A-Za-z0-9]{34}\b",
    "npm_": r"[A-Za-z0-9]{36}\b",
}
_QUERY_KEYS = ("token", "key", "secret", "password", "signature", "sig", "credential", "auth")
_NAME = r"(?<![\w.-])(?P<name>[\w.-]{1,100})"
_DEFAULT = r""""?\$\{\w+:?[-=]"""
_VALUE = (
    r"""(?P<quote>\\?["'])?(?P<private>(?(quote)(?!(?P=quote))[^\n\f]{1,4000}?(?=(?P=quote))"""
    r"""|(?:\\ |[^\s"'`;&|()<>\0]){1,4000}(?<![,\\}])))"""
)


def looks_random(value: bytes) -> bool:
    """Whether it is more like a generated string than like a word or an identifier."""
    has_both = re.search(rb"\d", value) and re.search(rb"[A-Za-z]", value)
    is_mixed = len(value) >= 20 and len(re.findall(rb"[A-Z]{2}[a-z]|[a-z][A-Z]{2}", value)) > 2
    return len(value) >= 8 and b" " not in value and bool(has_both or is_mixed)


def _is_no_word(value: bytes) -> bool:
    """A lower bar, for a value whose name already suggests a secret."""
    return looks_random(value) or bool(re.fullmatch(rb"(?=\S{8})\S*?(?:[A-Z]{3}[a-z]|[a-z][A-Z]{3})\S*", value))


def _is_like_a_password(value: bytes) -> bool:
    """Whether it mixes kinds of character as no version, tag, file name or plain word does."""
    kinds = sum(bool(re.search(kind, value)) for kind in (rb"[a-z]", rb"[A-Z]", rb"\d", rb"[!#%^&?]"))
    return kinds >= 3 and not re.search(rb"[.*=,/]", value) and not _NO_SECRET.fullmatch(value)


def _is_secret(name: str, value: bytes, *, word_will_do: bool = True) -> bool:
    level = secrecy(name)
    login = _LOGIN.fullmatch(value) if level or _NAMES_A_LOGIN.search(name) else None
    if login and not _NO_SECRET.fullmatch(login["password"]) and not re.fullmatch(rb"[a-z_-]+", login["password"]):
        return True  # a plain word may be the group of an owner
    if not level or _NO_SECRET.fullmatch(value):
        return False
    return (level is Secrecy.CERTAIN and word_will_do) or _is_no_word(value)


def _assigned(found: Match) -> bool:
    """A script may hold a program's text, in which `token=next` is no secret."""
    name = found["name"].decode()
    if name == "key" and found.string[found.start() - 1 : found.start()] in (b"?", b"&"):
        return False  # in a link it often names a document, and the rule for URLs replaces it without a stop
    if found.string.endswith(b"badge.svg?", 0, found.start()):
        return False  # a README's badge, whose token is made to be shown
    is_setting = name.isupper() or name[0] == "-" or is_password(name) or bool(re.search(r"[_.]", name))
    return _is_secret(name, found["private"], word_will_do=is_setting)


def _configured(found: Match) -> bool:
    """Whether a secret is set as in JSON, YAML, an INI file or a header. `token = next(lexer)` is not."""
    name, text = found["name"].decode(), found.string
    starts_line = re.search(rb"(?:^|[\n\f])[ \t-]*$", text[max(0, found.start() - 40) : found.start()])
    is_compound = is_password(name) or bool(re.search(r"[_.-]|[a-z][A-Z]", name))
    if found["quote"]:
        return _is_secret(name, found["private"], word_will_do=is_compound or name.isupper())
    ends = re.match(rb"""[ \t]*(?:$|[\r\n\f"'`#])""", text[found.end() : found.end() + 40])
    if not ends or not (is_compound or (starts_line and secrecy(name) is Secrecy.CERTAIN)):
        return False
    return _is_secret(name, found["private"], word_will_do=bool(starts_line) and is_compound)


def _optional(found: Match) -> bool:
    return not _PROSE.fullmatch(found["private"]) and _is_secret(found["name"].decode(), found["private"])


def _declared(found: Match) -> bool:
    return _is_secret(found["name"].decode(), found["private"], word_will_do=bool(found["quote"]))


def _given(found: Match) -> bool:
    return not _NO_SECRET.fullmatch(found["private"])


def _has_body(found: Match) -> bool:
    """A parser of keys holds their first and last lines too."""
    return bool(re.search(rb"""[A-Za-z0-9+/]{40}|KEY[ A-Z]*-----(?:\s|\\[rn])+[\w+/=]{6,}(?:\s|\\|$)""", found[0]))


def _rule(
    what: str,
    pattern: str,
    clues: Iterable[str],
    accepts: Callable[[Match], object] | None = None,
    *,
    new: bytes = REDACTED,
    stops: bool = True,
    spans_lines: bool = False,
) -> Rule:
    lowered = tuple({clue.encode(errors="replace").lower() for clue in clues})
    return Rule(
        what, re.compile(pattern.encode(errors="replace")), new, lowered, True, stops, accepts, spans_lines
    )


PRIVATE_KEY = _rule(
    "a private key",
    r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?s:.){0,16384}?-----END [A-Z0-9 ]{0,40}-----|(?:\s+[\w+/=]{8,})+)"
    r"|Private-Lines: \d+(?:\s+[A-Za-z0-9+/=]{8,}(?=\s))+",
    ["private key", "private-lines"],
    _has_body,
    spans_lines=True,
)
ACCESS_TOKEN = _rule(
    "an access token",
    rf"(?<![A-Za-z0-9])(?:{'|'.join(re.escape(start) + rest for start, rest in _TOKENS.items())})",
    _TOKENS,
    lambda found: not found[0].endswith(b"EXAMPLE"),
)
_NAMED = "a password or token"
RULES = (
    PRIVATE_KEY,
    # A script's own ${VARIABLE} is no secret, and neither is the user "git".
    _rule(
        "a password in a URL",
        r"(?<=://)[^/\s\"'<>$:\0\[]*:(?![$%{]|\d*/)(?:[^/\s\"'<>\0]+|[^@\s\"'<>\0]{1,100})@",
        ["://"],
        new=b"",
    ),
    _rule(
        "a password before a host",
        r"(?<![\w/:.@$-])[A-Za-z_][\w.+-]{1,100}:(?P<private>[^\s\"'<>@:/\0]{6,100})@(?=tcp\(|[a-z\d-]+[.:/]\w)",
        ["@"],
        lambda found: _is_like_a_password(found["private"]),
    ),
    ACCESS_TOKEN,
    _rule(
        "an access token in a URL", r"(?<=://)[\w.-]{12,}@", ["://"], lambda found: looks_random(found[0]), new=b""
    ),
    _rule("a user in a URL", r"(?<=://)(?!git@)[^/\s\"'<>$:\0]+@", ["://"], new=b"", stops=False),
    _rule(
        "a token in a URL",
        rf"(?i)(?<=[?&])[\w-]{{0,30}}(?:{'|'.join(_QUERY_KEYS)})=(?P<private>[\w%.~+/=-]{{6,}})",
        [f"{key}=" for key in _QUERY_KEYS],
        _given,
        stops=False,
    ),
    _rule(
        _NAMED,
        r"""(?i)(?:authorization\\?["']?[ \t]*[:=][ \t]*\\?["']?(?:[a-z]{3,9} +)?|bearer +(?=\S{16}))"""
        r"(?P<private>[\w.~+/=:-]{6,})",
        ["authorization", "bearer "],
        lambda found: _given(found) and not re.fullmatch(rb"[A-Z]?[a-z]+[.:]?", found["private"]),
    ),
    _rule(_NAMED, r"""(?i)\bcookie: *(?P<private>[\w.-]+=[^\r\n\f"'`]{6,})""", ["cookie:"]),
    _rule(_NAMED, rf"{_NAME}(?::[A-Z]{{4,13}}|[:?])?=(?:{_DEFAULT})?{_VALUE}", (*CLUES, *_LOGIN_CLUES), _assigned),
    _rule(
        _NAMED,
        rf"""{_NAME}(?:\\?["']\]?[ \t]*[:=]>?|(?:\[\])?[ \t]+[:?]?=>?|[:=](?=[ \t]))[ \t]*{_VALUE}""",
        CLUES,
        _configured,
    ),
    _rule(
        _NAMED, rf"""(?<![\w.-])(?P<name>--?[\w-]{{1,100}})(?:["'],)?[ \t]+(?![-\\]){_VALUE}""", CLUES, _optional
    ),
    _rule(
        _NAMED,
        rf"\b(?i:setx?|setenv|define|env|config)[ \t(]+(?:ENV\{{)?(?P<name>[\w./:-]{{1,100}})\}}?[ \t]+{_VALUE}",
        CLUES,
        _declared,
    ),
    _rule(
        _NAMED,
        r"(?i)\b(?:token|password|secret|api key)(?: is)?:? +(?P<private>[\w+/=-]{20,})(?![\w.(:])",
        ["token", "password", "secret", "api key"],
        lambda found: looks_random(found["private"]) and _given(found) and found["private"].count(b"_") < 2,
    ),
    _rule(_NAMED, r"<(?P<name>[\w.-]{1,100})>(?P<private>[^<\s]{1,4000})</(?P=name)>", CLUES, _optional),
    _rule(
        _NAMED,
        r"""(?<!\S)(?:-[A-Za-z]{0,4}u[ \t]*|-U[ \t]+|--(?:proxy-)?user[ \t=]+)["']?(?P<user>[\w.@$\\{}-]*):"""
        r"""(?P<private>[^\s"'`;&|]+)""",
        ["u ", "-u", "-user"],
        # Not `docker run -u 1000:1000`, nor a linker's `-u ns::symbol`.
        lambda found: (
            _given(found) and found["private"] != found["user"] and not re.fullmatch(rb":.*|\d+", found["private"])
        ),
    ),
    _rule(
        _NAMED,
        r"(?:\b(?:sshpass|login|twine|conan user)\b[^\n;|&]{0,200}? -p[ \t]*|\bcargo login +"
        r"|\b(?:mysql|mariadb|7z|unrar)[a-z]* [^\n;|&]{0,200}?(?<= )-p"
        r"|\b(?:un)?zip\b[^\n;|&]{0,200}? -P +|\bsigntool\b[^\n;|&]{0,200}? /p +"
        r"|\bredis-cli\b[^\n;|&]{0,200}? -a +|(?<= pass:)|\b(?:login \S+|machine \S+) password +)(?!-)" + _VALUE,
        [
            "sshpass",
            "login",
            "mysql",
            "mariadb",
            "redis-cli",
            "twine",
            "conan",
            "7z",
            "unrar",
            "zip",
            "signtool",
            " pass:",
            " password ",
        ],
        lambda found: _given(found) and not _PROSE.fullmatch(found["private"]),
    ),
    _rule(
        _NAMED,
        rf"""\b(?:echo|printf)(?: -n| ['"]?%s['"]?)? {_VALUE}["']? *\|"""
        r"[^\n|]{0,200}--(?:password-stdin|with-token)",
        ["--password-stdin", "--with-token"],
        _given,
    ),
)


def is_secret_variable(name: str, value: str) -> bool:
    """Whether the whole value is a secret: by the variable's name, or because it reads as user:password."""
    data = value.encode(errors="replace")
    login = _LOGIN.fullmatch(data)
    return _is_secret(name, data) or bool(
        login and login["user"].islower() and _is_like_a_password(login["password"])
    )


def secrets_in(text: str) -> set[str]:
    """The secrets in a script, a command line or a variable's value."""
    data = re.sub(r"\\\r?\n", " ", text).encode(errors="replace")  # an option may end a continued line
    spans = (
        span for rule in RULES if rule.identifies or rule.replacement for span in rule.find(data, data.lower())
    )
    found = {data[start:end].decode(errors="replace") for start, end in spans}
    # Of a URL's credentials, the password or the token may be printed alone.
    return {re.sub(r"^(?:[^:]*:)?(.+)@$", r"\1", value) for value in found}


def holds_secret(name: str, value: str) -> bool:
    """Whether a variable is a secret, or has one in its value."""
    return is_secret_variable(name, value) or bool(secrets_in(value))


def recipe_texts(recipe: Recipe) -> dict[str, str]:
    """A recipe's variables and scripts, by the names that --allow takes."""
    variables = {f"env.{name}": value for name, value in recipe.env.items()}
    return variables | {f"step.{step.name}": step.run for step in recipe.steps}


def recipe_secrets(recipe: Recipe) -> dict[str, set[str]]:
    """The secrets of a recipe, by where they stand."""
    found = {key: secrets_in(text) for key, text in recipe_texts(recipe).items()}
    found |= {f"env.{name}": {value} for name, value in recipe.env.items() if is_secret_variable(name, value)}
    return {key: values for key, values in found.items() if values}


def value_rules(values: Iterable[str]) -> list[Rule]:
    """Rules for these secrets wherever they stand, in any form in which a program may print them."""
    forms = {form for value in values if len(value) >= SHORTEST for form in _forms(value)}
    long = sorted((form for form in forms if len(form) >= SHORTEST), key=lambda form: (-len(form), form))
    return [_rule("a secret's value", "|".join(map(re.escape, long)), long, spans_lines=True)] if long else []


def _forms(value: str) -> Iterator[str]:
    data = value.encode(errors="replace")
    yield from (value, " ".join(value.split()), value.replace("|", r"\|"), json.dumps(value)[1:-1])
    yield from (quote(data, safe=""), value.replace("'", r"'\''"))
    if login := _LOGIN.fullmatch(data):
        yield login["password"].decode(errors="replace")
    yield from (line.strip() for line in value.splitlines() if looks_random(line.strip().encode(errors="replace")))
    # Inside longer base64, as in a Basic header, it starts at any of three offsets.
    for skip in range(3):
        whole = data[skip : skip + (len(data) - skip) // 3 * 3]
        yield base64.b64encode(whole).decode()
