"""`lab triage`, on real compilers."""

import signal

import pytest
import tomli

from support.cli import log_of
from support.git import Repo

MAKEFILE = "ring: ring.c\n\t$(CC) $(CFLAGS) -o $@ ring.c\n"
OLD_C = "int main(void) {\n    return count();\n}\nint count(void) { return 0; }\n"
IMPLICIT = "ring.c:2:12: error: implicit declaration of function 'count' [-Wimplicit-function-declaration]\n"


def project(lab, files):
    for name, text in files.items():
        lab.write(f"ring/{name}", text)


def triage(lab, report, *more, status=0):
    lab.write("report.txt", report)
    return lab.json("triage", "report.txt", "--source", "ring", *more, status=status)


def recipe(lab):
    return tomli.loads((lab.folder / "bug.toml").read_text())


@pytest.mark.parametrize(
    ("report", "files", "words"),
    [
        ("It does not build.\n", {"Makefile": MAKEFILE}, "finds no error in the report"),
        (IMPLICIT, {"ring.c": OLD_C}, "shows a build system"),
    ],
)
def test_a_report_that_cannot_be_tried_is_refused(cold_lab, report, files, words):
    project(cold_lab, files)
    assert words in triage(cold_lab, report, "--offline", status=2)["error"]
    assert not (cold_lab.folder / "bug.toml").exists()


def test_a_misspelt_name_is_not_taken_for_a_recipes(cold_lab):
    assert "There is no report" in cold_lab("triage", "reprot", status=2).stderr


def test_a_strangers_host_is_not_contacted(cold_lab):
    done = cold_lab("triage", "-", input=f"git clone https://git.example.org/ring.git\n{IMPLICIT}", status=2)
    assert "--source DIR" in done.stderr


def test_a_pipe_with_a_name_is_a_report(cold_lab):
    project(cold_lab, {"Makefile": MAKEFILE})
    done = cold_lab("triage", "/dev/stdin", "--source", "ring", input="It does not build.\n", status=2)
    assert "finds no error in the report" in done.stderr


def test_a_file_of_the_users_is_not_replaced(cold_lab):
    project(cold_lab, {"Makefile": MAKEFILE})
    cold_lab.write("bug.toml", "# Written by `lab triage`. And edited.\n")
    assert "not replaced" in triage(cold_lab, IMPLICIT, "--offline", status=2)["error"]


def test_the_labs_own_trouble_is_no_verdict(cold_lab):
    project(cold_lab, {"Makefile": MAKEFILE, "ring.c": OLD_C})
    found = triage(cold_lab, f"gcc 14\n{IMPLICIT}", "--offline", status=125)
    assert (found["verdict"], found["run"]["status"]) == (None, "error")


@pytest.mark.container
def test_from_a_report_to_its_cause_its_fix_and_a_way_round(lab, unique):
    repo = Repo(lab.folder / "ring")
    repo.commit({"Makefile": MAKEFILE, "ring.c": OLD_C, "README": unique})
    repo("tag", "v1.0")
    repo.commit({"NEWS": "a"})
    fix = repo.commit({"ring.c": f"int count(void);\n{OLD_C}"})
    repo.commit({"NEWS": "b"})
    lab.write("ring/NEWS", "not committed")
    report = f"ring 1.0 fails with gcc 14.1, and gcc 13.4 is fine\n{IMPLICIT}\nI use CFLAGS=-w for now.\n"

    found = triage(lab, report)
    assert found["verdict"] == "reproduced" and "implicit declaration" in log_of(found["run"])
    assert [(each["axis"], each["good"], each["bad"]) for each in found["cause"]] == [("gcc", "13.4.0", "14.1.0")]
    assert found["fixed_by"] == fix and "hidden" not in " ".join(found["notes"])
    flags = found["workarounds"][0]["set"]
    assert flags == ["env.CFLAGS=-Wno-error=implicit-function-declaration"]
    assert {lab.json("show", each["run"])["status"] for each in found["workarounds"]} == {"passed"}
    assert lab.json("run", "bug.toml", "--set", *flags, status=1)["status"] == "passed"
    assert "env" not in recipe(lab) and recipe(lab)["expect"]["step"] == "build"
    assert repo("status", "--short") == "M NEWS"

    reply = lab("triage", "report.txt", "--source", "ring", "--markdown").stdout
    assert found["tried"][0]["run"] == triage(lab, report, "--until", "reproduce")["tried"][0]["run"]
    assert "GCC 14 made errors of" in reply and fix[:12] in reply and "[expect]" in reply


@pytest.mark.container
def test_a_run_of_another_commit_with_the_same_files_is_not_taken_over(lab, unique):
    repo = Repo(lab.folder / "ring")
    first = repo.commit({"Makefile": MAKEFILE, "ring.c": OLD_C, "README": unique})
    repo.commit({"README": "other"})
    lab.write("report.txt", f"gcc 14.1\n{IMPLICIT}")
    for commit in (repo.commit({"README": unique}), first):
        repo("checkout", "-q", commit)
        said = lab("triage", "report.txt", "--source", "ring", "--until", "reproduce").stdout
        assert f"Yes, at {commit[:12]}" in said


@pytest.mark.container
def test_a_failure_that_is_only_in_an_edit_is_not_laid_on_a_commit(lab, unique):
    repo = Repo(lab.folder / "ring")
    first = repo.commit({"Makefile": MAKEFILE, "ring.c": "int main(void) {}\n", "README": unique})
    repo.commit({"NEWS": "a"})
    repo("branch", "-M", "main")
    repo("checkout", "-q", first)
    project(lab, {"ring.c": OLD_C})
    lab.write("report.txt", f"gcc 14.1, and gcc 13.4 is fine\n{IMPLICIT}")
    said = lab("triage", "report.txt", "--source", "ring", "--until", "fix").stdout
    assert f"at {first[:12]} plus local changes" in said and "uncommitted changes to ring.c" in said


@pytest.mark.container
def test_a_commit_that_only_stops_compiling_the_file_is_doubted(lab, unique):
    repo = Repo(lab.folder / "ring")
    repo.commit({"Makefile": "all: core.o ring.o\n", "core.c": "int a;\n", "ring.c": OLD_C, "README": unique})
    repo("tag", "v1.0")
    repo.commit({"Makefile": "all: core.o\n"})
    found = triage(lab, f"ring 1.0 fails with gcc 14.1, and gcc 13.4 is fine\n{IMPLICIT}", "--until", "fix")
    assert any("does not seem to compile ring.c" in note for note in found["notes"])


@pytest.mark.container
def test_flags_are_tried_and_only_those_that_matter_stay(lab):
    source = "int main(int argc, char **argv) {\n    int spare;\n    return 0;\n}\n"
    project(lab, {"Makefile": MAKEFILE, "ring.c": source})
    error = "ring.c:2:9: error: unused variable 'spare' [-Werror=unused-variable]\n"
    triage(lab, f"gcc 13.4\nCFLAGS='-O2 -fstack-protector -Wall'\n{error}", "--until", "reproduce")
    assert recipe(lab)["env"] == {"CFLAGS": "-Werror=unused-variable"}


@pytest.mark.container
def test_a_makefile_that_ignores_the_variables_gets_the_flags_all_the_same(lab):
    project(
        lab, {"Makefile": f"CC = gcc\nCFLAGS = -O1\n{MAKEFILE}", "ring.c": "int main(void) {\n    int a;\n}\n"}
    )
    error = "ring.c:2:9: error: unused variable 'a' [-Werror=unused-variable]\n"
    found = triage(lab, f"gcc 13.4\n{error}")
    assert recipe(lab)["step"][0]["run"].endswith(' CC="cc $CFLAGS"')
    assert [(each["axis"], each["bad"]) for each in found["cause"]] == [("env.CFLAGS", "-Werror=unused-variable")]
    assert found["workarounds"][0]["set"] == ["env.CFLAGS=-Werror=unused-variable -Wno-error=unused-variable"]


@pytest.mark.container
def test_what_the_project_asks_for_is_made_first(lab):
    guard = "\t@test -f configured || { echo \"Run 'make config' first.\"; exit 1; }\n"
    rules = f"all:\n{guard}\t$(CC) -c ring.c\nconfig:\n\ttouch configured\n"
    project(lab, {"Makefile": rules, "ring.c": OLD_C})
    triage(lab, f"gcc 14.1\n{IMPLICIT}", "--until", "reproduce")
    assert recipe(lab)["step"][0]["run"].startswith("make config\n")


@pytest.mark.container
def test_a_file_that_an_option_leaves_out_is_switched_on(lab):
    lists = 'project(ring C)\noption(WITH_TOOLS "" OFF)\nadd_library(core core.c)\n'
    lists += "if(WITH_TOOLS)\nadd_executable(ring tools/ring.c)\nendif()\n"
    project(
        lab,
        {"CMakeLists.txt": f"cmake_minimum_required(VERSION 3.16)\n{lists}", "core.c": "", "tools/ring.c": OLD_C},
    )
    triage(lab, f"gcc 14.1, cmake 3.29\n/home/a/ring/tools/{IMPLICIT}", "--until", "reproduce")
    assert "-DWITH_TOOLS=ON" in recipe(lab)["step"][0]["run"]


@pytest.mark.container
def test_the_same_words_about_another_file_are_not_the_failure(lab):
    project(lab, {"Makefile": "all: ring.o other.o\n", "ring.c": "int a;\n", "other.c": OLD_C})
    lab.write("report.txt", f"gcc (GCC) 14.1.0\n{IMPLICIT}")
    with lab.start("triage", "report.txt", "--source", "ring") as process:
        tries = (line for line in process.stderr if line.startswith("Trying"))
        assert next(tries) and next(tries)
        process.send_signal(signal.SIGINT)
        said, _ = process.communicate(timeout=120)
    assert process.returncode == 130
    assert "Reproduced  Not yet." in said and "Which system and release" in said and "an interrupt" in said
    assert recipe(lab)["expect"]["error"] == "implicit declaration of function 'count'"


@pytest.mark.container
def test_the_budget_keeps_what_is_known(lab, unique):
    project(lab, {"Makefile": f"all:\n\tsleep 600\n{MAKEFILE}", "ring.c": OLD_C, "README": unique})
    found = triage(lab, f"gcc 14.1\n{IMPLICIT}", "--budget", "3s", status=1)
    assert (found["verdict"], found["stopped_by"]) == (None, "the budget of 3s")
    assert recipe(lab)["toolchain"]["gcc"] == "14.1"


@pytest.mark.container
def test_a_run_and_its_bundle_are_triaged_too(lab):
    project(lab, {"Makefile": MAKEFILE, "ring.c": OLD_C})
    run = lab.json("run", lab.recipe("make", '[source]\npath = "ring"\n[toolchain]\ngcc = "14.1"'), status=1)
    lab("share", run["id"], "-o", "bug.lab")
    for reference in ("recipe.toml", run["id"], "bug.lab"):
        found = lab.json("triage", reference, "--until", "cause")
        assert (found["verdict"], found["cause"][0]["bad"]) == ("reproduced", "14.1.0")
    lab.write("ring/ring.c", "int main(void) {}\n")
    assert lab.json("triage", "recipe.toml", status=1)["verdict"] == "not-reproduced"


@pytest.mark.container
def test_a_missing_package_is_the_cause_and_the_way_round(lab):
    project(lab, {"Makefile": MAKEFILE, "ring.c": "#include <zlib.h>\nint main(void) {}\n"})
    found = triage(lab, "gcc 13.4\nring.c:1:10: fatal error: zlib.h: No such file or directory\n")
    assert [(each["axis"], each["good"]) for each in found["cause"]] == [("apt", "zlib1g-dev")]
    assert ["zlib1g-dev" in each["set"][0] for each in found["workarounds"]] == [True]


@pytest.mark.container
def test_the_reported_file_may_come_after_another_with_the_same_error(lab):
    project(lab, {"Makefile": ".NOTPARALLEL:\nall: other.o ring.o\n", "other.c": OLD_C, "ring.c": OLD_C})
    found = triage(lab, f"gcc 14.1\n{IMPLICIT}", "--until", "reproduce")
    assert "ring.c:2:12: error" in log_of(found["run"])


@pytest.mark.container
def test_a_title_counts_as_the_error_only_if_a_run_gives_its_words(lab):
    project(lab, {"Makefile": MAKEFILE, "ring.c": "int main(void) { return slots; }\n"})
    title = "# gcc 14.1: {} (first use in this function)\nIt does not build.\n"
    assert "finds no error" in triage(lab, title.format("width undeclared"), status=2)["error"]
    assert triage(lab, title.format("slots undeclared"), "--until", "reproduce")["verdict"] == "reproduced"


@pytest.mark.container
def test_an_option_is_the_cause_where_nothing_else_is(lab):
    rules = "check:\n\t@test -z '$(STRICT)' || { echo 'ring.c:1:1: error: strict mode is broken'; exit 1; }\n"
    project(lab, {"Makefile": rules})
    report = "gcc 7.3\n$ make STRICT=1 QUIET=1\nring.c:1:1: error: strict mode is broken\n"
    assert [each["bad"] for each in triage(lab, report, "--until", "cause")["cause"]] == ["STRICT=1"]


@pytest.mark.container
def test_a_library_is_added_for_an_error_that_the_reporter_did_not_have(lab):
    check = 'echo "#include <zlib.h>" | cc -E - >config.h 2>/dev/null && found=yes || found=no'
    source = f"#if __has_include(<zlib.h>)\n#include <zlib.h>\n#endif\nz_stream stream;\n{OLD_C}"
    script = f'{check}\necho "checking for zlib.h... $found"\n'
    project(lab, {"configure": script, "Makefile": MAKEFILE, "ring.c": source})
    found = triage(lab, f"gcc 14.1\n{IMPLICIT}", "--until", "reproduce")
    assert recipe(lab)["container"]["apt"] == ["zlib1g-dev"] and len(found["run"]["errors"]) == 1


@pytest.mark.container
def test_the_cause_is_found_behind_another_error_that_stops_the_build(lab):
    other = OLD_C.replace("count", "tally")
    project(lab, {"Makefile": ".NOTPARALLEL:\nall: other.o ring.o\n", "other.c": other, "ring.c": OLD_C})
    found = triage(lab, f"gcc 14.1\n{IMPLICIT}", "--until", "cause")
    assert [(each["axis"], each["bad"]) for each in found["cause"]] == [("gcc", "14.1.0")]


@pytest.mark.container
def test_of_two_packages_that_conflict_the_one_that_the_other_needs_is_taken(lab):
    files = {"a.c": "#include <curl/curl.h>\n", "b.c": "#include <raptor2/raptor2.h>\n", "ring.c": OLD_C}
    project(lab, {"Makefile": "all: ring.o\nring.o: a.o b.o\n", **files})
    triage(lab, f"gcc 14.1\n{IMPLICIT}", "--until", "reproduce")
    assert recipe(lab)["container"]["apt"] == ["libraptor2-dev"]


@pytest.mark.container
def test_the_search_itself_decides_where_no_cache_had_a_say(lab, unique):
    project(lab, {"Makefile": MAKEFILE, "ring.c": OLD_C, "README": unique})
    found = triage(lab, f"It fails since gcc 14\n{IMPLICIT}", "--until", "cause")
    assert found["run"]["id"] == found["tried"][0]["run"] and found["run"]["tools"]["gcc"] == "14.1.0"
    assert found["cause"][0]["bad"] == "14.1.0"
    assert lab.json("run", "bug.toml")["verdict"] == "reproduced"


@pytest.mark.container
def test_a_try_with_cached_compiles_does_not_decide(lab, unique):
    files = {"a.c": "int a;\n", "b.c": "#include <zlib.h>\n", "ring.c": OLD_C, "README": unique}
    project(lab, {"Makefile": "all: ring.o\nring.o: a.o b.o\n", **files})
    found = triage(lab, f"gcc 14.1\n{IMPLICIT}", "--until", "reproduce")
    cached = [
        sum(each["cached"] for each in lab.json("show", run)["programs"])
        for run in (found["tried"][-1]["run"], found["run"]["id"])
    ]
    assert cached == [1, 0]


@pytest.mark.container
def test_a_later_release_of_the_series_is_tried_too(lab):
    source = '#if __GNUC_MINOR__ > 1\n#error "a regression in this release"\n#endif\nint main(void) {}\n'
    project(lab, {"Makefile": MAKEFILE, "ring.c": source})
    found = triage(
        lab, 'gcc 13\nring.c:2:2: error: #error "a regression in this release"\n', "--until", "reproduce"
    )
    assert found["run"]["tools"]["gcc"].startswith("13.")


@pytest.mark.container
def test_a_makefile_under_a_name_of_its_own_is_found(lab):
    project(lab, {"Makefile.alt": MAKEFILE, "Makefile.docs": "all:\n", "ring.c": OLD_C})
    triage(lab, f"gcc 14.1\n{IMPLICIT}", "--until", "reproduce")
    assert recipe(lab)["step"][0]["run"].startswith("make -f Makefile.alt")


@pytest.mark.container
def test_the_written_recipe_gets_past_a_missing_rule(lab):
    project(lab, {"Makefile": ".NOTPARALLEL:\nall: home ring.o\n", "ring.c": OLD_C})
    triage(lab, f"gcc 14.1\n{IMPLICIT}", "--until", "reproduce")
    assert lab.json("run", "bug.toml")["verdict"] == "reproduced"


@pytest.mark.container
def test_a_warning_that_is_an_error_is_kept_from_configure(lab):
    source = "int main(void) {\n    int a;\n}\n"
    script = "cc $CFLAGS -c ring.c -o conftest.o 2>/dev/null || { echo 'configure: error: no luck'; exit 1; }\n"
    project(lab, {"configure": script, "Makefile": f"CFLAGS = -O1\n{MAKEFILE}", "ring.c": source})
    error = "ring.c:2:9: error: unused variable 'a' [-Werror=unused-variable]\n"
    assert len(triage(lab, f"gcc 13.4\n{error}", "--until", "reproduce")["tried"]) == 1


@pytest.mark.container
def test_a_linker_flag_that_no_log_shows_is_tried_and_the_rest_dropped(lab):
    source = "#include <math.h>\nint main(int count, char **words) { return pow(count, 0.3); }\n"
    project(lab, {"Makefile": f"CFLAGS = -lm\n{MAKEFILE}", "ring.c": source})
    triage(lab, "gcc 13.4\nring.c:(.text+0x1): undefined reference to `pow'\n", "--until", "reproduce")
    assert recipe(lab)["env"] == {"LDFLAGS": "-Wl,--as-needed"}


@pytest.mark.container
def test_many_flags_are_dropped_by_the_failing_command_alone(lab, unique):
    project(lab, {"Makefile": MAKEFILE, "ring.c": "int main(void) {\n    int a;\n}\n", "README": unique})
    flags = "-O2 -fstack-protector -fno-plt -Wall -Wextra -Wshadow -fwrapv -fno-common"
    error = "ring.c:2:9: error: unused variable 'a' [-Werror=unused-variable]\n"
    lab.write("report.txt", f"gcc 13.4\nCFLAGS='{flags}'\n{error}")
    said = lab("triage", "report.txt", "--source", "ring", "--until", "reproduce").stderr
    assert said.count("Trying without") == 1 and recipe(lab)["env"] == {"CFLAGS": "-Werror=unused-variable"}


@pytest.mark.container
def test_the_fix_is_found_though_the_newest_commit_cannot_be_built(lab, unique):
    repo = Repo(lab.folder / "ring")
    repo.commit({"Makefile": MAKEFILE, "ring.c": OLD_C, "README": unique})
    repo("tag", "v1.0")
    repo.commit({"NEWS": "a"})
    fix = repo.commit({"ring.c": f"int count(void);\n{OLD_C}"})
    repo.commit({"NEWS": "b"})
    repo.commit({"ring.c": '#include "made_elsewhere.h"\n'})
    found = triage(lab, f"ring 1.0 fails with gcc 14.1\n{IMPLICIT}", "--until", "fix")
    assert (found["fixed_by"], found["fix"]) == (fix, "unknown")
    assert any("HEAD cannot be judged" in note for note in found["notes"])


@pytest.mark.container
def test_no_commit_is_named_where_those_before_it_cannot_be_judged(lab, unique):
    repo = Repo(lab.folder / "ring")
    repo.commit({"Makefile": MAKEFILE, "ring.c": OLD_C, "README": unique})
    repo("tag", "v1.0")
    repo.commit({"ring.c": f'#include "made_elsewhere.h"\nint count(void);\n{OLD_C}'})
    repo.commit({"made_elsewhere.h": ""})
    found = triage(lab, f"ring 1.0 fails with gcc 14.1\n{IMPLICIT}", "--until", "fix")
    assert (found["fixed_by"], found["fix"]) == (None, "fixed")


@pytest.mark.container
def test_the_cause_is_found_among_many_other_errors(lab):
    others = {f"a{number}.c": OLD_C.replace("count", f"tally{number}") for number in range(24)}
    objects = " ".join(name.replace(".c", ".o") for name in others)
    project(lab, {"Makefile": f".NOTPARALLEL:\nall: home {objects} ring.o\n", **others, "ring.c": OLD_C})
    found = triage(lab, f"gcc 14.1\n{IMPLICIT}", "--until", "cause")
    assert [(each["axis"], each["bad"]) for each in found["cause"]] == [("gcc", "14.1.0")]


@pytest.mark.container
@pytest.mark.slow
def test_a_library_may_be_the_cause_in_a_version_that_no_distribution_has(lab):
    project(
        lab, {"Makefile": "all: ring.o\n", "ring.c": "#include <openssl/evp.h>\nvoid f(void) { EVP_MD_CTX a; }\n"}
    )
    found = triage(lab, "gcc 13.4\nring.c:2:27: error: storage size of 'a' isn't known\n", "--until", "cause")
    assert [(each["axis"], each["good"][:3], each["bad"][:3]) for each in found["cause"]] == [
        ("openssl", "1.0", "1.1")
    ]


@pytest.mark.container
def test_a_compilers_flag_is_found_to_cause_a_link_error_before_other_compilers_are_tried(lab, unique):
    files = {"ring.c": "int slots;\nint main(void) {}\n", "b.c": "int slots;\n", "README": unique}
    project(lab, {"Makefile": "ring: ring.o b.o\n", **files})
    lab.write("report.txt", "gcc 9.5\nCFLAGS=-fno-common\nld: b.o:(.bss+0x0): multiple definition of `slots'\n")
    done = lab("triage", "report.txt", "--source", "ring", "--until", "cause")
    assert "needs the flag -fno-common" in done.stdout and "Looking for a good end: gcc" not in done.stderr


@pytest.mark.container
def test_the_projects_other_build_system_is_tried(lab):
    lists = "cmake_minimum_required(VERSION 3.16)\nproject(ring C)\nadd_compile_options(-w -std=gnu89)\n"
    project(
        lab, {"CMakeLists.txt": f"{lists}add_executable(ring ring.c)\n", "Makefile": MAKEFILE, "ring.c": OLD_C}
    )
    triage(lab, f"gcc 14.1, cmake 3.29\n{IMPLICIT}", "--until", "reproduce")
    assert recipe(lab)["step"][0]["run"].startswith("make")


@pytest.mark.container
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


@pytest.mark.container
def test_flags_may_have_to_replace_the_makefiles_own(lab):
    source = "inline int slots(void) { return 0; }\nint main(void) { return slots(); }\n"
    project(lab, {"Makefile": f"CFLAGS = -O2\n{MAKEFILE}", "ring.c": source})
    report = "gcc 13.4\ncc -O0 ring.c -o ring\nring.c:(.text+0x5): undefined reference to `slots'\n"
    triage(lab, report, "--until", "reproduce")
    assert recipe(lab)["step"][0]["run"].endswith(' CFLAGS="$CFLAGS"')


@pytest.mark.container
def test_bare_words_about_musl_are_reproduced_behind_a_librarys_header(lab):
    project(lab, {"Makefile": "all: ring.o\n", "ring.c": "#include <zlib.h>\n__u_long slots;\n"})
    report = "With gcc 13.4 and musl:\nring.c:2:1: error: unknown type name '__u_long'\n"
    assert triage(lab, report, "--until", "reproduce")["verdict"] == "reproduced"
    project(lab, {"ring.c": "#include <stdlib.h>\n__u_long slots;\n"})
    report = "With gcc 13.4 and musl:\n\n    unknown type name '__u_long'\n"
    assert triage(lab, report, "--until", "reproduce", "--force")["verdict"] == "reproduced"


@pytest.mark.container
def test_a_header_that_debian_keeps_in_a_folder_of_its_own_is_found(lab):
    project(lab, {"Makefile": "all: ring.o\n", "ring.c": f"#include <iniparser.h>\n{OLD_C}"})
    triage(lab, f"gcc 14.1\n{IMPLICIT}", "--until", "reproduce")
    assert recipe(lab)["env"] == {"CPATH": "/usr/include/iniparser"}


@pytest.mark.container
def test_a_try_does_not_decide_where_a_plain_run_would_stop_sooner(lab):
    project(lab, {"Makefile": ".NOTPARALLEL:\nall: first ring.o\nfirst:\n\t@exit 1\n", "ring.c": OLD_C})
    assert triage(lab, f"gcc 14.1\n{IMPLICIT}", "--until", "reproduce", status=1)["verdict"] == "different-failure"


@pytest.mark.container
@pytest.mark.parametrize("made", ["made.h", "made.inc"])
def test_a_file_that_a_failed_rule_leaves_missing_is_not_the_expected_error(lab, made):
    rules = f".NOTPARALLEL:\nall: {made} ring.o\n{made}:\n\tnonesuch >&2\n"
    project(lab, {"Makefile": rules, "ring.c": f'#include "{made}"\n'})
    head = f"[source]\npath = 'ring'\n[toolchain]\ngcc = '14.1'\n[expect]\nerror = '{made}: No such file'"
    assert lab.json("run", lab.recipe("make", head), status=1)["verdict"] == "different-failure"
