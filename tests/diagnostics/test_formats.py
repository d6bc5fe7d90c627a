from __future__ import annotations

import pytest
from diagnostics.samples import SAMPLES, errors_in, read

SAVED_AS = {
    "as it is": lambda log: log.encode(),
    "CRLF": lambda log: log.replace("\n", "\r\n").encode(),
    "UTF-16": lambda log: log.replace("\n", "\r\n").encode("utf-16"),
    "UTF-8 with a BOM": lambda log: log.encode("utf-8-sig"),
    "colour": lambda log: log.replace("error", "\x1b[01;31m\x1b[Kerror\x1b[m\x1b[K").encode(),
    "curly quotes": lambda log: log.replace(" '", " ‘").replace("' ", "’ ").encode(),
    "GitHub": lambda log: prefixed(log, "2024-05-01T10:00:07.1234567Z "),
    "gh run view": lambda log: prefixed(log, "linux\tBuild it\t2024-05-01T10:00:07.1234567Z "),
    "Jenkins": lambda log: prefixed(log, "[2024-05-01T10:00:07.123Z] "),
    "BuildKit": lambda log: prefixed(log, "#12 3.456 "),
    "after a long build": lambda log: b"[ 10%] Built target other\n" * 30_000 + log.encode(),
}


def prefixed(log: str, prefix: str) -> bytes:
    return "".join(prefix + line for line in log.splitlines(keepends=True)).encode()


@pytest.mark.parametrize("form", SAVED_AS)
def test_each_format_gives_its_root_errors_and_no_follow_ups(form):
    found = {name: errors_in(SAVED_AS[form](log)) for name, (log, _) in SAMPLES.items()}
    assert found == {name: expected for name, (_, expected) in SAMPLES.items()}


def test_a_passing_build_has_no_errors():
    log = """-- Performing Test HAVE_ERROR_H - Failed
-- Looking for error.h - not found
fatal: not a git repository (or any of the parent directories): .git
cc -Werror -c error.c -o error.o
checking for error_at_line... yes
    0 Error(s)
1/1 Test #1: error handling ...................   Passed    0.01 sec
# FAIL:  0
# ERROR: 0
"""
    assert errors_in(log) == []


def test_a_command_that_the_build_did_without_is_not_the_cause():
    log = "/bin/sh: 1: git: not found\n" + "cc -c a.c\n" * 5 + "a.c:1:1: error: unknown type name 'ring'\n"
    assert errors_in(log) == [("unknown type name 'ring'", "a.c", 1, None)]


def test_failed_tests_are_named_once():
    assert read(SAMPLES["gtest in ctest"][0]).failed_tests == ("sums", "Sum.Adds")


def test_warnings_are_kept_apart():
    findings = read("a.c:1:5: warning: unused variable 'x' [-Wunused-variable]\nb.c(2): warning C4068: pragma\n")
    assert not findings.errors
    assert [warning.code for warning in findings.warnings] == ["-Wunused-variable", "C4068"]


@pytest.mark.parametrize(
    ("log", "advice"),
    [
        ("h.h:1:2: error: #error -- unsupported GNU version! gcc versions later than 13", "older host compiler"),
        ("collect2: fatal error: ld terminated with signal 9 [Killed]", "memory"),
        ("g++: fatal error: Killed signal terminated program cc1plus", "memory"),
        ("Test project /src/build\nNo tests were found!!!", "found no tests"),
        ("+" + "ab" * 20 + " deps/ring (v0.5)", "git submodule update"),
        ("./gen.sh: line 3: perl: command not found", "[toolchain]"),
    ],
)
def test_a_hint_quotes_its_evidence(log, advice):
    (hint,) = read(log).hints
    assert advice in hint.advice
    assert hint.evidence in log or "deps/ring" in hint.evidence


def test_ordinary_errors_get_no_hint():
    assert [name for name, (log, _) in SAMPLES.items() if read(log).hints] == ["nvcc", "shell"]
