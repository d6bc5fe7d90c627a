import os

import pytest

from labs.model.plan import SOURCE_DATE_EPOCH
from labs.runner.collect import covers, find
from labs.runner.junit import read_results


def test_links_are_followed_as_the_container_saw_them_and_never_to_the_host(tmp_path):
    tree = tmp_path / "tree"
    (tree / "build/lib").mkdir(parents=True)
    (tmp_path / "secret").write_text("host")
    (tree / "build/lib/a.so.1").write_text("library")
    links = {"a.so": "a.so.1", "b.so": "/src/build/lib/a.so", "c.so": tmp_path / "secret", "loop.so": "loop.so"}
    for name, target in {**links, "d.so": "../../../secret", "out": tmp_path}.items():
        (tree / "build/lib" / name).symlink_to(target)
    os.mkfifo(tree / "build/lib/pipe.so")
    wanted = {f"build/lib/{name}": "library" for name in ("a.so", "a.so.1", "b.so")}
    for pattern in ("build/lib/*.so*", "build", "**/*.so*", "build/**"):
        assert {name: path.read_text() for name, path in find(tree, pattern).items()} == wanted
    assert find(tree, "build/lib/out/*") == {}
    assert (find(tree, "BUILD/*/*.SO.1"), len(find(tree, "BUILD/*/*.SO.1", ignore_case=True))) == ({}, 1)


@pytest.mark.parametrize(
    ("text", "statuses", "problem"),
    [
        (
            '<testsuites><testsuite><testcase name="a"/><testcase name="b"><error/></testcase>'
            '<testcase name="c"><skipped/></testcase></testsuite></testsuites>',
            ["passed", "failed", "skipped"],
            "",
        ),
        (
            '<testsuite><testcase name="a"><skipped message="Unable to find executable"/></testcase></testsuite>',
            ["failed"],
            "",
        ),
        (
            '<testsuite><testcase name="a"><skipped message="Required Files Missing"/></testcase></testsuite>',
            ["failed"],
            "",
        ),
        ('<testsuite errors="1"><testcase name="a"/></testsuite>', ["passed", "failed"], ""),
        ('<testsuite><testcase name="a"><system-out>\x1b[1m</system-out></testcase></testsuite>', ["passed"], ""),
        ('<testsuite tests="0"/>', [], "holds no test"),
        ("", [], "cannot be read"),
        ("<html/>", [], "cannot be read"),
    ],
)
def test_junit(tmp_path, text, statuses, problem):
    (tmp_path / "j.xml").write_text(text)
    tests, problems = read_results(tmp_path, ["j.xml"])
    assert [test.status for test in tests] == statuses
    assert [problem in said for said in problems] == [True] * bool(problem)


def test_results_that_came_with_the_source_do_not_count(tmp_path):
    (tmp_path / "j.xml").write_text('<testsuite><testcase name="a"/></testsuite>')
    os.utime(tmp_path / "j.xml", (SOURCE_DATE_EPOCH, SOURCE_DATE_EPOCH))
    assert read_results(tmp_path, ["j.xml"]) == ([], ["no step wrote the JUnit file j.xml"])


@pytest.mark.parametrize("pattern", ["a", "a/*", "**/c.o", "*/b/*.o", "a/**", "*.o", "**", "a/**/b", "b", "./d.o"])
def test_a_pattern_covers_the_paths_that_it_finds(tmp_path, pattern):
    paths = ["a/b/c.o", "a/c.o", "d.o"]
    for path in paths:
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).touch()
    assert [path for path in paths if covers(pattern, path)] == list(find(tmp_path, pattern))
