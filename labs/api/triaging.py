"""`lab triage`."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from labs.api.call import Commands, Options, Reference, StrPath, named
from labs.api.references import is_bundle
from labs.model.errors import INTERRUPTS, UsageError, did_you_mean
from labs.model.units import parse_duration

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from labs.api.results.triage import TriageResult

_STAGES = ("reproduce", "cause", "fix")


class Triaging(Commands):
    def triage(
        self,
        report: Reference | BinaryIO,
        output: StrPath | None = None,
        *,
        source: StrPath | None = None,
        until: str | None = None,
        budget: str | None = None,
        force: bool = False,
        **options: Unpack[Options],
    ) -> TriageResult:
        """Reproduce a bug report, then find its cause, the commit that fixed it, and ways round it.

        `report` is a file or a stream of text, or else a bundle, a recipe or a run. `source` is the project.
        """
        from labs.api.results.triage import TriageResult
        from labs.api.triage_stages import Stages
        from labs.authoring.draft.report import read_report
        from labs.authoring.search.budget import time_limit

        if until is not None and until not in _STAGES:
            raise UsageError(f"There is no stage {until!r}.", did_you_mean(until, _STAGES))
        seconds = parse_duration(budget) if budget else None
        name = None if hasattr(report, "read") else named(report)
        is_file = name is not None and os.path.exists(name) and not os.path.isdir(name)  # a pipe too
        is_text = name is None or (is_file and not name.endswith(".toml") and not is_bundle(name))
        if output and not is_text:
            raise UsageError("--output is for the recipe that lab writes from a report's text.")
        with self._call(options) as call:
            stages = Stages(call, None if source is None else Path(source))
            with time_limit(call.ctx, seconds) as is_spent:
                try:
                    if is_text:
                        text = read_report(report if hasattr(report, "read") else Path(str(name)))  # type: ignore[arg-type]
                        stages.reproduce_report(text, Path(output or "bug.toml"), force)
                    else:
                        stages.reproduce_run(str(name))
                    stages.go_on(until)
                except INTERRUPTS:
                    call.ctx.cancel.set()
                if call.ctx.cancel.is_set():
                    stages.found.stopped_by = f"the budget of {budget}" if is_spent.is_set() else "an interrupt"
            return call.finished(TriageResult(call.store, stages.found, stages.recipe))
