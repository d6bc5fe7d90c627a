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
from functools import partial

from msgspec.structs import replace

from labs.diagnostics.signals import CRASHES
from labs.engines.engine import Session
from labs.model.evidence import Crash, Frame
from labs.model.plan import EVIDENCE_DIR, Plan, PlannedStep
from labs.model.snapshot import StepResult
from labs.runner.evidence.commands import ask, run_quietly, stopping_command
from labs.runner.preload import preloading

_MOST_CRASHES, _MOST_TRIES = 20, 30
_QUICK_SECONDS = 5
_TRACES = f"{EVIDENCE_DIR}/traces"

Ask = Callable[..., str]
"""Runs a program where the crash happened, and gives its output."""


def find_crashes(
    session: Session, plan: Plan, failed: StepResult, afresh: Callable[[], AbstractContextManager[Session]] | None
) -> tuple[Crash, ...]:
    """Run the failed command again where it stood. If that shows nothing, run all the steps `afresh`."""
    step = next(step for step in plan.steps if step.name == failed.name)
    handler = preloading("backtrace", f"{EVIDENCE_DIR}/backtrace.so", TRACES=_TRACES)
    if run_quietly(session, PlannedStep(name="compile", argv=handler, timeout=120))[0].status != "passed":
        return ()
    ask(session, "rm", "-f", _TRACES)
    again = stopping_command(plan, failed)
    again = replace(again, argv=(*handler, *again.argv))
    deadline = time.monotonic() + _QUICK_SECONDS
    for _ in range(_MOST_TRIES):  # a crash may come only now and then
        outcome, _ = run_quietly(session, again)
        if outcome.status != "passed" or time.monotonic() > deadline:
            break
    if outcome.status != "passed" and (crashes := _crashes(session, failed)):
        return crashes
    is_untraceable = outcome.exit_code == failed.exit_code  # as a static program is
    if afresh is None or is_untraceable or (outcome.status == "passed" and failed.seconds > _QUICK_SECONDS):
        return ()
    with afresh() as fresh:
        earlier = plan.steps[: plan.steps.index(step)]
        if not all(run_quietly(fresh, one)[0].status == "passed" for one in earlier):
            return ()
        outcome, _ = run_quietly(fresh, replace(step, argv=(*handler, *step.argv), timeout=again.timeout))
        return _crashes(fresh, failed) if outcome.exit_code == failed.exit_code else ()


def _crashes(session: Session, failed: StepResult) -> tuple[Crash, ...]:
    return read_crashes(ask(session, "tail", "-c", str(2**22), _TRACES), failed.exit_code, partial(ask, session))


def read_crashes(traces: str, exit_code: int | None, ask: Ask) -> tuple[Crash, ...]:
    """The crashes in what backtrace.c wrote, for a command that ended with `exit_code`."""
    found = re.findall(r"(?m)^crash (\d\d?) ([01]) (.*)\n((?:frame .*\n)*)", traces)
    found = [crash for crash in found if int(crash[0]) in CRASHES]
    if own := [crash for crash in found if int(crash[0]) + 128 == exit_code]:
        found = own[-1:]  # the others were children that it outlived, as in a test of an assertion
    found = found[-_MOST_CRASHES:]
    stacks = [re.findall(r"frame ([0-9a-f]+) (.*)", crash[3]) for crash in found]
    offsets: dict[str, set[str]] = {}
    for offset, module in (frame for stack in stacks for frame in stack):
        offsets.setdefault(module, set()).add(offset)
    named = {module: _frames(ask, module, sorted(wanted)) for module, wanted in offsets.items()}
    return tuple(
        Crash(
            signal=CRASHES[int(number)],
            program=program,
            is_stack_overflow=overflow == "1",
            frames=tuple(frame for offset, module in stack for frame in named[module][offset]),
        )
        for (number, overflow, program, _), stack in zip(found, stacks, strict=True)
    )


def _frames(ask: Ask, module: str, offsets: list[str]) -> dict[str, list[Frame]]:
    """An offset has several frames where functions were inlined."""
    frames = {offset: [Frame(module=module)] for offset in offsets}
    said = ask("addr2line", "-a", "-f", "-C", "-i", "-e", module, *offsets)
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
