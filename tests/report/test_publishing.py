"""What is written for others to read holds nothing private, and replaces nothing of the user's."""

import pytest

from labs.experiments.diff.runs import diff_runs
from labs.model.recipe import Recipe, Step
from labs.privacy.redact import redact
from labs.report.diff import diff_markdown
from labs.report.html import diff_page, run_page
from labs.report.run_markdown import run_markdown

LONG = "q7" * 80
PRIVATE = ("mariana", "hunter&22", "hunter&amp;22", "k9z", "correct-horse", "sesame99", LONG[:20])


@pytest.fixture(autouse=True)
def _home(monkeypatch):
    monkeypatch.setenv("HOME", "/home/mariana")


def recipe(**env):
    return Recipe(steps=(Step(name="build", run="fetch --password=correct-horse"),), env=env)


def test_no_view_of_a_run_or_a_diff_names_its_owner_or_a_secret(ctx, stored_run):
    env = {
        "API_TOKEN": "hunter&22",
        "DB_PASSWORD": "k9z",
        "MIRROR": "https://me:sesame99@example.org/",
        "O": "-O2",
    }
    log = "/home/mariana/a.c:1:1: error: 'hunter&22' undeclared\n"
    a = stored_run(recipe=recipe())
    b = stored_run(log, "failed", recipe=recipe(**env), env=env, sets=("env.INC=/home/mariana/inc",))
    diff = diff_runs(ctx.store, a, b)
    for text in (run_markdown(ctx.store, b), run_page(ctx.store, b), diff_markdown(diff), diff_page(diff)):
        assert [word for word in PRIVATE if word in text] == []
        assert "/home/user/inc" in text and "-O2" in text


def test_a_secret_that_was_cut_short_or_never_run_goes_too():
    assert redact(f"`{LONG[:97]}...`", [recipe(API_TOKEN=LONG)]) == "`REDACTED`"
    assert redact("--set env.API_TOKEN=sesame99 --set env.N=1") == "--set env.API_TOKEN=REDACTED --set env.N=1"


def test_the_markdown_of_a_log_has_no_home_path(cold_lab, tmp_path):
    (tmp_path / "log").write_text("/home/mariana/a.c:1:1: error: 'x' undeclared\n")
    assert "`/home/user/a.c:1`" in cold_lab("explain", "log", "--markdown").stdout


@pytest.mark.parametrize(
    "words",
    [
        "diff last last --html",
        "matrix r.toml gcc=9,11 --html",
        "bisect r.toml gcc --html",
        "draft r.toml -o",
        "export github zfp -o",
        "share last -o",
    ],
)
def test_a_file_of_the_users_is_not_replaced(cold_lab, tmp_path, words):
    (tmp_path / "r.toml").write_text('[[step]]\nname = "a"\nrun = "true"\n')
    (tmp_path / "mine.lab").write_text("a day's work")
    assert "not replaced" in cold_lab(*words.split(), "mine.lab", status=2).stderr
    assert (tmp_path / "mine.lab").read_text() == "a day's work"
