"""The chain of images for a toolchain: Server Core, then one for each tool, each named by its content."""

from __future__ import annotations

import re
from collections.abc import Iterable

from msgspec import Struct

from labs.store.bundled import bundled_folder
from labs.store.home import digest
from labs.tools.windows.tool import WindowsTool

SERVER_CORE = "mcr.microsoft.com/windows/servercore"


class WindowsImage(Struct, frozen=True, kw_only=True):
    tag: str
    files: dict[str, str]
    """The build context, but for the tool's installer or layer."""
    arguments: dict[str, str]
    tool: WindowsTool | None

    def __str__(self) -> str:
        return str(self.tool or "the base system")


def image_chain(base: str, tools: Iterable[WindowsTool]) -> list[WindowsImage]:
    """The images to build, in order. `base` is a reference to Server Core."""
    chain: list[WindowsImage] = []
    for tool in (None, *tools):
        name = tool.definition if tool else "base"
        dockerfile = _read(f"{name}.Dockerfile")
        scripts = dict.fromkeys(re.findall(r'"(\w+\.ps1)"', dockerfile))
        files = {"Dockerfile": dockerfile, **{script: _read(script) for script in scripts}}
        arguments = {"PARENT": chain[-1].tag if chain else base, **(tool.arguments() if tool else {})}
        key = digest(files, arguments, tool and tool.entry and [file.sha256 for file in tool.entry.files])[:24]
        tag = f"lab-windows:{tool.name if tool else name}-{key}"
        chain.append(WindowsImage(tag=tag, files=files, arguments=arguments, tool=tool))
    return chain


def _read(name: str) -> str:
    return (bundled_folder("dockerfiles") / "windows" / name).read_text(encoding="utf-8")
