"""The files that GCC and Clang write for their bug trackers when they crash."""

from __future__ import annotations

import posixpath
from collections.abc import Sequence

from msgspec.structs import replace

from labs.diagnostics.commands import crash_report_files, has_compiler_crash
from labs.engines.engine import Session
from labs.model.evidence import FailedCommand
from labs.model.plan import PlannedStep
from labs.model.snapshot import StoredFile
from labs.runner.evidence.commands import rerun, run_quietly
from labs.store import objects
from labs.store.home import Store

_MOST_FILES, _LARGEST = 4, 2**28
_PATIENCE = 600


def crash_files(
    store: Store, session: Session, log: str, commands: Sequence[FailedCommand]
) -> tuple[StoredFile, ...]:
    """Clang writes them unasked. Most builds of GCC do so only with -freport-bug."""
    paths = crash_report_files(log)
    if not paths and has_compiler_crash(log):
        for command in commands[::-1][:_MOST_FILES]:
            asking = replace(command, argv=(*command.argv, "-freport-bug"))
            if paths := crash_report_files(rerun(session, asking, _PATIENCE)[1].decode(errors="replace")):
                break
    files = []
    for path in paths[:_MOST_FILES]:
        reading = PlannedStep(name="read", argv=("/usr/bin/env", "head", "-c", str(_LARGEST), path), timeout=120)
        outcome, content = run_quietly(session, reading)
        if outcome.status == "passed":
            sha256 = objects.add_bytes(store, content)
            files.append(StoredFile(path=posixpath.basename(path), sha256=sha256, size=len(content)))
    return tuple(files)
