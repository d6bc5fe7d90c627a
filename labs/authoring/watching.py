"""A run extension that records the files which a step looks for and does not find, and shows the work tree."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from msgspec.structs import replace

from labs import guest
from labs.engines.engine import Session
from labs.jobs.job import Job, RunExtension
from labs.model.plan import EVIDENCE_DIR, SOURCE_DIR, Plan
from labs.runner.preload import preloading
from labs.store.context import Context

_RECORD = ".lab-lookups"
_LOG = f"{EVIDENCE_DIR}/lookups"
"""The compiler cache overlooks what is written to that folder."""


class Watch(RunExtension, frozen=True, kw_only=True):
    note: str = ""
    inspect: Callable[[Path], None]
    """Is given the work tree after the last step."""

    def change_plan(self, ctx: Context, job: Job, plan: Plan) -> Plan:
        recorder = guest.code("lookups.sh", LOG=_LOG, RECORD=f"{SOURCE_DIR}/{_RECORD}")
        # Without a C compiler the step runs as it is, and its logs are all the evidence.
        behind = ("/bin/bash", "-pc", recorder, "lab", *preloading("lookups", f"{_LOG}.so", LOG=_LOG))
        names = [step.name for step in plan.steps]
        # Tests may depend on the very functions that are replaced.
        watched = names[: names.index("build") + 1] if "build" in names else [n for n in names if n != "test"]
        steps = tuple(
            replace(step, argv=(*behind, *step.argv)) if step.name in watched else step for step in plan.steps
        )
        return replace(plan, steps=steps)

    @contextlib.contextmanager
    def wrap(self, session: Session, tools: Mapping[str, str], work: Path) -> Iterator[Session]:
        yield session
        session.export("src")
        self.inspect(work / "src")


def looked_for(tree: Path) -> list[str]:
    """The paths that the failed step did not find, the latest last."""
    record = tree / _RECORD
    if record.is_symlink() or not record.is_file():
        return []
    with record.open(encoding="utf-8", errors="replace") as file:
        return list(filter(None, file.read(2**22).splitlines()))
