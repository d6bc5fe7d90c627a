"""A build folder that was configured before the captured command, and the command that makes one like it."""

from __future__ import annotations

import configparser
import json
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

_CACHE_ENTRY = re.compile(r"^([\w.+-]+):([A-Z]+)=(.*)$", re.MULTILINE)
_CMAKE_CHOICES = re.compile(
    r"CMAKE_(?:BUILD_TYPE|(?:C|CXX|CUDA|Fortran)_(?:FLAGS|STANDARD)|(?:EXE|SHARED)_LINKER_FLAGS|CUDA_ARCHITECTURES)"
)
_DEFAULT = re.compile(r'(?i)\boption\s*\(\s*(\w+)\s+"(?:[^"\\]|\\.)*"\s*(ON|OFF|)\s*\)')


@dataclass(frozen=True)
class Configured:
    system: str
    folder: Path
    source: Path
    options: list[str] = field(default_factory=list)
    programs: list[Path] = field(default_factory=list)
    """The compilers and tools that it uses, which a command that builds little may never start."""

    def command(self, source: str, folder: str, options: Sequence[str]) -> str:
        """`source` and `folder` are relative to the work tree."""
        if self.system == "cmake":
            return shlex.join(["cmake", "-S", source, "-B", folder, *options])
        if self.system == "meson":
            return shlex.join(["meson", "setup", folder, source, *options])
        if source == folder:
            return (
                shlex.join(["./configure", *options]) if folder == "." else _inside(folder, "./configure", options)
            )
        return f"mkdir -p {shlex.quote(folder)} && " + _inside(folder, f"/src/{source}/configure", options)

    def build_command(self, folder: str) -> str:
        tool = {"cmake": "cmake --build {} --parallel", "meson": "meson compile -C {} --jobs"}
        return tool.get(self.system, "make -C {} --jobs").format(shlex.quote(folder)) + ' "$(nproc)"'


def find_configured(here: Path, words: Sequence[str]) -> Configured | None:
    """The folder that the command runs in or names, or one above such a folder."""
    for place in (*(here / word for word in words if word and word[0] != "-" and len(word) < 200), here):
        with suppress(OSError, ValueError, KeyError, configparser.Error):
            place = place.resolve()
            for folder in (place, *place.parents[:4]) if place.exists() and place != here.parent else ():
                if found := next(_read(folder), None):
                    return found
    return None


def _read(folder: Path) -> Iterator[Configured]:
    if (folder / "CMakeCache.txt").is_file():
        yield _cmake(folder)
    if (folder / "meson-private/cmd_line.txt").is_file():
        given = configparser.ConfigParser(interpolation=None, delimiters="=")
        given.optionxform = str  # type: ignore[assignment,method-assign]
        given.read_string(_text(folder / "meson-private/cmd_line.txt"))
        source = json.loads(_text(folder / "meson-info/meson-info.json"))["directories"]["source"]
        yield Configured(
            "meson", folder, Path(source), [f"-D{key}={value}" for key, value in given["options"].items()]
        )
    if (folder / "config.status").is_file():
        values = dict(re.findall(r"(?m)^(ac_cs_config|srcdir)=(.*)$", _text(folder / "config.status")))
        source, options = (shlex.split(values[key]) for key in ("srcdir", "ac_cs_config"))
        yield Configured("autotools", folder, (folder / source[0]).resolve(), shlex.split("".join(options)))


def _cmake(folder: Path) -> Configured:
    cache = {name: (kind, value) for name, kind, value in _CACHE_ENTRY.findall(_text(folder / "CMakeCache.txt"))}
    source = Path(cache["CMAKE_HOME_DIRECTORY"][1])
    defaults = {name: value.upper() or "OFF" for name, value in _DEFAULT.findall(_text(source / "CMakeLists.txt"))}
    options = ["-GNinja"] if cache["CMAKE_GENERATOR"][1] == "Ninja" else []
    for name, (kind, value) in cache.items():
        is_choice = (
            kind in ("BOOL", "STRING") and not name.startswith("CMAKE_") and f"{name}-ADVANCED" not in cache
        )
        is_given = kind == "UNINITIALIZED" or is_choice or _CMAKE_CHOICES.fullmatch(name)
        if is_given and value and value != defaults.get(name) and not name.endswith(("_COMPILER", "_LAUNCHER")):
            options.append(f"-D{name}={value}")
    tools = (
        "CMAKE_C_COMPILER",
        "CMAKE_CXX_COMPILER",
        "CMAKE_CUDA_COMPILER",
        "CMAKE_COMMAND",
        "CMAKE_MAKE_PROGRAM",
    )
    return Configured("cmake", folder, source, options, [Path(cache[name][1]) for name in tools if name in cache])


def _inside(folder: str, program: str, options: Sequence[str]) -> str:
    return f"cd {shlex.quote(folder)} && {shlex.join([program, *options])}"


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace")
