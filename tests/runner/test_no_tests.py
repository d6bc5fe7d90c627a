"""A step whose runners ran no test fails, and one in which tests may have run does not."""

import pytest

from labs.diagnostics.test_counts import summaries_in, total_of
from labs.model.snapshot import StepResult
from labs.runner.junit import read_results
from labs.runner.no_tests import why_untested

NONE_FOUND = "Test project /src/b\nNo tests were found!!!\n"
ONE_TEST = "100% tests passed, 0 tests failed out of 1\n\nTotal Test time (real) = 0.01 sec\n\n"
NOT_RUN = "The following tests did not run:\n\t  2 - b ({})\n"


@pytest.mark.parametrize(
    ("script", "log", "fails"),
    [
        ("cmake -B b && cmake --build b && ctest --test-dir b", NONE_FOUND, True),
        ("ctest\necho done  # ./selftest", NONE_FOUND + "done\n", True),
        ("ctest --no-tests=ignore", NONE_FOUND, False),
        ("ctest && ./selftest", NONE_FOUND + "12 checks, all fine\n", False),
        ("sh tests.sh\nctest", NONE_FOUND, False),
        ("make check", NONE_FOUND + "ok 1 - sum\n", False),
        ("ctest", ONE_TEST + NOT_RUN.format("Skipped"), True),
        ("ctest | tail -n 6", ONE_TEST + NOT_RUN.format("Disabled"), False),
        ("ctest | tail -n 2", NOT_RUN.format("Disabled"), False),
        ("meson test", "No tests defined.\r\n", True),
        ("./configure && make check", "===\n# TOTAL: 2\n# PASS:  0\n# SKIP:  2\n# XFAIL: 0\n", True),
        ("make check", "===\n# TOTAL: 0\n# PASS:  0\n\n===\n# TOTAL: 12\n# PASS:  12\n", False),
        ("b/unit", "[==========] 0 tests ran.\n\x1b[0;32m[  PASSED  ] \x1b[m0 tests.\n", True),
        ("python -m unittest", "\nRan 2 tests in 0.000s\n\nOK (skipped=2)\n", True),
        ("python -m unittest", "\nRan 3 tests in 0.000s\n\nOK (skipped=2)\n", False),
        ("pytest", "===== 2 skipped, 1 warning in 0.01s =====\n", True),
        ("python -m pip install . && python setup.py build && pytest", "= 2 skipped in 0.01s =\n", True),
        ("./build.sh && cmake -S tests -B b && make -C tests && ctest", NONE_FOUND, True),
        ("python run_tests.py", "= 2 skipped in 0.01s =\n", True),
        ("python run_tests.py; pytest", "= 2 skipped in 0.01s =\n", False),
        ("make check", "= 2 skipped in 0.01s =\nsum ... ok\n", False),
        ("./configure && make check", "checking nm... ok\n" + NONE_FOUND, True),
        ("pytest -q", "3 deselected in 0.01s\n", True),
        ("make test && ./test", "make: 'test' is up to date.\n", False),
        ("cargo test", "test result: ok. 3 passed; 0 failed\ntest result: ok. 0 passed; 0 failed\n", False),
        ("set -x; true", "+ grep -v 'No tests were found!!!' log\n", False),
        ("true", "", False),
    ],
)
def test_whether_a_step_ran_no_test(tmp_path, script, log, fails):
    (tmp_path / "log").write_text(log, encoding="utf-8")
    tests = total_of(summaries_in(tmp_path / "log"))
    step = StepResult(
        name="t", status="passed", exit_code=0, started=0, seconds=0, peak_memory=0, log="", tests=tests
    )
    assert bool(why_untested(step, script, tmp_path / "log")) == fails


def test_a_disabled_test_has_not_passed(tmp_path):
    cases = "".join(f'<testcase name="{status}" status="{status}"/>' for status in ("run", "disabled", "notrun"))
    (tmp_path / "j.xml").write_text(f"<testsuite>{cases}</testsuite>")
    assert [test.status for test in read_results(tmp_path, ["j.xml"])[0]] == ["passed", "skipped", "skipped"]


@pytest.mark.container
def test_a_run_counts_its_tests_or_says_that_it_saw_none(lab):
    lab.write(
        "p/CMakeLists.txt",
        """
        cmake_minimum_required(VERSION 3.10)
        project(p NONE)
        enable_testing()
        add_test(NAME runs COMMAND true)
        add_test(NAME skips COMMAND false)
        set_tests_properties(skips PROPERTIES SKIP_RETURN_CODE 1)
        """,
    )
    head = '[source]\npath = "p"\n[toolchain]\ncmake = "3.29"\nmake = "*"'
    run = lab.json("run", lab.recipe("cmake . && ctest", head))
    assert run["tests"] == {"passed": 1, "failed": 0, "skipped": 1}
    assert "ran no test" in lab.json("run", lab.recipe("cmake . && ctest -R skips", head), status=1)["reason"]
    assert "no test was seen to run" in lab("run", lab.recipe("cmake .", head)).stdout
