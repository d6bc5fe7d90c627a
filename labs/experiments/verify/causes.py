"""The likely reason why an artifact differs."""

from __future__ import annotations

import mmap
from collections.abc import Collection, Sequence

from labs.experiments.diff.result import ChangedArtifact
from labs.experiments.diff.strings import listed
from labs.model.plan import SOURCE_DATE_EPOCH
from labs.model.snapshot import Snapshot, StoredFile
from labs.store.home import Store
from labs.store.objects import object_path

_FIXED_DATE = b"Jan  1 2024"
"""SOURCE_DATE_EPOCH, as `__DATE__` spells it."""


def likely_cause(file: ChangedArtifact, varied: Collection[str]) -> str:
    clues = {detail.clue for detail in file.details}
    causes = []
    if "time" in clues:
        causes.append("It records the time. Take that from $SOURCE_DATE_EPOCH, or leave it out.")
    if "order" in clues:
        listings = "the order in which a folder is listed, or " if "order" in varied else ""
        causes.append(f"It follows {listings}the order in which parallel jobs end. Sort the inputs.")
    if causes:
        return " ".join(causes)
    advice = " `--vary` with one of them at a time tells which." if len(varied) > 1 else ""
    return f"Not evident from the files: something random, or the {', '.join(varied) or 'time'}.{advice}"


def fixed_dates(store: Store, run: Snapshot, files: Sequence[StoredFile]) -> list[str]:
    """A note on the files that are identical only because the compiler was told what day it is."""

    def has_date(file: StoredFile) -> bool:
        path = object_path(store, file.sha256)
        with open(path, "rb") as opened, mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as content:
            return content.find(_FIXED_DATE) >= 0

    is_fixed = run.env.get("SOURCE_DATE_EPOCH") == str(SOURCE_DATE_EPOCH)
    dated = [file.path for file in files if is_fixed and file.size and has_date(file)]
    note = f"{listed(dated)}: holds __DATE__, which lab fixes through SOURCE_DATE_EPOCH. Without that it would differ."
    return [note] if dated else []
