"""The search for the flags with which a reported failure shows."""

import pytest

from support.git import Repo
from support.triage import IMPLICIT, MAKEFILE, project, recipe, triage

pytestmark = pytest.mark.container


def test_flags_are_tried_and_only_those_that_matter_stay(lab):
    source = "int main(int argc, char **argv) {\n    int spare;\n    return 0;\n}\n"
    project(lab, {"Makefile": MAKEFILE, "ring.c": source})
    error = "ring.c:2:9: error: unused variable 'spare' [-Werror=unused-variable]\n"
    triage(lab, f"gcc 13.4\nCFLAGS='-O2 -fstack-protector -Wall'\n{error}", "--until", "reproduce")
    assert recipe(lab)["env"] == {"CFLAGS": "-Werror=unused-variable"}


def test_a_makefile_that_ignores_the_variables_gets_the_flags_all_the_same(lab):
    project(
        lab, {"Makefile": f"CC = gcc\nCFLAGS = -O1\n{MAKEFILE}", "ring.c": "int main(void) {\n    int a;\n}\n"}
    )
    error = "ring.c:2:9: error: unused variable 'a' [-Werror=unused-variable]\n"
    found = triage(lab, f"gcc 13.4\n{error}")
    assert recipe(lab)["step"][0]["run"].endswith(' CC="cc $CFLAGS"')
    assert [(each["axis"], each["bad"]) for each in found["cause"]] == [("env.CFLAGS", "-Werror=unused-variable")]
    assert [each["set"] for each in found["workarounds"]] == [["env.CFLAGS="]]


def test_a_warning_that_is_an_error_is_kept_from_configure(lab):
    source = "int main(void) {\n    int a;\n}\n"
    script = "cc $CFLAGS -c ring.c -o conftest.o 2>/dev/null || { echo 'configure: error: no luck'; exit 1; }\n"
    project(lab, {"configure": script, "Makefile": f"CFLAGS = -O1\n{MAKEFILE}", "ring.c": source})
    error = "ring.c:2:9: error: unused variable 'a' [-Werror=unused-variable]\n"
    assert len(triage(lab, f"gcc 13.4\n{error}", "--until", "reproduce")["tried"]) == 1


def test_a_linker_flag_that_no_log_shows_is_tried_and_the_rest_dropped(lab):
    source = "#include <math.h>\nint main(int count, char **words) { return pow(count, 0.3); }\n"
    project(lab, {"Makefile": f"CFLAGS = -lm\n{MAKEFILE}", "ring.c": source})
    triage(lab, "gcc 13.4\nring.c:(.text+0x1): undefined reference to `pow'\n", "--until", "reproduce")
    assert recipe(lab)["env"] == {"LDFLAGS": "-Wl,--as-needed"}


def test_many_flags_are_dropped_by_the_failing_command_alone(lab, unique):
    project(lab, {"Makefile": MAKEFILE, "ring.c": "int main(void) {\n    int a;\n}\n", "README": unique})
    flags = "-O2 -fstack-protector -fno-plt -Wall -Wextra -Wshadow -fwrapv -fno-common"
    error = "ring.c:2:9: error: unused variable 'a' [-Werror=unused-variable]\n"
    lab.write("report.txt", f"gcc 13.4\nCFLAGS='{flags}'\n{error}")
    said = lab("triage", "report.txt", "--source", "ring", "--until", "reproduce").stderr
    assert said.count("Trying without") == 1 and recipe(lab)["env"] == {"CFLAGS": "-Werror=unused-variable"}


def test_flags_may_have_to_replace_the_makefiles_own(lab):
    source = "inline int slots(void) { return 0; }\nint main(void) { return slots(); }\n"
    project(lab, {"Makefile": f"CFLAGS = -O2\n{MAKEFILE}", "ring.c": source})
    report = "gcc 13.4\ncc -O0 ring.c -o ring\nring.c:(.text+0x5): undefined reference to `slots'\n"
    [cause] = triage(lab, report, "--until", "cause")["cause"]
    assert recipe(lab)["step"][0]["run"].endswith(' ${CFLAGS:+CFLAGS="$CFLAGS"}')
    assert (cause["axis"], cause["bad"]) == ("env.CFLAGS", "-O0")


def test_a_build_type_that_undoes_the_flags_is_switched_off(lab):
    lists = "cmake_minimum_required(VERSION 3.16)\nproject(ring C)\nadd_executable(ring ring.c)\n"
    lists += "if(NOT CMAKE_BUILD_TYPE)\nset(CMAKE_BUILD_TYPE Release)\nendif()\n"
    source = "inline int slots(void) { return 0; }\nint main(void) { return slots(); }\n"
    project(lab, {"CMakeLists.txt": lists, "ring.c": source})
    triage(
        lab,
        "gcc 13.4, cmake 3.29\nCFLAGS=-O0\nring.c:(.text+0x5): undefined reference to `slots'\n",
        "--until",
        "reproduce",
    )
    assert "-DCMAKE_BUILD_TYPE=None" in recipe(lab)["step"][0]["run"]


def test_a_warning_of_link_time_optimisation_brings_that(lab):
    files = {"ring.c": "extern long slots;\nint main(void) { return slots; }\n", "slots.c": "char slots;\n"}
    project(lab, {"Makefile": "ring: ring.o slots.o\n", **files})
    error = "ring.c:1:13: error: type of 'slots' does not match original declaration [-Werror=lto-type-mismatch]\n"
    found = triage(lab, f"gcc 13.4\n{error}", "--until", "reproduce")
    assert "-flto" in recipe(lab)["env"]["CFLAGS"] and len(found["tried"]) == 1


def test_the_threads_way_round_does_not_hide_an_earlier_releases_link_error(lab, unique):
    repo = Repo(lab.folder / "ring")
    files = {"ring.c": "int slots;\nint main(void) {}\n", "b.c": "int slots;\n", "README": unique}
    repo.commit({"Makefile": "ring: ring.o b.o\n", **files})
    repo("tag", "v1.0")
    repo.commit({"b.c": "extern int slots;\n"})
    report = "gcc 10.3\nCFLAGS=-fcommon\nld: b.o:(.bss+0x0): multiple definition of `slots'\n"
    assert triage(lab, report, "--until", "reproduce")["verdict"] == "reproduced"
    assert "-fcommon" not in str(recipe(lab))


def test_the_first_way_round_is_for_the_reported_error_though_another_comes_before_it(lab, unique):
    source = "int main(void) {\n    char *name = 1;\n    return count();\n}\nint count(void) { return 0; }\n"
    project(lab, {"Makefile": MAKEFILE, "ring.c": source, "README": unique})
    lab.write("report.txt", f"gcc 14.1, and gcc 13.4 is fine\n{IMPLICIT.replace(':2:', ':3:')}")
    done = lab("triage", "report.txt", "--source", "ring")
    first = done.stderr.partition("Trying CFLAGS=")[2].splitlines()[0]
    assert "-Wno-error=implicit-function-declaration" in first and "-Wno-error=int-conversion" in done.stdout


def test_lld_is_tried_for_a_link_error_though_the_log_calls_it_ld(lab):
    rules = "ring.so:\n\t$(CC) $(LDFLAGS) -shared -fPIC -Wl,--version-script=ring.map ring.c -o $@\n"
    project(lab, {"Makefile": rules, "ring.c": "int slots;\n", "ring.map": "RING { global: gone; };\n"})
    error = "ld: error: version script assignment of 'RING' to symbol 'gone' failed: symbol not defined\n"
    triage(lab, f"gcc 13.4\n{error}", "--until", "reproduce")
    assert "lld" in recipe(lab)["toolchain"]
