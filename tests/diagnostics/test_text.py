from __future__ import annotations

import pytest

from labs.diagnostics.stream import clean_blocks
from labs.diagnostics.text import normalised
from labs.model.text import printable

HOSTILE = "a\x1b[2J\x1b]0;title\x07\x1b]8;;file:///x\x1b\\b\x1bc\x9b\x08\r\u202e\x1b[31mc\x1b[0m\t\n\x1b"


def test_only_text_gets_through():
    assert printable(HOSTILE) == "abc\t\n"


def test_colour_gets_through_when_asked_for():
    assert printable(HOSTILE, keep_colour=True) == "ab\x1b[31mc\x1b[0m\t\n"


def test_removing_one_sequence_does_not_assemble_another():
    assert "\x1b" not in printable("\x1b\x1b[2J[2J\x1b\x00[2J", keep_colour=True)


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("[ 5%] Building a.o", "[100%] Building a.o", True),
        ("[1/20] Building a.o", "[17/21] Building a.o", True),
        ("-- Configuring done (0.4s)", "-- Configuring done (12.0s)", True),
        ("1/2 Test #1: a ...   Passed    0.01 sec", "2/2 Test #1: a ...   Passed   10.20 sec", True),
        ("ld: /tmp/ccroEYOO.o: bad", "ld: /tmp/ccQf376d.o: bad", True),
        ("==12== at 0x7ffc12345678", "==3456== at 0x7ffd87654321", True),
        ("began 2024-05-01 10:00:07", "began 2025-01-02 23:59:59", True),
        ("GNU 11.4.0", "GNU 13.1.0", False),
        ("a.c:10:12: error", "a.c:11:12: error", False),
        ("crc 0xdeadbeef", "crc 0xdeadbeee", False),
    ],
)
def test_normalised_lines(tmp_path, one, other, same):
    (tmp_path / "log").write_text(f"{one}\n{other}")
    first, second = map(normalised, printable("".join(clean_blocks(tmp_path / "log"))).splitlines())
    assert (first == second) == same
