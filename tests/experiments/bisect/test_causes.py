"""Finding what a failure depends on, and the commit that ends it, with no axis given."""

import threading

import pytest
from msgspec.structs import replace

from labs.experiments.bisect.causes import find_causes
from labs.experiments.bisect.fix import find_fix
from labs.experiments.bisect.flags import FlagAxis
from labs.jobs.job import RunOptions
from labs.jobs.loading import load_job
from labs.store.context import Observer
from support.git import Repo

container = pytest.mark.container

FAIL = '{ echo "a.c:1:1: error: too new"; exit 1; }'
OLD_NINJA = "ninja --version | grep -qv '^1.1[2-9]'"
NINJA = "[toolchain]\nninja = '1.13'\n"


def job_of(recipe):
    return load_job(str(recipe))


def test_flags_are_left_out_of_variables_and_steps(ctx, cold_lab):
    script = "rm -fr b; make -f GNUmakefile CXXFLAGS='-O2 -fsanitize=undefined' LDFLAGS=-Wl,-z,defs"
    recipe = cold_lab.recipe(script, "env.CFLAGS = '-I inc -fsanitize=undefined -g -DX'")
    axis = FlagAxis(ctx, job_of(recipe), "-fsanitize=")
    assert axis.values == ["", "-DX", "-O2", "-fsanitize=undefined"]
    without = axis.job_at("-O2").recipe
    assert without.env == {"CFLAGS": "-I inc -g -DX"}
    assert without.steps[0].run.strip() == script.replace("-fsanitize=undefined", "")


@container
def test_a_failure_in_a_later_step_does_not_hide_the_cause(lab, unique):
    steps = f"[[step]]\nname = \"first\"\nrun = '''{OLD_NINJA} || {FAIL}'''\n"
    lab.recipe("nonesuch", NINJA + unique + steps)
    found = lab.json("bisect", "recipe.toml")
    assert [(cause["axis"], cause["bad"][:5]) for cause in found["cause"]] == [("ninja", "1.12.")]
    assert "--until first" in found["command"]


@container
@pytest.mark.parametrize(
    ("line", "words"), [(9, "starts with ninja 1.12"), pytest.param(2, "may hide it", marks=pytest.mark.slow)]
)
def test_a_script_has_lost_the_failure_only_if_it_gets_further(lab, unique, line, words):
    error = "printf 'CMake Error at CMakeLists.txt:{} (message):\\n  {}\\n\\n'; exit 1"
    script = f"if {OLD_NINJA}; then {error.format(line, 'no licence key')}; fi\n{error.format(5, 'too new')}"
    lab.recipe(script, NINJA + unique)
    assert words in lab.json("bisect", "recipe.toml", status=None)["answer"]


@container
def test_every_input_that_is_needed_is_named(warm, lab, unique):
    head = f"{NINJA}{unique}CFLAGS = '-Wall -O2 -DSTRICT'\n"
    recipe = lab.recipe(f"{OLD_NINJA} || case $CFLAGS in *O2*) {FAIL} ;; esac", head)
    found = find_causes(warm, job_of(recipe), RunOptions(), {"ninja": "1.11"})
    assert [cause.axis for cause in found.causes] == ["ninja", "env.CFLAGS"]
    assert (found.causes[1].good, found.causes[1].bad) == ("-Wall -DSTRICT", "-Wall -O2 -DSTRICT")
    assert lab("run", recipe, *(f"--set={each}" for each in found.causes[1].sets))


@container
def test_an_interrupt_keeps_what_is_known(warm, lab, unique):
    class Impatient(Observer):
        def note(self, message):
            if message.startswith("Checking whether"):
                ctx.cancel.set()

    ctx = replace(warm, observer=Impatient(), cancel=threading.Event())
    recipe = lab.recipe(f"{OLD_NINJA} || {FAIL}", f"{NINJA}{unique}CFLAGS = '-O2'\n")
    found = find_causes(ctx, job_of(recipe), RunOptions(), {"ninja": "1.11"})
    assert ([cause.axis for cause in found.causes], found.is_cut_short) == (["ninja"], True)


@container
def test_the_commit_that_ends_a_failure_is_found_without_touching_the_checkout(warm, lab, unique):
    repo = Repo(lab.folder / "p")
    commits = [repo.commit({"n": str(number)}) for number in range(8)]
    steps = f"[[step]]\nname = 'build'\nrun = '''[ $(cat n) -ne 7 ] || nonesuch\n[ $(cat n) -ge 4 ] || {FAIL}'''\n"
    job = job_of(lab.recipe("false", f"[source]\npath = 'p'\nrev = '{commits[1]}'\n{unique}{steps}"))
    state = {path: path.read_bytes() for path in repo.folder.rglob("*") if path.is_file()}
    fixes = [find_fix(warm, job, RunOptions(), commits[later]) for later in (3, 6, 7)]
    assert [(fix.state, fix.commit) for fix in fixes] == [
        ("not fixed", None),
        ("fixed", commits[4]),
        ("unknown", commits[4]),
    ]
    assert {path: path.read_bytes() for path in repo.folder.rglob("*") if path.is_file()} == state


@container
def test_an_end_that_is_a_tag_and_a_version_is_tried_as_both(lab, unique):
    repo = Repo(lab.folder / "p")
    commits = [repo.commit({"n": str(number)}) for number in range(3)]
    repo("tag", "1.11", commits[0])
    for test, axis in (("[ $(cat n) = 0 ]", "source"), (OLD_NINJA, "ninja")):
        lab.recipe(f"ninja --version; {test} || {FAIL}", f"source.path = 'p'\n{NINJA}{unique}")
        found = lab.json("bisect", "recipe.toml", "--good", "1.11")
        assert found["axis"] == axis
        assert "can be the source's or ninja's" in found["notes"][-1]


@pytest.mark.slow
def test_a_package_that_is_missing_past_the_failure_is_added(lab, unique):
    lab.write("p/a.c", "#include <zlib.h>\n")
    script = f"{OLD_NINJA} || {{ echo 'ERROR: ninja is too new'; exit 1; }}\n$CC -c a.c"
    lab.recipe(script, f"source.path = 'p'\n{NINJA}gcc = '11.4'\n{unique}")
    found = lab.json("bisect", "recipe.toml")
    assert (found["axis"], found["first_bad"][:5]) == ("ninja", "1.12.")
    assert "zlib1g-dev" in found["command"]


@container
def test_a_sanitizer_is_the_cause_of_what_only_it_reports(warm, lab, unique):
    lab.write("p/a.c", "int main(int count, char **words) { return (5 << (28 + count)) == 1; }\n")
    head = f"source.path = 'p'\ncontainer.sanitize = 'undefined'\ntoolchain.gcc = '11.4'\n{unique}"
    found = find_causes(warm, job_of(lab.recipe("$CC a.c\n./a.out", head)), RunOptions())
    assert [(cause.axis, cause.good, cause.bad) for cause in found.causes] == [("sanitize", "none", "undefined")]


@pytest.mark.slow
def test_what_only_clang_rejects_is_put_down_to_the_compiler(lab, unique):
    lab.write("p/a.c", "int main(void) { int nested(void) { return 0; } return nested(); }\n")
    lab.recipe("$CC -c a.c", f"source.path = 'p'\ntoolchain.clang = '14'\n{unique}")
    found = lab.json("bisect", "recipe.toml", "compiler")
    assert found["answer"] == "The failure shows with compiler clang, and not with gcc."


@container
def test_an_error_that_both_sides_have_does_not_hide_the_cause(lab, unique):
    lab.write("p/Makefile", "all: broken.o app\napp: a.o b.o\n\t$(CC) $^ -o $@\n")
    for name, text in {
        "a": "int total;\nint main(void) {}\n",
        "b": "int total;\n",
        "broken": "int x = y;\n",
    }.items():
        lab.write(f"p/{name}.c", text)
    head = f"source.path = 'p'\ntoolchain.gcc = '11.4'\nexpect.error = 'multiple definition'\n{unique}"
    lab.recipe("make app all CFLAGS='-fcommon -fno-common'", head)
    assert "needs the flag -fno-common" in lab.json("bisect", "recipe.toml", "flags")["answer"]


@container
def test_a_tool_that_is_too_old_is_a_cause(warm, lab, unique):
    recipe = lab.recipe(
        f"if {OLD_NINJA}; then printf 'CMake Error at a.cmake:1 (message):\\n  old\\n'; exit 1; fi",
        f"toolchain.ninja = '1.11'\n{unique}",
    )
    found = find_causes(warm, job_of(recipe), RunOptions())
    assert [(cause.axis, cause.bad[:4], cause.good[:4]) for cause in found.causes] == [("ninja", "1.11", "1.12")]
