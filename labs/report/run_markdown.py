"""A run, for pasting into an issue."""

from __future__ import annotations

from labs.model.snapshot import Snapshot
from labs.model.units import format_duration
from labs.privacy.redact import redact
from labs.report.explain import explain_markdown
from labs.report.markdown import code_block, inline_code, table
from labs.report.run import RunView
from labs.store.home import Store

_MOST_LISTED = 20


def _code(*cells: str) -> list[str]:
    return [inline_code(cell) for cell in cells]


def run_markdown(store: Store, run: Snapshot, *, with_id: bool = True) -> str:
    view = RunView(store, run)
    parts = [f"### {inline_code(view.title)}: {view.ending(inline_code)}"]
    parts += [code_block(text, "text") for text in (run.reason, view.expected) if text]
    parts += [explain_markdown(view.findings)] if view.findings else []
    parts += [code_block(text, "text") for text in view.backtraces]
    parts.append(table(("Environment", ""), (_code(*row) for row in view.environment)))
    if run.steps:
        rows = [(inline_code(step.name), step.status, format_duration(step.seconds)) for step in run.steps]
        parts.append(table(("Step", "Status", "Took"), rows))
    if (step := run.failed_step) and view.script(step):
        parts += [f"{inline_code(step.name)} ran:", code_block(view.script(step))]
        parts += [f"It stopped at line {step.line}."] if step.line else []
    parts += [f"Tests: {view.tests}"] if view.tests else []
    if failed := run.failed_tests:
        parts += ["\n".join(f"- {inline_code(name)} failed" for name in failed[:_MOST_LISTED]), _more(len(failed))]
    if files := view.artifacts:
        parts += [
            table(("Artifact", "Size", "sha256"), (_code(*row) for row in files[:_MOST_LISTED])),
            _more(len(files)),
        ]
    parts += [*map(inline_code, run.notes), f"Run `{run.id}`" if with_id else ""]
    return redact("\n\n".join(filter(None, parts)), [run.recipe])


def _more(count: int) -> str:
    return f"and {count - _MOST_LISTED} more" if count > _MOST_LISTED else ""
