"""What a failed step lacked, from its log, the configure logs beside it, and the files that it looked for."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from labs.dependencies import includes
from labs.dependencies.logs import complaints, failed_checks, needs_in_log, plain, stopping_message
from labs.dependencies.needs import Kind, Need
from labs.store import trees

_MOST_READ = 2**22
_MOST_NEEDS = 200
_LAST_FEW = 12
_CONFIGURE_LOGS = ("config.log", "meson-log.txt", "CMakeConfigureLog.yaml", "CMakeError.log")
_FINDS: dict[str, Kind] = {"path": "header", "file": "header", "library": "library", "program": "program"}
_COMPLAINT = re.compile(
    r"(?i)(?:\berror: |undefined reference|\*\*\* (?!\[)|^(?=.{0,200}(?:not found|install\b))).{0,300}", re.M
)
_ABOUT_A_LACK = re.compile(
    r"(?i)\(message\)|Problem encountered|Assert failed|not.?found|(?:not|n't) find|install|#error"
    r"|download|could not get|subproject|not present|not available"
)
_UNDECLARED = re.compile(
    r"undefined reference|undeclared|unknown type name|implicit declaration|not (?:been )?declared"
    r"|does not name a type|incomplete type|storage size of"
)
_INCLUDE_FOLDER = re.compile(r"/usr/include/(?!\w+-linux-gnu/?$)[\w/+-]+(?:\.\d+)*/?")
_SOUGHT_BY_THE_COMPILER = ("/tbb/tbb.h",)  # libstdc++ asks for it in every C++ file
_ORDINARY = frozenset(
    """
    a an and are at be build but by call can cannot check checking
    cmake cmakelists compile compiler config configure
    could dependency details dev devel development dir directory disable enable encountered error failed file
    files find first for found from has have header headers help here if in include included incomplete install
    installed is it least lib libraries library libs link list locate log make message meson missing module
    modules more most must need needed needs new newer no not of old on one only option or package packages path
    please prefix problem program recent require required requires run script see set share src stack suitable
    support system test that the this to too tool try txt unable use using usr version was were which with
    without working yes you your
    """.split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Evidence:
    text: str = ""
    """The end of the failed step's log."""
    stop: str = ""
    """The message with which a configure step gave up."""
    lacks: tuple[tuple[Need, ...], ...] = ()
    """Each thing that the failure names, in the forms by which it may be found."""
    named: tuple[Need, ...] = ()
    """What was not found on the way, and shares a word with the error. The likeliest comes first."""
    others: tuple[Need, ...] = ()
    """The last other things that were not found, and the words of the error."""
    foreseen: tuple[Need, ...] = ()
    """What the step would have asked for next."""
    include_folders: tuple[str, ...] = ()
    """The distribution's folders that the compiler was told to search, as by -I/usr/include/lua5.1."""
    stylesheets: tuple[Need, ...] = ()
    """What xsltproc will ask for, if the step looked for that program."""


def read_evidence(
    logs: Sequence[Path], tree: Path, looked_for: Sequence[str] = (), downloads: Sequence[str] = ()
) -> Evidence:
    """`logs` are the steps', the failed one last. `tree` is the work tree that it left, `looked_for` the
    paths that it did not find, in order, and `downloads` the URLs that it was stopped at.
    """
    if not logs:
        return Evidence()
    text = plain(_end_of(logs[-1]))
    stop = stopping_message(text)
    lacks: list[tuple[Need, ...]] = [
        # Meson finds a dependency by other means too, and calls it by the name that CMake does.
        (need, Need("cmake", need.name)) if need.kind == "pkg-config" and "meson.build" in stop else (need,)
        for need in needs_in_log(text)
    ]
    foreseen: list[Need] = []
    checks = [need for log in logs[:-1] for need in failed_checks(plain(_end_of(log)))]
    # CMake goes on after most errors, and what it misses then is not their cause.
    checks += failed_checks(text.partition("\nCMake Error")[0] + "\n" + stop if "CMake Error" in stop else text)
    does_not_compile = bool(re.search(r":\d+:\d+: (?:fatal )?error", text))
    wants_xslt = "xsltproc" in text.lower() or "/usr/bin/xsltproc" in looked_for
    files = list(trees.walk(tree)) if (stop or does_not_compile or wants_xslt) and tree.is_dir() else []

    def read(path: str) -> str:
        return _end_of(tree / path)

    if stop:
        details = _configure_log(tree, files)
        # A package need not bring those that its .pc file requires, and then counts as missing itself.
        required = re.findall(r"Package '([\w.+-]{1,80})', required by '([\w.+-]{1,80})', not found", details)
        blamed = " ".join([stop, *(need.name for need in failed_checks(text)[-1:])])
        indirect = [(Need("pkg-config", name),) for name, user in dict.fromkeys(required) if user in blamed]
        lacks = [*_cmake_variables(stop, tree, files), *(indirect or lacks)]
        checks += complaints(details)
    elif does_not_compile:
        # A library that the linker lacks may be the project's own, which has not been made.
        lacks = [forms for forms in lacks if forms[0].kind != "library"]
        foreseen = [Need("header", name) for name in includes.after_missing_ones(text, files, read)]
    complaint = stop or "\n".join(_COMPLAINT.findall(text)[:10]) or "\n".join(text.rstrip().splitlines()[-4:])
    paths = [Need("file", path) for path in looked_for if not path.endswith(_SOUGHT_BY_THE_COMPILER)]
    named, others = _suspects(complaint, bool(stop), _latest(checks), _latest(paths))
    if downloads:  # a build may fetch a library because it has just missed it
        files_wanted = [word for url in downloads for word in url.split("/")[3:]]
        missed = _latest(checks)
        named = [*(need for need in missed if _shares_word(need, files_wanted)), *missed[:1], *named]
    if "awk:" not in text:  # every Automake project looks for it, and makes do with the root's awk
        others = [need for need in others if need.name not in ("gawk", "/usr/bin/gawk")]
    if lacks:  # the message has said what it wants, and the rest of it is prose
        others = [need for need in others if need.kind != "word"]
    if not stop and _UNDECLARED.search(complaint):
        sought = {need.name.removeprefix("/usr/include/") for need in (*checks, *paths)}
        named = [
            *(Need("header", name) for name in includes.in_failing_sources(text, files, read) if name in sought),
            *named,
        ]
    told = [*re.findall(r"\s-I ?(/usr/[\w./+-]{1,200})", text), *looked_for] if does_not_compile else []
    urls = includes.stylesheets(files if wants_xslt else (), read)
    return Evidence(
        text,
        stop,
        tuple(lacks[:_MOST_NEEDS]),
        tuple(dict.fromkeys(named)),
        tuple(dict.fromkeys(others)),
        tuple(dict.fromkeys(foreseen))[:_MOST_NEEDS],
        tuple(dict.fromkeys(filter(_INCLUDE_FOLDER.fullmatch, told)))[:_LAST_FEW],
        tuple(Need("file", url) for url in dict.fromkeys(urls)),
    )


def _suspects(
    complaint: str, is_stop: bool, checks: list[Need], paths: list[Need]
) -> tuple[list[Need], list[Need]]:
    """Those that the complaint names, and the others. Each costs a try, so a mistake in code gets no others."""
    words = _words(complaint)
    named = [need for need in (*checks, *paths) if _shares_word(need, words)][:_MOST_NEEDS]
    if _UNDECLARED.search(complaint) and not is_stop:  # as in code that takes an optional library for granted
        return named, [need for need in checks if need.kind != "program"]
    # Beside a compiler's error, a Makefile's advice on what to install says nothing.
    mistakes = re.findall(r"(?s)(?:^CMake Error|: ERROR: ).*" if is_stop else r"error: (?!#error).*", complaint)
    if mistakes and not _ABOUT_A_LACK.search("\n".join(mistakes)) and "#error" not in complaint:
        # A configure step may fall back on a copy that the release lacks, or use a result that it never got.
        return named, checks[:_LAST_FEW] if is_stop else []
    loose = [Need("header" if word.endswith(".h") else "word", word) for word in words]
    # A word such as "libpng" or "autoconf-archive" is a name beyond doubt. Any other may be plain English.
    named += [need for need in loose if need.kind == "header" or re.match(r"(?i)lib|\w+-\w", need.name)]
    if is_stop:
        return named, [*checks[:2], *loose, *paths[:_MOST_NEEDS], *checks[:_LAST_FEW]]
    # A rule whose program configure did not find runs "no", "false" or nothing in its place.
    programs = [need for need in checks if need.kind in ("program", "name")]
    return named, [*programs, *(loose if _ABOUT_A_LACK.search(complaint) else ())]


def _end_of(path: Path) -> str:
    if path.is_symlink() or not path.is_file():  # the step made it, and may point it at the host's files
        return ""
    with path.open("rb") as file:
        file.seek(max(0, os.fstat(file.fileno()).st_size - _MOST_READ))
        return file.read().decode(errors="replace")


def _latest(needs: Iterable[Need]) -> list[Need]:
    return list(dict.fromkeys(reversed(list(needs))))


def _words(message: str) -> list[str]:
    """Those that may name a dependency. The places that a message cites do not."""
    message = re.sub(
        r"(?m)^CMake Error at .*|^Call Stack.*|\S+:\d+(?::\d+)?:?(?: \(\w+\))?|\S*://\S+|(?<!\S)\.?/\S+|--\w+-",
        " ",
        message,
    )
    found = re.findall(r"[\w/+-]+\.h\b|[A-Za-z][A-Za-z0-9+]*(?:[-_.][A-Za-z0-9+]+)*", message[:2000])
    bare = [
        re.sub(r"(?i)[-_](?:dev|devel|librar\w+|libs?|include\w*|executable|found|dir)$", "", word)
        for word in found
    ]
    return list(dict.fromkeys(word for word in bare if len(word) > 1 and word.lower() not in _ORDINARY))[:40]


def _stems(name: str) -> set[str]:
    parts = (re.sub(r"^lib|\d+$", "", part) for part in re.split(r"[^a-z0-9]+", name.lower()))
    return {part for part in parts if len(part) > 1 and part not in _ORDINARY}


def _shares_word(need: Need, words: Sequence[str]) -> bool:
    name = re.sub(r"^.*/(?:include|s?bin|pkgconfig|lib)/(?:\w+-linux-gnu/)?(?:pkgconfig/)?|\.\w+$", "", need.name)
    wanted = {stem for word in words for stem in _stems(word)}
    return any(
        ours == theirs or (min(len(ours), len(theirs)) > 3 and (ours in theirs or theirs in ours))
        for ours in _stems(name)
        for theirs in wanted
    )


def _configure_log(tree: Path, files: Sequence[str]) -> str:
    """The one that was written last, since one configure script may run another."""
    logs = [tree / path for path in files if path.rpartition("/")[2] in _CONFIGURE_LOGS]
    if not logs:
        return ""
    text = plain(_end_of(max(logs, key=lambda path: path.lstat().st_mtime)))
    return text.partition("## Cache variables. ##")[0]


def _cmake_variables(stop: str, tree: Path, files: Sequence[str]) -> Iterator[tuple[Need, ...]]:
    """What the project's find_path and find_library calls sought, for each variable that the error names."""
    caches = "".join(_end_of(tree / path) for path in files if path.endswith("CMakeCache.txt"))
    unset = set(re.findall(r"(?m)^(\w+):\w+=\1-NOTFOUND$", caches))
    words = set(re.findall(r"\w+", stop))
    packages = tuple(f"{name.upper()}_" for name in re.findall(r"Could NOT find (\w+)", stop))
    wanted = {name for name in unset if name in words or name.upper().startswith(packages)}
    sought: dict[str, list[Need]] = {name: [] for name in sorted(wanted)}
    for path in files if wanted else ():
        if path.endswith((".cmake", "CMakeLists.txt")):
            code = re.sub(r'#.*|"', "", _end_of(tree / path))
            for what, name, rest in re.findall(
                r"(?i)\bfind_(path|file|library|program)\s*\(\s*(\w+)([^()]*)", code
            ):
                names = re.split(r"\b(?:HINTS|PATHS|PATH_SUFFIXES|DOC|REQUIRED|NO_\w+)\b", rest)[0].split()
                usable = [each for each in names if re.fullmatch(r"(?!NAMES)\w[\w./+-]*", each)]
                sought.get(name, []).extend(Need(_FINDS[what.lower()], each) for each in usable)
    for name, needs in sought.items():
        if needs and not name.endswith("_DEBUG"):
            yield tuple(needs)
