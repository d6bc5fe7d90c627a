"""The runs that a search makes hold no less of the user's than any other."""

import pytest

from support.git import Repo


@pytest.mark.container
def test_files_that_a_bisect_took_along_are_looked_over_as_uncommitted(lab):
    repo = Repo(lab.folder / "p")
    good, _ = (repo.commit({"answer": text}) for text in ("right\n", "wrong\n"))
    lab.write("p/test.sh", "grep right answer || { echo 'a.c:1:1: error: wrong answer'; exit 1; }\n")
    lab.write("p/notes.txt", "for my eyes\n").chmod(0o600)
    found = lab.json("bisect", lab.recipe("bash test.sh", "source.path = 'p'"), "--good", good)
    run = next(probe["run"] for probe in found["probes"] if probe["outcome"] == "good")
    assert "notes.txt can be read only by you" in lab("share", run, status=2).stderr
    assert "not committed, and go too: test.sh" in lab("share", run, "--exclude", "notes.txt").stderr
