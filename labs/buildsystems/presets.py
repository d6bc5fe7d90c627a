"""CMake's presets."""

from __future__ import annotations

import json
import posixpath
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from labs.buildsystems.files import Files
from labs.buildsystems.system import Project, below
from labs.model.errors import UsageError

_MOST_INHERITED = 20


def with_preset(projects: Sequence[Project], files: Files, name: str) -> Project:
    """The CMake project as a preset configures it. The preset chooses the generator and the build type."""
    project = next((each for each in projects if each.system.name == "cmake"), None)
    presets = _presets(files, project.build.folder) if project else {}
    names = [each for each, preset in presets.items() if not preset.get("hidden")]
    if project is None or name not in names:
        listed = f"Its configure presets are {', '.join(names)}." if names else "It has no CMake presets."
        raise UsageError(f"The project has no preset {name!r}.", listed)
    is_multi = "Multi-Config" in str(
        next((each["generator"] for each in _chain(presets, name) if "generator" in each), "")
    )
    build = replace(project.build, preset=name, ninja=False, release=False, configuration="Release" * is_multi)
    return replace(project, build=build, cuda_options=())


def preset_options(files: Files, folder: str) -> Iterator[tuple[str, tuple[str, ...]]]:
    """The switches that each preset sets. Its compilers and paths are those of another machine."""
    presets = _presets(files, folder)
    for name in (name for name, preset in presets.items() if not preset.get("hidden")):
        values: dict[str, str] = {}
        for preset in _chain(presets, name):
            variables = preset.get("cacheVariables")
            for key, value in variables.items() if isinstance(variables, dict) else ():
                values.setdefault(key, str(value.get("value") if isinstance(value, dict) else value).upper())
        switches = [f"-D{key}={value}" for key, value in values.items() if value in ("ON", "OFF", "TRUE", "FALSE")]
        if switches:
            yield f"the preset {name}", tuple(switches)


def _presets(files: Files, folder: str) -> dict[str, dict[str, Any]]:
    """The configure presets by name. CMake will say what is wrong with a file that cannot be read."""
    paths = [below(folder, name) for name in ("CMakePresets.json", "CMakeUserPresets.json")]
    presets: dict[str, dict[str, Any]] = {}
    for path in paths:
        try:
            content = json.loads(files.text(path))
            presets |= {str(each["name"]): each for each in content.get("configurePresets", ())}
            included = [below(posixpath.dirname(path), each) for each in content.get("include", ())]
        except (ValueError, TypeError, AttributeError, KeyError):
            continue
        paths += [each for each in included if each not in paths]
    return presets


def _chain(presets: dict[str, dict[str, Any]], name: str) -> list[dict[str, Any]]:
    """A preset and those that it inherits from, the one that wins first."""
    chain: list[dict[str, Any]] = []
    waiting = [name]
    while waiting and len(chain) < _MOST_INHERITED:
        chain.append(presets.get(str(waiting.pop(0)), {}))
        parents = chain[-1].get("inherits", [])
        waiting[:0] = parents if isinstance(parents, list) else [parents]
    return chain
