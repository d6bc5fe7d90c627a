"""The cause that `lab triage` names."""

import json

import pytest

from support.triage import IMPLICIT, MAKEFILE, OLD_C, project, triage

pytestmark = pytest.mark.container


def test_a_missing_package_is_the_cause_and_the_way_round(lab):
    project(lab, {"Makefile": MAKEFILE, "ring.c": "#include <zlib.h>\nint main(void) {}\n"})
    found = triage(lab, "gcc 13.4\nring.c:1:10: fatal error: zlib.h: No such file or directory\n")
    assert [(each["axis"], each["good"]) for each in found["cause"]] == [("apt", "zlib1g-dev")]
    assert ["zlib1g-dev" in each["set"][0] for each in found["workarounds"]] == [True]


def test_an_option_is_the_cause_where_nothing_else_is(lab):
    rules = "check:\n\t@test -z '$(STRICT)' || { echo 'ring.c:1:1: error: strict mode is broken'; exit 1; }\n"
    project(lab, {"Makefile": rules})
    report = "gcc 7.3\n$ make STRICT=1 QUIET=1\nring.c:1:1: error: strict mode is broken\n"
    assert [each["bad"] for each in triage(lab, report, "--until", "cause")["cause"]] == ["STRICT=1"]


def test_the_cause_is_found_behind_another_error_that_stops_the_build(lab):
    other = OLD_C.replace("count", "tally")
    project(lab, {"Makefile": ".NOTPARALLEL:\nall: other.o ring.o\n", "other.c": other, "ring.c": OLD_C})
    found = triage(lab, f"gcc 14.1\n{IMPLICIT}", "--until", "cause")
    assert [(each["axis"], each["bad"]) for each in found["cause"]] == [("gcc", "14.1.0")]


def test_the_cause_is_found_among_many_other_errors(lab):
    others = {f"a{number}.c": OLD_C.replace("count", f"tally{number}") for number in range(24)}
    objects = " ".join(name.replace(".c", ".o") for name in others)
    project(lab, {"Makefile": f".NOTPARALLEL:\nall: home {objects} ring.o\n", **others, "ring.c": OLD_C})
    found = triage(lab, f"gcc 14.1\n{IMPLICIT}", "--until", "cause")
    assert [(each["axis"], each["bad"]) for each in found["cause"]] == [("gcc", "14.1.0")]


@pytest.mark.slow
def test_a_library_may_be_the_cause_in_a_version_that_no_distribution_has(lab):
    project(
        lab, {"Makefile": "all: ring.o\n", "ring.c": "#include <openssl/evp.h>\nvoid f(void) { EVP_MD_CTX a; }\n"}
    )
    found = triage(lab, "gcc 13.4\nring.c:2:27: error: storage size of 'a' isn't known\n", "--until", "cause")
    assert [(each["axis"], each["good"][:3], each["bad"][:3]) for each in found["cause"]] == [
        ("openssl", "1.0", "1.1")
    ]


def test_a_compilers_flag_is_found_to_cause_a_link_error_before_other_compilers_are_tried(lab, unique):
    files = {"ring.c": "int slots;\nint main(void) {}\n", "b.c": "int slots;\n", "README": unique}
    project(lab, {"Makefile": "ring: ring.o b.o\n", **files})
    lab.write("report.txt", "gcc 9.5\nCFLAGS=-fno-common\nld: b.o:(.bss+0x0): multiple definition of `slots'\n")
    done = lab("triage", "report.txt", "--source", "ring", "--until", "cause")
    assert "needs the flag -fno-common" in done.stdout and "Looking for a good end: gcc" not in done.stderr


def test_the_cause_is_found_behind_jobs_that_race(lab, unique):
    rules = "all: made.txt ring\nmade.txt:\n\tsleep 1 && touch $@\nring:\n\t"
    rules += "$(CC) -c ring.c slots.c && $(CC) ring.o slots.o\n\tcat made.txt\n"
    files = {"ring.c": "int slots;\nint main(void) {}\n", "slots.c": "int slots;\n", "README": unique}
    project(lab, {"Makefile": rules, **files})
    [cause] = triage(lab, "gcc 10.3\nld: slots.o: multiple definition of `slots'\n", "--until", "cause")["cause"]
    assert (cause["axis"], cause["good"]) == ("gcc", "9.5.0")


def test_fortifying_is_the_cause_and_not_the_optimisation_that_it_needs(lab):
    source = '#include <stdio.h>\nint main(int count, char **words) { char a[4]; snprintf(a, count + 7, "a"); }\n'
    project(lab, {"Makefile": f"{MAKEFILE}check: ring\n\t./ring\n", "ring.c": source})
    report = "gcc 13.4\nCFLAGS=-D_FORTIFY_SOURCE=2\n$ make check\n*** buffer overflow detected ***: terminated\n"
    cause = triage(lab, report, "--until", "cause")["cause"][0]
    assert (cause["good"], cause["bad"]) == ("-O2", "-D_FORTIFY_SOURCE=2 -O2")


def test_the_good_side_of_an_error_in_the_tests_is_built_once(lab, unique):
    rules = "all: tests/ring.o\ncheck: all\n\ttrue\n"
    project(lab, {"Makefile": rules, "tests/ring.c": OLD_C, "README": unique})
    lab.write("report.txt", f"gcc 14.1\ntests/{IMPLICIT}")
    done = lab("triage", "report.txt", "--source", "ring", "--json")
    assert f"is good (run {json.loads(done.stdout)['workarounds'][-1]['run']}" in done.stderr
