"""`lab bisect` with no ends, and with no axis."""

import shlex

import pytest

from labs.experiments.bisect.suspects import suspects
from labs.store import runs
from support.git import Repo

pytestmark = pytest.mark.container

FAIL = '{ echo "a.c:1:1: error: too new"; exit 1; }'


def test_both_ends_of_a_history_are_found(lab, unique):
    repo = Repo(lab.folder / "project")
    commits = [repo.commit({"n": str(number)}) for number in range(20)]
    lab.recipe(
        f"[ $(cat n) -ge 9 ] || nonesuch\n[ $(cat n) -le 10 ] || {FAIL}", f"[source]\npath = 'project'\n{unique}"
    )
    found = lab.json("bisect", "recipe.toml", "source")
    assert (found["last_good"], found["first_bad"]) == (commits[10], commits[11])
    assert lab.json(*shlex.split(found["command"])[1:])["first_bad"] == commits[11]
    assert lab.json("bisect", "recipe.toml", "--good", "HEAD~10")["first_bad"] == commits[11]


def test_the_axis_is_found_also_in_a_bundle(lab, unique):
    script = f"ninja --version | grep -qv '^1.1[2-9]' || {FAIL}"
    lab.recipe(script, f"[toolchain]\nninja = '1.13'\n{unique}")
    lab("share", lab.json("run", "recipe.toml", status=1)["id"], "-o", "bug.lab")
    found = lab.json("bisect", "bug.lab")
    assert (found["axis"], found["last_good"][:5], found["first_bad"][:5]) == ("ninja", "1.11.", "1.12.")


def test_a_recipe_that_passes_or_that_no_version_helps_has_no_answer(lab, unique):
    lab.recipe("true", unique)
    assert "The recipe passes" in lab.json("bisect", "recipe.toml", status=1)["answer"]
    lab.recipe(f"ninja --version; {FAIL}", f"[toolchain]\nninja = '1.11'\n{unique}")
    found = lab.json("bisect", "recipe.toml", status=1)
    assert (found["axis"], found["first_bad"]) == (None, None)
    assert "No version of ninja helps" in found["answer"]
    assert "1.13" in found["notes"][0]


def test_a_pass_in_which_the_compiler_never_ran_is_no_good_end(lab, unique):
    lab.recipe("[ -d /opt/lab/gcc/lib/gcc/*/11.4.0 ] || gcc -xc - <<< 'not C'", unique)
    found = lab.json("bisect", "recipe.toml", "gcc", "--versions", "11.4,13", status=125)
    assert [probe["outcome"] for probe in found["probes"]] == ["bad", "unusable"]


@pytest.mark.slow
@pytest.mark.parametrize("sets", [["glibc=2.39"], ["distro=debian:12", "gcc.apt=g++-12"]])
def test_glibc_is_found_for_an_array_of_sigstksz(lab, unique, sets):
    lab.write("code/a.c", "#define _GNU_SOURCE\n#include <signal.h>\nchar stack[SIGSTKSZ];\n")
    lab.recipe("$CC -c a.c", f"[source]\npath = 'code'\n[toolchain]\ngcc = '14'\n{unique}")
    found = lab.json("bisect", "recipe.toml", *(f"--set={each}" for each in sets))
    assert (found["axis"], found["first_bad"]) == ("glibc", "2.34")


@pytest.mark.slow
def test_a_library_is_followed_across_its_split_into_devel(lab, unique):
    lab.write("code/a.c", "#include <libxml/xmlversion.h>\n#if LIBXML_VERSION >= 21500\n#error too new\n#endif\n")
    script = "$CC -I/opt/lab/packages/include/libxml2 -c a.c"
    lab.recipe(script, f"[source]\npath = 'code'\n[toolchain]\ngcc = '11.4'\nlibxml2-devel = '2.15'\n{unique}")
    found = lab.json("bisect", "recipe.toml", "libxml2", "--good", "2.12")
    assert (found["last_good"][:5], found["untested"], found["first_bad"][:5]) == ("2.14.", [], "2.15.")


@pytest.mark.slow
def test_a_version_takes_in_its_lettered_releases(lab, unique):
    lab.write("code/a.c", "#include <openssl/md5.h>\nvoid f(MD5_CTX *c) { MD5_Init(c); }\n")
    lab.recipe(
        "$CC -Werror -c a.c", f"[source]\npath = 'code'\n[toolchain]\ngcc = '11.4'\nopenssl = '3.3'\n{unique}"
    )
    assert lab.json("bisect", "recipe.toml", "openssl", "--good", "1.1.1")["last_good"] == "1.1.1w"
    assert lab.json("bisect", "recipe.toml")["axis"] == "openssl"


@pytest.mark.slow
def test_a_link_error_is_traced_to_the_compiler_of_its_objects(lab, unique):
    lab.write("code/a.c", "int total;\nint main(void) { return total; }\n")
    lab.write("code/b.c", "int total;\n")
    lab.recipe("$CC -c a.c b.c\n$CC a.o b.o", f"[source]\npath = 'code'\n[toolchain]\ngcc = '12'\n{unique}")
    found = lab.json("bisect", "recipe.toml")
    assert (found["axis"], found["last_good"], found["guesses"]) == ("gcc", "9.5.0", {})


def test_a_warning_that_became_an_error_points_to_the_compiler_before_the_c_library(lab, warm):
    lab.write("p/a.c", "#include <signal.h>\nvoid on(int, int);\nvoid f(void) { signal(1, on); }\n")
    failed = lab.json(
        "run", lab.recipe("cc -Werror -c a.c", "source.path = 'p'\ntoolchain.gcc = '11.4'"), status=1
    )
    assert list(suspects(warm.store, runs.find_run(warm.store, failed["id"])))[:2] == ["gcc", "glibc"]
