"""Adding packages and tools to a recipe's text, which keeps its comments and layout."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import tomlkit
from tomlkit.items import InlineTable

from labs.authoring.toml_writer import one_line
from labs.dependencies.remedies import Addition
from labs.model.distros import DEFAULT_DISTRO


def with_additions(text: str, additions: Iterable[Addition], variant: str | None = None) -> str:
    has_crlf = "\r\n" in text
    document: Any = tomlkit.parse(text.replace("\r\n", "\n"))
    changes = document.get("variant", {}).get(variant, {}).get("container", {}) if variant else {}
    for addition in additions:
        if addition.table == "apt" and "apt" in changes:  # a variant's array replaces the recipe's
            _add_package(changes, addition)
        elif addition.table == "apt":
            container = _table(document, "container")
            if not any(key in container or key in changes for key in ("distro", "image", "rootfs")):
                _set(container, "distro", DEFAULT_DISTRO, "the root that `apt` adds to")
            _add_package(container, addition)
        elif addition.package == "gfortran":
            _add_fortran(_table(document, "toolchain"), addition)
        elif addition.package not in (tools := _table(document, "toolchain")):
            _set(tools, addition.package, addition.version, addition.why)
    return tomlkit.dumps(document).replace("\n", "\r\n" if has_crlf else "\n")


def _table(document: Any, name: str) -> Any:
    if name not in document:
        document[name] = tomlkit.table()
    return document[name]


def _set(table: Any, key: str, value: object, why: str) -> None:
    said = table.item(key).trivia.comment if key in table else ""
    item = table[key] = tomlkit.item(value)
    if not isinstance(table, InlineTable):  # which cannot hold a comment
        item.trivia.comment_ws = "  "
        item.trivia.comment = (f"{said}; " if said else "# ") + one_line(why)


def _add_package(container: Any, addition: Addition) -> None:
    if "apt" not in container:
        container["apt"] = tomlkit.array()
    packages = container["apt"]
    if addition.package in (request.partition("=")[0] for request in packages):
        return
    if isinstance(container, InlineTable):
        packages.append(addition.package)
        return
    # tomlkit's own methods lose the comment of a last item that has no comma, so the line is added as text.
    lines = [line.partition("#") for line in packages.as_string()[:-1].rstrip().split("\n")]
    last = max(number for number, (code, _, _) in enumerate(lines) if code.strip())
    code, mark, remark = lines[last]
    if not code.rstrip().endswith((",", "[")):
        lines[last] = (f"{code.rstrip()},{code[len(code.rstrip()) :]}", mark, remark)
    body = "\n".join(map("".join, lines))
    container["apt"] = tomlkit.value(f'{body}\n  "{addition.package}",  # {one_line(addition.why)}\n]')


def _add_fortran(tools: Any, addition: Addition) -> None:
    gcc = tools.get("gcc", addition.version)
    if isinstance(gcc, dict):
        gcc["components"] = list(dict.fromkeys([*gcc.get("components", ()), "gfortran"]))
        return
    spec = tomlkit.inline_table()
    spec.update(version=str(gcc) if isinstance(gcc, str) else gcc.as_string(), components=["gfortran"])
    _set(tools, "gcc", spec, addition.why)
