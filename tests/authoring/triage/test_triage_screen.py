"""Compiling only the file with the error, to choose what the search tries next."""

import pytest

from support.git import Repo
from support.triage import IMPLICIT, MAKEFILE, OLD_C, project, recipe, triage

pytestmark = pytest.mark.container

UNUSED = "ring.c:3:9: error: unused variable 'spare' [-Werror=unused-variable]\n"
ASSERTING = "#include <assert.h>\nint main(void) {\n    int spare = 1;\n    assert(spare);\n}\n"


def test_no_build_is_spent_on_a_compiler_with_which_the_file_lacks_the_error(lab, unique):
    project(lab, {"Makefile": MAKEFILE, "ring.c": OLD_C, "README": unique})
    found = triage(lab, f"Opened 2023-06-01\n{IMPLICIT}", "--until", "reproduce")
    assert [each["outcome"] for each in found["tried"]] == ["passes", "gives the report's words"]
    assert recipe(lab)["toolchain"] == {"gcc": "14"}


def test_flags_are_dropped_before_they_are_built_with(lab, unique):
    project(lab, {"Makefile": f"CFLAGS += -Wall -Werror\n{MAKEFILE}", "ring.c": ASSERTING, "README": unique})
    command = "cc -O2 -fno-plt -fwrapv -DNDEBUG -Wall -Werror -o ring ring.c\n"
    found = triage(lab, f"gcc 13.4\n{command}{UNUSED}", "--until", "reproduce")
    assert recipe(lab)["env"] == {"CFLAGS": "-DNDEBUG"}
    assert len(found["tried"]) == 2 and found["run"]["id"] == found["tried"][1]["run"]


def test_a_revision_and_a_compiler_are_changed_together(lab, unique):
    repo = Repo(lab.folder / "ring")
    broken = repo.commit({"Makefile": MAKEFILE, "ring.c": OLD_C, "README": unique})
    repo.commit({"ring.c": f"int count(void); {OLD_C}"})
    triage(lab, f"gcc 13.4\n{IMPLICIT}", "--until", "reproduce")
    assert recipe(lab)["source"]["rev"] == broken and not recipe(lab)["toolchain"]["gcc"].startswith("13")


def test_the_file_alone_gives_no_verdict(lab, unique):
    """This makefile lets no flag reach the compiler, though the file has the error with them."""
    rules = "ring: ring.c\n\tgcc -Wall -Werror -o ring ring.c\n"
    project(lab, {"Makefile": rules, "ring.c": ASSERTING, "README": unique})
    lab.write("report.txt", f"gcc 13.4\nCFLAGS=-DNDEBUG\n{UNUSED}")
    done = lab("triage", "report.txt", "--source", "ring", "--until", "reproduce", "--budget", "8s", status=1)
    assert "ring.c has the error with the report's flags" in done.stderr


def test_an_edition_of_the_language_that_the_report_names_is_tried(lab, unique):
    source = "void drain() throw(int);\nint main() {}\n"
    project(lab, {"Makefile": "ring.o: ring.cc\n", "ring.cc": source, "README": unique})
    error = "ring.cc:1:14: error: ISO C++17 does not allow dynamic exception specifications\n"
    triage(lab, f"gcc 10.4\n{error}", "--until", "reproduce")
    assert recipe(lab)["env"] == {"CXXFLAGS": "-std=gnu++17"} and recipe(lab)["toolchain"] == {"gcc": "10.4"}
