"""A matrix's results: a grid, and its cells grouped by how they ended."""

from __future__ import annotations

from msgspec import Struct

from labs.experiments.matrix.axes import axis_key, tool_of
from labs.experiments.matrix.groups import CellOutcome, Group
from labs.experiments.matrix.sweep import Sweep
from labs.model.recipe import Recipe
from labs.privacy.redact import redact
from labs.report.markdown import inline_code, table
from labs.report.run import outcome

_MOST_COLUMNS = 8
_KINDS = ("passed", "failure", "unreadable")


class Grid(Struct, frozen=True):
    header: list[str]
    rows: list[tuple[list[str], list[CellOutcome | None]]]
    """Each row's values, then its results; None where a combination is excluded."""


class MatrixView:
    """What the terminal, Markdown and the page all show."""

    def __init__(self, sweep: Sweep) -> None:
        self.sweep, self.axes = sweep, sweep.matrix.axes
        letters = (chr(ord("A") + n % 26) + str(n // 26 or "") for n in range(len(sweep.groups)))
        self.groups = [("pass" if group.kind == "passed" else next(letters), group) for group in sweep.groups]
        self._marks = {result: mark for mark, group in self.groups for result in group.results}

    def recipes(self) -> list[Recipe]:
        return [self.sweep.matrix.job.recipe, *(r.snapshot.recipe for r in self.sweep.results if r.snapshot)]

    def mark(self, result: CellOutcome | None) -> str:
        return "-" if result is None else self._marks.get(result, "n/a")

    def label(self, result: CellOutcome) -> str:
        values = enumerate(result.cell.values)
        return " ".join(f"{self.axes[place].key}={self.value(place, value)}" for place, value in values)

    def members(self, results: list[CellOutcome]) -> str:
        if len(self.axes) > 1:
            return "; ".join(map(self.label, results))
        return f"{self.axes[0].key} " + ", ".join(self.value(0, r.cell.values[0]) for r in results)

    def heading(self, group: Group) -> str:
        """A group's heading, without the failure's own words."""
        first = group.results[0].snapshot
        assert first
        verdict = f", {outcome(first)}" if first.verdict else ""
        unknown = (
            ", with nothing to tell whether alike" if group.kind == "unreadable" and group.results[1:] else ""
        )
        return f"{len(group.results)} {'passed' if group.kind == 'passed' else 'failed'}{verdict}{unknown}"

    def cause(self, group: Group) -> str:
        parts = (group.failures[0].step, group.place, group.headline) if group.failures else ()
        return ": ".join(filter(None, parts))

    def value(self, place: int, value: str) -> str:
        """Show a value of the axis at `place`. One that names no version, as gcc-*, shows the one that ran."""
        axis = self.axes[place]
        for key, request in axis.settings(value).items():
            if (tool := tool_of(axis_key(key))) and request == "*":
                ran = (r.snapshot for r in self.sweep.results if r.snapshot and r.cell.values[place] == value)
                if len(versions := {run.tools[tool] for run in ran if tool in run.tools}) == 1:
                    return versions.pop() if axis.tool else f"{tool}-{versions.pop()}"
        return " ".join((value.removeprefix("==") if axis.tool else value).split()) or "(none)"

    def problems(self) -> dict[str, list[CellOutcome]]:
        found: dict[str, list[CellOutcome]] = {}
        for result in self.sweep.not_run:
            found.setdefault(result.problem, []).append(result)
        return found

    def grid(self) -> Grid:
        """The last axis that fits runs across. A lone axis runs down."""
        places = range(len(self.axes))
        fitting = [place for place in places if len(self.axes[place].values) <= _MOST_COLUMNS]
        across = fitting[-1] if fitting and len(self.axes) > 1 else None
        down = [place for place in places if place != across]
        rows: dict[tuple[str, ...], dict[str, CellOutcome]] = {}
        for result in self.sweep.results:
            values = result.cell.values
            row = rows.setdefault(tuple(values[place] for place in down), {})
            row["" if across is None else values[across]] = result
        if across is None:
            columns = {"": "result"}
        else:
            axis = self.axes[across]
            columns = {value: f"{axis.key}={self.value(across, value)}" for value in axis.values}
        return Grid(
            [*(self.axes[place].key for place in down), *columns.values()],
            [
                ([self.value(p, v) for p, v in zip(down, values, strict=True)], [*map(row.get, columns)])
                for values, row in rows.items()
            ],
        )

    def versions(self) -> list[str]:
        """What each request that is not exact came to."""
        found = {
            f"{tool} {value.removeprefix('==') or '(none)'} is {version}": None
            for place, axis in enumerate(self.axes)
            for result in self.sweep.results
            for key, value in axis.settings(result.cell.values[place]).items()
            if result.snapshot and (version := result.snapshot.tools.get(tool := tool_of(axis_key(key)) or ""))
            if version not in self.value(place, result.cell.values[place]).split("-")
        }
        return list(found)

    def notes(self) -> list[str]:
        held, versions = self.sweep.matrix.held, self.versions()
        notes = [f"Versions: {', '.join(versions)}."] if versions else []
        return notes + ([f"Held still in every cell: {' '.join(held)} (--set changes that)."] if held else [])

    def nearest_pass(self, group: Group) -> tuple[CellOutcome, CellOutcome] | None:
        """A cell that passed and one of this group's, as few axes and steps apart as there are."""

        def distance(pair: tuple[CellOutcome, CellOutcome]) -> tuple[int, int]:
            values = zip(self.axes, pair[0].cell.values, pair[1].cell.values, strict=True)
            steps = [abs(axis.values.index(a) - axis.values.index(b)) for axis, a, b in values]
            return sum(map(bool, steps)), sum(steps)

        passes = [result for other in self.sweep.groups if other.kind == "passed" for result in other.results]
        pairs = ((good, bad) for good in passes for bad in group.results if group.kind != "passed")
        return min(pairs, key=distance, default=None)

    def summary(self) -> str:
        sweep = self.sweep
        count = {kind: [len(g.results) for g in sweep.groups if g.kind == kind] for kind in _KINDS}
        ways = len(count["failure"])
        interrupted = sum(result.is_interrupted for result in sweep.results)
        distinct = f" in {ways} distinct ways" if ways > 1 and not count["unreadable"] else ""
        parts = [
            (sum(count["passed"]), "passed"),
            (sum(count["failure"]) + sum(count["unreadable"]), f"failed{distinct}"),
            (len(sweep.not_run) - interrupted, "could not run"),
            (interrupted, "interrupted"),
        ]
        counts = ", ".join(f"{number} {text}" for number, text in parts if number)
        has_verdicts = any(result.verdict for result in sweep.results)
        return f"{counts}{f'; {len(sweep.unexpected)} not as expected' if has_verdicts else ''}."


def matrix_text(sweep: Sweep) -> str:
    view = MatrixView(sweep)
    grid = view.grid()

    def cell(result: CellOutcome | None) -> str:
        return f"{view.mark(result):4} {result.snapshot.id[:8] if result and result.snapshot else ''}"

    rows = [grid.header, *([*values, *map(cell, results)] for values, results in grid.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    parts = ["\n".join("   ".join(map(str.ljust, row, widths)).rstrip() for row in rows), "\n".join(view.notes())]
    for mark, group in view.groups:
        lines = [f"{mark:4}  {view.heading(group)}: {view.members(group.results)}", view.cause(group)]
        if (pair := view.nearest_pass(group)) and pair[0].snapshot and pair[1].snapshot:
            lines.append(
                f"`lab diff {pair[0].snapshot.id[:8]} {pair[1].snapshot.id[:8]}` compares it with a pass."
            )
        parts.append("\n      ".join(filter(None, lines)))
    for problem, results in view.problems().items():
        parts.append(f"n/a   {len(results)} not run: {view.members(results)}\n{problem}".replace("\n", "\n      "))
    return "\n\n".join(filter(None, [*parts, f"{sweep.matrix.job.name}: {view.summary()}"]))


def matrix_markdown(sweep: Sweep) -> str:
    view = MatrixView(sweep)
    grid = view.grid()
    rows = [[*map(inline_code, values), *map(view.mark, results)] for values, results in grid.rows]
    items = []
    for mark, group in view.groups:
        lines = [f"- **{mark}**, {view.heading(group)}: {inline_code(view.members(group.results))}"]
        items.append("\n  - ".join(filter(None, [*lines, inline_code(view.cause(group))])))
    for problem, results in view.problems().items():
        items.append(f"- **n/a**, not run: {inline_code(view.members(results))}\n  - {inline_code(problem)}")
    heading = f"### {inline_code(sweep.matrix.job.name)}: {view.summary()}"
    grid_table = table([inline_code(name) for name in grid.header], rows)
    parts = [heading, grid_table, "\n".join(items), *map(inline_code, view.notes())]
    return redact("\n\n".join(parts), view.recipes())
