from __future__ import annotations

import pytest

from labs.diagnostics.matching import log_contains
from labs.diagnostics.stream import BLOCK_BYTES


@pytest.fixture
def contains(tmp_path):
    def check(log, text, encoding="utf-8"):
        (tmp_path / "log").write_bytes(log.encode(encoding))
        return log_contains(tmp_path / "log", text)

    return check


@pytest.mark.parametrize(
    ("log", "text"),
    [
        ("error: ‘u32’ does not name a type", "'u32' does not name a type"),
        ("undefined reference to `spin'", 'undefined reference to "spin"'),
        ("cannot open file 'stdc++.lib'", "cannot open file stdc++.lib"),
        ("error: '\x1b[01m\x1b[Ku32\x1b[m\x1b[K' does not", "error: ‘u32’ does"),
        ("has been\r\n  removed from CMake", "has been removed"),
        ("2>cannot open fi\r\n2>le 'a.lib'", "cannot open file 'a.lib'"),
        ('    7 | puts("FAIL: full");\nFAIL: full', "FAIL: full"),
        ("    7 | int ring;\n", "7 | int ring;"),
        ("a.c:1:2: error: #error too old\n    1 | #error too old\n      |  ^~~~~\n", "#error too old"),
        ("12: wrong sum", "12: wrong sum"),
        ("a.c:1:1: error: unknown type name 'u32'", "‘u32’ does not name a type"),
        ("grep: input.txt: No such file", "input.txt: No such file"),
    ],
)
def test_found(contains, log, text):
    assert contains(log, text)
    assert contains(log, text, "utf-16")


@pytest.mark.parametrize(
    ("log", "text"),
    [
        ("anything", ""),
        ("it's 'quoted'", " '' "),
        ("'max' was not declared", "'x' was not declared"),
        ("undefined reference to `spin_up'", "undefined reference to 'spin'"),
        ("13: wrong sum", "12: wrong sum"),
        ("a.c:1:1: error: unknown type name 'u64'", "'u32' does not name a type"),
        ("a.c:1:1: error: 'size' was not declared in this scope", "'size' is not a member of 'Ring'"),
        ("notable", "not able"),
        ("a.c", "a.*"),
        ("a.c:7:9: error: expected ';'\n    7 |   puts(\"FAIL: full\")\n", "FAIL: full"),
        ("a.c:7:9: error: expected ';'\n  puts(\"FAIL: full\")\n                   ^\n", "FAIL: full"),
        ("+ grep -q 'FAIL: full' out.txt\n", "FAIL: full"),
        ('./app || echo "FAIL: full"\n', "FAIL: full"),
    ],
)
def test_not_found(contains, log, text):
    assert not contains(log, text)


def test_found_across_reads(contains):
    for before in range(BLOCK_BYTES - 20, BLOCK_BYTES, 3):
        assert contains("x" * before + "\nring is\nfull\n" + "y\n" * 100_000, "ring is full")
