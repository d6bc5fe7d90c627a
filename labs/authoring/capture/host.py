"""This machine's set-up, as far as a captured command used it."""

from __future__ import annotations

import os
import platform
import re
import shutil
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from labs.authoring.capture.packages import add_packages, owners, prefixes_of
from labs.authoring.capture.tracing import output_of
from labs.authoring.nearest import is_out_of_reach
from labs.authoring.setup import Fact, Setup
from labs.buildsystems.known import PROGRAMS
from labs.compilers import CLANG, DRIVERS, GCC, compiler_of, identify
from labs.model.distros import DISTROS
from labs.store.context import Context

# The programs of the tools that a recipe pins, so that they can be bisected.
_TOOLS = {
    **{program: system.tool for program, system in PROGRAMS.items() if system.tool in system.programs},
    "ninja": "ninja",
    "ninja-build": "ninja",
    "nvcc": "cuda",
    "rustc": "rust",
}
_RED_HATS = ("rhel", "centos", "rocky", "almalinux", "ol")


def host_setup(ctx: Context, programs: Sequence[Path], files: Sequence[Path]) -> Setup:
    """Describe this machine by the `programs` that were started and the `files` read, outside the project."""
    setup = Setup(facts=_platform())
    # Where only other distributions' packages can be had, the recipe gets the nearest of those.
    is_packaged = setup.fact("distro") in DISTROS and not is_out_of_reach(ctx, setup.fact("distro"))
    drivers = [path for path in map(_behind_cache, programs) if _is_driver(path)]
    for driver in dict.fromkeys(path.resolve() for path in drivers or _default_compiler()):
        _add_compiler(setup, driver, is_packaged)
    # A script, as Meson is, shows as a file that its interpreter read.
    pinned = [path for path in (*programs, *files) if path.name in _TOOLS and _is_program(path)]
    for program in pinned:
        tool = _TOOLS[program.name]
        if tool not in setup.tools and (version := _version_of(program)):
            setup.tools[tool] = Fact(version, "the command used it")
    if "meson" in setup.tools:  # it brings its own Python
        programs = [path for path in programs if not path.name.startswith("python")]
        files = [path for path in files if "/python3" not in str(path)]
    _add_binutils(setup, programs)
    if any("/c++/v1/" in str(path) for path in files) and "clang" in setup.tools:
        setup.facts["stdlib"] = Fact("libc++", "its headers were read")
    own = prefixes_of([*drivers, *pinned])
    programs, files = (
        [path for path in paths if path not in pinned and not any(map(path.is_relative_to, own))]
        for paths in ([path for path in programs if not _is_driver(path)], files)
    )
    add_packages(ctx, setup, programs, files, is_packaged)
    return setup


def _is_driver(program: Path) -> bool:
    return compiler_of(program.name) in (GCC, CLANG)


def _version_of(program: Path) -> str | None:
    said = output_of(program, "--version")
    found = identify(said) or re.search(r"(\d+(?:\.\d+)+)", said)
    return found[1] if found else None


def _platform() -> dict[str, Fact]:
    found = {"os": "macos" if sys.platform == "darwin" else platform.system().lower(), "arch": platform.machine()}
    if sys.platform == "linux":
        found |= {"distro": _distro(), "glibc": platform.libc_ver()[1]}
        if not found["glibc"] and any(Path("/lib").glob("ld-musl-*")):
            found["libc"] = "musl"
    return {name: Fact(value, "this machine's") for name, value in found.items() if value}


def _distro() -> str:
    with suppress(OSError):
        release = platform.freedesktop_os_release()
        family, version = release.get("ID", ""), release.get("VERSION_ID", "")
        # Mint, Pop!_OS and the like take their compilers and libraries from the release that they name.
        base = release.get("UBUNTU_CODENAME") or release.get("DEBIAN_CODENAME") or release.get("VERSION_CODENAME")
        if name := next((name for name, each in DISTROS.items() if each.codename == base), None):
            return name
        if family == "debian" and not version:
            return "debian:sid"
        return f"rhel:{version.partition('.')[0]}" if family in _RED_HATS else f"{family}:{version}".rstrip(":")
    return ""


def _default_compiler() -> list[Path]:
    """This machine's C compiler, for a command that compiled nothing. The recipe must still do the build."""
    found = shutil.which((os.environ.get("CC") or "cc").split()[-1])
    return [_behind_cache(Path(found))] if found else []


def _behind_cache(program: Path) -> Path:
    """ccache stands in for a compiler under that compiler's name."""
    if program.resolve().name != "ccache" or program.name == "ccache":
        return program
    others = (Path(folder, program.name) for folder in os.get_exec_path())
    return next((path for path in others if path.exists() and path.resolve().name != "ccache"), program)


def _add_compiler(setup: Setup, driver: Path, is_packaged: bool) -> None:
    said = output_of(driver, "--version")
    clang = found if (found := identify(said)) and found[0] is CLANG else None
    tool, version = (
        ("clang", clang[1]) if clang else ("gcc", output_of(driver, "-dumpfullversion", "-dumpversion"))
    )
    if not re.fullmatch(r"\d[\d.]*\s*", version):
        return
    version, series = version.strip(), version.strip().partition(".")[0]
    if "gfortran" in driver.name:
        if "apt" in setup.options.get("gcc", {}) or (is_packaged and owners([driver])):
            setup.apt["gfortran"] = "the command used it"
        else:
            setup.options.setdefault("gcc", {})["components"] = ["gfortran"]
    if tool in setup.tools:
        if setup.tools[tool].value != version:
            setup.differences.append(f"The command also used {tool} {version}; a recipe has one of each tool.")
        return
    setup.tools[tool] = Fact(
        version, said.partition("\n")[0].partition(" ")[2] if not clang else "the command used it"
    )
    if is_packaged and owners([driver]):
        setup.options[tool] = {"apt": f"{'g++' if tool == 'gcc' else tool}-{series}"}
    else:
        setup.differences.append(f"This machine's own build of {tool} {version} is replaced by conda-forge's.")


def _add_binutils(setup: Setup, programs: Iterable[Path]) -> None:
    used = next(
        (path for path in programs if re.fullmatch(r"(?:.*-)?(?:as|ld(?:\.bfd|\.gold)?)", path.name)), None
    )
    version = used and re.search(r"GNU .*?(2\.\d\d)", output_of(used, "--version"))
    if version and any("apt" in setup.options.get(tool, {}) for tool in DRIVERS):
        setup.others["binutils"] = version[1]
    elif version:
        setup.tools["binutils"] = Fact(version[1], "the command used it")


def _is_program(path: Path) -> bool:
    return path.is_file() and os.access(path, os.X_OK)
