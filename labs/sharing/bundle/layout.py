"""The bundle format: a zip archive whose bundle.json lists every other member with its sha256.

Every later release must open format 1, so new fields need defaults.
"""

from __future__ import annotations

import re
from typing import Annotated, Any
from urllib.parse import quote, unquote_to_bytes

from msgspec import Meta, Struct

from labs.model.errors import UsageError
from labs.model.recipe import Sha256, is_inside
from labs.model.recipe_file import MAX_TOML_BYTES
from labs.model.units import format_size
from labs.store.trees import Kind

BUNDLE_FORMAT = 1

MANIFEST, RECIPE, LOCK = "bundle.json", "recipe.toml", "recipe.lock"
DOWNLOADS = "downloads/"

MAX_BYTES = 16 * 2**30
MAX_MEMBERS = 200_000
MAX_RATIO, FREE_EXPANSION = 100, 256 * 2**20
MAX_INDEX_BYTES = 64 * 2**20
"""For bundle.json, and for the archive's own list of members."""
_LARGEST = {MANIFEST: MAX_INDEX_BYTES, RECIPE: MAX_TOML_BYTES, LOCK: MAX_TOML_BYTES}
_DEEPEST, _LONGEST_PATH, _LONGEST_NAME = 100, 2048, 255
# As Windows and macOS read it, too.
_GIT_FOLDER = re.compile(rb"(?i)(?:^|[/\\])(?:\.git|git~1)[. ]*(?:[/\\:]|$)")

RUN_FIELDS = (
    *("created", "seconds", "name", "sets", "until", "status", "reason", "engine", "sources"),
    *("tools", "reported", "env", "host", "steps", "tests", "artifacts"),
)
"""What travels of a snapshot. Its errors and verdict are worked out again from the logs."""
EVIDENCE_FIELDS = ("programs", "failed_commands", "crashes")
"""These travel where the run has them."""


class Member(Struct, frozen=True, omit_defaults=True):
    """One file of the archive. A link is stored as a file that holds its target, and a folder as an empty one."""

    sha256: Sha256
    size: Annotated[int, Meta(ge=0)]
    kind: Kind = "file"


class Manifest(Struct, frozen=True, kw_only=True):
    format: int
    run: dict[str, Any]
    carried: dict[str, str] = {}
    """For the `dest` of each source whose files are in the bundle, the folder that they are in."""
    members: dict[str, Member]


def member_name(path: bytes) -> str:
    """File names need not be text, so what is not plain ASCII is percent-encoded."""
    return quote(path, safe="/ +,=@()[]{}!#$&';^")


def source_path(name: str) -> bytes:
    return unquote_to_bytes(name)


def is_plain_path(path: bytes) -> bool:
    """Whether it stays in its folder, has one spelling, fits any file system and is not part of a repository."""
    parts = path.split(b"/")
    return (
        is_inside(path.decode("latin-1"))
        and len(path) <= _LONGEST_PATH
        and len(parts) <= _DEEPEST
        and all(part not in (b"", b".") and len(part) <= _LONGEST_NAME for part in parts)
        and not _GIT_FOLDER.search(path)
    )


def check_limits(label: str, sizes: dict[str, int], packed: int) -> None:
    """Refuse a bundle that is too large. `sizes` are the members' when unpacked, and `packed` is the file's."""
    total = sum(sizes.values())
    if len(sizes) > MAX_MEMBERS:
        raise UsageError(f"{label} has {len(sizes):,} entries, and the limit is {MAX_MEMBERS:,}.")
    if max(total, packed) > MAX_BYTES:
        raise UsageError(
            f"{label} holds {format_size(max(total, packed))}, and the limit is {format_size(MAX_BYTES)}."
        )
    if total > max(FREE_EXPANSION, MAX_RATIO * packed):
        raise UsageError(
            f"{label} expands from {format_size(packed)} to {format_size(total)}. "
            f"Past {format_size(FREE_EXPANSION)}, the limit is {MAX_RATIO} times its size."
        )
    for name, most in _LARGEST.items():
        if sizes.get(name, 0) > most:
            raise UsageError(f"{label} has a {name} that is larger than the limit of {format_size(most)}.")
