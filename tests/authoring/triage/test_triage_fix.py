"""The commits that `lab triage` names: the one with the failure, and its fix."""

import pytest

from support.git import Repo
from support.triage import IMPLICIT, MAKEFILE, OLD_C, project, released, triage

pytestmark = pytest.mark.container


def test_a_run_of_another_commit_with_the_same_files_is_not_taken_over(lab, unique):
    repo = Repo(lab.folder / "ring")
    first = repo.commit({"Makefile": MAKEFILE, "ring.c": OLD_C, "README": unique})
    repo.commit({"README": "other"})
    lab.write("report.txt", f"gcc 14.1\n{IMPLICIT}")
    for commit in (repo.commit({"README": unique}), first):
        repo("checkout", "-q", commit)
        said = lab("triage", "report.txt", "--source", "ring", "--until", "reproduce").stdout
        assert f"Yes, at {commit[:12]}" in said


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


def test_a_commit_that_only_stops_compiling_the_file_is_doubted(lab, unique):
    repo = Repo(lab.folder / "ring")
    repo.commit({"Makefile": "all: core.o ring.o\n", "core.c": "int a;\n", "ring.c": OLD_C, "README": unique})
    repo("tag", "v1.0")
    repo.commit({"Makefile": "all: core.o\n"})
    found = triage(lab, f"ring 1.0 fails with gcc 14.1, and gcc 13.4 is fine\n{IMPLICIT}", "--until", "fix")
    assert any("does not seem to compile ring.c" in note for note in found["notes"])


def test_the_fix_is_found_though_the_newest_commit_cannot_be_built(lab, unique):
    repo = released(lab, unique)
    repo.commit({"NEWS": "a"})
    fix = repo.commit({"ring.c": f"int count(void);\n{OLD_C}"})
    repo.commit({"NEWS": "b"})
    repo.commit({"ring.c": '#include "made_elsewhere.h"\n'})
    found = triage(lab, f"ring 1.0 fails with gcc 14.1\n{IMPLICIT}", "--until", "fix")
    assert (found["fixed_by"], found["fix"]) == (fix, "unknown")
    assert any("HEAD cannot be judged" in note for note in found["notes"])


def test_no_commit_is_named_where_those_before_it_cannot_be_judged(lab, unique):
    repo = released(lab, unique)
    repo.commit({"ring.c": f'#include "made_elsewhere.h"\nint count(void);\n{OLD_C}'})
    repo.commit({"made_elsewhere.h": ""})
    found = triage(lab, f"ring 1.0 fails with gcc 14.1\n{IMPLICIT}", "--until", "fix")
    assert (found["fixed_by"], found["fix"]) == (None, "fixed")
