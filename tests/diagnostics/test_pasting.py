from __future__ import annotations

import textwrap

import pytest
from diagnostics.samples import SAMPLES, errors_in, read

GCC = SAMPLES["gcc"][0].replace(' // log("x.c:1:1: error: quoted");', "")
GCC_ERRORS = SAMPLES["gcc"][1]
MSBUILD = "".join(
    rf"C:\work\project\source\ring{n}.cpp({n},5): error C2039: 'slot{n}': is not a member of 'project::Ring' "
    r"[C:\work\project\build\library.vcxproj]"
    "\n"
    for n in range(1, 4)
)


@pytest.mark.parametrize("width", range(28, 90, 4))
def test_lines_wrapped_at_spaces(width):
    log = "\n".join(
        textwrap.fill(line, width, break_long_words=False, break_on_hyphens=False) for line in GCC.split("\n")
    )
    assert errors_in(log) == GCC_ERRORS


@pytest.mark.parametrize("width", [80, 100, 120])
def test_lines_cut_by_a_console(width):
    log = "".join(
        line[at : at + width] + "\n" for line in MSBUILD.splitlines() for at in range(0, len(line), width)
    )
    assert errors_in(log) == errors_in(MSBUILD)
    assert [error.log_line for error in read(log).errors] == [1, 3, 5]


def test_lines_run_together():
    assert errors_in(" ".join(GCC.split())) == GCC_ERRORS
    assert errors_in(MSBUILD.replace("\n", " ")) == errors_in(MSBUILD)


def test_cmake_run_together():
    log = (
        "-- Detecting C compile features - done " * 3
        + "CMake Error at CMakeLists.txt:3 (foo): Unknown command. -- Done"
    )
    assert errors_in(log) == [("Unknown command.", "CMakeLists.txt", 3, None)]


def test_another_jobs_output_on_the_same_line():
    log = "[ 40%] Building C object b.c.o /src/a.c:3:1: error: unknown type name 'ring'\n"
    assert errors_in(log) == [("unknown type name 'ring'", "/src/a.c", 3, None)]


def test_an_error_glued_to_a_warning():
    log = "b.c:1:1: warning: unused [-Wunused]a.c:3:1: error: unknown type name 'ring'\n"
    assert errors_in(log) == [("unknown type name 'ring'", "a.c", 3, None)]


def test_a_traceback_without_its_indentation_or_its_newlines():
    log, expected = SAMPLES["python"]
    assert errors_in("\n".join(map(str.strip, log.split("\n")))) == expected
    assert errors_in(" ".join(log.split())) == expected


def test_lines_that_happen_to_fill_a_console_stay_apart():
    lines = [f"a.c:{n}:1: error: unknown type name '{name * 44}'" for n, name in enumerate("wxyz")]
    assert {len(line) for line in lines} == {80}
    assert len(errors_in("\n".join(lines))) == 4
