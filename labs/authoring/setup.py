"""A reporter's set-up, and the tables of the recipe that comes nearest to it."""

from __future__ import annotations

from msgspec import Struct

from labs.authoring.libraries import Library, LibraryPackages, packages_for
from labs.authoring.nearest import (
    NearestRoot,
    gcc_of,
    glibc_of,
    is_out_of_reach,
    nearest_arch,
    nearest_root,
    nearest_version,
)
from labs.authoring.toml_writer import TomlWriter, Value
from labs.compilers import DRIVERS
from labs.model.distros import DEFAULT_DISTRO, DISTROS
from labs.model.versions import matches
from labs.store.context import Context

_WITHOUT_CONDA = ("i386", "s390x")


class Fact(Struct, frozen=True):
    value: str
    why: str = ""


class Setup(Struct):
    facts: dict[str, Fact] = {}
    """Those of os, distro, arch, libc, glibc and stdlib that are known."""
    tools: dict[str, Fact] = {}
    """Versions, with the compiler first. "*" stands for any."""
    undecided: dict[str, str] = {}
    """The tools whose version the user is to fill in, and why."""
    options: dict[str, dict[str, Value]] = {}
    """Further keys of a tool's table."""
    libraries: list[Library] = []
    apt: dict[str, str] = {}
    """Packages that are wanted by name, with the reason for each."""
    others: dict[str, str] = {}
    """More for [reporter]."""
    differences: list[str] = []
    """Where the recipe cannot be like the set-up. Writing the tables adds to it."""
    needs_distro: bool = False
    """Whether the root must be a distribution, so that packages can be added to it later."""

    def fact(self, name: str) -> str | None:
        return self.facts[name].value if name in self.facts else None


def write_linux(toml: TomlWriter, ctx: Context | None, setup: Setup) -> None:
    """Writes the rest of [container], whose heading the caller has written, and then [toolchain]."""
    arch, is_musl = _arch(setup), setup.fact("libc") == "musl"
    distro, glibc = None if is_musl else setup.fact("distro"), setup.fact("glibc")
    without = ""
    if is_out_of_reach(ctx, wanted := nearest_root(distro, glibc, needs_distro=True).distro):
        without = DISTROS[str(wanted)].family
        setup.differences += [f"This machine cannot reach the packages of {wanted}."] * (wanted == distro)
    root = nearest_root(
        distro, glibc, bool(setup.needs_distro or setup.apt or (distro and setup.libraries)), without
    )
    if setup.needs_distro and not root.distro:
        root = NearestRoot(DEFAULT_DISTRO)
    is_foreign = arch in _WITHOUT_CONDA
    if is_foreign:
        _take_from_distro(setup, arch)
    packages = packages_for(
        ctx, setup.libraries, root.distro or (DEFAULT_DISTRO if is_foreign else None), is_foreign
    )
    apt = {**packages.apt, **setup.apt}
    if root.distro is None and (apt or (root.sysroot and arch != "amd64")):
        root = NearestRoot(nearest_root(distro, glibc, True, without).distro or DEFAULT_DISTRO)
    _note_root(setup, root)
    if root.distro:
        cause = setup.facts.get("glibc" if glibc and root.distro != distro else "distro")
        toml.value("distro", root.distro, cause.why if cause and not is_musl else "the root for what follows")
    if arch != "amd64":
        toml.value("arch", arch, setup.facts["arch"].why)
    if is_musl:
        toml.value("libc", "musl", setup.facts["libc"].why)
    if apt:
        toml.items("apt", apt)
    toml.table("toolchain")
    _write_tools(toml, ctx, setup, root)
    _write_packages(toml, setup, packages)


def write_reporter(toml: TomlWriter, setup: Setup) -> None:
    known = {name: fact.value for name, fact in (*setup.facts.items(), *setup.tools.items()) if fact.value != "*"}
    if "glibc" not in known and (glibc := glibc_of(known.get("distro", ""))):
        known["glibc"] = glibc
    toml.table("reporter")
    toml.comment("Their set-up. It changes no run: one that does not reproduce the failure is compared with it.")
    for name, value in {**known, **setup.others}.items():
        toml.value(name, value)
    for difference in setup.differences:
        toml.comment(f"Differs: {difference}")


def _arch(setup: Setup) -> str:
    machine = setup.fact("arch") or "amd64"
    arch, why = nearest_arch(machine)
    if why:
        setup.differences.append(f"lab cannot run {machine}, so the recipe has {arch}, {why}.")
    elif "arch" in setup.facts:
        setup.facts["arch"] = Fact(arch, setup.facts["arch"].why)
    return arch


def _take_from_distro(setup: Setup, arch: str) -> None:
    """Debian has one version of each tool, and one of each series of a compiler."""
    for tool, fact in list(setup.tools.items()):
        version = fact.value.partition(".")[0] if tool in DRIVERS else fact.value if tool == "cmake" else "*"
        if version != fact.value and "apt" not in setup.options.get(tool, {}):
            setup.others[tool] = fact.value
            setup.tools[tool] = Fact(version, fact.why)
            setup.differences.append(f"On {arch}, {tool} is the distribution's, which may not be {fact.value}.")
    setup.tools.pop("binutils", None)


def _note_root(setup: Setup, root: NearestRoot) -> None:
    distro, glibc = setup.fact("distro"), setup.fact("glibc")
    taken = root.distro or (f"lab's own root with glibc {root.sysroot}" if root.sysroot else "Debian")
    if distro and distro != root.distro:
        taken += " with musl" if setup.fact("libc") == "musl" else ""
        setup.differences.append(f"The recipe has {taken} in the place of {distro}.")
    glibc = glibc or glibc_of(distro or "")
    if glibc and root.glibc and glibc != root.glibc:
        setup.differences.append(f"The nearest to glibc {glibc} is {root.glibc}.")


def _write_tools(toml: TomlWriter, ctx: Context | None, setup: Setup, root: NearestRoot) -> None:
    for tool, fact in setup.tools.items():
        options, version, why = dict(setup.options.get(tool, {})), fact.value, fact.why
        if tool == "gcc" and tool in setup.undecided and (series := gcc_of(setup.fact("distro") or "")):
            version, why = nearest_version(ctx, tool, series) or "*", f"the series of {setup.fact('distro')}"
            del setup.undecided[tool]
        elif version != "*" and "apt" not in options:
            version = nearest_version(ctx, tool, version) or "*"
            if not matches(version, fact.value) and not matches(fact.value, version):
                setup.differences.append(f"The nearest to {tool} {fact.value} is {version}.")
        if tool in DRIVERS and root.sysroot:
            options["sysroot"] = root.sysroot
        if tool == "clang" and setup.fact("stdlib") == "libc++":
            options["stdlib"] = "libc++"
        value = options if "apt" in options else {"version": version, **options} if options else version
        if tool in setup.undecided:
            toml.fill_in(tool, value, setup.undecided[tool])
        else:
            toml.value(tool, value, why)


def _write_packages(toml: TomlWriter, setup: Setup, packages: LibraryPackages) -> None:
    for name, (version, why) in packages.tools.items():
        if name not in setup.tools:
            toml.value(name, version, why)
            theirs = packages.theirs.get(name)
            if theirs and not matches(version, theirs):
                setup.differences.append(f"The nearest to {name} {theirs} is {version}.")
    for library in packages.lacking:
        setup.differences.append(f"No package was found for {library.need.name} {library.version}.")
    setup.others |= packages.theirs
