"""What a run records besides its logs."""

import pytest

from labs.diagnostics.signature import same_failure
from labs.runner.evidence.commands import rerun
from labs.runner.tool_use import why_unused
from labs.runner.verdict import signature
from labs.store import runs
from labs.store.home import Store

HEAD = "[source]\npath = 'p'\n[toolchain]\ngcc = '11.4'\n"
CRASHING = """
    #include <stdlib.h>
    void parse(void) { *(volatile int *)0 = 1; }
    int deep(int n) { volatile char b[999]; b[0] = n; return deep(n + 1) + b[0]; }
    void jump(void) { void (*volatile to)(void) = 0; to(); }
    void give_up(void) { abort(); }
    int main(int count, char **words) {
      switch (words[1][0]) { case 'p': parse(); case 'd': deep(0); case 'j': jump(); case 'g': give_up(); }
    }
"""


def snapshot_of(lab, script, *options, head=HEAD, status=1):
    lab.write("p/.keep", "")
    found = lab.json("run", lab.recipe(script, head), *options, status=status)
    return runs.find_run(Store(lab.home), found["id"])


@pytest.mark.container
def test_the_failed_line_and_commands_are_recorded(lab, engine):
    lab.write("p/sub dir/a b.c", "int a = oops;")
    script = "echo '#error' >conftest.c; cc -c conftest.c || true\ncd s*\nCPATH=/x gcc -DA='\"' -c a*.c && :\n:"
    earlier = "[[step]]\nname = 'a'\nrun = 'g++ none.cpp || true'"
    run = snapshot_of(lab, script, "--engine", engine, head=HEAD + earlier)
    assert (run.failed_step.line, run.failed_step.command) == (3, script.splitlines()[2])
    [command] = run.failed_commands
    assert (command.argv, command.folder) == (("gcc", '-DA="', "-c", "a b.c"), "/src/sub dir")
    assert (command.tool, command.env, command.exit_code) == ("gcc", {"CPATH": "/x"}, 1)
    assert sorted((one.runs, one.checks) for one in run.programs if one.runs) == [(1, 0), (2, 1)]
    assert "sse2" in run.host["cpu_flags"].split() and run.host["cpu"] and int(run.host["processors"])


@pytest.mark.container
def test_a_failed_command_can_be_run_again_in_the_tree_that_was_left(lab):
    from labs.jobs.job import RunOptions
    from labs.jobs.loading import job_from_snapshot
    from labs.runner.reopen import copy_left_tree, reopen
    from labs.store.context import Context

    run = snapshot_of(lab, "mkdir b; cd b; echo 'int a = oops;' >made.c; cc -c made.c")
    ctx = Context(store=Store(lab.home))
    with ctx.store.scratch() as work:
        assert copy_left_tree(ctx, run, work)
        with reopen(ctx, job_from_snapshot(ctx.store, run), RunOptions(), work) as session:
            outcome, output = rerun(session, run.failed_commands[0])
    ctx.store.close()
    assert outcome.exit_code == 1 and b"oops" in output


@pytest.mark.container
def test_a_compiler_that_never_ran_is_known(lab):
    assert "no step ran it" in why_unused(snapshot_of(lab, "command -v gcc", status=0), "gcc")
    for script in ("touch a.c; ulimit -n 32; make a.o", "touch a.c; /opt/lab/gcc/bin/gcc -c a.c"):
        assert why_unused(snapshot_of(lab, script, status=0), "gcc") is None


@pytest.mark.container
@pytest.mark.parametrize(
    ("script", "signal", "function", "line"),
    [
        ("mkdir b && cd b && gcc -g ../a.c && ./a.out p", "SIGSEGV", "parse", 2),
        ("gcc a.c\n./a.out d", "SIGSEGV", "deep", None),
        ("mkdir b; gcc -g a.c; ./a.out j | cat", "SIGSEGV", "jump", 4),
        ("gcc -g a.c; echo 'all: ; ./a.out g' >Makefile; make", "SIGABRT", "give_up", 5),
    ],
)
def test_a_crash_has_its_site_and_backtrace(lab, script, signal, function, line):
    lab.write("p/a.c", CRASHING)
    [crash] = snapshot_of(lab, script).crashes
    assert (crash.signal, crash.site.function, crash.site.line) == (signal, function, line)
    assert crash.is_stack_overflow == (function == "deep")
    assert crash.is_stack_overflow or "main" in [frame.function for frame in crash.frames]


@pytest.mark.container
def test_one_exception_thrown_from_two_functions_is_two_failures(lab):
    functions = "".join(f"void {name}() {{ std::vector<int>().at(1); }}\n" for name in "fg")
    lab.write("p/a.cpp", f"#include <vector>\n{functions}int main() {{ CALLED(); }}\n")
    both = [snapshot_of(lab, "g++ -DCALLED=$F a.cpp; ./a.out", "--set", f"env.F={name}") for name in "fg"]
    assert [run.crashes[0].site.function for run in both] == ["f()", "g()"]
    assert not same_failure(*(signature(Store(lab.home), run) for run in both))


@pytest.mark.container
@pytest.mark.parametrize(
    ("script", "files", "line"),
    [
        ("make -C d", {"d/Makefile": "all:\n\t@true\n\t@test -f two\n"}, "@test -f two"),
        ("bash t.sh", {"t.sh": "set -e\ncd /\ncheck() {\n  [ -f two ]\n}\ncheck\n"}, "[ -f two ]"),
        (
            "make",
            {"Makefile": "all:\n\t@bash t.sh\n", "t.sh": "false\n[ -f two ] || exit 3\n"},
            "[ -f two ] || exit 3",
        ),
        ("bash t.sh", {"t.sh": "echo 'error: no two'\n[ -f two ]\n"}, ""),
    ],
)
def test_a_silent_failure_has_the_line_of_its_makefile_or_script(lab, script, files, line):
    for name, text in files.items():
        lab.write(f"p/{name}", text)
    assert snapshot_of(lab, script, head="[source]\npath = 'p'").failed_step.inner_command == line


@pytest.mark.container
def test_what_gcc_writes_when_it_crashes_is_kept(lab):
    lab.write("p/a.c", "#define LARGE (1 << 30)\nint kept = LARGE;")
    plugin = """
        void register_callback(const char *, int, void (*)(void), void *);
        int plugin_is_GPL_compatible;
        static void crash(void) { *(volatile int *)0 = 1; }
        int plugin_init(void) { register_callback("plug", 5 /* at the file's end */, crash, 0); return 0; }
    """
    lab.write("p/plug.c", plugin)
    run = snapshot_of(lab, "gcc -shared -fPIC plug.c -o plug.so; gcc -fplugin=./plug.so -c a.c")
    [file] = run.crash_files
    lab("show", run.id, "--extract", "copy")
    assert b"kept = (1 << 30)" in (lab.folder / "copy/crash" / file.path).read_bytes()
