"""Axes and exclusions, as a recipe's [matrix] and the command line write them."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from msgspec import Struct

from labs.compilers import DRIVERS
from labs.model.errors import UsageError, did_you_mean
from labs.model.keys import full_key
from labs.model.overrides import Data
from labs.model.recipe_file import parse_toml
from labs.model.versions import matches

VARIANT, COMPILER = "variant", "toolchain.compiler"

Exclusion = dict[str, tuple[str, ...]]
"""By each axis's full key, the values to leave out. A cell is excluded when it matches on every key."""


class MatrixAxis(Struct, frozen=True):
    key: str
    """As it was written."""
    values: tuple[str, ...]

    @property
    def full_key(self) -> str:
        return axis_key(self.key)

    @property
    def tool(self) -> str | None:
        """The tool whose versions these are, if they are."""
        return tool_of(self.full_key)

    def settings(self, value: str) -> dict[str, str]:
        """What one of its values sets. On the axis `compiler`, "gcc-13" chooses a compiler and its version."""
        named = re.fullmatch(rf"({'|'.join(DRIVERS)})[-@=: ]*([\d*<>].*)", value.lower())
        if named and self.full_key == COMPILER:
            return {named[1]: named[2], self.key: named[1]}
        return {self.key: value}


def with_compilers_joined(axes: Sequence[MatrixAxis]) -> list[MatrixAxis]:
    """Make one axis of the compilers, so that `gcc=13,15 clang=18` is three cells with one compiler each."""
    compilers = [axis for axis in axes if axis.tool in DRIVERS]
    if len(compilers) < 2 or any(axis.full_key == COMPILER for axis in axes):
        return list(axes)
    if any("" in axis.values for axis in compilers):  # it says by itself which cells lack which
        return list(axes)
    values = tuple(f"{axis.tool}-{value.removeprefix('==')}" for axis in compilers for value in axis.values)
    return [
        MatrixAxis("compiler", values) if axis is compilers[0] else axis
        for axis in axes
        if axis is not compilers[1]
    ]


def axis_key(key: str) -> str:
    return key if key == VARIANT else re.sub(r"^(toolchain\.[^.]+)\.version$", r"\1", full_key(key))


def tool_of(key: str) -> str | None:
    found = re.fullmatch(r"toolchain\.([^.]+)", key)
    return found[1] if found and found[1] != "compiler" else None


def from_table(table: object, label: str) -> tuple[list[MatrixAxis], list[Exclusion]]:
    if not isinstance(table, dict):
        raise UsageError(f"{label}: write the matrix as a table.", 'For example: [matrix], then gcc = ["9", "13"]')
    rules = table.get("exclude", [])
    if not isinstance(rules, list) or not all(isinstance(rule, dict) and rule for rule in rules):
        raise UsageError(
            f"{label}: matrix.exclude must be a list of tables.", 'For example: [{ gcc = "9", cmake = "3.20" }]'
        )
    axes = _merged(
        [MatrixAxis(*pair) for pair in _flat({k: v for k, v in table.items() if k != "exclude"}, label)]
    )
    exclusions = [{axis_key(key): values for key, values in _flat(rule, label)} for rule in rules]
    for exclusion in exclusions:
        _require_axes(exclusion, axes, f"{label}: matrix.exclude")
    return axes, exclusions


def _flat(table: Data, label: str, prefix: str = "") -> Iterator[tuple[str, tuple[str, ...]]]:
    """TOML reads `env.CFLAGS = [...]` as a table in a table."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flat(value, label, f"{prefix}{key}.")
        else:
            yield prefix + key, _values(prefix + key, value if isinstance(value, list) else [value], label)


def _values(key: str, values: list[Any], label: str) -> tuple[str, ...]:
    """An axis's values, each as `--set` would take it."""

    def text(value: object) -> str:
        if isinstance(value, bool):
            return "" if not value and tool_of(axis_key(key)) else str(value).lower()
        if isinstance(value, list) and all(isinstance(item, str) for item in value):
            return json.dumps(value, ensure_ascii=False)
        if isinstance(value, str | int):
            return str(value)
        raise UsageError(
            f"{label}: the axis {key} holds a value that is not text, a number or a list of text.",
            "To change several keys together, make each set a variant, and use the axis `variant`.",
        )

    if not values:
        raise UsageError(f"{label}: the axis {key} has no values.")
    return tuple(map(text, values))


def from_arguments(arguments: Sequence[str]) -> list[MatrixAxis]:
    axes = []
    for argument in arguments:
        key, equals, text = argument.partition("=")
        if not equals or not key.strip():
            raise UsageError(f"{argument!r} is not an axis.", "Write KEY=A,B, as in gcc=9,13 or cmake=all.")
        axes.append(MatrixAxis(key.strip(), _split(key.strip(), text)))
    return _merged(axes)


def _split(key: str, text: str) -> tuple[str, ...]:
    """At commas; values that hold one are written as a TOML array."""
    if text.startswith("["):
        return _values(key, parse_toml(f"values = {text}", f"The axis {key}")["values"], "The command line")
    return tuple(value.strip() for value in text.split(","))


def exclusion_from(argument: str, axes: Sequence[MatrixAxis]) -> Exclusion:
    """Read an exclusion such as "gcc=9,10,cmake=3.20"."""
    parts = from_arguments(re.split(r"[,\s]\s*(?=[A-Za-z_][\w./-]*=)", argument))
    exclusion = {part.full_key: part.values for part in parts}
    _require_axes(exclusion, axes, f"--exclude {argument}")
    return exclusion


def excludes(exclusion: Exclusion, cell: Mapping[str, str]) -> bool:
    """A tool's "9" also leaves out 9.3 and 9.5.0. An exclusion that names an axis which is not in use is idle."""

    def covers(key: str, written: str) -> bool:
        if key == COMPILER and cell[key].lower().startswith(written) and written in DRIVERS:
            return True
        return written == cell[key] or bool(tool_of(key) and matches(written, cell[key].removeprefix("==")))

    return all(key in cell and any(covers(key, value) for value in values) for key, values in exclusion.items())


def _merged(axes: Sequence[MatrixAxis]) -> list[MatrixAxis]:
    found: dict[str, MatrixAxis] = {}
    for axis in axes:
        first = found.get(axis.full_key, axis)
        found[axis.full_key] = MatrixAxis(first.key, tuple(dict.fromkeys((*first.values, *axis.values))))
    return list(found.values())


def _require_axes(exclusion: Exclusion, axes: Sequence[MatrixAxis], label: str) -> None:
    keys = {axis_key(key) for axis in axes for value in axis.values for key in axis.settings(value)}
    for key in exclusion.keys() - keys:
        name = key.removeprefix("toolchain.")
        raise UsageError(f"{label} names {name!r}, which is no axis.", did_you_mean(name, [a.key for a in axes]))
