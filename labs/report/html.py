"""Self-contained pages. Whatever a template prints is text, and the page may load and run nothing but its own."""

from __future__ import annotations

import base64
import functools
import hashlib
import re
from collections.abc import Collection
from importlib import resources

import jinja2
from markupsafe import Markup

from labs.experiments.diff.logs import log_diff, read_lines
from labs.experiments.diff.result import Log, RunDiff
from labs.experiments.matrix.sweep import Sweep
from labs.model.recipe import Recipe
from labs.model.snapshot import Snapshot
from labs.model.text import printable
from labs.model.units import format_duration, format_size
from labs.privacy.redact import redact_html
from labs.report import diff as diff_views
from labs.report import run as run_views
from labs.report.columns import side_by_side
from labs.report.matrix import MatrixView
from labs.store.home import Store
from labs.store.runs import log_path

_MATRIX_LINES = 40_000
"""The log lines of a whole matrix page, which its steps share."""


def render(template: str, **values: object) -> str:
    """A template that extends base.html needs `title`."""
    return _environment().get_template(template).render(values)


def page(template: str, recipes: Collection[Recipe], **values: object) -> str:
    """The style and the script stay as they are, since the page's policy holds their hashes."""
    shown = r"(?s)<title>.*?</title>|<body>.*(?=<script>)"
    return re.sub(shown, lambda found: redact_html(found[0], recipes), render(template, **values))


def diff_fragment(diff: RunDiff) -> Markup:
    """The body of a diff page, to print inside another."""
    values = {"verdict": diff_views.verdict(diff), "sections": diff_views.sections(diff)}
    logs = [(log, side_by_side(log)) for log in diff.logs]
    host = [diff_views.Section("Host (not compared)", diff.host)] if diff.host else []
    return Markup(render("diff_fragment.html", diff=diff, logs=logs, host=host, **values))


def diff_page(diff: RunDiff, diffoscope: dict[str, str] | None = None) -> str:
    title = f"lab diff {diff.a.id} {diff.b.id}"
    return page(
        "diff.html",
        [diff.a.recipe, diff.b.recipe],
        title=title,
        fragment=diff_fragment(diff),
        diffoscope=diffoscope or {},
    )


def run_page(store: Store, run: Snapshot) -> str:
    view = run_views.RunView(store, run)
    steps = [(step, read_lines(view.log(step))) for step in run.steps]
    return page("run.html", [run.recipe], title=view.title, run=run, view=view, steps=steps)


def matrix_page(store: Store, sweep: Sweep) -> str:
    view = MatrixView(sweep)
    runs = {result: result.snapshot for result in sweep.results if result.snapshot}
    most = min(2000, _MATRIX_LINES // max(1, sum(len(run.steps) for run in runs.values())))
    logs = {
        result: {step.name: read_lines(log_path(store, run, step), most // 4, most) for step in run.steps}
        for result, run in runs.items()
    }
    compared = {}
    for mark, group in view.groups:
        if pair := view.nearest_pass(group):
            step = group.failures[0].step
            compared[mark] = pair, side_by_side(log_diff(step, *(logs[side].get(step, Log()) for side in pair)))
    return page(
        "matrix.html",
        view.recipes(),
        title=f"lab matrix {sweep.matrix.job.name}",
        view=view,
        logs=logs,
        compared=compared,
        timeline=[(view.label(result), run) for result, run in runs.items() if run.steps],
    )


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("labs.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else printable(str(value)),
    )
    folder = resources.files("labs.report") / "templates"
    style, script = ((folder / name).read_text(encoding="utf-8") for name in ("page.css", "page.js"))
    policy = f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}"
    environment.globals |= {
        "style": Markup(style),
        "script": Markup(script),
        "policy": f"{policy}; base-uri 'none'; form-action 'none'",
    }
    environment.filters |= {
        "duration": format_duration,
        "span": _span,
        "size": format_size,
        "run_title": run_views.title,
        "outcome": run_views.outcome,
        "shown": diff_views.shown,
    }
    return environment


def _span(run: Snapshot) -> float:
    return run.steps[-1].started + run.steps[-1].seconds - run.steps[0].started if run.steps else 0


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
