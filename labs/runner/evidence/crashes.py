"""The backtraces of a step that died by a signal.

A handler in every process could change a run's result, and core files go wherever the host sends them. So the
run itself is left alone, and what failed is run again with a handler, made by the container's own compiler.
"""

from __future__ import annotations

import posixpath
import re
import time
from collections.abc import Callable
from contextlib import AbstractContextManager

from msgspec.structs import replace

from labs import guest
from labs.engines.engine import Session
from labs.engines.script import ScriptFailed, output_of
from labs.model.errors import Cancelled
from labs.model.evidence import Crash, Frame
from labs.model.plan import EVIDENCE_DIR, Outcome, Plan, PlannedStep
from labs.model.snapshot import StepResult

SIGNALS = {4: "SIGILL", 5: "SIGTRAP", 6: "SIGABRT", 7: "SIGBUS", 8: "SIGFPE", 11: "SIGSEGV"}

_MOST_CRASHES, _MOST_TRIES = 20, 30
_QUICK_SECONDS = 5
_LIBRARY, _TRACES = f"{EVIDENCE_DIR}/backtrace.so", f"{EVIDENCE_DIR}/traces"
_BUILD = f"""
mkdir -p {EVIDENCE_DIR}; : >{_TRACES}
for compiler in cc gcc clang; do
  $compiler -x c - -w -shared -fPIC -static-libgcc -o {_LIBRARY} <<<"$0" && exit
done
"""
_PRELOAD = (
    f"export LD_PRELOAD=${{LD_PRELOAD:+$LD_PRELOAD:}}{_LIBRARY} "
    "ASAN_OPTIONS=${ASAN_OPTIONS:+$ASAN_OPTIONS:}verify_asan_link_order=0"
)
_NO_STATE = 99
_AGAIN = f"""
[[ -s {EVIDENCE_DIR}/state ]] || exit {_NO_STATE}
. {EVIDENCE_DIR}/state; {_PRELOAD}; eval "$1"
"""


def find_crashes(
    session: Session, plan: Plan, failed: StepResult, afresh: Callable[[], AbstractContextManager[Session]] | None
) -> tuple[Crash, ...]:
    """Run the failed command again where it stood. If that shows nothing, run all the steps `afresh`."""
    step = next(step for step in plan.steps if step.name == failed.name)
    if not _build_handler(session):
        return ()
    again = replace(step, argv=(step.argv[0], "-c", _AGAIN), timeout=3 * failed.seconds + 10)
    deadline = time.monotonic() + _QUICK_SECONDS
    for _ in range(_MOST_TRIES):  # a crash may come only now and then
        outcome = _quietly(session, again)
        if outcome.status != "passed" or time.monotonic() > deadline:
            break
    if outcome.status != "passed" and (crashes := _crashes(session, failed)):
        return crashes
    is_untraceable = outcome.exit_code == failed.exit_code  # as a static program is
    if afresh is None or is_untraceable or (outcome.status == "passed" and failed.seconds > _QUICK_SECONDS):
        return ()
    with afresh() as fresh:
        earlier = plan.steps[: plan.steps.index(step)]
        if not all(_quietly(fresh, one).status == "passed" for one in earlier) or not _build_handler(fresh):
            return ()
        argv = ("/bin/bash", "-c", f'{_PRELOAD}; exec "$@"', "lab", *step.argv)
        outcome = _quietly(fresh, replace(step, argv=argv, timeout=again.timeout))
        return _crashes(fresh, failed) if outcome.exit_code == failed.exit_code else ()


def _build_handler(session: Session) -> bool:
    source = guest.text("backtrace.c")
    step = PlannedStep(name="compile", argv=("/bin/bash", "-c", _BUILD, source), timeout=120)
    return _quietly(session, step).status == "passed"


def _quietly(session: Session, step: PlannedStep) -> Outcome:
    outcome = session.execute(step, lambda _: None)
    if outcome.status == "interrupted":
        raise Cancelled
    return outcome


def _ask(session: Session, *argv: str) -> str:
    try:
        return output_of(session, PlannedStep(name=argv[0], argv=("/usr/bin/env", *argv), timeout=120))
    except ScriptFailed:
        return ""


def _crashes(session: Session, failed: StepResult) -> tuple[Crash, ...]:
    traces = _ask(session, "tail", "-c", str(2**22), _TRACES)
    found = re.findall(r"(?m)^crash (\d\d?) ([01]) (.*)\n((?:frame .*\n)*)", traces)
    found = [crash for crash in found if int(crash[0]) in SIGNALS]
    if own := [crash for crash in found if int(crash[0]) + 128 == failed.exit_code]:
        found = own[-1:]  # the others were children that it outlived, as in a test of an assertion
    found = found[-_MOST_CRASHES:]
    stacks = [re.findall(r"frame ([0-9a-f]+) (.*)", crash[3]) for crash in found]
    offsets: dict[str, set[str]] = {}
    for offset, module in (frame for stack in stacks for frame in stack):
        offsets.setdefault(module, set()).add(offset)
    named = {module: _frames(session, module, sorted(wanted)) for module, wanted in offsets.items()}
    return tuple(
        Crash(
            signal=SIGNALS[int(number)],
            program=program,
            is_stack_overflow=overflow == "1",
            frames=tuple(frame for offset, module in stack for frame in named[module][offset]),
        )
        for (number, overflow, program, _), stack in zip(found, stacks, strict=True)
    )


def _frames(session: Session, module: str, offsets: list[str]) -> dict[str, list[Frame]]:
    """An offset has several frames where functions were inlined."""
    frames = {offset: [Frame(module=module)] for offset in offsets}
    said = _ask(session, "addr2line", "-a", "-f", "-C", "-i", "-e", module, *offsets)
    said = re.sub(r"(?m)^\S*addr2line: .*\n", "", said)
    for offset, places in re.findall(r"(?m)^0x0*([0-9a-f]+)\n((?:(?!0x).*\n)*)", said):
        frames[offset] = [
            Frame(
                module=module,
                function=None if function == "??" else function,
                file=posixpath.normpath(file) if line.strip("?0") else None,
                line=int(line) if line.strip("?0") else None,
            )
            for function, file, line in re.findall(r"(.*)\n(.*?):(\d{1,9}|\?)(?: \(.*\))?\n", places)
        ]
    return frames
