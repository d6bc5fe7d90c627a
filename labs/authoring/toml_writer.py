"""Builds commented TOML. Report text gets in only as a quoted string or inside a one-line comment."""

from __future__ import annotations

from dataclasses import dataclass

import tomli_w

from labs.diagnostics.text import printable

MARK = "FILL IN"


@dataclass(frozen=True)
class Draft:
    toml: str
    missing: tuple[str, ...]  # the keys that are marked for the user to fill in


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
        self._lines.append(f"# {_one_line(text)}")

    def value(self, key: str, value: str, why: object = "", disabled: bool = False) -> None:
        line = tomli_w.dumps({key: _one_line(value)}).rstrip()
        self._lines.append(("# " if disabled else "") + line + (f"  # {_one_line(why)}" if why else ""))

    def fill_in(self, key: str, stand_in: str, why: str, disabled: bool = False) -> None:
        self._missing.append(f"{self._table}.{key}")
        self.value(key, stand_in, f"{MARK}: {why}", disabled)

    def draft(self) -> Draft:
        return Draft("\n".join(self._lines) + "\n", tuple(self._missing))


def _one_line(text: object) -> str:
    return " ".join(printable(str(text)).split())
