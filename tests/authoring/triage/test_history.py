"""Which revision a report is about."""

import pytest

from labs.authoring.triage.history import Revisions, later_commit
from labs.inputs.git import Repository
from support.git import Repo
from support.reports import report_of

OLD = "ring.c:2:9: error: 'slots' undeclared\n    2 |     return slots;\n      |            ^~~~~\n"


@pytest.fixture
def repo(tmp_path):
    """The line that the report quotes is in its place in `broken` and `still`, and in no release."""
    repo = Repo(tmp_path / "ring")
    repo.commits = {"1.0": repo.commit({"src/ring.c": "int f(void) { return 0; }\n"})}
    repo("tag", "ring-1_0")
    repo.commits["broken"] = repo.commit({"src/ring.c": "int f(void) {\n    return slots;\n}\n"})
    repo.commits["still"] = repo.commit({"README": ""})
    repo.commits["fixed"] = repo.commit({"src/ring.c": "int slots;\nint f(void) {\n    return slots;\n}\n"})
    repo.commits["2.1"] = repo.commit({"README": "2.1"})
    repo("tag", "v2.1")
    repo.commits["newest"] = repo.commit({"README": "next"})
    return repo


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("ring 2.1 fails\nring.c:9:1: error: expected ';'\n", "2.1"),
        ("/home/a/ring-1.0/src/ring.c:9:1: error: expected ';'\n", "1.0"),
        ("At commit {broken:.8}:\nring.c:9:1: error: expected ';'\n", "broken"),
        (OLD, "still"),
        ("ring.c:2:9: error: 'slots' undeclared\n", "still"),
        ("Should be fixed in {fixed}\n" + OLD, "still"),
        ("In /tmp/ring-v.2.1:\nring.c:9:1: error: expected ';'\n", "2.1"),
        ("ring.c:9:1: error: expected ';'\nFixed in {fixed}\n", "still"),
        ("With make 2.1:\nring.c:9:1: error: expected ';'\n", None),
        ("ring.c:3:9: error: 'slots' is not wanted\n", None),
    ],
)
def test_the_likeliest_revision(ctx, repo, text, first):
    report = report_of(text.format(broken=repo.commits["broken"], fixed=repo.commits["fixed"]))
    history = Revisions(Repository(ctx, repo.folder), report, "ring")
    assert history.likely()[0].commit == repo.commits.get(first)


def test_without_a_line_the_commit_before_the_name_changed_is_tried(ctx, repo):
    history = Revisions(Repository(ctx, repo.folder), report_of("ld: undefined reference to `slots'\n"), "ring")
    assert next(history.earlier()).commit == repo.commits["still"]


def test_a_dated_report_is_about_the_commit_of_its_day(ctx, tmp_path, monkeypatch):
    repo, commits = Repo(tmp_path), []
    for day in ("2020-01-01", "2022-01-01", "2024-01-01"):
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"{day}T12:00:00Z")
        commits.append(repo.commit())
    report = report_of("Opened on 2023-05-06\nld: undefined reference to `slots'\nFixed in v3.0, 2025-01-01\n")
    repo("tag", "v3.0")
    assert [each.commit for each in Revisions(Repository(ctx, tmp_path), report, "ring").likely()] == [
        commits[1],
        commits[2],
        None,
    ]


def test_later_commits_are_found_from_an_old_checkout_too(ctx, repo):
    repository = Repository(ctx, repo.folder)
    assert later_commit(repository, repo.commits["broken"]) == "HEAD"
    assert later_commit(repository, repo.commits["newest"]) is None
    repo("checkout", "--quiet", repo.commits["broken"])
    assert later_commit(repository, repo.commits["broken"]) == "main"


@pytest.mark.parametrize(("day", "first"), [("2020-06-01", 0), ("2023-06-01", 2)])
def test_a_commit_of_years_before_is_not_what_the_report_is_about(ctx, tmp_path, monkeypatch, day, first):
    repo, commits = Repo(tmp_path), []
    for made in ("2020-01-01", "2020-03-01", "2023-01-01", "2024-01-01"):
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"{made}T12:00:00Z")
        commits.append(repo.commit())
    report = report_of(f"{day}\ncommit {commits[0]}\nld: undefined reference to `slots'\n")
    assert Revisions(Repository(ctx, tmp_path), report, "ring").likely()[0].commit == commits[first]
