"""What `lab triage` found, for the terminal and as a reply for the report's thread."""

from __future__ import annotations

import shlex
from collections.abc import Callable

from msgspec import Struct

from labs.authoring.triage.reproduce import Reproduction
from labs.authoring.triage.workarounds import Workaround
from labs.experiments.bisect.causes import Causes
from labs.experiments.bisect.fix import Fix
from labs.model.snapshot import Snapshot
from labs.model.text import shortened
from labs.privacy.redact import redact
from labs.report.markdown import code_block, inline_code, plain

_MOST_TRIES, _LONGEST_ERROR = 12, 160


class Triage(Struct, kw_only=True):
    """Each stage's answer. None for a stage that was not reached."""

    reproduction: Reproduction = Reproduction()
    causes: Causes | None = None
    fix: Fix | None = None
    workarounds: list[Workaround] | None = None
    stopped_by: str = ""
    """What cut it short, such as "the budget of 20m"."""


class TriedRecipe(Struct, frozen=True):
    """One recipe that the search ran."""

    what: str
    outcome: str
    run: str | None


def tries(found: Reproduction) -> list[TriedRecipe]:
    return [
        TriedRecipe(move.words, outcome(move.result.snapshot), move.result.snapshot.id)
        if move.result
        else TriedRecipe(move.words, "cannot be run", None)
        for move in found.tried
    ]


def outcome(run: Snapshot) -> str:
    if run.verdict == "reproduced":
        return "gives the report's words"
    if run.failed_step is None:
        return "passes" if run.status == "passed" else f"{run.status}: {_short(run.reason)}".rstrip(": ")
    return f"fails in {run.failed_step.name}" + (f": {_short(run.errors[0].message)}" if run.errors else "")


def triage_text(found: Triage, recipe: str | None) -> str:
    reproduction, lines = found.reproduction, []
    run = reproduction.run
    if not reproduction.is_reproduced:
        tried = tries(reproduction)
        lines += ["Tried:", *(f"  {each.what}: {each.outcome}" for each in tried[:_MOST_TRIES])] if tried else []
        lines += [f"  and {len(tried) - _MOST_TRIES} more; --json has them"] if len(tried) > _MOST_TRIES else []
        lines += [f"Differs: {each}" for each in reproduction.differences]
        lines += ["Worth asking the reporter:"] if reproduction.questions else []
        lines += [*(f"  - {question}" for question in reproduction.questions), ""]
    lines += [f"{label:11} {text}" for label, text in _rows(found, lambda code: code, lambda text: text)]
    if run and run.status == "error":
        lines.append(run.reason)
    if recipe and run:
        which = "Recipe" if reproduction.is_reproduced else "Nearest"
        lines.append(f"{which:11} {recipe} (run {run.id})")
    if found.stopped_by:
        lines.append(f"Stopped by {found.stopped_by}. The same command goes on from here.")
    return "\n".join(lines).strip("\n")


def triage_markdown(found: Triage) -> str:
    reproduction = found.reproduction
    parts = ["\n".join(f"- **{label}:** {text}" for label, text in _rows(found, inline_code, plain))]
    if not reproduction.is_reproduced:
        tried = [f"- {inline_code(each.what)}: {inline_code(each.outcome)}" for each in tries(reproduction)]
        parts += ["What was tried:", "\n".join(tried[:_MOST_TRIES])] if tried else []
        if reproduction.questions:
            parts += ["This would help:", "\n".join(f"- {question}" for question in reproduction.questions)]
    if job := reproduction.job:
        parts += [
            "<details><summary>The recipe, for <code>lab run</code></summary>",
            code_block(job.text, "toml"),
            "</details>",
        ]
    return redact("\n\n".join(parts), [job.recipe] if job else [])


def _rows(found: Triage, code: Callable[[str], str], prose: Callable[[str], str]) -> list[tuple[str, str]]:
    run = found.reproduction.run
    if run is None or run.status in ("error", "interrupted"):
        return [("Reproduced", "Not known, as lab could not finish a run.")]
    if not found.reproduction.is_reproduced:
        return [
            ("Reproduced", f"{'Not yet' if found.stopped_by else 'No'}. The nearest run {code(outcome(run))}.")
        ]
    expect = run.recipe.expect
    error = (expect and (expect.error or expect.test)) or (run.errors[0].message if run.errors else "")
    rows = [("Failure", code(_short(error)))] if error else []
    rows.append(("Reproduced", f"Yes, {prose(_setting(run))}."))
    if only := found.reproduction.only:
        rows.append(("Note", f"The recipe builds only {code(only)}. The project's own build may differ."))
    if causes := found.causes:
        rows += [("Cause", prose(cause.sentence)) for cause in causes.causes]
        rows += [("Cause", "Not found." if not causes.is_cut_short else "Not found yet.")] * (not causes.causes)
        rows += [("Cause", prose(each.why)) for each in found.workarounds or () if each.why]
        rows += [("Note", prose(note)) for note in causes.notes]
    if found.fix:
        rows += [("Fix", prose(found.fix.sentence)), *(("Note", prose(note)) for note in found.fix.notes)]
    for each in found.workarounds or ():
        rows.append(("Way round", code(shlex.join(word for text in each.set for word in ("--set", text)))))
    if found.workarounds == [] and not found.stopped_by:
        rows.append(("Way round", "None was found."))
    return rows


def _setting(run: Snapshot) -> str:
    tools = ", ".join(f"{name} {version}" for name, version in run.tools.items())
    source = next((source for source in run.sources if not source.dest), None)
    commit = source and source.commit and f"at {source.commit[:12]}{' plus local changes' * bool(source.edited)}"
    parts = (commit, tools and f"with {tools}", f"on {run.recipe.container.distro or ''}")
    return " ".join(part for part in parts if part and part != "on ") or "by the recipe"


def _short(text: str) -> str:
    return shortened(" ".join(text.split()), _LONGEST_ERROR)
