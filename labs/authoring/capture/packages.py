"""From the files that a command used to the packages that a recipe needs for them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from labs.authoring.capture.tracing import output_of
from labs.authoring.libraries import Library
from labs.authoring.setup import Setup
from labs.inputs.distro_archive import DistroArchive
from labs.model.distros import DISTROS
from labs.model.errors import LabError
from labs.model.needs import Need
from labs.model.versions import upstream_version
from labs.store.context import Context

# What any program reads, or what says something of the user and nothing of the build.
_BESIDE_THE_POINT = re.compile(
    r"^/(?:proc|sys|dev|run|etc|var)/|/(?:locale|gconv|terminfo|zoneinfo|bfd-plugins|git-core|ccache)/|\.pth$"
    r"|/bin/(?:rpm|dnf|pacman|apk|zypper)$"  # which Fedora's pkg-config, say, asks for the machine's processor
    r"|/(?:ccache|sitecustomize\..*|apport_python_hook\..*)$|/share/(?:cmake|bash-completion)[^/]*/|-info/"
)
_OF_THE_SYSTEM = re.compile(
    r"^/(?:usr|lib\w*|s?bin|etc|proc|sys|dev|run|var/(?:lib|cache)|nix|snap)/"
    r"|/(?:\.cache|\.?ccache|\.git|__pycache__|(?:site|dist)-packages)/|/(?:\.gitconfig|\.config/git/.*|pyvenv\.cfg)$"
)
_COMPILERS_OWN = re.compile(
    r"/(?:gcc|clang|c\+\+|llvm-\d+)/|/(?:.*-)?(?:as|ld(?:\.bfd|\.gold)?|ar|ranlib|nm|strip)$"
)
_IN_EVERY_ROOT = re.compile(
    r"(?:ba|da)?sh|g?make|patch|coreutils|busybox|sed|e?grep|[gm]?awk|find|xargs|cmp|diff|tar|gzip|env|cat|cp|mv|rm|ln"
    r"|mkdir|rmdir|touch|chmod|ls|tr|cut|sort|uniq|head|tail|wc|expr|uname|dirname|basename|install|date|nproc|true"
)
_NEEDS = (
    ("pkg-config", re.compile(r"/pkgconfig/([^/]+)\.pc$")),
    ("python", re.compile(r"/(?:site|dist)-packages/([A-Za-z]\w*)/")),
    ("library", re.compile(r"/lib([^/]+)\.(?:so|a)$")),
    ("header", re.compile(r"/include/(?:[\w]+-linux-\w+/)?(.+)")),
)


def add_packages(
    ctx: Context, setup: Setup, programs: Sequence[Path], files: Sequence[Path], is_packaged: bool
) -> None:
    """A distribution that lab has gives the very packages. For any other, lab looks for the same files."""
    programs, files = (
        [path for path in paths if not (_BESIDE_THE_POINT.search(str(path)) or _COMPILERS_OWN.search(str(path)))]
        for paths in (programs, files)
    )
    owned = owners([*programs, *files]) if is_packaged else {}
    try:
        lost = _add_owned(ctx, setup, owned) if owned else set()
    except LabError as error:
        lost = set()
        _add_unchecked(setup, owned)
        setup.differences.append(f"The packages are as seen here, and are not checked: {error.cause}")
    wanted: dict[object, Library] = {}
    for path in programs:
        if (path not in owned or owned[path] in lost) and not _IN_EVERY_ROOT.fullmatch(path.name):
            if python := re.fullmatch(r"python(3\.\d+)", path.name):
                wanted["python"] = Library(Need("python", "python"), python[1], "the command used it")
            else:
                wanted[path.name] = Library(Need("program", path.name), None, "the command used it")
    for path in files:
        if (path not in owned or owned[path] in lost) and (need := _need_of(path)):
            # One header stands for its folder.
            wanted.setdefault(
                (need.kind, need.name.partition("/")[0]), Library(need, _version(need), f"for {need}")
            )
    setup.libraries += wanted.values()
    foreign = {
        _prefix(path) for path in (*programs, *files) if path not in owned and (path in programs or _need_of(path))
    }
    for prefix in sorted(foreign - ({"/usr"} if not is_packaged else set())):
        setup.differences.append(f"What the command used in {prefix} is in no package; the nearest are taken.")


def owners(paths: Iterable[Path]) -> dict[Path, str]:
    """The Debian package that each file is from."""
    # dpkg knows a file by the name that its package gave it, which may go through a link such as /lib.
    spellings = {
        path: [
            name
            for real in (os.path.join(os.path.realpath(path.parent), path.name), os.path.realpath(path))
            for name in (real, real.removeprefix("/usr"))
            if not re.search(r"[*?\[\\]", name)
        ]
        for path in paths
    }
    names, found = sorted({name for each in spellings.values() for name in each}), {}
    for start in range(0, len(names), 2000):
        for line in output_of("dpkg-query", "--search", *names[start : start + 2000]).splitlines():
            packages, _, name = line.partition(": ")
            if "diversion" not in packages:
                found[name] = re.split("[:,]", packages)[0]
    # A link's own package comes before its target's.
    owned = {path: [found[name] for name in each if name in found] for path, each in spellings.items()}
    return {path: packages[0] for path, packages in owned.items() if packages}


def _add_owned(ctx: Context, setup: Setup, owned: dict[Path, str]) -> set[str]:
    """Returns the packages that are not the distribution's own."""
    index = DistroArchive(ctx, DISTROS[setup.facts["distro"].value]).index()
    examples = {package: path for path, package in reversed(owned.items())}
    lost = {package for package in examples if index.get(package) is None}
    compilers = [str(options["apt"]) for options in setup.options.values() if "apt" in options]
    for tool, options in list(setup.options.items()):
        if "apt" in options and index.get(str(options["apt"])) is None:
            compilers.remove(str(setup.options.pop(tool)["apt"]))
            setup.differences.append(f"The distribution has no {options['apt']}, so the recipe has conda-forge's.")
    given = {each.name for each in index.solve([*index.essential(), "make", "patch", "libc6-dev", *compilers])}
    wanted = sorted(examples.keys() - lost - given)
    brought = {name: {each.name for each in index.solve([name])} - {name} for name in wanted}
    for name in wanted:
        # A library's headers are named even where another package brings them, so that it can be bisected.
        is_brought = any(name in brought[other] and other not in brought[name] for other in wanted)
        if not is_brought or (name.endswith("-dev") and len(wanted) < 20):
            setup.apt[name] = f"for {examples[name].name}"
    listed = output_of(
        "dpkg-query", "--show", "--showformat=${Package} ${Version}\\n", "libc6", *compilers, *setup.apt
    )
    for name, _, version in (line.partition(" ") for line in listed.splitlines()):
        theirs = index.get(name)
        if name in setup.apt:
            setup.others[name] = upstream_version(version)
        if theirs and version and theirs.version != version:
            setup.differences.append(
                f"This machine has {name} {version}; the distribution now has {theirs.version}."
            )
    return lost


def _add_unchecked(setup: Setup, owned: dict[Path, str]) -> None:
    """Name the owners that a root does not have anyway, going by this machine's own records."""
    examples = {package: path for path, package in reversed(owned.items())}
    listed = output_of("dpkg-query", "--show", "--showformat=${Package} ${Priority} ${Section}\\n", *examples)
    for name, priority, section in sorted(filter(lambda row: len(row) == 3, map(str.split, listed.splitlines()))):
        if priority != "required" and not section.endswith("libs") and name in examples:
            setup.apt[name] = f"for {examples[name].name}"


def prefixes_of(programs: Iterable[Path]) -> set[Path]:
    """Find the folders in which these programs are installed apart from the system, such as /opt/gcc."""
    folders = {path.resolve().parent for path in programs}
    shared = {Path("/usr"), Path("/usr/local"), Path("/"), Path.home(), Path.home() / ".local"}
    return {folder.parent for folder in folders if folder.name == "bin"} - shared


def data_files(programs: Sequence[Path], files: Sequence[Path]) -> list[Path]:
    """Pick the files that are no part of the system or of a tool, so that no package can stand in for them."""
    tools = prefixes_of(programs)
    return [
        path
        for path in files
        if not (_OF_THE_SYSTEM.search(str(path)) or _need_of(path) or path in programs)
        and not any(map(path.is_relative_to, tools))
    ]


def _need_of(path: Path) -> Need | None:
    found = ((kind, pattern.search(str(path))) for kind, pattern in _NEEDS)
    return next((Need(kind, match[1]) for kind, match in found if match), None)  # type: ignore[arg-type]


def _version(need: Need) -> str | None:
    if need.kind == "python":
        return None
    name = re.split(r"/|\.h", need.name)[0]
    spellings = (name, f"lib{name}") if need.kind != "header" or "/" in need.name else ()
    said = (output_of("pkg-config", "--modversion", each).strip() for each in spellings)
    return next((version for version in said if re.fullmatch(r"\d+(?:\.\d+)+[a-z]?", version)), None)


def _prefix(path: Path) -> str:
    """Where a file was installed, without a name from the user's home folder."""
    if path.is_relative_to(Path.home()) and Path.home() != Path("/"):
        return "the home folder"
    parts = path.parts[1:]
    return "/" + "/".join(parts[:2] if parts[0] == "opt" or parts[:2] == ("usr", "local") else parts[:1])
