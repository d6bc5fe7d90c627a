"""Changes to a recipe, and making them in its text so that its comments and layout stay."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import tomlkit
from msgspec import Struct
from tomlkit.items import InlineTable

from labs.authoring.toml_writer import one_line
from labs.dependencies.remedies import Addition
from labs.model.distros import DEFAULT_DISTRO

APT = "container.apt"


class Change(Struct, frozen=True, eq=False):
    """One value for one key of a recipe. Two changes that differ only in `why` are equal.

    The key is `container.KEY`, `env.NAME` or `toolchain.TOOL`, which may have an `option`. A value for `apt`, for
    `components` or for a variable that ends in FLAGS is added to what is there. Any other replaces what is
    there, and None removes it. A value for the key `step.NAME` is added to the end of that step's script.
    """

    key: str
    value: str | None
    why: str = ""
    option: str = ""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Change) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    @property
    def _identity(self) -> tuple[str, str, str | None]:
        return self.key, self.option, self.value

    @property
    def accumulates(self) -> bool:
        is_flags = self.key.startswith("env.") and self.key.endswith("FLAGS")
        is_list = self.key == APT or self.option == "components" or self.key.startswith("step.")
        return self.value is not None and (is_list or is_flags)

    def replaces(self, other: Change) -> bool:
        return self == other or ((self.key, self.option) == (other.key, other.option) and not self.accumulates)

    @property
    def name(self) -> str:
        """The package, tool, variable or key that it is about."""
        is_item = self.key == APT or self.option == "components" or self.key.startswith("step.")
        return str(self.value) if is_item else self.option or self.key.partition(".")[2]

    def __str__(self) -> str:
        if self.value is None:
            return f"no {self.name}"
        if self.value in ("*", self.name):
            return self.name
        return f"{self.name}={self.value}" if self.key.startswith("env.") else f"{self.name} {self.value}"


def changes_for(additions: Iterable[Addition]) -> list[Change]:
    return [_change_for(addition) for addition in additions]


def _change_for(addition: Addition) -> Change:
    if addition.table == "apt":
        return Change(APT, addition.package, addition.why)
    if addition.component_of:
        return Change(f"toolchain.{addition.component_of}", addition.package, addition.why, "components")
    return Change(f"toolchain.{addition.package}", addition.version, addition.why)


def with_changes(text: str, changes: Iterable[Change], variant: str | None = None) -> str:
    has_crlf = "\r\n" in text
    document: Any = tomlkit.parse(text.replace("\r\n", "\n"))
    overrides = document.get("variant", {}).get(variant, {}).get("container", {}) if variant else {}
    for change in changes:
        table_name, _, key = change.key.partition(".")
        if change.value is None and not change.option:
            document.get(table_name, {}).pop(key, None)
        elif change.key == APT and "apt" in overrides:  # a variant's array replaces the recipe's
            _add_package(overrides, change)
        elif change.key == APT:
            container = _table(document, "container")
            if not any(root in container or root in overrides for root in ("distro", "image", "rootfs")):
                _set(container, "distro", DEFAULT_DISTRO, "the root that `apt` adds to")
            _add_package(container, change)
        elif table_name == "step":
            for step in (step for step in document["step"] if step.get("name") == key):
                script = str(step["run"])
                longer = f"{script.rstrip()} {change.value}{script[len(script.rstrip()) :]}"
                step["run"] = tomlkit.string(longer, multiline="\n" in script)
        elif table_name == "toolchain":
            _change_tool(_table(document, "toolchain"), key, change)
        elif change.accumulates and key in (variables := _table(document, table_name)):
            _set(variables, key, f"{variables[key]} {change.value}", change.why, keeps_comment=True)
        else:
            _set(_table(document, table_name), key, change.value, change.why)
    return tomlkit.dumps(document).replace("\n", "\r\n" if has_crlf else "\n")


def _table(document: Any, name: str) -> Any:
    if name not in document:
        document[name] = tomlkit.table()
    return document[name]


def _set(table: Any, key: str, value: object, why: str, keeps_comment: bool = False) -> None:
    said = table.item(key).trivia.comment.lstrip("# ") if keeps_comment and key in table else ""
    table[key] = tomlkit.item(value)
    if not isinstance(table, InlineTable):  # which cannot hold a comment
        comment = "; ".join(dict.fromkeys(filter(None, (*said.split("; "), one_line(why)))))
        trivia = table.item(key).trivia
        trivia.comment_ws, trivia.comment = ("  ", f"# {comment}") if comment else ("", "")


def _add_package(container: Any, change: Change) -> None:
    if "apt" not in container:
        container["apt"] = tomlkit.array()
    packages = container["apt"]
    if change.value in (request.partition("=")[0] for request in packages):
        return
    if isinstance(container, InlineTable):
        packages.append(change.value)
        return
    # tomlkit's own methods lose the comment of a last item that has no comma, so the line is added as text.
    lines = [line.partition("#") for line in packages.as_string()[:-1].rstrip().split("\n")]
    last = max(number for number, (code, _, _) in enumerate(lines) if code.strip())
    code, mark, remark = lines[last]
    if not code.rstrip().endswith((",", "[")):
        lines[last] = (f"{code.rstrip()},{code[len(code.rstrip()) :]}", mark, remark)
    body = "\n".join(map("".join, lines))
    container["apt"] = tomlkit.value(f'{body}\n  "{change.value}",  # {one_line(change.why)}\n]')


def _change_tool(tools: Any, tool: str, change: Change) -> None:
    """Set a tool's version or one of its options. Its other options stay."""
    old = tools.get(tool, "*")
    spec: dict[str, Any] = dict(old) if isinstance(old, dict) else {}
    if not isinstance(old, dict):  # as text, since the number 3.20 is not 3.2
        spec["version"] = str(old) if isinstance(old, str) else old.as_string()
    option = change.option or "version"
    if option in ("version", "apt", "recipe"):
        spec = {key: value for key, value in spec.items() if key not in ("version", "apt", "recipe")}
        spec = {option: change.value, **spec}
    elif change.accumulates:
        spec[option] = list(dict.fromkeys([*spec.get(option, ()), change.value]))
    else:
        spec[option] = change.value
    table = tomlkit.inline_table()
    table.update({key: value for key, value in spec.items() if value is not None})
    value = str(table["version"]) if list(table) == ["version"] else table
    _set(tools, tool, value, change.why, keeps_comment=option != "version")
