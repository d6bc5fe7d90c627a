"""Builds commented TOML. Outside text gets in only as a quoted string or inside a one-line comment."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import tomli_w
from msgspec import Struct

from labs.model.text import printable

MARK = "FILL IN"

Value = str | bool | int | Sequence["Value"] | Mapping[str, "Value"]


class Draft(Struct, frozen=True):
    toml: str
    missing: tuple[str, ...]  # the keys that are marked for the user to fill in
    differences: tuple[str, ...] = ()  # where the recipe cannot be like the set-up that it was made from


class TomlWriter:
    def __init__(self) -> None:
        self._lines: list[str] = []
        self._missing: list[str] = []
        self._table = ""

    def table(self, name: str, repeated: bool = False, disabled: bool = False) -> None:
        heading = f"[[{name}]]" if repeated else f"[{name}]"
        self._lines += ["", f"# {heading}" if disabled else heading]
        self._table = name

    def comment(self, text: object) -> None:
        self._lines.append(f"# {one_line(text)}")

    def value(self, key: str, value: Value, why: object = "", disabled: bool = False) -> None:
        """Write a key on one line. Line breaks and runs of spaces become one space; `script` keeps them."""
        line = f"{_key(key)} = {_inline(one_line(value) if isinstance(value, str) else value)}"
        self._lines.append(("# " if disabled else "") + line + _remark(why))

    def script(self, key: str, text: str, why: object = "") -> None:
        """A string exactly as it is given, on several lines if it has them."""
        if "\n" in text and "\r" not in text:
            self._lines.append(tomli_w.dumps({key: text}, multiline_strings=True).rstrip() + _remark(why))
        else:
            self._lines.append(f"{_key(key)} = {_inline(text)}{_remark(why)}")

    def items(self, key: str, reasons: Mapping[str, object]) -> None:
        """An array of strings, each on a line with the reason for it."""
        lines = [f"  {_inline(item)},{_remark(why)}" for item, why in reasons.items()]
        self._lines += [f"{_key(key)} = [", *lines, "]"]

    def fill_in(self, key: str, stand_in: Value, why: str, disabled: bool = False) -> None:
        self._missing.append(f"{self._table}.{key}")
        self.value(key, stand_in, f"{MARK}: {why}", disabled)

    def text(self) -> str:
        return "\n".join(self._lines) + "\n"

    def draft(self) -> Draft:
        return Draft(self.text(), tuple(self._missing))


def one_line(text: object) -> str:
    return " ".join(printable(str(text)).split())


def _remark(why: object) -> str:
    return f"  # {one_line(why)}" if why else ""


def _key(key: str) -> str:
    return tomli_w.dumps({key: 0}).removesuffix(" = 0\n")


def _inline(value: Value) -> str:
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"{_key(key)} = {_inline(item)}" for key, item in value.items()) + " }"
    if isinstance(value, str) and '"' in value and "'" not in value and value.isprintable():
        return f"'{value}'"
    if isinstance(value, str | bool | int):
        return tomli_w.dumps({"k": value}).removeprefix("k = ").rstrip("\n")
    return "[" + ", ".join(map(_inline, value)) + "]"
