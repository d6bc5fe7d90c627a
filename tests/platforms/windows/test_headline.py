"""`lab run zfp-cuda-win` against the double: the bundled recipe and lock, with a batch file for MSBuild."""

import pytest
from platforms.windows.site import ACCEPT

pytestmark = pytest.mark.container


@pytest.fixture
def lab(windows_lab, zfp_site):
    return windows_lab


@pytest.mark.parametrize(
    ("configuration", "code", "verdict"),
    [
        (None, "LNK1104", "reproduced"),
        ("Release", "LNK1181", "reproduced"),
        ("MinSizeRel", "LNK1181", "different-failure"),
    ],
)
def test_both_of_the_linkers_wordings_are_the_reported_bug(lab, configuration, code, verdict):
    build = ["--set", f"step.build.run=cmake --build build --config {configuration}"] if configuration else []
    run = lab.json("run", "zfp-cuda-win", "--source", "zfp", *build, *ACCEPT, status=None)
    assert (run["verdict"], [error["code"] for error in run["errors"]]) == (verdict, [code]), run["reason"]


def test_doctor_tries_windows_in_stages_and_says_which_failed(lab):
    """The double's nvcc writes no program, and Wine's PowerShell is a stub."""
    found = lab.json("doctor", "--try", "--host", "win", *ACCEPT, status=125)
    assert [(stage["name"], stage["status"]) for stage in found["stages"]] == [
        *(("container", "passed"), ("failure", "passed"), ("powershell", "failed"), ("compiler", "passed")),
        *(("cuda", "failed"), ("msbuild", "skipped")),
    ]
    assert "kernel.exe did not come back" in found["report"].partition("### Failed: host win, cuda")[2]


def test_doctor_accepts_no_licence_for_the_user(lab, tmp_path):
    lab.home = tmp_path / "home"
    stages = lab.json("doctor", "--try", "--host", "win", "--offline", status=125)["stages"]
    assert {(stage["status"], "--accept-licence microsoft" in stage["detail"]) for stage in stages} == {
        ("skipped", True)
    }
