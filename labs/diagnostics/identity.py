"""When two diagnostics are one error, though compilers and their versions word it differently."""

from __future__ import annotations

import re
from functools import lru_cache

from msgspec import Struct

from labs.diagnostics.text import normalised, without_measurements
from labs.model.findings import Diagnostic
from labs.model.text import file_name

_Q = r"['\"`]"
_NAME = rf"{_Q}(?P<name>[^'\"`]+){_Q}"
_OWNER = rf"{_Q}(?P<owner>[^'\"`]+){_Q}"

# The errors that have many wordings. Each pattern picks out what the error is about.
_FAMILIES = {
    "undeclared": (
        rf"^{_NAME}:? (?:was not declared|has not been declared|undeclared|does not name a|identifier not found)",
        rf"^{_NAME}:? (?:is not a member of|in namespace|in) {_OWNER}(?: does not name|$)",
        rf"^(?:(?:class|namespace) )?{_OWNER} has no member(?: named)? {_NAME}",
        rf"^no (?:member|type|template) named {_NAME}(?: in (?:namespace )?{_OWNER})?",
        r"^(?:use of undeclared identifier|unknown type name"
        r"|identifier(?=.* is undefined)|call to undeclared (?:library )?function"
        rf"|implicit declaration of function|implicitly declaring library function) {_NAME}",
        rf"^there are no arguments to {_NAME} that depend",
    ),
    "missing file": (
        r"^'?(?P<file>[^\s:']+)'?: (?:No such file or directory|(?:[Cc]ommand )?not found$)",
        rf"^{_Q}(?P<file>[^'\"]+){_Q} file not found",
        rf"^[Cc]annot open (?:include|source) file:? {_Q}(?P<file>[^'\"]+)",
    ),
    "missing library": (
        r"^(?:cannot find|unable to find library|library not found for) -l(?P<library>[^\s:]+)",
        r"^(?:cannot open (?:input )?file|could not open) '(?P<library>[^']+)\.lib'",
        r"^library '(?P<library>[^']+)' not found",
    ),
    "undefined symbol": (
        r"^[Uu]ndefined reference to (?:symbol )?'(?P<name>[^'@]+)",
        r"^undefined (?:hidden )?symbol: (?P<name>.+)",
        r'^unresolved external symbol (?:"(?P<name>[^"]+)"|(?P<plain>\S+))',
    ),
    "duplicate symbol": (
        rf"^[Mm]ultiple definition of {_NAME}",
        r"^duplicate symbol: (?P<name>.+)",
        r'^(?:"(?P<name>[^"]+)" \S+|(?P<plain>\S+)) already defined in',
    ),
    "redefinition": (
        rf"^(?:redefinition of|redeclaration of|conflicting (?:types for|declaration(?: of)?)) {_NAME}",
    ),
    "private": (rf"^{_NAME} is (?:a )?(?:private|protected)(?: member of {_OWNER})?",),
    "host compiler": (r"^#error:? +-- unsupported (?P<text>[\w ]+) version",),
    "no such overload": (rf"^no matching (?:member )?function for call to {_NAME}",),
    "too few arguments": (rf"^too few arguments to function {_NAME}",),
    "too many arguments": (rf"^too many arguments to function {_NAME}",),
    "static assertion": (
        r"^static.assert(?:ion)? failed(?: due to requirement '.*?')?(?::| with)? "
        r"\W?(?P<text>(?!due to)\w.*?)\W?$",
    ),
    "missing package": (
        r"^Could NOT find (?P<text>[\w+.-]*\w)",
        r"^By not providing \"Find(?P<text>\S+)\.cmake\"",
        r"^(?:No package|Package(?=.* not found$)) '(?P<text>[^']+)'",
        r"^The following required packages were not found: - (?P<text>[\w+.-]+)",
        r"^Could not find a package configuration file provided by \"(?P<text>[^\"]+)",
    ),
}
_ADVICE = re.compile(
    r"; did you mean .*| ?[({]aka '[^']*'[)}]| \{aka [^}]*\}| \[with [^\]]*\]|; use '.*|; expected \d.*"
)
_QUOTED = re.compile(r"(?<!\w)['\"`]([^'\"`]*)['\"`]")
_TEMPLATE_ARGUMENTS = re.compile(r"<[^<>]*>")
_DIRECTORY = re.compile(r"(?<![\w.+~/\\-])(?:[A-Za-z]:(?=[\\/]))?(?:[\w.+~<>-]*[\\/])+(?=[\w.+<-]*[A-Za-z])")
_RELATIVE_PATH = re.compile(r"(?<![^\s'\"`(])\w[\w.+-]*(?:/[\w.+-]+)+(?![\w.+/-]|:\d)")
_POSITION = re.compile(r"(?<=\.\w):\d+(?::\d+)?|(?<=\.\w\w):\d+(?::\d+)?|(?<=\.\w{3}):\d+(?::\d+)?|(?<=line )\d+")
# Whether a core is dumped is the machine's setting, and test runners pick a new seed each time.
_BY_CHANCE = re.compile(r"\(core dumped\)|(?i:(?<=seed)(?:ed)?(?: to| is| of)?[ =:]+\d{4,}\b)")
_SYNTAX = re.compile(
    r"expected |syntax error ?: (?:missing|')|missing type specifier|template argument \d+ is invalid|parse error"
)
_FROM_LINKER = re.compile(r"relocation |file not recognized|error adding symbols|version script|linker script")
_ARGUMENTS = re.compile(r"\w\(([^()]*)\)(?: const)?$")
_DECORATION = r"\[abi:\w+\]|__cxx11::|__1::|__declspec\(\w+\)|\(anonymous namespace\)::|\{anonymous\}::"
_VERSION = re.compile(r"\b\d+(?:\.\d+)+\b")
_NAME_PART = re.compile(r"operator[^\w\s]+|\w+")
_KEYWORD = re.compile(
    "asm|auto|bool|char|class|const|constexpr|double|else|enum|extern|float|for|if|inline|int|long|namespace"
    "|return|short|signed|sizeof|static|std|struct|template|typedef|typename|union|unsigned|void|volatile|while"
    "|__attribute__|__cxx11|__1"
)
_FILLER = frozenset(("a", "an", "the", "of", "to", "in", "for", "from", "with", "is", "was", "be", "this", "has"))
_SYNONYMS = {"conversion": "convert", "invalid": "cannot", "could": "cannot", "not": "cannot"}


class Subject(Struct, frozen=True):
    """What an error is about, whichever compiler worded it."""

    family: str | None
    """Such as "undeclared", "missing file", "missing library" or "undefined symbol". None for other errors."""
    names: tuple[str, ...]
    owner: str | None = None
    """The class or namespace that the name was sought in."""
    words: frozenset[str] = frozenset()
    arguments: tuple[str, ...] | None = None

    @property
    def name(self) -> str:
        return self.names[0] if self.names else ""


def subject_of(error: Diagnostic) -> Subject:
    return _identity(error.message)


def names_something(message: str) -> bool:
    """Whether the message quotes a name from the program, and so tells its error from others like it."""
    if message.startswith("expected "):  # a syntax error quotes whichever token came next
        return False
    return any(_names_in(quoted) for quoted in _QUOTED.findall(message))


def is_vague(diagnostic: Diagnostic) -> bool:
    """A syntax error with no telling line of source, which is what follows almost any other error."""
    return bool(_SYNTAX.match(diagnostic.message)) and not re.search(r"\w", diagnostic.excerpt or "")


@lru_cache(maxsize=4096)
def comparable(text: str) -> str:
    """The text without what depends on where, when and with which quotation marks it was printed."""
    text = _POSITION.sub("", _DIRECTORY.sub("", _BY_CHANCE.sub("", normalised(text))))
    return " ".join(re.sub(r"['\"`‘’“”]", "'", text).split())


def steady(text: str) -> str:
    """`text` as `comparable` gives it, and without measurements. A relative path may name a test, and stays."""
    text = _RELATIVE_PATH.sub(lambda path: path[0].replace("/", "\0"), without_measurements(normalised(text)))
    return comparable(text).replace("\0", "/")


def same_diagnostic(a: Diagnostic, b: Diagnostic) -> bool:
    """Compares by code and identifiers, not by path, position or exact wording."""
    if "test" in (a.kind, b.kind):
        return a.kind == b.kind and a.scope == b.scope
    one, other = _identity(a.message), _identity(b.message)
    if one.family or other.family:
        owners_agree = not one.owner or not other.owner or one.owner == other.owner
        overloads_agree = None in (one.arguments, other.arguments) or one.arguments == other.arguments
        return (one.family, one.names) == (other.family, other.names) and owners_agree and overloads_agree
    if a.code and b.code and a.code != b.code and not (a.code[0] == b.code[0] == "-"):
        return False
    if {a.kind, b.kind} <= {"build", "warning"}:
        return _same_wording(a, b, one, other) and _same_surroundings(a, b)
    if a.kind == b.kind == "script" and not a.code:  # configure scripts report the versions that they found
        return _VERSION.sub("", comparable(a.message)) == _VERSION.sub("", comparable(b.message))
    in_one_file = not (a.file and b.file) or file_name(a.file) == file_name(b.file) or a.code is not None
    is_elsewhere = a.kind == "crash" and not in_one_file and a.scope in (None, "main")
    return _run_time_text(a) == _run_time_text(b) and _same_surroundings(a, b) and not is_elsewhere


def is_worded_otherwise(text: str, error: Diagnostic) -> bool:
    """Whether `text` is another compiler's or linker's wording of this error, as far as lab knows those."""
    message = re.sub("[‘’`]", "'", text).strip().removeprefix("error: ")
    wanted = _identity(message)
    if error.kind != "build" or wanted.family is None or (wanted.owner and not _identity(error.message).owner):
        return False
    return same_diagnostic(Diagnostic(message=message), error)


def is_linker_error(diagnostic: Diagnostic) -> bool:
    family = _identity(diagnostic.message).family
    if family in ("undefined symbol", "duplicate symbol", "missing library"):
        return True
    return (diagnostic.code or "").startswith("LNK") or bool(_FROM_LINKER.search(diagnostic.message))


def _run_time_text(diagnostic: Diagnostic) -> str:
    is_source = diagnostic.message.startswith("Assertion")
    text = comparable(diagnostic.message) if is_source else steady(diagnostic.message)
    return re.sub(r"-?\d+", "N", text) if diagnostic.code == "UndefinedBehaviorSanitizer" else text


def _same_wording(a: Diagnostic, b: Diagnostic, one: Subject, other: Subject) -> bool:
    if is_internal(a) or is_internal(b):
        return _plain(a.message) == _plain(b.message)
    if one.names != other.names:
        return False
    same_code = bool(a.code) and a.code == b.code
    if one.names:  # one wording may be the other with a few words added
        return same_code or one.words <= other.words or other.words <= one.words
    if a.excerpt and a.excerpt == b.excerpt and (same_code or one.words & other.words):
        return True
    return _plain(a.message) == _plain(b.message)


def _same_surroundings(a: Diagnostic, b: Diagnostic) -> bool:
    """A crash, or a missing semicolon, is told from another only by the code that it is about."""
    if is_vague(a) and is_vague(b) and a.file and b.file and file_name(a.file) != file_name(b.file):
        return False
    if a.excerpt and a.excerpt == b.excerpt:
        return True
    scopes = [bare_name(scope) for scope in (a.scope, b.scope) if scope]
    if a.excerpt and b.excerpt:
        # Two versions of a compiler may crash at different lines of one function.
        return is_internal(a) and len(scopes) == 2 and scopes[0] == scopes[1] != "main"
    if len(scopes) < 2 and is_internal(a) and a.file and b.file:  # the file's name is all that there is
        return file_name(a.file) == file_name(b.file)
    return len(set(scopes)) < 2


def is_from_sanitizer(diagnostic: Diagnostic) -> bool:
    return (diagnostic.code or "").endswith("Sanitizer")


def is_internal(diagnostic: Diagnostic) -> bool:
    return diagnostic.message.lower().startswith("internal compiler error")


@lru_cache(maxsize=4096)
def _plain(message: str) -> str:
    # An internal error ends with a file of the compiler's, and GCC renamed those from .c to .cc.
    message = re.sub(r", at \S+:\d+$", "", _ADVICE.sub("", message))
    return _VERSION.sub("", comparable(message)).replace(" ", "")


@lru_cache(maxsize=4096)
def _identity(message: str) -> Subject:
    message = _ADVICE.sub("", message)
    for family, patterns in _FAMILIES.items():
        for pattern in patterns:
            if found := re.match(pattern, message):
                return _of_family(family, {key: value for key, value in found.groupdict().items() if value})
    text = comparable(message)
    quoted = " ".join(_without_templates(part) for part in _QUOTED.findall(text))
    words = {_SYNONYMS.get(word, word) for word in re.findall(r"\w+", _QUOTED.sub("", text).lower())}
    return Subject(None, _names_in(quoted), None, frozenset(words - _FILLER))


def _names_in(quoted: str) -> tuple[str, ...]:
    return tuple(name for name in _NAME_PART.findall(quoted) if not _KEYWORD.fullmatch(name))


def _of_family(family: str, parts: dict[str, str]) -> Subject:
    if "file" in parts and not re.match(r"[\\/.~]|\w:", parts["file"]):
        # As it was included: <filesystem> is not <experimental/filesystem>.
        return Subject(family, (parts["file"].replace("\\", "/"),))
    if "name" not in parts:
        (subject,) = parts.values()
        return Subject(family, (subject if "text" in parts else file_name(subject),))
    name = bare_name(parts["name"])
    if family in ("undefined symbol", "duplicate symbol"):
        return Subject(family, (name,), arguments=_arguments(parts["name"]))
    qualifier, _, name = name.rpartition("::")
    owner = bare_name(parts.get("owner", qualifier)).rpartition("::")[2]
    arguments = _arguments(parts["name"]) if family == "no such overload" else None
    return Subject(family, (name,), owner or None, arguments=arguments)


def _arguments(call: str) -> tuple[str, ...] | None:
    """The capitalised names in each argument. Compilers spell built-in and standard types in many ways."""
    found = _ARGUMENTS.search(_without_templates(call))
    if found is None:
        return None
    listed = [] if found[1] in ("", "void") else found[1].split(",")
    return tuple(" ".join(re.findall(r"\b[A-Z]\w*[a-z]\w*", argument)) for argument in listed)


def bare_name(declaration: str) -> str:
    """`const ns::Box<int>::size(int) const` as `ns::Box::size`."""
    text = re.sub(_DECORATION, "", _without_templates(declaration)).partition("(")[0]
    if "operator" in text or " for " in text:
        return text.strip()
    words: list[str] = re.findall(r"[\w:~$.]+", text)
    return words[-1] if words else text


def _without_templates(text: str) -> str:
    """Compilers differ in which default template arguments they spell out."""
    for _ in range(8):
        text = _TEMPLATE_ARGUMENTS.sub("", text)
    return text
