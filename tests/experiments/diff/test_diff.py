import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from labs.api.results.diff import DiffResult
from labs.experiments.diff.logs import log_diff, read_lines
from labs.experiments.diff.result import ChangedValue, Log
from labs.experiments.diff.runs import diff_runs
from labs.model.lock import Entry, Lock, LockedFile
from labs.model.recipe import Container, Recipe, Step
from labs.model.snapshot import SourceRecord, StoredFile, TestCase
from labs.report.columns import side_by_side
from labs.report.diff import diff_text
from labs.store import objects, trees
from support.cli import Lab
from support.needs import need, need_docker

STEP = Step(name="build", run="make")


def error(name, place="a.c:1:1"):
    return f"{place}: error: '{name}' undeclared (first use in this function)\n"


def warning(name):
    return f"a.c:1:1: warning: unused variable '{name}' [-Wunused-variable]\n"


def lock(request="11", version="11.4.0", sha256="a"):
    file = LockedFile(name="libgcc", version=version, file="linux-64/libgcc.conda", sha256=sha256 * 64)
    return Lock(format=1, entries={f"linux-64 gcc={request}": Entry(files=(file,))})


def source(ctx, **files):
    entries = [
        trees.TreeEntry(name.encode(), "file", objects.add_bytes(ctx.store, data), len(data))
        for name, data in files.items()
    ]
    tree = trees.save_tree(ctx.store, entries)
    return (SourceRecord(dest="", base=tree, tree=tree),)


def test_timings_engine_spelling_and_chatter_make_no_difference(ctx, stored_run):
    a = stored_run("[1/2] a.o\n[2/2] b.o\ndone in 1.2 s\nseed 4\n", lock=lock("11"), files={"x": b"1"})
    b = stored_run(
        "[1/2] b.o\n[2/2] a.o\ndone in 9.0 s\nseed 7\n",
        lock=lock("11.4"),
        files={"x": b"1"},
        engine="docker",
        seconds=9,
        name="other",
        host={"cpus": "8"},
    )
    diff = diff_runs(ctx.store, a, b)
    assert diff.same
    assert diff_text(diff).splitlines()[-1].startswith("same")
    assert DiffResult(diff).to_json()["logs"] == {"build": {"gone": ["seed 4"], "new": ["seed 7"]}}


@pytest.mark.parametrize(
    ("kind", "fields"),
    [
        ("tools", {"tools": {"gcc": "13.1.0"}}),
        ("packages", {"lock": lock(sha256="b")}),
        ("environment", {"recipe": Recipe(steps=(STEP,), env={"CFLAGS": ""})}),
        ("settings", {"recipe": Recipe(steps=(STEP,), container=Container(memory="1G"))}),
        ("settings", {"reported": {"llvm built from": "0123"}}),
        ("commands", {"recipe": Recipe(steps=(Step(name="build", run="make -j"),))}),
        ("outcome", {"status": "timeout"}),
        ("warnings", {"log": warning("x")}),
        ("tests", {"tests": (TestCase(name="t", status="skipped"),)}),
        ("artifacts", {"files": {"x": b""}}),
    ],
)
def test_each_kind_of_difference_counts_alone(ctx, stored_run, kind, fields):
    runs = stored_run(lock=lock()), stored_run(**{"lock": lock(), **fields})
    for a, b in (runs, runs[::-1]):
        diff = diff_runs(ctx.store, a, b)
        assert (diff.same, DiffResult(diff).to_json()["differs_in"]) == (False, [kind])
        assert kind.capitalize() in diff_text(diff)


def test_an_error_that_only_moved_is_neither_new_nor_gone(ctx, stored_run):
    a = stored_run(error("old") + error("kept"), "failed")
    b = stored_run(error("kept", "lib/b.c:9:2") + error("fresh"), "failed")
    found = DiffResult(diff_runs(ctx.store, a, b)).to_json()
    assert found["same_failure"]
    assert {how: [e["message"].split("'")[1] for e in errors] for how, errors in found["errors"].items()} == {
        "new": ["fresh"],
        "gone": ["old"],
    }


def test_failures_that_nothing_parses_are_told_apart_by_their_logs(ctx, stored_run):
    diff = diff_runs(ctx.store, stored_run("checksum is 12\n", "failed"), stored_run("no licence\n", "failed"))
    assert not diff.same
    assert "- checksum is 12\n  + no licence" in diff_text(diff)
    silent = stored_run("", "failed")
    assert diff_runs(ctx.store, silent, silent).same
    diff = diff_runs(ctx.store, silent, stored_run("", "failed"))
    assert (diff.same, diff.same_failure, diff.undecided, diff.results) == (False, None, True, [])
    assert diff_text(diff).splitlines()[-1].startswith("cannot tell: equal inputs")


def test_a_step_that_stopped_early_has_not_lost_its_warnings(ctx, stored_run):
    diff = diff_runs(ctx.store, stored_run(warning("late")), stored_run(warning("early") + error("x"), "failed"))
    assert (len(diff.warnings.new), diff.warnings.gone) == (1, ())


def test_more_warnings_than_are_kept_make_no_difference_by_their_order(ctx, stored_run):
    lines = [warning(f"v{number}") for number in range(1500)]
    diff = diff_runs(ctx.store, stored_run("".join(lines)), stored_run("".join(lines[::-1])))
    assert diff.same
    assert "not compared" in diff.notes[0]


def test_a_test_that_flipped_is_not_hidden_by_its_namesake(ctx, stored_run):
    good, bad = (TestCase(name="t", status=status) for status in ("passed", "failed"))
    diff = diff_runs(ctx.store, stored_run(tests=(good, good)), stored_run(tests=(bad, good)))
    assert diff.tests == (ChangedValue("t", "passed, passed", "failed, passed"),)


def test_source_files_are_named(ctx, stored_run):
    a = stored_run(sources=source(ctx, kept=b"1", edited=b"1", old=b"1"))
    b = stored_run(sources=source(ctx, kept=b"1", edited=b"2", new=b"1"))
    files = diff_runs(ctx.store, a, b).files
    assert (files.changed, files.added, files.removed) == (("edited",), ("new",), ("old",))


def test_a_run_whose_objects_are_absent_is_compared_by_hash(ctx, stored_run):
    here = stored_run(sources=source(ctx, a=b"1"), files={"lib": b"1"})
    absent = stored_run(
        sources=(SourceRecord(dest="", base="c" * 64, tree="c" * 64),),
        artifacts=(StoredFile(path="lib", sha256="d" * 64, size=1),),
    )
    found = DiffResult(diff_runs(ctx.store, here, absent)).to_json()
    assert found["differs_in"] == ["source", "artifacts"]
    assert found["artifacts"]["details"] == {"lib": ["not opened: the store has only its hash"]}
    assert diff_runs(ctx.store, absent, absent).same


def test_a_long_log_keeps_its_ends_and_says_so(tmp_path):
    (tmp_path / "log").write_text("".join(f"{number}\r\n" for number in range(10)))
    assert read_lines(tmp_path / "log", 2, 3).lines == ("0", "1", "[5 lines left out]", "7", "8", "9")
    assert len(read_lines(tmp_path / "log", 5, 5).lines) == 10


def columns(a, b):
    return side_by_side(log_diff("step", *(Log(lines=tuple(side), normalised=tuple(side)) for side in (a, b))))


@given(st.text("abcd"), st.text("abcd"))
def test_the_columns_hold_each_log_whole_and_in_order(a, b):
    rows = columns(a, b)
    assert ("".join(row.a or "" for row in rows), "".join(row.b or "" for row in rows)) == (a, b)
    assert any(row.is_gone or row.is_new for row in rows) == (sorted(a) != sorted(b))


def test_equal_lines_are_level_and_repetition_is_quick():
    assert [(row.a, row.b) for row in columns("abc", "xac")] == [(None, "x"), ("a", "a"), ("b", None), ("c", "c")]
    started = time.process_time()
    columns("ab" * 2500, "aab" * 1700)
    assert time.process_time() - started < 2


def test_the_command_s_exit_statuses(ctx, stored_run, tmp_path):
    lab, a, b = Lab(ctx.store.home, tmp_path), stored_run(), stored_run(tools={"gcc": "13"})
    assert lab.json("diff", a.id, stored_run().id)["same"] is True
    assert lab.json("diff", a.id, b.id, status=1)["tools"] == {"gcc": [None, "13"]}
    assert "no run" in lab("diff", a.id, "nothing", status=2).stderr
    assert "needs diffoscope" in lab("diff", a.id, b.id, "--deep", status=125, env={"PATH": ""}).stderr


@pytest.mark.container
def test_diffoscope_adds_depth(ctx, stored_run, tmp_path):
    need("diffoscope")
    a, b = (stored_run(files={"note": text}) for text in (b"first\n", b"second\n"))
    found = Lab(ctx.store.home, tmp_path).json("diff", a.id, b.id, "--deep", status=1)
    assert "-first\n+second" in found["diffoscope"]["note"]


@pytest.mark.container
def test_a_library_under_two_compilers(lab):
    lab.write("src/a.c", "int kept;\n#ifdef M\ndouble cos(double);\nint extra(int x) { return cos(x); }\n#endif")
    head = 'source.path = "src"\ntoolchain.gcc = "11.4"\ncollect.artifacts = ["liba.*"]'
    lab.recipe("gcc -c -fPIC a.c $FLAGS; gcc -shared a.o $FLAGS -o liba.so; ar rc liba.a a.o", head)
    first, again = (lab.json("run", "recipe.toml")["id"] for _ in range(2))
    other = lab.json("run", "recipe.toml", "--set", "gcc=13", "--set", "env.FLAGS=-DM -lm")["id"]
    assert lab("diff", first, again).stdout.splitlines()[-1].startswith("same")
    found = lab.json("diff", first, other, status=1)
    assert [version[:2] for version in found["tools"]["gcc"]] == ["11", "13"]
    details = found["artifacts"]["details"]
    assert {"needed libraries added: libm.so.6", "symbols added: extra"} <= set(details["liba.so"])
    assert {"members changed: a.o", "a.o: imported symbols added: cos"} <= set(details["liba.a"])


@pytest.mark.container
def test_runs_on_the_two_engines_are_the_same(lab):
    need_docker()
    lab.recipe("echo text > out", 'collect.artifacts = ["out"]')
    runs = [lab.json("run", "recipe.toml", "--engine", name)["id"] for name in ("sandbox", "docker")]
    assert lab.json("diff", *runs)["artifacts"]["identical"] == ["out"]


@pytest.mark.slow
def test_zfp_under_gcc_11_and_13(lab):
    old, again, new = (lab.json("run", "zfp", *sets)["id"] for sets in ((), (), ("--set", "gcc=13")))
    assert lab.json("diff", old, again)["same"]
    found = lab.json("diff", old, new, status=1)
    assert (list(found["tools"]), found["artifacts"]["changed"][0]) == (["gcc"], "build/lib/libzfp.so")
