"""A bisect, for the terminal, as Markdown and as a page."""

from __future__ import annotations

import textwrap
from itertools import groupby

from msgspec import Struct

from labs.experiments.bisect.result import Bisection, answer
from labs.model.recipe import Recipe
from labs.privacy.redact import redact
from labs.report.diff import diff_markdown, shown
from labs.report.markdown import code_block, inline_code, prose_block, table
from labs.trials.probes import Probe

_COLOURS = {"good": 32, "bad": 31, "other": 33, "unusable": 35}
_MOST_MOVED = 8


class StripPlace(Struct, frozen=True):
    """A place on the strip: a probe, or a stretch that was not tried."""

    label: str
    probe: Probe | None = None
    about: str = ""
    at_boundary: bool = False

    @property
    def detail(self) -> str:
        probe = self.probe
        if probe is None:
            return ""
        tries = f"[{'flaky, ' * probe.flaky}{probe.runs} runs]" if probe.runs > 1 else ""
        return " ".join(filter(None, [tries, self.about, self.about and probe.reason and "-", probe.reason]))


def strip(found: Bisection) -> list[StripPlace]:
    axis, boundary, cells = found.axis, found.boundary, []
    sides = (boundary.good.version, boundary.bad.version) if boundary else ()
    probes = {**found.guesses, **found.probes}
    # Those outside the range were tried while looking for a good end.
    listed = dict.fromkeys((*found.candidates, *probes))
    for tried, group in groupby([v for v in axis.values if v in listed] or listed, probes.__contains__):
        names = list(group)
        if tried:
            cells += [
                StripPlace(axis.short(name), probes[name], axis.about(name), name in sides) for name in names
            ]
        else:
            cells.append(StripPlace(f"{len(names)} not tried"))
    return cells


def full_answer(found: Bisection) -> str:
    """The answer, and a line for each other input that the failure needs."""
    return "\n".join([answer(found), *(f"Also needed: {answer(other)}" for other in found.further)])


def remarks(found: Bisection) -> list[str]:
    moved = [f"{change.name} {shown(change.a)} -> {shown(change.b)}" for change in found.also_moved]
    more = f", and {len(moved) - _MOST_MOVED} more" if len(moved) > _MOST_MOVED else ""
    also = [f"Also different at the boundary: {', '.join(moved[:_MOST_MOVED])}{more}."] if moved else []
    warnings = [warning for each in (found, *found.further) for warning in each.warnings]
    return [*(f"Warning: {warning}" for warning in warnings), *also, *found.notes]


def coloured(outcome: str) -> str:
    return f"\x1b[{_COLOURS[outcome]}m{outcome:8}\x1b[0m"


def bisect_text(found: Bisection, command: str) -> str:
    cells = strip(found)
    width = max(len(cell.label) for cell in cells if cell.probe)
    rows = [found.axis.name]
    for cell in cells:
        if probe := cell.probe:
            run, detail = probe.snapshot.id if probe.snapshot else "", textwrap.shorten(cell.detail, 200)
            mark = ">" if cell.at_boundary else " "
            rows.append(f"{mark} {cell.label:{width}}  {coloured(probe.outcome)}  {run:12}  {detail}".rstrip())
        else:
            rows.append(f"  {':':{width}}  {cell.label}")
    said = remarks(found)
    if found.boundary:
        good, bad = (
            side.snapshot.id if side.snapshot else "" for side in (found.boundary.good, found.boundary.bad)
        )
        said += [f"Compare the two sides: lab diff {good} {bad}", f"Repeat: {command}"]
    ending = [f"Failure: {found.failure}"] if found.boundary else []
    ending += [f"\x1b[1m{line}\x1b[0m" for line in full_answer(found).splitlines()]
    return "\n\n".join(filter(None, ["\n".join(rows).lstrip("\n"), "\n".join(said), "\n".join(ending)]))


def bisect_markdown(found: Bisection, command: str) -> str:
    """The sentences hold commit subjects and log text, so they stand in a block where those stay text."""
    said = [*([f"Failure: {found.failure}"] if found.failure else []), full_answer(found), *remarks(found)]
    rows = []
    for cell in strip(found):
        if cell.probe:
            outcome = f"**{cell.probe.outcome}**" if cell.at_boundary else cell.probe.outcome
            rows.append([inline_code(cell.label), outcome, inline_code(textwrap.shorten(cell.detail, 200))])
        else:
            rows.append(["", cell.label, ""])
    parts = [
        f"### Bisect of {inline_code(found.axis.name or found.axis.job.name)}",
        prose_block(said),
        table((found.axis.unit.capitalize(), "Outcome", "Detail"), rows),
        "To repeat it:",
        code_block(command, "sh"),
    ]
    if found.boundary:
        diff = diff_markdown(found.boundary.diff)
        parts.append(f"<details><summary>The two runs at the boundary</summary>\n\n{diff}\n\n</details>")
    return redact("\n\n".join(parts), _recipes(found))


def _recipes(found: Bisection) -> list[Recipe]:
    return [found.axis.job.recipe, *(probe.snapshot.recipe for probe in found.probes.values() if probe.snapshot)]


def bisect_page(found: Bisection, command: str) -> str:
    from labs.report.html import diff_fragment, page

    return page(
        "bisect.html",
        _recipes(found),
        title=f"lab bisect {found.axis.job.name} {found.axis.name}",
        found=found,
        answer=full_answer(found),
        remarks=remarks(found),
        cells=strip(found),
        command=command,
        fragment=found.boundary and diff_fragment(found.boundary.diff),
    )
