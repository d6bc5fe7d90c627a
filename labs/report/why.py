"""The cause of a failure among two runs' differences, for the terminal and as Markdown."""

from __future__ import annotations

import shlex

from labs.experiments.why.run import Explanation, flag_words
from labs.experiments.why.sides import Difference
from labs.model.text import shortened
from labs.privacy.redact import redact
from labs.report.diff import shown
from labs.report.markdown import inline_code, prose_block, table


def answer(found: Explanation) -> str:
    if not found.cause:
        return f"No answer. {found.problem}"
    names = []
    for each in found.cause:
        flags = [flag_words(flag) for flag in found.flags if flag.key == each.key]
        names.append(f"{each.key} ({', '.join(flags) or _values(each)})")
    cause = names[0] if len(names) == 1 else f"these together: {', '.join(names[:-1])} and {names[-1]}"
    files = f" The difference is in the code compiled from {' and '.join(found.files)}." if found.files else ""
    return f"The cause is {cause}.{files}"


def _values(difference: Difference) -> str:
    return " -> ".join(_brief(value) for value in (difference.good, difference.bad))


def _brief(value: str | None) -> str:
    return shortened(" ".join(shown(value).split()), 100)


def _remarks(found: Explanation) -> list[str]:
    return [*(f"Warning: {warning}" for warning in found.warnings), *found.notes]


def next_command(found: Explanation) -> str | None:
    """The bisect that narrows a single cause further."""
    if len(found.cause) != 1 or found.bad.bundle:
        return None
    kind, name = (*found.cause[0].part, "")[:2]
    good, bad = (next((s for s in run.sources if not s.dest), None) for run in (found.good, found.bad))
    ends: tuple[str | None, str | None] = None, None
    if kind == "tool":
        ends = found.good.tools.get(name), found.bad.tools.get(name)
    elif kind == "submodule" and good and bad:
        ends = good.submodules.get(name), bad.submodules.get(name)
    elif kind == "source" and not name and good and bad:
        ends = good.commit, bad.commit
    if not ends[0] or not ends[1] or ends[0] == ends[1]:
        return None
    return shlex.join(["lab", "bisect", found.bad.id, name or "source", "--good", ends[0], "--bad", ends[1]])


def why_text(found: Explanation) -> str:
    parts = []
    if found.differences:
        width = max(len(each.key) for each in found.differences)
        rows = [f"{'>' if d in found.cause else ' '} {d.key:{width}}  {_values(d)}" for d in found.differences]
        parts.append("\n".join(["Differences, good -> bad", *rows]))
    command = next_command(found)
    parts.append("\n".join([*_remarks(found), *([f"To narrow it further: {command}"] if command else [])]))
    return "\n\n".join(filter(None, [*parts, f"Failure: {found.failure}\n\x1b[1m{answer(found)}\x1b[0m"]))


def why_markdown(found: Explanation) -> str:
    said = [f"Failure: {found.failure}", answer(found), *_remarks(found)]
    rows = [
        [*map(inline_code, (each.key, _brief(each.good), _brief(each.bad))), "**cause**" * (each in found.cause)]
        for each in found.differences
    ]
    parts = [prose_block(said)]
    parts += [table(("Difference", "Good", "Bad", ""), rows)] if rows else []
    return redact("\n\n".join(parts), [found.good.recipe, found.bad.recipe])
