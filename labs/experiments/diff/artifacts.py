"""Which artifacts differ, and what changed inside them."""

from __future__ import annotations

import contextlib
import io
from collections.abc import Sequence
from typing import IO

from labs.experiments.diff import archives, cuda, elf, strings
from labs.experiments.diff.result import Artifacts, ChangedArtifact, Detail
from labs.model.errors import LabError
from labs.model.snapshot import StoredFile
from labs.store.home import Store
from labs.store.objects import checked_path

MOST_OPENED = 50
_DEEPEST = 3


def diff_artifacts(store: Store, a: Sequence[StoredFile], b: Sequence[StoredFile]) -> Artifacts:
    old, new = ({file.path: file for file in files} for files in (a, b))
    pairs = [(file, new[file.path]) for file in a if file.path in new]
    opened: dict[tuple[str, str], tuple[Detail, ...]] = {}
    changed = []
    for one, other in pairs:
        key = one.sha256, other.sha256  # a library and its links are one pair of files
        if one.sha256 != other.sha256:
            if key not in opened and len(opened) < MOST_OPENED:
                opened[key] = tuple(_stored_details(store, *key))
            details = opened.get(key, (Detail(f"not opened: only the first {MOST_OPENED} changed files are"),))
            changed.append(ChangedArtifact(a=one, b=other, details=details))
    return Artifacts(
        changed=tuple(changed),
        added=tuple(file for file in b if file.path not in old),
        removed=tuple(file for file in a if file.path not in new),
        identical=tuple(one for one, other in pairs if one.sha256 == other.sha256),
    )


def _stored_details(store: Store, a: str, b: str) -> list[Detail]:
    try:
        paths = checked_path(store, a), checked_path(store, b)
    except LabError:
        return [Detail("not opened: the store has only its hash")]
    with open(paths[0], "rb") as one, open(paths[1], "rb") as other:
        kernels = []
        with contextlib.suppress(Exception):  # as in details_of
            if cuda.differ_only_in_process_id(one, other):
                return [Detail("only nvcc's process id differs", "process-id")]
            kernels = cuda.changed_kernels(one, other)
        return [*details_of(one, other), *kernels]


def details_of(a: IO[bytes], b: IO[bytes], depth: int = 0) -> list[Detail]:
    """What changed between two files that differ, by the first format that can read both."""

    def inside(one: bytes, other: bytes) -> list[Detail]:
        return details_of(io.BytesIO(one), io.BytesIO(other), depth + 1) if depth < _DEEPEST else []

    try:
        found = elf.compare(a, b) or archives.compare(a, b, inside)
    except Exception:  # a build can leave any bytes under any magic number, and parsers fail on them in any way
        found = []
    return found or strings.compare(a, b)
