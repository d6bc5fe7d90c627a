"""The keys of a recipe, read from its types, for `--set` and for the advice in messages."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Annotated, get_args, get_origin

from msgspec import Meta, Struct, structs

from labs.model.recipe import Recipe

ANY_TOOL = "*"
"""In `toolchain.*.OPTION`, each of the recipe's tools that has the option."""


class Key(Struct, frozen=True):
    is_list: bool
    forms: tuple[str, ...]
    """How its values are written, in words."""
    tools: tuple[str, ...]
    table: type[Struct] | None


@functools.cache
def keys_of(table: str = "") -> dict[str, Key]:
    """The keys of a top-level table, or of the recipe itself. Those of "toolchain" are a tool's options."""
    struct = Recipe if not table else keys_of()[table].table if table in keys_of() else None
    return {field.encode_name: _key(field.type) for field in structs.fields(struct)} if struct else {}


def _key(annotation: object) -> Key:
    parts = list(_parts(annotation))
    notes = [part for part in parts if isinstance(part, Meta)]
    tables = (
        part for part in parts if not get_origin(part) and isinstance(part, type) and issubclass(part, Struct)
    )
    return Key(
        is_list=get_origin(annotation) is tuple,
        forms=tuple(note.description for note in notes if note.description),
        tools=tuple(tool for note in notes for tool in (note.extra or {}).get("tools", ())),
        table=next(tables, None),
    )


def _parts(annotation: object) -> Iterator[object]:
    if get_origin(annotation) is not Annotated:
        yield annotation
    for argument in get_args(annotation):
        yield from _parts(argument)


def full_key(key: str) -> str:
    """The key that a short one stands for: `gcc` is `toolchain.gcc`, and `image` is `container.image`."""
    key = "sysroot" if key == "glibc" else key
    head = key.partition(".")[0]
    if head in keys_of():
        return key
    if head in keys_of("container"):
        return f"container.{key}"
    option = keys_of("toolchain").get(key)
    return f"toolchain.{ANY_TOOL}.{key}" if option and option.tools else f"toolchain.{key}"


def is_list(table: str, name: str) -> bool:
    return name in keys_of(table) and keys_of(table)[name].is_list
