"""Text from a log or a recipe stays text in every view, and the pages work in a browser."""

import pytest
from markdown_it import MarkdownIt

from labs.experiments.diff.runs import diff_runs
from labs.experiments.matrix.axes import MatrixAxis
from labs.experiments.matrix.cells import Cell, Matrix
from labs.experiments.matrix.groups import CellOutcome, group_results
from labs.experiments.matrix.sweep import Sweep
from labs.jobs.job import Job
from labs.model.recipe import Recipe, Step
from labs.model.snapshot import TestCase
from labs.report.diff import diff_markdown
from labs.report.html import diff_page, matrix_page, run_page
from labs.report.matrix import matrix_markdown, matrix_text
from labs.report.run_markdown import run_markdown
from labs.runner.verdict import signature
from support.cli import Lab

MARKUP = '"></script><img src=x onerror=alert(1)> ``` | [a](b) {{ 7*7 }}'


@pytest.fixture
def runs(stored_run):
    good = stored_run("shared line\nall is well\n", step=MARKUP, files={MARKUP: b"1"})
    bad = stored_run(
        f"shared line\n\x1b]0;title\x07\x1b[2J{'long' * 400}\n```\na.c:1:1: error: needle {MARKUP}\n",
        "failed",
        {MARKUP: MARKUP.encode()},
        step=MARKUP,
        name=MARKUP,
        tools={"gcc": MARKUP},
        notes=(MARKUP,),
        tests=(TestCase(name=MARKUP, status="failed", message=MARKUP),),
        recipe=Recipe(steps=(Step(name=MARKUP, run=f"{MARKUP}\n```"),), env={"V": MARKUP}),
    )
    return good, bad


@pytest.fixture
def sweep(ctx, runs):
    good, bad = runs
    results = [
        CellOutcome(Cell(("11", "x"), None), good),
        CellOutcome(Cell(("11", MARKUP), None), bad, signature(ctx.store, bad)),
        CellOutcome(Cell(("==13.1", "x"), None), problem=MARKUP),
    ]
    axes = MatrixAxis("gcc", ("11", "==13.1")), MatrixAxis("env.V", ("x", MARKUP))
    matrix = Matrix(Job(name=MARKUP, recipe=good.recipe), axes, tuple(result.cell for result in results), ())
    return Sweep(matrix, results, group_results(results))


@pytest.fixture
def page(ctx, runs, sweep, browser, tmp_path):
    def show(kind):
        pages = {
            "show": lambda: run_page(ctx.store, runs[1]),
            "diff": lambda: diff_page(diff_runs(ctx.store, *runs)),
            "matrix": lambda: matrix_page(ctx.store, sweep),
        }
        (tmp_path / "page.html").write_text(pages[kind](), encoding="utf-8")
        browser.open(tmp_path / "page.html")
        return browser

    return show


def test_the_grid(runs, sweep):
    rows = [line.split() for line in matrix_text(sweep).splitlines()[1:3]]
    assert rows == [["11", "pass", runs[0].id[:8], "A", runs[1].id[:8]], ["13.1", "n/a", "-"]]


def test_markdown_holds_no_markup_of_the_run_s(ctx, runs, sweep):
    texts = run_markdown(ctx.store, runs[1]), diff_markdown(diff_runs(ctx.store, *runs), full=True)
    for text in (*texts, matrix_markdown(sweep)):
        rendered = MarkdownIt("commonmark").enable("table").render(text)
        assert "<table>" in rendered and "&lt;img" in rendered
        assert not any(unsafe in rendered for unsafe in ("<img", "</script", "<a ", "\x1b", str(ctx.store.home)))


def test_the_commands_write_pages_and_print_no_escape(ctx, runs, tmp_path):
    lab, (good, bad) = Lab(ctx.store.home, tmp_path), runs
    assert lab("show", bad.id, "--markdown", "--html", "show.html").stdout.startswith("###")
    printed = lab("diff", good.id, bad.id, "--full", "--html", "diff.html", status=1).stdout
    assert "longlong" in printed and "\x1b" not in printed
    assert all("needle" in (tmp_path / name).read_text() for name in ("show.html", "diff.html"))
    assert "Cannot write" in lab("show", bad.id, "--html", "absent/page.html", status=2).stderr
    lab("show", bad.id, "--markdown", "--json", status=2)


@pytest.mark.container
@pytest.mark.parametrize("kind", ["show", "diff", "matrix"])
def test_a_page_shows_text_as_text_and_filters_it(page, kind):
    browser = page(kind)
    assert f"needle {MARKUP}" in browser.text and "shared line" in browser.text
    assert browser("document.querySelector('.timeline rect').getBoundingClientRect().width") > 100
    browser.type("NEEDLE")
    assert "needle" in browser.text and "shared line" not in browser.text
    browser.assert_inert()


@pytest.mark.container
def test_logs_lie_side_by_side(page):
    browser = page("diff")
    places = "[...document.querySelector('.row.pair').children].map(c => c.getBoundingClientRect())"
    (left, top), (right, level) = browser(f"{places}.map(box => [box.x, box.y])")
    assert top == level and right > left + 200
    browser("document.querySelector('.only-changes').click()")
    assert "all is well" in browser.text and "shared line" not in browser.text


@pytest.mark.container
def test_a_cell_opens_its_run_and_no_other_script_can_start(page, runs):
    browser = page("matrix")
    browser("document.querySelector('.grid a').click()")
    assert browser(f"document.getElementById('run-{runs[0].id}').open")
    browser("document.body.append(Object.assign(document.createElement('script'), {text: 'window.ran = 1'}))")
    assert browser("window.ran") is None
