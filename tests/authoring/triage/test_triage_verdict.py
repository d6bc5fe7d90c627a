"""Which run decides that a report is reproduced, and which are not its failure."""

import signal

import pytest

from support.cli import log_of
from support.triage import IMPLICIT, MAKEFILE, OLD_C, project, recipe, triage

pytestmark = pytest.mark.container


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


def test_the_reported_file_may_come_after_another_with_the_same_error(lab):
    project(lab, {"Makefile": ".NOTPARALLEL:\nall: other.o ring.o\n", "other.c": OLD_C, "ring.c": OLD_C})
    found = triage(lab, f"gcc 14.1\n{IMPLICIT}", "--until", "reproduce")
    assert "ring.c:2:12: error" in log_of(found["run"])


def test_a_title_counts_as_the_error_only_if_a_run_gives_its_words(lab):
    project(lab, {"Makefile": MAKEFILE, "ring.c": "int main(void) { return slots; }\n"})
    title = "# gcc 14.1: {} (first use in this function)\nIt does not build.\n"
    assert "finds no error" in triage(lab, title.format("width undeclared"), status=2)["error"]
    assert triage(lab, title.format("slots undeclared"), "--until", "reproduce")["verdict"] == "reproduced"


def test_the_search_itself_decides_where_no_cache_had_a_say(lab, unique):
    project(lab, {"Makefile": MAKEFILE, "ring.c": OLD_C, "README": unique})
    found = triage(lab, f"It fails since gcc 14\n{IMPLICIT}", "--until", "cause")
    assert found["run"]["id"] == found["tried"][0]["run"] and found["run"]["tools"]["gcc"] == "14.1.0"
    assert found["cause"][0]["bad"] == "14.1.0"
    assert lab.json("run", "bug.toml")["verdict"] == "reproduced"


def test_a_try_with_cached_compiles_does_not_decide(lab, unique):
    files = {"a.c": "int a;\n", "b.c": "#include <zlib.h>\n", "ring.c": OLD_C, "README": unique}
    project(lab, {"Makefile": "all: ring.o\nring.o: a.o b.o\n", **files})
    found = triage(lab, f"gcc 14.1\n{IMPLICIT}", "--until", "reproduce")
    cached = [
        sum(each["cached"] for each in lab.json("show", run)["programs"])
        for run in (found["tried"][-1]["run"], found["run"]["id"])
    ]
    assert cached == [1, 0]


def test_a_try_does_not_decide_where_a_plain_run_would_stop_sooner(lab):
    project(lab, {"Makefile": ".NOTPARALLEL:\nall: first ring.o\nfirst:\n\t@exit 1\n", "ring.c": OLD_C})
    assert triage(lab, f"gcc 14.1\n{IMPLICIT}", "--until", "reproduce", status=1)["verdict"] == "different-failure"


@pytest.mark.parametrize("made", ["made.h", "made.inc"])
def test_a_file_that_a_failed_rule_leaves_missing_is_not_the_expected_error(lab, made):
    rules = f".NOTPARALLEL:\nall: {made} ring.o\n{made}:\n\tnonesuch >&2\n"
    project(lab, {"Makefile": rules, "ring.c": f'#include "{made}"\n'})
    head = f"[source]\npath = 'ring'\n[toolchain]\ngcc = '14.1'\n[expect]\nerror = '{made}: No such file'"
    assert lab.json("run", lab.recipe("make", head), status=1)["verdict"] == "different-failure"


def test_a_note_whose_error_is_cut_off_counts_only_under_an_error(lab):
    source = "void take(int *slots);\nint main(void) { take((long *)0); }\n"
    project(lab, {"Makefile": "ring.o: ring.c\n", "ring.c": source})
    note = "ring.c:1:16: note: expected 'int *' but argument is of type 'long int *'\n"
    assert triage(lab, f"gcc 14.1\n{note}", "--until", "reproduce")["verdict"] == "reproduced"
    assert "finds no error" in triage(lab, f"gcc 13.4\n{note}", "--force", status=2)["error"]
