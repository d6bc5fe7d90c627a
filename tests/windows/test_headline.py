"""`lab run zfp-cuda-win` against the double: the bundled recipe and lock, with a batch file for MSBuild."""

import pytest
from windows.daemon import BASE
from windows.site import ACCEPT

from labs.jobs.loading import load_job
from labs.tools.windows.images import image_chain
from labs.tools.windows.toolchain import WindowsToolchain

pytestmark = pytest.mark.container

CMAKE = r"""@echo off
if "%1"=="--version" echo cmake version 3.29.5
if not "%1"=="--build" exit /b 0
if "%4"=="" (type Debug.log) else (type %4.log)
exit /b 1
"""
LOG = r"""MSBuild version 17.12.6+db5f6012c for .NET Framework

  1>Checking Build System
  Compiling CUDA source file ..\..\src\cuda_zfp\cuZFP.cu...
C:\src\src\zfp.c(90,10): warning C4244: '=': conversion from 'size_t' to 'uint' [C:\src\build\src\zfp.vcxproj]
  Generating Code...
LINK : fatal error {} [C:\src\build\src\zfp.vcxproj]
"""


@pytest.fixture
def lab(windows_lab, site, monkeypatch):
    monkeypatch.setattr(site.daemon, "images", {})
    job = load_job("zfp-cuda-win")
    tools = WindowsToolchain(job.recipe).tools
    for tool in tools.values():
        tool.adopt(job.lock.entries[tool.request])
    site.daemon.preinstall(
        [image.tag for image in image_chain(BASE, tools.values())],
        {"msvc": ("19.42.34433", {}), "cuda": ("12.5, V12.5.40", tools["cuda"].arguments())},
        {r"C:\lab\cmake\bin\cmake.bat": CMAKE},
    )
    for name, error in {
        "Debug": "LNK1104: cannot open file 'stdc++.lib'",
        "Release": "LNK1181: cannot open input file 'stdc++.lib'",
        "MinSizeRel": "LNK1181: cannot open input file 'cudart.lib'",
    }.items():
        windows_lab.write(f"zfp/{name}.log", LOG.format(error).replace("\n", "\r\n"))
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
