from __future__ import annotations

import random
import time
import tracemalloc

import pytest
from diagnostics.samples import SAMPLES, errors_in, read

from labs.diagnostics import stream
from labs.diagnostics.reader import read_log
from labs.diagnostics.signature import headline, same_failure, signature_of
from labs.diagnostics.tally import MOST_KEPT
from labs.model.errors import UsageError
from labs.model.text import printable
from labs.report.explain import explain_markdown, explain_text


def test_repeats_are_merged_and_counted_across_blocks():
    wrapped = "ring.h:{}:1: error:\n'{}' does not name a type\n"
    log = "".join(wrapped.format(n % 7, name) for n in range(15_000) for name in ("slot", "ring"))
    assert [(error.message[:6], error.count, error.log_line) for error in read(log).errors] == [
        ("'slot'", 15_000, 1),
        ("'ring'", 15_000, 3),
    ]


def test_a_message_that_names_nothing_is_kept_apart_by_its_source_line():
    log = "".join(f"a.c:{n}:1: error: expected ';'\n {n} | call{n % 2}()\n" for n in range(3000))
    errors = read(log).errors
    assert [error.excerpt for error in errors] == ["call0()", "call1()"]
    assert sum(error.count for error in errors) == 3000


@pytest.mark.parametrize("size", [1, 7, 64])
def test_where_the_reads_end_changes_nothing(monkeypatch, size):
    log = "".join(log + "\n" for log, _ in SAMPLES.values()).replace("\n", "\r\n").encode("utf-16")
    whole = read(log)
    monkeypatch.setattr(stream, "BLOCK_BYTES", size)
    assert read(log) == whole


def test_a_multi_line_error_is_read_whole_at_a_blocks_edge():
    log, expected = SAMPLES["cmake"]
    for before in range(stream.BLOCK_BYTES - 120, stream.BLOCK_BYTES, 17):
        assert errors_in("x" * before + "\n" + log + "-- more\n" * 20_000) == expected


def test_where_nothing_parses_there_is_the_tail():
    findings = read("".join(f"step {n}\n" for n in range(100)))
    assert not findings.errors
    assert findings.tail[-2:] == ("step 98", "step 99")


def test_too_many_errors_keeps_the_first_and_says_so():
    findings = read("".join(f"a.c:1:1: error: unknown type name 't{n}'\n" for n in range(MOST_KEPT + 5)))
    assert findings.truncated
    assert len(findings.errors) == MOST_KEPT
    assert findings.errors[0].message == "unknown type name 't0'"


def test_a_flood_of_warnings_and_messages_hides_no_compiler_error():
    flood = "".join(f"a.c:1:1: warning: unused 'v{n}'\nerror: retry {n}\n" for n in range(15_000))
    assert errors_in(flood + "b.c:2:1: error: unknown type name 'ring'\n" + flood[:300_000]) == [
        ("unknown type name 'ring'", "b.c", 2, None)
    ]


def test_of_many_messages_the_last_is_kept():
    log = "FAIL: ring is full\n" + "".join(f"error: retry {n}\n" for n in range(3000)) + "FAIL: ring is full\n"
    assert "FAIL: ring is full" in [error.message for error in read(log).errors]


@pytest.mark.parametrize("piece", [b"no newline, no error ", bytes(range(256)), b"short line\n"])
def test_memory_does_not_grow_with_the_log(piece):
    log = piece * (16_000_000 // len(piece))
    read_log(log[:1000])  # loads the tables of code pages
    tracemalloc.start()
    read_log(log)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 15_000_000


@pytest.mark.parametrize("filler", [" ", "a", ":", ": ", "'", "(", "1", "/a", "<", "a.", "\t", "1:", " ["])
def test_long_runs_of_one_thing_take_no_quadratic_time(filler):
    run = filler * (100_000 // len(filler))
    started = time.process_time()
    for log in (f"{run} error: x\n", f"a.c:1:1: error: {run}\n", f"FAIL: {run}\n", f"ld: {run}\n"):
        signature = signature_of("build", "failed", 1, log.encode())
        same_failure(signature, signature)
    assert time.process_time() - started < 5


def test_a_message_of_control_characters_is_no_error():
    assert errors_in("a.c:1:1: error: \x00\x07\n") == []


def test_a_message_long_before_the_last_is_not_shown():
    log = "error: no cache\n" + "working\n" * 2000 + "FAIL: ring is full\n"
    assert errors_in(log) == [("FAIL: ring is full", None, None, None)]


def test_an_unreadable_log_is_the_users_mistake(tmp_path):
    with pytest.raises(UsageError, match=r"absent\.log"):
        read_log(tmp_path / "absent.log")


def damaged(generator: random.Random) -> bytes:
    data = bytearray("".join(log for log, _ in generator.sample(list(SAMPLES.values()), 3)).encode())
    splinters = [
        b"\n",
        b"\r",
        b"\x1b[2J",
        b"\x1b]0;t\x07",
        b"\x00",
        b"\xff",
        b"9" * 30,
        b": error: ",
        "²".encode(),
    ]
    for _ in range(generator.randrange(1, 12)):
        at, other = generator.randrange(len(data) + 1), generator.randrange(len(data) + 1)
        data[at : at + generator.choice([0, 1, 20])] = generator.choice(
            [*splinters, b"", data[other : other + 40]]
        )
    return bytes(data)


@pytest.mark.parametrize("rounds", [600, pytest.param(60_000, marks=pytest.mark.slow)])
def test_damaged_logs_are_read_and_shown_safely(rounds):
    previous = signature_of("build", "failed", 1, b"")
    for seed in range(rounds):
        log = damaged(random.Random(seed))
        findings, signature = read(log), signature_of("build", "failed", 1, log)
        shown = explain_text(findings) + explain_markdown(findings) + headline(signature)
        assert shown == printable(shown), seed
        assert all(error.message and error.count > 0 for error in findings.errors), seed
        assert same_failure(signature, previous) == same_failure(previous, signature), seed
        assert same_failure(signature, signature) or not (findings.errors or signature.tail), seed
        previous = signature
