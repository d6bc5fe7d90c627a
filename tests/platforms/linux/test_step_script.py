"""Steps against plain bash: three stricter cases, and sameness in all others. They run under the host's bash."""

import os
import random
import re
import shutil
import subprocess

import pytest

from labs.platforms.linux.step_script import RUN_FILE, watching_files
from support.needs import need

PROGRAMS = {
    "ok": "exit 0",
    "bad": "exit 3",
    "second-time": "[ -e tried ] || { : >tried; exit 3; }",
    "server": "trap 'exit 1' TERM; : >up; while :; do sleep 0.02; done",
    "chatty": "exec seq 100000",
}


@pytest.fixture
def run(tmp_path):
    """Gives the status, the output, the files made, and the line that was noted."""
    work, evidence, script = tmp_path / "src", tmp_path / "evidence", tmp_path / "steps/1.sh"
    script.parent.mkdir()

    def run(text, watched=True):
        for folder in (work, evidence):
            shutil.rmtree(folder, ignore_errors=True)
        work.mkdir()
        for name, body in PROGRAMS.items():
            (work / name).write_text(f"#!/bin/sh\n{body}\n")
            (work / name).chmod(0o755)
        (work / "Makefile").write_text("all:\n\t@false\n")
        script.write_text(text + "\n")
        for name, content in watching_files({"steps/1.sh": text}, str(evidence)).items():
            (tmp_path / name).write_text(content)
        how = ["-p", tmp_path / RUN_FILE] if watched else ["-e", "-o", "pipefail"]
        done = subprocess.run(
            [os.environ.get("LAB_TEST_BASH", "/bin/bash"), *how, script],
            cwd=work,
            env={"PATH": os.defpath, "HOME": str(work)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=60,
        )
        files = {file.name: file.read_bytes() for file in work.iterdir() if file.is_file()}
        line = re.search(r"line (\d+)", (evidence / "log").read_text()) if watched else None
        return done.returncode, (done.stdout, done.stderr), files, line and int(line[1])

    return run


@pytest.mark.parametrize(
    ("script", "status", "line"),
    [
        # A bare negation.
        ("true\n! true", 1, 2),
        ("! echo a | grep -q a", 1, 1),
        ("cd . && ! true", 1, 1),
        ("false || ! true", 1, 1),
        ("f() { false; true; }\n! f", 1, 2),
        ("! ( false; true )", 1, 1),
        ("! { false; true; }", 1, 1),
        ("f() {\n ! true\n echo on\n}\nf", 1, 5),
        # A statement made only of tests.
        ("[ -f none ] && [ -d . ]", 1, 1),
        ("test -d . && [[ -f none ]] && ((1))", 1, 1),
        ("a=1; (( a  > 1 )) && [[ $a ]]", 1, 1),
        ("! [ -d . ] && [ -d / ]", 1, 1),
        # A watched program before &&.
        ("true\n./bad && true", 3, 2),
        ("make && ./ok", 2, 1),
        ("./ok &&\n./bad &&\ntrue", 3, 2),
        ("./ok && \\\n ./bad a \\\n b && \\\n true", 3, 2),
        ("false || ./bad && true", 3, 1),
        ("./bad || true; ./bad a && true", 3, 1),
        ("./never-built && true", 127, 1),
        ("[ -d . ] && ./bad && true", 3, 1),
        ("cd . && A=1 ./bad >log 2>&1 && true", 3, 1),
        ("cd . && ./bad 2>&1 | tee log && true", 3, 1),
        ("echo a | ./bad | cat && true", 3, 1),
        ('T=bad; ./$T $(echo a) "$(echo b)" && true', 3, 1),
        ("PATH=$PWD:$PATH; bad && true", 3, 1),
        ("timeout 5 env A=1 ./bad && true", 3, 1),
        ("sh bad && true", 3, 1),
        ('"$(pwd)/bad" >log a && true', 3, 1),
        ("time ./bad && true", 3, 1),
        ("time { ./bad; } && true", 3, 1),
        ("out=$(./bad 2>&1) && echo $out", 3, 1),
        ("(cd . && ./bad) && true", 3, 1),
        ("(./bad) && true", 3, 1),
        ("! (./ok)", 1, 1),
        ("(./bad) & wait", 3, 1),
        ("{ (cd .; ./bad); } & wait", 3, 1),
        ("{ ./bad; true; } & sleep 0.05; /bin/true; wait", 3, 1),
        ("(./bad && true; echo on)", 3, 1),
        ("./bad && true; (echo on)", 3, 1),
        ("{ ./bad && true; } >/dev/null 2>&1", 3, 1),
        ("echo bad | while read t; do ./$t && echo ok; echo next; done", 3, 1),
        ("for t in ok bad ok; do\n ./$t && echo ok\ndone", 3, 2),
        ("case a in\n(b|c) ;;\na) ./bad && true;;\nesac", 3, 3),
        ("f() {\n ./bad && true\n true\n}\nf", 3, 5),
        ('f() { "$@"; }\nf ./bad && true', 3, 2),
        ("f() { ./bad | tee log; }\nf && true", 3, 2),
        ("cat <<E && ./bad && true # it's\na && b)\nE", 3, 1),
        ("true | true | true\n./bad >log && true", 3, 2),
        ("set -aux\n./bad && true", 3, 2),
        ("IFS=:; trap 'echo end >&2' EXIT\n./bad && true", 3, 2),
        # A retry loop.
        ("for a in 1 2; do ./bad && break; done", 3, 1),
        ("for a in 1 2; do\n ./bad && break\n sleep 0\ndone", 3, 2),
        ('for a in 1 2; do ./bad && break; echo "gave $?"; done', 3, 1),
        ("for a in 1 2; do ./bad && break || sleep 0; done", 3, 1),
        ("n=0; until [ $n = 2 ]; do (./bad) && { echo ok; break; }; n=$((n + 1)); done", 3, 1),
        ("for t in bad ok; do for a in 1 2; do ./$t && break; done; done", 3, 1),
        # A bare wait.
        ("# no need to kill anything\nmake &\nwait", 2, 3),
        ("./bad &\n./ok &\nsleep 0.05\n/bin/true\nwait", 3, 5),
        ("for t in ok bad ok; do ./$t & done; wait", 3, 1),
        ("./bad | tee log &\nsleep 0.05\nwait", 3, 3),
        ("(cd . && ./bad) & (./ok) & wait", 3, 1),
        ("./bad & (true) & (true) & wait", 3, 1),
        ("./bad && true & wait", 3, 1),
        ("(cd . && ./bad) & sleep 0.1; /bin/true; wait", 3, 1),
        ("f() { return; }; trap 'echo end' EXIT\nf; (f); f\n./bad && true", 3, 3),
        ("f() { ./bad; }; f & wait", 3, 1),
        ("sleep 9 & p=$!; ./bad & kill $p; wait", 3, 1),
        # After a long loop.
        ("for i in {1..600}; do :; done\n./bad && true", 3, 2),
        ("seq 600 | while read i; do :; done\n./bad && true", 3, 2),
        ("f() { ./bad && true; :; }\nfor i in {1..600}; do :; done\nf", 3, 3),
        ("./bad &\nfor i in {1..600}; do :; done\nwait", 3, 3),
        ("for i in {1..600}; do :; done\nfalse", 1, 2),
        # Where bash stops too.
        ("true\nfalse", 1, 2),
        ("function f { exit 7; }\n\nf", 7, 3),
        ("true\nfalse || exit 5", 5, 2),
        ("true\n(\n exit 6\n)", 6, 3),
        ("end() { true; exit; }; trap end EXIT\nfalse", 1, 2),
        ("trap 'echo failed >&2' ERR\nfalse", 1, 2),
        ("true\nexec ./bad", 3, 2),
    ],
)
def test_a_failure_ends_the_step_and_its_line_is_noted(run, script, status, line):
    if "make" in script:
        need("make")
    ended, (output, _), _, noted = run(f"{script}\necho went on")
    assert (ended, noted) == (status, line)
    assert "on\n" not in output


def test_a_long_loop_with_nothing_left_to_watch_runs_without_the_trap(run):
    assert run("./ok && true\nfor i in {1..600}; do [ $i = 0 ] && echo; done\ntrap -p DEBUG")[:2] == (0, ("", ""))


def test_a_retry_loop_may_be_the_last_statement(run):
    status, (output, _), _, line = run("trap 'echo end' EXIT\nfor a in 1 2; do ./bad && break; sleep 0; done")
    assert (status, output, line) == (3, "end\n", 2)


def test_the_scripts_own_exit_trap_runs_after_a_stricter_stop(run):
    assert run("trap 'echo $? >&2; echo end' EXIT\n./bad && true\ntrue")[:2] == (3, ("end\n", "3\n"))


@pytest.mark.parametrize(
    "script",
    [
        "grep -q a /dev/null && echo found",
        "ON=false; $ON && ./bad",
        'have() { command -v "$1" >/dev/null; }\nhave none && ./bad',
        "is() { [ -f none ] && [ -d . ]; }; is && ./bad",
        "uname | grep -q None && ./bad",
        "./ok | grep -q a && echo found",
        "(./ok) && (false) && echo found",
        "(./ok) | grep -q a && echo found",
        "./chatty | head -n 1 && echo cut",
        "./ok && (grep -q a /dev/null) && echo found",
        "false && true; ./ok $(true) | cat | { cat; } && echo ran",
        "[ -f none ] && ((n++))",
        "sh -c 'exit 2' && true\ntest $? = 2",
        "./bad && true; echo $?",
        "(./bad) && true; echo $?",
        "! true; echo $?",
        "set +e +o pipefail\ntrue && ./bad | tee log\nexit ${PIPESTATUS[0]}",
        "set +e; ./bad && true; ! true; ./bad & wait",
        "./bad && exit 1",
        "./bad && { echo wrong; exit 1; }",
        "./bad && true || true",
        "{ ./bad && true; } || true",
        "! ./bad; ! (./bad); ! { ./bad; }",
        "if ./bad && true; then :; elif ! true; then :; fi; while ./bad && true; do :; done",
        "f() { ./bad && true; ! true; }; if f; then exit 1; fi; a=$(f; echo b)",
        "gcc-99 --version && CC=gcc-99",
        "for c in cc-99 cc-98; do $c --version && break; done",
        "for a in 1 2; do ./second-time && break; sleep 0; done",
        "for a in 1 2; do (./second-time) && break; done",
        "for t in ./bad true; do $t && break; done",
        "for a in 1 2; do ./bad && found=1 && break; done",
        "for a in 1 2; do ./bad && break || true; done",
        "timeout 0.05 sleep 5 &\nfalse & wait",
        "./ok & (false) & (./ok; false) & wait",
        "./bad & wait $! || true; wait",
        "./server & until [ -e up ]; do sleep 0.01; done; kill $!; wait",
        "(./server) & until [ -e up ]; do sleep 0.01; done; kill %1; wait",
        "(cd . && ./server) & until [ -e up ]; do sleep 0.01; done; kill $!; wait $! || echo $?",
        "./server & until [ -e up ]; do sleep 0.01; done; echo $! | xargs kill || kill $!; wait",
        "./server & until [ -e up ]; do sleep 0.01; done; command kill $!; wait",
        "for s in INT EXIT; do trap 'echo end; exit' $s; done\n./bad",
        "trap 'echo end; exit' 'EXIT'\n./bad",
        "builtin trap 'echo end; exit' Exit\n./bad",
        "(true; (cd . && ./server) & until [ -e up ]; do sleep 0.01; done; kill $!; wait $! || echo $? )",
        "trap 'echo $PWD; exit' ERR\n./bad",
        "end() {\n [ -f none ] || return\n rm none\n}\ntrap end EXIT",
        "end() { true; return; }; trap 'end || echo $?' EXIT\n./bad",
        "./bad &",
        "f() { true && ./ok; ! false; }; declare -f f; export -f f; bash -ec f",
        "mkdir a && cd $_ && echo ${PWD##*/} $_",
        '[[ ab =~ a(b) ]] && ./ok && echo "${BASH_REMATCH[1]}"; RANDOM=1; ./ok $RANDOM && echo $RANDOM',
        'status=1 job=2; ./ok & wait; echo $status $job $LINENO $# $SHLVL; cat "$0"',
        "set -a; ./ok && a=1; env | sort",
        "set -x; ./ok && true; ! false; (./ok) && true; wait",
        "trap 'echo failed' ERR; a=$(false; echo b); f() { false; }; f",
        "g() { :; }; f() { trap 'echo returns' RETURN; g; }; f",
        "trap 'echo $BASH_COMMAND' DEBUG; f() { :; }; f",
        "trap 'echo end >&2' EXIT; ./bad && true; exit",
        "trap 'echo failed; exit' ERR; ./bad",
        "trap 'false || :; exit' EXIT\ntrue",
        "trap 'echo end; exit' EXIT\n./second-time || :; rm tried; for a in 1; do ./bad; done",
        "trap 'exit 5' USR1; trap 'echo end; exit' EXIT\nkill -USR1 $$",
        "trap 'echo end' EXIT\ndie() { false || true; exit; }\nfalse && true\ndie",
        "trap 'echo got' USR1; trap 'echo end' EXIT\nkill -USR1 $$; false && true\nexit",
        "ulimit -n 16; ./ok && true; exec 2>&-; ./ok && true",
        "echo() { builtin echo mine; }; make() { return 1; }; make && echo",
        "if true; then",
        "echo 'a",
        "a && ",
        "{ " * 600,
    ],
)
def test_all_else_is_as_in_bash(run, script):
    script += "\necho went on"
    assert run(script)[:3] == run(script, watched=False)[:3]


def generated(choose, depth=0):
    """A statement in which none of the stricter cases comes up."""
    pick = choose.choice

    def command():
        simple = [
            *(
                "true",
                "false",
                "./ok",
                "./ok 2>&1 | tee -a log",
                "echo a | grep -q b",
                "(exit 4) | cat",
                "cat none",
            ),
            *('echo "$? ${PIPESTATUS[*]}"', 'echo "$_"', "v=$(echo $LINENO; false)", "echo $v", "f"),
            *("echo w >>out", "sh -c 'exit 2'", "{ ./bad || true; }", "v=1 ./ok $(false)", "echo 'a && b'"),
        ]
        if depth > 1 or choose.random() < 0.7:
            return pick(simple)
        one, other = (generated(choose, depth + 1) for _ in "12")
        forms = ["(\n%s\n%s\n)", "{ %s\n%s\n}", "if %s\nthen %s\nfi", "for i in 1 2; do %s\n%s\ndone"]
        forms += ["case a in a) %s\n;; b) %s\n;; esac", "{ %s\n%s\n} | cat", "echo $( %s\n%s\n)"]
        return pick(forms) % (one, other)

    rare = [
        "set +e",
        "set -e",
        "set +o pipefail",
        "false & wait",
        "# make && kill\n:",
        "for i in 1; do false && break; done",
    ]
    if choose.random() < 0.12:
        return pick(rare)
    parts = [
        pick(["", "", "", "", "! ", "[ -f none ] && ", "[ -d . ] && "]) + command() for _ in range(pick([1, 2, 3]))
    ]
    parts[-1] = parts[-1].removeprefix("! ")
    return "".join(part + pick([" && ", " &&\n", " || "]) for part in parts[:-1]) + parts[-1]


@pytest.mark.parametrize("seed", range(4))
def test_generated_scripts_give_the_status_output_and_files_of_bash(run, seed):
    choose, statuses = random.Random(seed), set()
    for _ in range(int(os.environ.get("LAB_TEST_SCRIPTS", 25))):
        script = "\n".join(
            ["f() { ./ok && false && true; echo in f; }; :", *(generated(choose) for _ in range(4))]
        )
        plain = run(script, watched=False)
        assert run(script)[:3] == plain[:3], script
        statuses.add(plain[0])
    assert {0, 1} <= statuses
