"""From something that a build asks for to the distribution's package that has it."""

from __future__ import annotations

import difflib
import functools
import posixpath
import re
from collections.abc import Iterable, Iterator
from itertools import islice

from labs.dependencies import well_known
from labs.dependencies.file_index import FileIndex, Provider
from labs.model.distros import DEFAULT_DISTRO, distro_named
from labs.model.errors import LabError
from labs.model.needs import Need
from labs.model.platform import Cpu
from labs.store.context import Context

_ARCH = r"(?:[\w]+-linux-gnu\w*/)?"
_LIB = rf"(?:usr/)?lib/{_ARCH}"
# These come with the root or the compiler, or are for another system than the root's.
_NEVER = re.compile(
    r"libc6|libc-dev|linux-(?:libc|headers)|lib(?:stdc\+\+|gcc|c\+\+\w*)-|lib(?:32|64|x32)|(?:gcc|g\+\+|cpp)(?:-|$)"
    r"|musl|dietlibc|libklibc|libnewlib|libwine|mingw|android-|.*-(?:cross|dbg|doc|mingw-w64\S*)$"
)


class PackageFinder:
    """The index is fetched when it is first needed."""

    def __init__(
        self, ctx: Context, distro: str = DEFAULT_DISTRO, cpu: Cpu = Cpu.AMD64, components: tuple[str, ...] = ()
    ) -> None:
        from labs.inputs.distro_archive import DistroArchive

        self._ctx = ctx
        self.archive = DistroArchive(ctx, distro_named(distro), cpu=cpu, components=components)

    @functools.cached_property
    def index(self) -> FileIndex:
        """A mirror may be out of step with a release's index of files. Package names seldom differ."""
        name = f"the files of {self.archive.distro.name}"
        if name in self._ctx.unreachable:
            return PackageFinder(self._ctx, cpu=self.archive.cpu).index
        try:
            contents = self.archive.contents()
        except LabError as error:
            if self.archive.distro == distro_named(DEFAULT_DISTRO):
                raise
            index = PackageFinder(self._ctx, cpu=self.archive.cpu).index
            self._ctx.unreachable.add(name)
            self._ctx.observer.warn(f"{error.cause.splitlines()[0].rstrip(':.')}. Using {DEFAULT_DISTRO}'s files.")
            return index
        return FileIndex(self._ctx, contents)

    def package_for(self, need: Need) -> str | None:
        return next(iter(self.packages_for(need)), None)

    def packages_for(self, need: Need) -> list[str]:
        """The packages that have it, the likeliest first. None if it belongs to the C library or the compiler."""
        if well_known.comes_with_compiler(need):
            return []
        if known := well_known.known_package(need):
            return [known]
        if need.kind == "word":
            # Some package has a program called "about" or "sure".
            found = self.packages_for(Need("name", need.name))
            is_name = not re.fullmatch(r"(?!lib)[A-Z]?[a-z]+", need.name) or well_known.known_package(need)
            return [each for each in found if is_name or each == need.name.lower() or each.endswith("-dev")]
        if need.kind in ("cmake", "name"):
            return self._for_name(need)
        if need.kind == "m4" and (library := re.fullmatch(r"\w+?_PATH_(\w+?\d?)(?:_\d)?", need.name)):
            return self._first_of(need, _paths(need)) or self._for_name(Need("cmake", library[1]))
        return self._first_of(need, _paths(need))

    def folder_with(self, header: Need) -> tuple[str, str] | None:
        """The package and folder of a header that a compiler finds only if it is told where."""
        usual, nested, *_ = _paths(header)
        found = [] if self._matching(header, *usual) else self._matching(header, *nested)
        for best in sorted(found, key=lambda each: _rank(header, each))[:1]:
            return best.package, "/" + best.path.removesuffix(f"/{header.name}")
        return None

    def _for_name(self, need: Need) -> list[str]:
        """A Find module and a message both name a library loosely. A check may be for a program."""
        if need.kind == "cmake" and (found := self._first_of(Need("file", need.name), _config_files(need.name))):
            return found
        # Another package's plug-in may have a library's name, but lies in a folder of its own.
        libraries = [
            self._first_of(each, islice(_paths(each), 2)) if each.kind == "library" else self.packages_for(each)
            for each in _guesses(need)
            if not well_known.comes_with_compiler(each)
        ]
        program = self.packages_for(Need("program", need.name.lower())) if len(need.name) > 2 else []
        choices = [*libraries, *([] if need.kind == "cmake" else [program]), self._called(need.name), program]
        choices = [found for found in choices if found]
        is_library = need.kind == "cmake" or not program
        return next((found for found in choices if is_library and found[0].endswith("-dev")), [*choices, []][0])

    def _first_of(self, need: Need, paths: Iterable[tuple[str, str]]) -> list[str]:
        for path in paths:
            providers = self._matching(need, *path)
            if any(re.match(r"libc6(?:-dev)?$|linux-libc-dev", each.package) for each in providers):
                return []
            if providers := [each for each in providers if not _NEVER.match(each.package)]:
                ranked = sorted(providers, key=lambda each: _rank(need, each))
                return list(dict.fromkeys(well_known.unversioned(each.package) for each in ranked))
        return []

    def _called(self, name: str) -> list[str]:
        """A message may name the package itself."""
        # Many a package's name is a plain English word, so without "-dev" it has to look like a name.
        if "-" in name and name.lower() in self.index.packages and _bare(name) not in self._development:
            return [] if _NEVER.match(name.lower()) else [name.lower()]
        return self._development.get(_bare(name), [])

    @functools.cached_property
    def _development(self) -> dict[str, list[str]]:
        """Development packages by bare name, with and without a version: liblzo2-dev is "lzo2" and "lzo"."""
        packages = sorted(each for each in self.index.packages if each.endswith("-dev") and not _NEVER.match(each))
        names = {_bare(each).rstrip("0123456789"): [each] for each in packages}
        return names | {_bare(each): [each] for each in packages}

    def _matching(self, need: Need, folder: str, ending: str) -> list[Provider]:
        is_whole = re.compile(folder + re.escape(ending), re.IGNORECASE if need.kind in ("file", "m4") else 0)
        found = [each for each in self.index.named(posixpath.basename(ending)) if is_whole.fullmatch(each.path)]
        if need.kind == "header" and "/" not in ending and folder.endswith("[^/]+/"):
            # Many packages have a util.h in a folder of their own, which is not what the build means.
            stem = re.split(r"[._-]", ending.lower())[0]
            return [each for each in found if len(stem) > 2 and stem in each.package]
        return found


def _paths(need: Need) -> Iterator[tuple[str, str]]:
    """Where it would be, best first: the pattern of a folder, and the rest of the path."""
    name = need.name
    if need.kind == "header":
        yield f"usr/include/{_ARCH}", name
        yield f"usr/include/{_ARCH}[^/]+/", name
        if "/" in name or re.fullmatch(r"Q[A-Z]\w+", name):  # Qt keeps its headers in folders for each module
            yield "usr/include/.+/", name
    elif need.kind == "library":
        for folder in (_LIB, f"{_LIB}(?:[^/]+/){{1,2}}") if len(name) > 2 else (_LIB,):
            yield from ((folder, f"lib{name}.{suffix}") for suffix in ("so", "a"))
    elif need.kind == "pkg-config":
        yield rf"(?:{_LIB}|usr/share/)pkgconfig/", f"{name}.pc"
    elif need.kind == "program":
        yield "(?:usr/)?s?bin/", name
    elif need.kind == "python":
        module = name.replace(".", "/")
        yield from (("usr/lib/python3/dist-packages/", module + end) for end in ("/__init__.py", ".py"))
    elif need.kind == "perl":
        yield r"usr/.*/perl5?/(?:[\d.]+/)?", name
    elif need.kind == "fortran":
        yield "usr/.*/", f"{name}.mod"
    elif need.kind == "m4":
        # A macro's file is named after it, or after its library: AM_PATH_ALSA is in alsa.m4.
        words = [word for word in name.lower().split("_") if word not in ("ac", "am", "path", "prog", "check")]
        parts = [words[:end] for end in range(len(words), 0, -1)] + [[word] for word in words[1:]]
        yield from (("usr/share/aclocal/", f"{join.join(part)}.m4") for part in parts for join in "_-")
    elif name.startswith("/"):
        yield "(?:usr/)?", posixpath.normpath(name).lstrip("/").removeprefix("usr/")
    else:
        yield f"(?:{_LIB}|.*/cmake/(?:[^/]+/)?|(?:{_LIB}|usr/share/)[^/]+/(?:cmake/)?)", name


def _bare(name: str) -> str:
    return re.sub(r"^lib|-dev$|[^a-z0-9+]", "", name.lower())


def _config_files(name: str) -> Iterator[tuple[str, str]]:
    """CMake reads a package's file only from a folder that is named after the package."""
    folder = rf"(?:{_LIB}|usr/share/)(?:cmake/)?{re.escape(name)}[^/]*/(?:cmake/)?"
    return ((folder, f"{name}{end}.cmake") for end in ("config", "-config"))


def _guesses(need: Need) -> Iterator[Need]:
    """The likely files of a library of that name."""
    name = need.name.lower()
    bare = name.removeprefix("lib") or name
    spellings = list(dict.fromkeys((need.name, name, bare, bare.replace("_", "-"), f"lib{bare}")))
    yield from (Need("pkg-config", each) for each in spellings)
    if versioned := re.fullmatch(r"(.*?[a-z])[_-]?(\d)", bare):  # as GLIB2 and GTK3
        stem, major = versioned.groups()
        yield from (Need("pkg-config", each) for each in (f"{stem}-{major}.0", f"{stem}+-{major}.0"))
        yield Need("pkg-config", f"lib{stem}-{major}.0")
    yield from (Need("library", each) for each in spellings if not each.startswith("lib"))
    yield from (Need("file", f"/usr/include/{each}.h") for each in (bare, f"{bare}/{bare}"))


def _rank(need: Need, provider: Provider) -> tuple[object, ...]:
    package = provider.package
    wanted = re.split(r"[/.]", need.name.lower().removeprefix("/usr/include/").strip("/"))[0].removeprefix("lib")
    bare = package.removeprefix("lib").removesuffix("-dev")
    return (
        package not in well_known.USUAL,
        need.kind != "program" and ".so." not in need.name and not package.endswith("-dev"),
        -round(difflib.SequenceMatcher(None, wanted, bare).ratio(), 2),
        len(package),
        package,
    )
