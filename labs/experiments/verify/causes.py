"""The likely reason why an artifact differs."""

from __future__ import annotations

import mmap
import re
from collections.abc import Collection, Sequence

from labs.experiments.diff.cuda import PROCESS_ID
from labs.experiments.diff.result import ChangedArtifact
from labs.experiments.diff.strings import listed
from labs.model.plan import SOURCE_DATE_EPOCH
from labs.model.snapshot import Snapshot, StoredFile
from labs.store.home import Store
from labs.store.objects import object_path

_FIXED_DATE = re.compile(rb"Jan  1 2024|00:00:00(?<![\d:]00:00:00)(?![\d:])")
"""SOURCE_DATE_EPOCH, as `__DATE__` and `__TIME__` spell it."""
_WITHOUT_PROCESS_ID = "Give it --objdir-as-tempdir."


def likely_cause(file: ChangedArtifact, varied: Collection[str]) -> str:
    clues = {detail.clue for detail in file.details}
    causes = []
    if "process-id" in clues:
        causes.append(f"nvcc names its temporary files by its process id. {_WITHOUT_PROCESS_ID}")
    if "time" in clues:
        is_library = file.path.endswith(".a") and any("members with another time" in d.text for d in file.details)
        advice = "Give ar and ranlib -D" if is_library else "Take that from $SOURCE_DATE_EPOCH, or leave it out"
        causes.append(f"It records the time. {advice}.")
    if "order" in clues:
        listings = "the order in which a folder is listed, or " if "order" in varied else ""
        causes.append(f"It follows {listings}the order in which parallel jobs end. Sort the inputs.")
    if causes:
        return " ".join(causes)
    advice = " `--vary` with one condition at a time tells which." if len(varied) > 1 else ""
    return f"Not evident from the files: something random, or what was varied.{advice}"


def identical_by_luck(store: Store, run: Snapshot, files: Sequence[StoredFile]) -> list[str]:
    """Name the files that are identical only because both builds had the same date or the same process ids."""

    def holds(pattern: re.Pattern[bytes], file: StoredFile) -> bool:
        path = object_path(store, file.sha256)
        with open(path, "rb") as opened, mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as content:
            return bool(pattern.search(content))

    notes = {PROCESS_ID: f"has nvcc's process id, which another build may not repeat. {_WITHOUT_PROCESS_ID}"}
    if run.env.get("SOURCE_DATE_EPOCH") == str(SOURCE_DATE_EPOCH):
        notes[_FIXED_DATE] = "has what looks like __DATE__ or __TIME__, which only SOURCE_DATE_EPOCH holds still."
    found = {note: [f.path for f in files if f.size and holds(pattern, f)] for pattern, note in notes.items()}
    return [f"{listed(paths)}: {note}" for note, paths in found.items() if paths]
