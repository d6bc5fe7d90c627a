"""The search for the steps, tools and packages with which a reported failure shows."""

import textwrap

import pytest

from support.git import Repo
from support.triage import IMPLICIT, MAKEFILE, OLD_C, project, recipe, triage

pytestmark = pytest.mark.container

UNTYPED = "static slots;\n"
IMPLICIT_INT = "ring.c:1:8: error: type defaults to 'int' in declaration of 'slots' [-Wimplicit-int]\n"


def test_what_the_project_asks_for_is_made_first(lab):
    guard = "\t@test -f configured || { echo \"Run 'make config' first.\"; exit 1; }\n"
    rules = f"all:\n{guard}\t$(CC) -c ring.c\nconfig:\n\ttouch configured\n"
    project(lab, {"Makefile": rules, "ring.c": OLD_C})
    triage(lab, f"gcc 14.1\n{IMPLICIT}", "--until", "reproduce")
    assert recipe(lab)["step"][0]["run"].startswith("make config\n")


def test_a_file_that_an_option_leaves_out_is_switched_on(lab):
    lists = 'project(ring C)\noption(WITH_TOOLS "" OFF)\nadd_library(core core.c)\n'
    lists += "if(WITH_TOOLS)\nadd_executable(ring tools/ring.c)\nendif()\n"
    project(
        lab,
        {"CMakeLists.txt": f"cmake_minimum_required(VERSION 3.16)\n{lists}", "core.c": "", "tools/ring.c": OLD_C},
    )
    triage(lab, f"gcc 14.1, cmake 3.29\n/home/a/ring/tools/{IMPLICIT}", "--until", "reproduce")
    assert "-DWITH_TOOLS=ON" in recipe(lab)["step"][0]["run"]


def test_a_library_is_added_for_an_error_that_the_reporter_did_not_have(lab):
    check = 'echo "#include <zlib.h>" | cc -E - >config.h 2>/dev/null && found=yes || found=no'
    source = f"#if __has_include(<zlib.h>)\n#include <zlib.h>\n#endif\nz_stream stream;\n{OLD_C}"
    script = f'{check}\necho "checking for zlib.h... $found"\n'
    project(lab, {"configure": script, "Makefile": MAKEFILE, "ring.c": source})
    found = triage(lab, f"gcc 14.1\n{IMPLICIT}", "--until", "reproduce")
    assert recipe(lab)["container"]["apt"] == ["zlib1g-dev"] and len(found["run"]["errors"]) == 1


def test_of_two_packages_that_conflict_the_one_that_the_other_needs_is_taken(lab):
    files = {"a.c": "#include <curl/curl.h>\n", "b.c": "#include <raptor2/raptor2.h>\n", "ring.c": OLD_C}
    project(lab, {"Makefile": "all: ring.o\nring.o: a.o b.o\n", **files})
    triage(lab, f"gcc 14.1\n{IMPLICIT}", "--until", "reproduce")
    assert recipe(lab)["container"]["apt"] == ["libraptor2-dev"]


def test_a_later_release_of_the_series_is_tried_too(lab):
    source = '#if __GNUC_MINOR__ > 1\n#error "a regression in this release"\n#endif\nint main(void) {}\n'
    project(lab, {"Makefile": MAKEFILE, "ring.c": source})
    found = triage(
        lab, 'gcc 13\nring.c:2:2: error: #error "a regression in this release"\n', "--until", "reproduce"
    )
    assert found["run"]["tools"]["gcc"].startswith("13.")


def test_a_makefile_under_a_name_of_its_own_is_found(lab):
    project(lab, {"Makefile.alt": MAKEFILE, "Makefile.docs": "all:\n", "ring.c": OLD_C})
    triage(lab, f"gcc 14.1\n{IMPLICIT}", "--until", "reproduce")
    assert recipe(lab)["step"][0]["run"].startswith("make -f Makefile.alt")


def test_the_written_recipe_gets_past_a_missing_rule(lab):
    project(lab, {"Makefile": ".NOTPARALLEL:\nall: home ring.o\n", "ring.c": OLD_C})
    triage(lab, f"gcc 14.1\n{IMPLICIT}", "--until", "reproduce")
    assert lab.json("run", "bug.toml")["verdict"] == "reproduced"


def test_the_projects_other_build_system_is_tried(lab):
    lists = "cmake_minimum_required(VERSION 3.16)\nproject(ring C)\nadd_compile_options(-w -std=gnu89)\n"
    project(
        lab, {"CMakeLists.txt": f"{lists}add_executable(ring ring.c)\n", "Makefile": MAKEFILE, "ring.c": OLD_C}
    )
    triage(lab, f"gcc 14.1, cmake 3.29\n{IMPLICIT}", "--until", "reproduce")
    assert recipe(lab)["step"][0]["run"].startswith("make")


def test_a_submodule_that_cannot_be_fetched_is_left_out(lab, unique, monkeypatch):
    repo = Repo(lab.folder / "ring")
    modules = '[submodule "extra"]\n\tpath = libs/extra\n\turl = https://github.com/example/extra\n'
    commit = repo.commit({"Makefile": MAKEFILE, "ring.c": OLD_C, "README": unique, ".gitmodules": modules})
    repo("update-index", "--add", "--cacheinfo", f"160000,{commit},libs/extra")
    repo("commit", "-m", "extra")
    repo("tag", "v1.0")
    monkeypatch.setenv(
        "GIT_CONFIG_GLOBAL", str(lab.write("config", '[url "file:///none/"]\ninsteadOf = https://\n'))
    )
    triage(lab, f"ring 1.0 fails with gcc 14.1\n{IMPLICIT}", "--until", "reproduce")
    assert recipe(lab)["source"]["submodules"] == {"libs/extra": "skip"}
    lacking = "ring 1.0 fails\nring.c:1:10: fatal error: extra.h: No such file or directory\n"
    assert "Cannot get the submodule" in triage(lab, lacking, "--force", status=125)["error"]


def test_bare_words_about_musl_are_reproduced_behind_a_librarys_header(lab):
    project(lab, {"Makefile": "all: ring.o\n", "ring.c": "#include <zlib.h>\n__u_long slots;\n"})
    report = "With gcc 13.4 and musl:\nring.c:2:1: error: unknown type name '__u_long'\n"
    assert triage(lab, report, "--until", "reproduce")["verdict"] == "reproduced"
    project(lab, {"ring.c": "#include <stdlib.h>\n__u_long slots;\n"})
    report = "With gcc 13.4 and musl:\n\n    unknown type name '__u_long'\n"
    assert triage(lab, report, "--until", "reproduce", "--force")["verdict"] == "reproduced"


def test_a_header_that_debian_keeps_in_a_folder_of_its_own_is_found(lab):
    project(lab, {"Makefile": "all: ring.o\n", "ring.c": f"#include <iniparser.h>\n{OLD_C}"})
    triage(lab, f"gcc 14.1\n{IMPLICIT}", "--until", "reproduce")
    assert recipe(lab)["env"] == {"CPATH": "/usr/include/iniparser"}


def test_the_libraries_that_the_file_always_includes_take_no_try(lab):
    own = "#ifndef RING_H\n#define RING_H\n#include <zlib.h>\n#ifdef WITH_XZ\n#include <lzma.h>\n#endif\n#endif\n"
    project(lab, {"Makefile": MAKEFILE, "ring.h": own, "ring.c": f'#include "ring.h"\n{OLD_C}'})
    found = triage(lab, f"gcc 14.1\n{IMPLICIT}", "--until", "reproduce")
    assert recipe(lab)["container"]["apt"] == ["zlib1g-dev"] and len(found["tried"]) == 1


def test_a_file_that_only_a_variable_brings_in_is_made_by_its_target(lab):
    rules = "OBJECTS = out/core.o\nifdef RING\nOBJECTS += out/ring.o\nendif\nall: $(OBJECTS)\n"
    rules += "out/%.o: %.c\n\tmkdir -p out && $(CC) -c $< -o $@\n"
    project(lab, {"Makefile": rules, "core.c": "", "ring.c": UNTYPED})
    triage(lab, f"gcc 14.1\n{IMPLICIT_INT}", "--until", "reproduce")
    assert recipe(lab)["step"][0]["run"].endswith(" out/ring.o")
    assert "builds only out/ring.o" in (lab.folder / "bug.toml").read_text()


def test_a_makefile_whose_default_target_only_lints_is_asked_for_the_reporters_object(lab):
    rules = "lint:\n\tfalse\nlibrary: out/ring.o\nout/%.o: %.c\n\tmkdir -p out && $(CC) -c $< -o $@\n"
    project(lab, {"Makefile": rules, "ring.c": UNTYPED})
    triage(lab, f"gcc 14.1\n{IMPLICIT_INT}make: *** [Makefile:5: out/ring.o] Error 1\n", "--until", "reproduce")
    assert recipe(lab)["step"][0]["run"].endswith(" out/ring.o")


@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("int slots = SLOTS;", "'SLOTS' undeclared here (not in a function)"),
        ("struct ucred peer;", "storage size of 'peer' isn't known"),
    ],
)
def test_what_only_the_whole_build_defines_is_not_missed_by_one_target(lab, code, error):
    rules = "all: core.o\ntool: CFLAGS += -DSLOTS=4 -D_GNU_SOURCE\ntool: ring.o\n"
    project(lab, {"Makefile": rules, "core.c": "", "ring.c": f"#include <sys/socket.h>\n{code}\n"})
    report = f"gcc 14.1\nring.c:2:13: error: {error}\n"
    assert triage(lab, report, "--until", "reproduce", "--budget", "6s", status=1)["verdict"] != "reproduced"


def test_a_missing_prerequisite_is_shown_by_the_target_alone(lab):
    rules = ".NOTPARALLEL:\nall: out out/ring.o\nout:\n\tmkdir out\nout/ring.o: ring.c\n\t$(CC) -c $< -o $@\n"
    project(lab, {"Makefile": rules, "ring.c": ""})
    log = "Assembler messages:\nFatal error: can't create out/ring.o: No such file or directory\n"
    log += "make: *** [Makefile:6: out/ring.o] Error 1\n"
    triage(lab, "gcc 13.4, with --shuffle:\n" + textwrap.indent(log, "    "), "--until", "reproduce")
    assert recipe(lab)["step"][0]["run"].endswith(" out/ring.o")


def test_a_project_with_no_known_build_file_has_the_one_file_compiled(lab):
    project(
        lab,
        {
            "Jamfile": "exe ring : src/ring.c ;\n",
            "include/ring.h": "",
            "src/ring.c": f"#include <ring.h>\n{UNTYPED}",
        },
    )
    found = triage(lab, f"gcc 14.1\nsrc/{IMPLICIT_INT}", "--until", "cause")
    assert [each["axis"] for each in found["cause"]] == ["gcc"]
    assert "builds only src/ring.c" in (lab.folder / "bug.toml").read_text()


def test_a_warning_that_stops_the_build_short_of_the_file_is_let_pass(lab):
    rules = "ring.o: core.o\ncore.o: core.c\n\t$(CC) -Wall -Werror $(CFLAGS) -c core.c\n"
    project(lab, {"Makefile": rules, "core.c": "void core(void) { int spare; }\n", "ring.c": OLD_C})
    triage(lab, f"gcc 14.1\n{IMPLICIT}", "--until", "reproduce")
    assert recipe(lab)["env"] == {"CFLAGS": "-Wno-error=unused-variable"}


def test_cxx_from_alpine_is_built_with_glibc(lab):
    project(lab, {"Makefile": "ring.o: ring.cc\n", "ring.cc": "#include <string>\nuint8_t slots;\n"})
    triage(
        lab, "On Alpine, gcc 14.1\nring.cc:2:1: error: 'uint8_t' does not name a type\n", "--until", "reproduce"
    )
    assert "libc" not in recipe(lab)["container"]


def test_a_header_that_the_build_never_compiles_is_compiled_by_itself(lab):
    project(lab, {"Makefile": "all:\n", "include/ring.hpp": "void drain() throw(int);\n"})
    error = "include/ring.hpp:1:14: error: ISO C++17 does not allow dynamic exception specifications\n"
    triage(lab, f"gcc 13.4\n{error}", "--until", "reproduce")
    assert recipe(lab)["step"][0]["run"].endswith(" -c ./include/ring.hpp")


def test_an_older_compiler_gets_past_an_error_that_the_reporter_did_not_have(lab):
    rules = "ring: core.so\n\t$(CC) -o ring ring.c\ncore.so:\n\t$(CC) -shared -fPIC -o $@ a.c b.c\n"
    project(
        lab,
        {
            "Makefile": rules,
            "a.c": "int a;\n",
            "b.c": "int a;\n",
            "ring.c": "int gone(void);\nint main(void) { return gone(); }\n",
        },
    )
    triage(lab, "ring.c:1: undefined reference to `gone'\n", "--until", "reproduce")
    assert recipe(lab)["toolchain"] == {"gcc": "9"}


def test_an_error_without_its_colon_counts_if_a_run_gives_its_words(lab):
    project(lab, {"Makefile": "ring.o: ring.c\n", "ring.c": "int is_full(void) { return FALSE; }\n"})
    report = "gcc 13.4 gives:\nerror 'FALSE' undeclared (first use in this function)\n"
    assert triage(lab, report, "--until", "reproduce")["verdict"] == "reproduced"


def test_a_header_that_fails_by_itself_in_another_way_is_not_reproduced(lab):
    project(lab, {"ring.hpp": "lost_t drain();\n"})
    error = "ring.hpp:1:14: error: ISO C++17 does not allow dynamic exception specifications\n"
    found = triage(lab, f"gcc 13.4\n{error}", "--until", "reproduce", "--budget", "6s", status=1)
    assert found["verdict"] != "reproduced"


def test_a_file_compiled_by_itself_is_not_said_to_show_that_there_is_no_fix(lab, unique):
    repo = Repo(lab.folder / "ring")
    repo.commit({"Jamfile": "exe ring : ring.c ;\n", "ring.c": UNTYPED, "README": unique})
    repo("tag", "v1.0")
    repo.commit({"Jamfile": "exe ring : ring.c : <cflags>-std=gnu89 ;\n"})
    lab.write("report.txt", f"ring 1.0 fails with gcc 14.1\n{IMPLICIT_INT}")
    said = lab("triage", "report.txt", "--source", "ring", "--until", "fix").stdout
    assert "The recipe builds only ring.c" in said and "Not known. ring.c by itself" in said


def test_makefiles_are_tried_where_ninja_refuses_the_project(lab):
    lists = "cmake_minimum_required(VERSION 3.16)\nproject(ring C)\nadd_executable(ring ring.c)\n"
    lists += 'add_custom_target(notes ALL COMMAND echo "$(MAKE)")\n'
    project(lab, {"CMakeLists.txt": lists, "ring.c": OLD_C})
    found = triage(lab, f"gcc 14.1\n{IMPLICIT}", "--until", "reproduce")
    assert "Ninja" not in recipe(lab)["step"][0]["run"] and len(found["tried"]) == 2


FETCHES = "file(DOWNLOAD http://tests.invalid/kit.tar kit.tar STATUS got)\nmessage(FATAL_ERROR ${got})\n"


@pytest.mark.parametrize("switch", ['option(BUILD_TESTING "" ON)', "include(CTest)"])
def test_tests_that_need_a_download_are_left_out_for_an_error_elsewhere(lab, switch):
    lists = f"cmake_minimum_required(VERSION 3.16)\nproject(ring C)\nadd_executable(ring ring.c)\n{switch}\n"
    project(lab, {"CMakeLists.txt": f"{lists}if(BUILD_TESTING)\n{FETCHES}endif()\n", "ring.c": OLD_C})
    triage(lab, f"gcc 14.1, cmake 3.29\n{IMPLICIT}", "--until", "reproduce")
    assert "-DBUILD_TESTING=OFF" in recipe(lab)["step"][0]["run"]


def test_no_other_compiler_is_tried_on_a_build_that_waits_for_a_download(lab):
    project(
        lab,
        {"CMakeLists.txt": f"cmake_minimum_required(VERSION 3.16)\nproject(ring C)\n{FETCHES}", "ring.c": OLD_C},
    )
    lab.write("report.txt", f"gcc 14.1, cmake 3.29\n{IMPLICIT}")
    done = lab("triage", "report.txt", "--source", "ring", status=125)
    assert "tests.invalid" in done.stdout + done.stderr and "(a guess)" not in done.stderr
