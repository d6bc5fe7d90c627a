"""What a failed step lacked, from its log, the configure logs beside it, and the files that it looked for."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from labs.buildsystems.known import LOGS
from labs.dependencies import includes
from labs.diagnostics.complaint import ORDINARY_WORDS
from labs.diagnostics.facts import Facts, end_of, read_facts, read_probe_log
from labs.model.needs import Kind, Need
from labs.model.plan import SOURCE_DIR
from labs.store import trees

_MOST_NEEDS = 200
_LAST_FEW = 12
_FINDS: dict[str, Kind] = {"path": "header", "file": "header", "library": "library", "program": "program"}
_INCLUDE_FOLDER = re.compile(r"/usr/include/(?!\w+-linux-gnu/?$)[\w/+-]+(?:\.\d+)*/?")
# libstdc++ asks for the first in every C++ file, and libtool for the second in every configure script.
_ALWAYS_SOUGHT = ("/tbb/tbb.h", "/bin/print")


class Evidence(Struct, frozen=True, kw_only=True):
    facts: Facts = Facts()
    """What the failed step's log says."""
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

    @property
    def stop(self) -> str:
        """The message with which a configure step gave up."""
        return self.facts.stop


def read_evidence(
    logs: Sequence[Path], tree: Path, looked_for: Sequence[str] = (), downloads: Sequence[str] = ()
) -> Evidence:
    """`logs` are the steps', the failed one last. `tree` is the work tree that it left, `looked_for` the
    paths that it did not find, in order, and `downloads` the URLs that it was stopped at.
    """
    if not logs:
        return Evidence()
    *_, facts = steps = [read_facts(log) for log in logs]
    if "no makefile" in facts.symptoms and len(steps) > 1:  # a configure script may give up with status 0
        facts = steps[-2]
    lacks: list[tuple[Need, ...]] = [
        # Meson finds a dependency by other means too, and calls it by the name that CMake does.
        (need, Need("cmake", need.name)) if need.kind == "pkg-config" and facts.stopped_by == "Meson" else (need,)
        for need in facts.lacks
    ]
    foreseen, sought = list[Need](), list[Need]()
    checks = [need for step in steps for need in step.missed]
    files = list(trees.walk(tree)) if (facts.stop or facts.error_places) and tree.is_dir() else []

    def read(path: str) -> str:
        return end_of(tree / path)

    if facts.stop:
        probes = _configure_log(tree, files)
        # A package need not bring those that its .pc file requires, and then counts as missing itself.
        blamed = " ".join([facts.stop, *(need.name for need in facts.missed[-1:])])
        indirect = [(Need("pkg-config", name),) for name, user in probes.required_by if user in blamed]
        lacks = [*_cmake_variables(facts.unfound_packages, facts, tree, files), *(indirect or lacks)]
        # A Find module may go on from what it missed, and then fail in some other way.
        last = [need.name for need in facts.missed if need.kind == "cmake"][-1:]
        sought = [need for forms in _cmake_variables(last, facts, tree, files) for need in forms]
        # A program that the step ran may give the cause only in its own log, and what follows is then no cause.
        own_logs = [
            path for path in files if f"{SOURCE_DIR}/{path}" in facts.named_logs and not path.endswith(LOGS)
        ]
        lacks = [(need,) for path in own_logs for need in read_facts(tree / path).lacks] or lacks
        checks += probes.missed
    elif facts.error_places:
        # A library that the linker lacks may be the project's own, which has not been made.
        lacks = [forms for forms in lacks if forms[0].kind != "library"]
        foreseen = [Need("header", name) for name in includes.after_missing_ones(facts.error_places, files, read)]
    paths = [Need("file", path) for path in looked_for if not path.endswith(_ALWAYS_SOUGHT)]
    named, others = _suspects(facts, _latest(checks), _latest(paths))
    if downloads:  # a build may fetch a library because it has just missed it
        files_wanted = [word for url in downloads for word in url.split("/")[3:]]
        missed = _latest(checks)
        named = [*(need for need in missed if _shares_word(need, files_wanted)), *missed[:1], *named]
    if "awk failed" not in facts.symptoms:  # every Automake project looks for it, and makes do with the root's awk
        others = [need for need in others if need.name not in ("gawk", "/usr/bin/gawk")]
    if lacks:  # the message has said what it wants, and the rest of it is prose
        others = [need for need in others if need.kind != "word"]
    if facts.complaint.is_undeclared:
        missing = {need.name.removeprefix("/usr/include/") for need in (*checks, *paths)}
        included = includes.in_failing_sources(facts.error_places, files, read)
        named = [*(Need("header", name) for name in included if name in missing), *named]
    told = [*facts.include_folders, *looked_for] if facts.error_places else []
    return Evidence(
        facts=facts,
        lacks=tuple(lacks[:_MOST_NEEDS]),
        named=tuple(dict.fromkeys((*named, *sought))),
        others=tuple(dict.fromkeys(others)),
        foreseen=tuple(dict.fromkeys(foreseen))[:_MOST_NEEDS],
        include_folders=tuple(dict.fromkeys(filter(_INCLUDE_FOLDER.fullmatch, told)))[:_LAST_FEW],
    )


def _suspects(facts: Facts, checks: list[Need], paths: list[Need]) -> tuple[list[Need], list[Need]]:
    """The needs that the complaint names, and the others. A mistake in code gets no others: each costs a try."""
    complaint = facts.complaint
    named = [need for need in (*checks, *paths) if _shares_word(need, complaint.names)][:_MOST_NEEDS]
    if complaint.is_undeclared:  # as in code that takes an optional library for granted
        return named, [need for need in checks if need.kind != "program"]
    if complaint.is_mistake:
        # A configure step may fall back on a copy that the release lacks, or use a result that it never got.
        return named, checks[:_LAST_FEW] if facts.stop else []
    loose = [Need("header" if word.endswith(".h") else "word", word) for word in complaint.names]
    # A word such as "libpng" or "autoconf-archive" is a name beyond doubt. Any other may be plain English.
    named += [need for need in loose if need.kind == "header" or re.match(r"(?i)lib|\w+-\w", need.name)]
    if facts.stop:
        return named, [*checks[:2], *loose, *paths[:_MOST_NEEDS], *checks[:_LAST_FEW]]
    # A rule whose program configure did not find runs "no", "false" or nothing in its place.
    programs = [need for need in checks if need.kind in ("program", "name")]
    return named, [*programs, *(loose if complaint.is_about_a_lack else ())]


def _latest(needs: Iterable[Need]) -> list[Need]:
    return list(dict.fromkeys(reversed(list(needs))))


def _stems(name: str) -> set[str]:
    parts = (re.sub(r"^lib|\d+$", "", part) for part in re.split(r"[^a-z0-9]+", name.lower()))
    return {part for part in parts if len(part) > 1 and part not in ORDINARY_WORDS}


def _shares_word(need: Need, words: Sequence[str]) -> bool:
    name = re.sub(r"^.*/(?:include|s?bin|pkgconfig|lib)/(?:\w+-linux-gnu/)?(?:pkgconfig/)?|\.\w+$", "", need.name)
    wanted = {stem for word in words for stem in _stems(word)}
    return any(
        ours == theirs or (min(len(ours), len(theirs)) > 3 and (ours in theirs or theirs in ours))
        for ours in _stems(name)
        for theirs in wanted
    )


def _configure_log(tree: Path, files: Sequence[str]) -> Facts:
    """The one that was written last, since one configure script may run another."""
    logs = [tree / path for path in files if path.rpartition("/")[2] in LOGS]
    return read_probe_log(max(logs, key=lambda path: path.lstat().st_mtime)) if logs else Facts()


def _cmake_variables(
    unfound: Sequence[str], facts: Facts, tree: Path, files: Sequence[str]
) -> Iterator[tuple[Need, ...]]:
    """What the project's find_path and find_library calls sought, for these packages and the error's variables."""
    caches = "".join(end_of(tree / path) for path in files if path.endswith("CMakeCache.txt"))
    unset = set(re.findall(r"(?m)^(\w+):\w+=\1-NOTFOUND$", caches))
    packages = tuple(f"{name.upper()}_" for name in unfound)
    wanted = {name for name in unset if name in facts.stop_identifiers or name.upper().startswith(packages)}
    sought: dict[str, list[Need]] = {name: [] for name in sorted(wanted)}
    for path in files if wanted else ():
        if path.endswith((".cmake", "CMakeLists.txt")):
            code = re.sub(r'#.*|"', "", end_of(tree / path))
            for what, name, rest in re.findall(
                r"(?i)\bfind_(path|file|library|program)\s*\(\s*(\w+)([^()]*)", code
            ):
                names = re.split(r"\b(?:HINTS|PATHS|PATH_SUFFIXES|DOC|REQUIRED|NO_\w+)\b", rest)[0].split()
                usable = [each for each in names if re.fullmatch(r"(?!NAMES)\w[\w./+-]*", each)]
                sought.get(name, []).extend(Need(_FINDS[what.lower()], each) for each in usable)
    for name, needs in sought.items():
        if needs and not name.endswith("_DEBUG"):
            yield tuple(needs)
