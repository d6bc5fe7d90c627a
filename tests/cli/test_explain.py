from __future__ import annotations

from diagnostics.samples import SAMPLES

LOG, EXPECTED = SAMPLES["msbuild"]


def test_json_from_a_file_and_from_standard_input(cold_lab):
    (cold_lab.folder / "build.log").write_text(LOG, encoding="utf-16")
    from_file = cold_lab.json("explain", "build.log")
    assert [
        tuple(map(error.get, ("message", "file", "line", "code"))) for error in from_file["errors"]
    ] == EXPECTED
    assert cold_lab.json("explain", "-", input=LOG) == from_file


def test_a_pipe_is_read_from_its_first_byte(cold_lab):
    assert "'slots': undeclared identifier" in cold_lab("explain", "/dev/stdin", "--markdown", input=LOG).stdout


def test_what_is_neither_a_log_nor_a_run(cold_lab):
    assert "no file or run 'absent.log'" in cold_lab("explain", "absent.log", status=2).stderr
    assert "no run 'abc123'" in cold_lab("explain", "abc123", status=2).stderr
    assert "Cannot read" in cold_lab("explain", ".", status=2).stderr
