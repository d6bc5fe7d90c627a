"""Keeping the libraries that a tool came with out of a build's sight, so that they do not shadow the root's."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from labs.inputs.conda import Description
from labs.tools import layer_edit

OFFERED = "share/lab/libraries"
"""In a layer, the names of the shared libraries that builds may link with."""

_FOR_BUILDING = re.compile(r"include/|(lib|share)/(pkgconfig|cmake)/|lib/[^/]+\.a$|bin/[\w.-]+-config$")


def keep_to_themselves(tree: Path, packages: Mapping[str, Description], requests: Iterable[str]) -> None:
    """Builds see what the recipe names, and what its libraries need. Meson's Python's OpenSSL they do not."""
    offered = [name for name in requests if name in packages]
    for name in offered:
        if not _is_tool(name, packages[name]):
            offered += [need for need in packages[name].depends if need in packages and need not in offered]
    for name in packages.keys() - offered:
        if name != "python":  # whose headers and settings serve its extensions, whichever tool brought it
            hide_from_builds(tree, packages[name])
    paths = (path for name in offered for path in packages[name].paths)
    libraries = sorted(path.removeprefix("lib/") for path in paths if re.fullmatch(r"lib/[^/]+\.so[\w.]*", path))
    layer_edit.write(tree, OFFERED, "\n".join(libraries))


def hide_from_builds(tree: Path, package: Description) -> None:
    """Leave only what the programs in the layer need to run."""
    for path in package.paths:
        is_link_name = re.fullmatch(r"lib/[^/]+\.so", path) and (tree / path).is_symlink()
        if is_link_name or _FOR_BUILDING.match(path):
            layer_edit.remove(tree, path)


def _is_tool(name: str, package: Description) -> bool:
    """Whether a package has programs and nothing to link with. Python has both, and counts as a tool."""
    has_programs = any(path.startswith(("bin/", "python-scripts/")) for path in package.paths)
    has_library = any(re.fullmatch(r"include/.*|lib/[^/]+\.so", path) for path in package.paths)
    return name in ("python", "perl") or (has_programs and not has_library)
