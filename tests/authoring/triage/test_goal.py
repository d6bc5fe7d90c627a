"""The expected words are not enough: the failure must be where the report has it."""

import pytest
from msgspec.structs import replace

from labs.authoring.triage.goal import ShowsFailure
from labs.diagnostics.reader import read_log
from support.reports import files_of, report_of

ASAN = (
    "==7==ERROR: AddressSanitizer: heap-buffer-overflow on address 0x1\n    #0 0x4 in {} /home/a/ring/ring.c:6\n"
)
CTEST = "1/1 Test #1: {} ...***{}  0.01 sec\nThe following tests FAILED:\n\t  1 - {} ({})\n"


def ctest(name, crashed):
    return CTEST.format(
        name, "Exception: SegFault" if crashed else "Failed", name, "SEGFAULT" if crashed else "Failed"
    )


@pytest.mark.parametrize(
    ("theirs", "same", "other"),
    [
        (
            "ring.c:2:1: error: expected ';'\n",
            "/src/ring.c:9:1: error: expected ';'\n",
            "b.c:2:1: error: expected ';'\n",
        ),
        (ASAN.format("fill"), ASAN.format("fill"), ASAN.format("drain")),
        (
            "/home/a/ring.c:3:1: runtime error: division by zero\n",
            "ring.c:4:1: runtime error: division by zero\n",
            "b.c:3:1: runtime error: division by zero\n",
        ),
        (ctest("sums", True), ctest("sums", True), ctest("sums", False)),
        (
            "sh: line 1: 12 Segmentation fault ./ring big.txt\n",
            "sh: line 1: 99 Segmentation fault ./ring small.txt\n",
            "sh: line 1: 12 Segmentation fault ./selftest\n",
        ),
    ],
)
def test_the_same_words_elsewhere_are_another_failure(ctx, stored_run, tmp_path, theirs, same, other):
    goal = ShowsFailure(ctx.store, report_of(theirs), files_of(tmp_path, {"ring.c": "", "b.c": ""}))
    runs = [stored_run(log, "failed", errors=read_log(log.encode()).errors) for log in (same, other)]
    assert [goal.is_shown_by(replace(run, verdict="reproduced")) for run in runs] == [True, False]
    assert not goal.is_shown_by(replace(runs[0], verdict="different-failure"))
