"""The answer of `lab verify`."""

from __future__ import annotations

from labs.experiments.verify.builds import Verification
from labs.experiments.verify.causes import likely_cause
from labs.report.diff import artifact_lines
from labs.report.run import run_text, title
from labs.store.home import Store

_MOST_LISTED = 20


def verify_text(store: Store, found: Verification) -> str:
    first, last, variation = found.runs[0], found.runs[-1], found.variation
    ending = f"{title(first)}: {answer(found)}"
    if len(found.runs) == 1:
        return f"{run_text(store, first)}\n\n{ending}"
    lines = artifact_lines(found.artifacts)
    for place, file in enumerate(found.artifacts.changed):
        if "\n" in lines[place]:  # the others point to a file with the same bytes
            lines[place] += f"\n  Likely cause: {likely_cause(file, variation.varied)}"
    if len(lines) > _MOST_LISTED:
        lines[_MOST_LISTED:] = [f"and {len(lines) - _MOST_LISTED} more, which --json lists"]
    rows = [
        *(("varied", f"{name}: {how}") for name, how in variation.varied.items()),
        *(("not varied", f"{name}: {why}") for name, why in variation.not_varied.items()),
        *(("note", note) for note in found.notes),
        ("runs", f"{first.id} {last.id}"),
    ]
    table = "\n".join(f"{label:11} {text}" for label, text in rows)
    details = "\n".join(lines) if found.is_compared else run_text(store, last)
    return "\n\n".join(filter(None, [details, table, ending]))


def answer(found: Verification) -> str:
    last, artifacts = found.runs[-1], found.artifacts
    which = "first" if len(found.runs) == 1 else "second"
    if last.status in ("error", "interrupted"):
        return (
            f"not verified: the {which} build {'could not run' if last.status == 'error' else 'was interrupted'}."
        )
    if last.status != "passed" and which == "first":
        return "not verified: the first build did not pass."
    if last.status != "passed":
        return "not verified: only the first build passed. `--vary` with one condition at a time tells why."
    if found.gap and not artifacts.differ:
        return f"not verified: {found.gap}."
    differing = len(artifacts.changed) + len(artifacts.added) + len(artifacts.removed)
    total = differing + len(artifacts.identical)
    count = f"{total} artifact{'s' * (total != 1)}"
    if not found.reproducible:
        how = ", only in nvcc's process id" if artifacts.differ_only_in_process_id else ""
        return f"not reproducible: {differing} of {count} differ{'s' * (differing == 1)}{how}."
    missed = ", ".join(found.variation.not_varied)
    scope = " on this processor only, because of -march=native" if found.is_native else ""
    return f"reproducible{scope}: {count}, identical in both builds{f' (not varied: {missed})' if missed else ''}."
