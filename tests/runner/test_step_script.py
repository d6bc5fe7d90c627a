"""Which scripts fail, and at which line. They run under the host's bash, with the container's folders moved."""

import subprocess

import pytest

from labs.model.plan import EVIDENCE_DIR, FILES_DIR
from labs.platforms.linux.bash_syntax import Script
from labs.platforms.linux.step_script import PRELUDE, PRELUDE_FILE, step_script


@pytest.fixture
def run(tmp_path):
    def run(text):
        (tmp_path / "prelude").write_text(PRELUDE.replace(EVIDENCE_DIR, f"{tmp_path}/noted"))
        (tmp_path / "step").write_text(step_script(text).replace(f"{FILES_DIR}/{PRELUDE_FILE}", "./prelude"))
        done = subprocess.run(
            ["bash", "-e", "-o", "pipefail", "step"], cwd=tmp_path, capture_output=True, text=True
        )
        log = tmp_path / "noted/log"
        return done, int(log.read_text().split()[1]) if log.exists() else None

    return run


@pytest.mark.parametrize(
    ("script", "status", "line"),
    [
        ("true\nfalse", 1, 2),
        ("true\n(exit 3) && true", 3, 2),
        ("false && true; true", 1, 1),
        ("true &&\n(exit 4) &&\ntrue", 4, 2),
        ("true && \\\n true && \\\n false", 1, 3),
        ("false &&\ntrue &&\ntrue", 1, 1),
        ("true && true\n! true", 1, 2),
        ("! echo a | grep -q a", 1, 1),
        ("true && ! true", 1, 1),
        ("false || false && true", 1, 1),
        ("false || ! true", 1, 1),
        ("[ -d . ] && false && true", 1, 1),
        ("[ -d . ] && ! true", 1, 1),
        ("[ -f none ] && [ -d . ]", 1, 1),
        ("grep -q a /dev/null && echo found", 1, 1),
        ("for a in 1 2; do\n[ $a = 2 ] || false && true\ndone", 1, 2),
        ("for a in 1 2; do false && break; done", 1, 1),
        ("if true; then\n false && true\nfi", 1, 2),
        ("case a in\n(b|c) ;;\na) false && true;;\nesac", 1, 3),
        ("f() {\n false && true\n true\n}\nf", 1, 5),
        ("function f { exit 7; }\n\nf", 7, 3),
        ("(false && true; true)", 1, 1),
        ("{ false && true; } >/dev/null 2>&1", 1, 1),
        ("true\nfalse || exit 5", 5, 2),
        ("true\n(exit 6) || exit", 6, 2),
        ("cat <<E && false && true # it's\na && b)\nE", 1, 1),
        ("cat <<-'E'\n\t$(\n\tE\nfalse && true", 1, 4),
        ("a=$(case a in a) echo ')';; esac) b=(1 # it's\n2)\nfalse && true", 1, 3),
        ('echo "${a:-"}"} $((1 << (2))) `echo "&&"`" $\'\\\'\' <(:)\nfalse && true', 1, 2),
        ("[[ a =~ (a|b) && 1 ]]; ((1 && 1)); for ((;0;)); do :; done\nfalse && true", 1, 2),
        ("trap 'true; exit' EXIT\nfalse && true", 1, 2),
        ("end() { true; exit; }; trap end EXIT\nfalse", 1, 2),
        ("false &\ntrue &\nsleep 0.05\nwait", 1, 4),
        ("for a in true false; do $a & done; wait", 1, 1),
        ("set -ux\n(false) || true\nfalse && true", 1, 3),
    ],
)
def test_a_failure_ends_the_step_and_its_line_is_noted(run, script, status, line):
    done, noted = run(f"{script}\necho went on")
    assert (done.returncode, noted) == (status, line)
    assert "went on" not in done.stdout


@pytest.mark.parametrize(
    "script",
    [
        "[ -f none ] && false",
        "[[ -f none ]] && false && false",
        "test -f none && ! true",
        "! [ -d . ] && false",
        "[ -f none ] || [ -f other ] && false",
        "{ [ -f none ] || [ -f other ]; } && false",
        "command -v none >/dev/null && none",
        "((0)) && false",
        "grep -q a /dev/null && A=1",
        "grep -q a /dev/null && exit 1",
        "false && { echo wrong; exit 1; }",
        "false && false || true",
        "! false",
        "if false && true; then :; fi; while false && true; do :; done; until ! false; do :; done",
        "{ false && true; } || true",
        "f() { false && true; }; if f; then exit 1; fi",
        "set +e; false && true; [ $? = 1 ] || exit 1; ! true",
        "true & true && true & wait; (true & wait)",
        "sleep 5 & kill %1; wait",
        "false & wait $! || true; wait",
        "if ! (exit 3) | true; then [ ${PIPESTATUS[0]} = 3 ]; fi",
        "f() { true && true; exit 0; }; export -f f; bash -ec f",
        "for a in 1 2; do expr $a = 2 && break; done",
        "for a in 1 2; do [ $a = 3 ] && break; done",
        "mkdir a && cd $_ && true\nmkdir b &&\ncd $_ &&\ntrue",
        "echo 'false && true' \"! true\" # false && true",
        "trap 'exit 1' ERR; a=$(false; echo b); [ $a = b ]",
    ],
)
def test_guards_and_conditions_do_not(run, script):
    done, _ = run(f"{script}\necho went on")
    assert (done.returncode, done.stdout.splitlines()[-1:], done.stderr) == (0, ["went on"], "")


@pytest.mark.parametrize("script", ["if true; then", "echo 'a", "a && ", "echo $(", "case a in", "(" * 5000])
def test_bash_reports_a_syntax_error_itself(run, script):
    assert run(script)[0].returncode


def test_text_that_only_looks_like_a_statement_is_none():
    assert len(Script("cat <<E\na && b\nE\necho $(a && b) 'c; d' # e; f").statements) == 2
