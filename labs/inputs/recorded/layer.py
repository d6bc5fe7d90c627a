"""A lock's recorded downloads as one layer, from which the proxy in the container answers."""

from __future__ import annotations

import hashlib
import json
import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from labs.inputs.access import Access
from labs.inputs.recorded.clones import fetch_pack, stored_pack, write_clone
from labs.inputs.recorded.files import PYTHON_PAGE, fetch_file, python_page, stored_file
from labs.model.lock import Entry, LockKey
from labs.model.plan import TOOLS_DIR, Layer
from labs.store.context import Context
from labs.store.home import digest
from labs.store.layers import ensure_layer
from labs.store.parallel import in_parallel

MOUNT_POINT = f"{TOOLS_DIR}/downloads"
_REVISION = 2


def recorded_layer(ctx: Context, access: Access, entries: Mapping[str, Entry]) -> Layer:
    def build(tree: Path) -> None:
        contents = recorded_contents(ctx, access, entries)
        files = {LockKey.parse(key).url: entry for key, entry in entries.items() if key.startswith("download ")}
        for key, entry in entries.items():
            is_page = entry.type == PYTHON_PAGE and not entry.sha256
            content = python_page(LockKey.parse(key).url, files) if is_page else contents.get(key)
            write_answer(ctx, tree, key, entry, content)

    needs = tuple(entry.sha256 for entry in entries.values() if entry.sha256)
    identity = digest("downloads", sorted(entries.items()), _REVISION)
    return ensure_layer(ctx.store, identity, MOUNT_POINT, "the recorded downloads", build, needs)


def recorded_contents(ctx: Context, access: Access, entries: Mapping[str, Entry]) -> dict[str, Path]:
    """The file or the git pack of each entry that has one, among the store's downloads."""

    def content(name: str) -> Path:
        key, entry = LockKey.parse(name), entries[name]
        is_clone = key.kind == "clone"
        found = stored_pack(ctx, key.url, entry) if is_clone else stored_file(ctx, entry.sha256 or "")
        if found:
            return found
        access.require_origin(key.url, ctx.settings)
        return fetch_pack(ctx, key.url, entry) if is_clone else fetch_file(ctx, key.url, entry.sha256 or "")

    keys = [key for key, entry in entries.items() if entry.sha256 or entry.refs]
    return dict(zip(keys, in_parallel(ctx, content, keys), strict=True))


def write_answer(ctx: Context, tree: Path, request: str, entry: Entry | str, content: Path | bytes | None) -> None:
    """Write what the proxy reads for a request: the content, and beside it a note. A string is a refusal."""
    place = tree / hashlib.sha256(request.encode()).hexdigest()
    if isinstance(content, bytes):
        place.write_bytes(content)
    elif content and isinstance(entry, Entry) and entry.refs:
        write_clone(ctx, content, entry, place)
    elif content:
        shutil.copyfile(content, place)
    note = {"refusal": entry} if isinstance(entry, str) else {"type": entry.type, "headers": entry.headers}
    place.with_suffix(".json").write_text(json.dumps(note), encoding="ascii")
    # Whatever the umask is, since the step runs as another user.
    inner = [Path(at, name) for at, folders, files in os.walk(place) for name in (*folders, *files)]
    for path in filter(Path.exists, (place, place.with_suffix(".json"), *inner)):
        path.chmod(0o755 if path.is_dir() else 0o644)
