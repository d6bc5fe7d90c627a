"""A run extension that records the files which a step looks for and does not find, and shows the work tree."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from msgspec.structs import replace

from labs.engines.engine import Session
from labs.jobs.job import Job, RunExtension
from labs.model.plan import EVIDENCE_DIR, FILES_DIR, SOURCE_DIR, Plan
from labs.store.context import Context

_RECORD = ".lab-lookups"

# Without a C compiler the step runs as it is, and its logs are all the evidence.
_WRAPPER = f"""
mkdir -p {EVIDENCE_DIR}  # the compiler cache overlooks what is written there
log={EVIDENCE_DIR}/lookups library=/tmp/{_RECORD}.so
[ -f $library ] || cc -w -shared -fPIC -DLOG='"'$log'"' {FILES_DIR}/lookups.c -ldl -o $library 2>/dev/null
if [ -n "$(LD_PRELOAD=$library env true 2>&1)" ]; then exec "$@"; fi
# A build may run a program that an earlier step did not find.
earlier=$(grep -s ^/usr/bin/ $log); echo "$earlier" > $log
export PYTHONUNBUFFERED=1  # or a Meson that is stopped at a download leaves no log
LD_PRELOAD=$library${{LD_PRELOAD:+:$LD_PRELOAD}} ASAN_OPTIONS=verify_asan_link_order=0:$ASAN_OPTIONS "$@" && exit
status=$?
tac $log | awk '!seen[$0]++' | head -n 5000 | tac > {SOURCE_DIR}/{_RECORD}
exit $status
"""


class Watch(RunExtension, frozen=True, kw_only=True):
    note: str = ""
    inspect: Callable[[Path], None]
    """Is given the work tree after the last step."""

    def change_plan(self, ctx: Context, job: Job, plan: Plan) -> Plan:
        source = Path(__file__).with_name("lookups.c").read_text(encoding="utf-8")
        names = [step.name for step in plan.steps]
        # Tests may depend on the very functions that are replaced.
        watched = names[: names.index("build") + 1] if "build" in names else [n for n in names if n != "test"]
        steps = tuple(
            replace(step, argv=("/bin/bash", f"{FILES_DIR}/lookups.sh", *step.argv))
            if step.name in watched
            else step
            for step in plan.steps
        )
        return replace(plan, steps=steps, files={**plan.files, "lookups.c": source, "lookups.sh": _WRAPPER})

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
