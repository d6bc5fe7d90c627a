"""lab's PowerShell, under PowerShell 7 on Linux. Server Core has 5.1."""

import shutil
import sys

import pytest

from labs.engines.windows import scripts
from labs.store.bundled import bundled_folder

pytestmark = pytest.mark.container

FAIL = "sh -c 'exit 3'"
CASES = {
    "passes": ("# é\r\nWrite-Output 'é 5% \"q\"'\r\nsh -c 'echo b' # c", 0, ['é 5% "q"', "b"]),
    "first failing program": (f"'a'\n{FAIL}\n'b'", 3, ["a"]),
    "on one line": (f"{FAIL}; sh -c 'echo b'", 3, []),
    "assigned, in a function, in a loop": (f"function f {{ $x = {FAIL}; 'b' }}\n1, 2 | % {{ $_; f }}", 3, ["1"]),
    "piped and continued": ("sh -c `\n 'echo a; exit 4' |\n % { $_ }\n'b'", 4, ["a"]),
    "handled": (f"try {{ {FAIL} }} catch {{ 'a' }}\nif ({FAIL}) {{ }}\nWrite-Output b", 0, ["a", "b"]),
    "exit": ("'a'\nexit 5\n'b'", 5, ["a"]),
    "text stays text": ("Write-Output @'\nsh -c x\n'@\n\"<$(Write-Output a)>\"", 0, ["sh -c x", "<a>"]),
}


@pytest.fixture
def run(powershell, tmp_path):
    def run(script):
        for name, text in scripts.step_files("step-1", script, "powershell")[1].items():
            (tmp_path / name).write_bytes(text.encode())
        done = powershell(tmp_path / "step.ps1", tmp_path / "step-1.ps1")
        return done.returncode, done.stdout.splitlines()

    return run


@pytest.mark.parametrize(("script", "status", "lines"), CASES.values(), ids=CASES)
def test_step(run, script, status, lines):
    assert run(script) == (status, lines)


@pytest.mark.parametrize("script", ["Get-Item nowhere\n'b'", "no-such-program\n'b'", "'b'\nif ("])
def test_errors_of_powershell_itself_fail_the_step(run, script):
    status, lines = run(script)
    assert status == 1
    assert lines[0].startswith("error: ")
    assert "b" not in lines


def test_every_install_script_parses(powershell, tmp_path):
    files = sorted((bundled_folder("dockerfiles") / "windows").glob("*.ps1"))
    (tmp_path / "parse.ps1").write_text("$args | % { [void] [scriptblock]::Create((Get-Content -Raw $_)); $_ }")
    assert powershell(tmp_path / "parse.ps1", *files).stdout.split() == list(map(str, files)) != []


@pytest.mark.parametrize(("status", "creates", "passes"), [(0, True, True), (9, True, False), (0, False, False)])
def test_an_installer_must_succeed_and_install(powershell, tmp_path, status, creates, passes):
    shutil.copytree(bundled_folder("dockerfiles") / "windows", tmp_path / "install")
    installer = tmp_path / "install/installer.exe"
    work = "os.makedirs(sys.argv[2].removeprefix('/D=') + '/bin')" if creates else ""
    installer.write_text(f"#!{sys.executable}\nimport os, sys\n{work}\nsys.exit({status})\n")
    installer.chmod(0o755)
    done = powershell(tmp_path / "install/tool.ps1", env=nsis(tmp_path))
    assert (done.returncode == 0) == passes, done.stdout


def nsis(folder):
    return {"KIND": "nsis", "FOLDER": f"{folder}/llvm", "DEADLINE": "60", "ProgramFiles(x86)": f"{folder}/x86"}


def test_an_old_llvm_installer_finds_the_folder_without_which_it_waits_for_a_key(powershell, tmp_path):
    shutil.copytree(bundled_folder("dockerfiles") / "windows", tmp_path / "install")
    installer = tmp_path / "install/installer.exe"
    wanted = f"{tmp_path}/x86/MSBuild/Microsoft.Cpp/v4.0/V140/Platforms/x64/PlatformToolsets"
    installer.write_text(f"#!/bin/sh\ntest -d {wanted} && mkdir -p {tmp_path}/llvm/bin\n")
    installer.chmod(0o755)
    assert powershell(tmp_path / "install/tool.ps1", env=nsis(tmp_path)).returncode == 0


def test_nvidias_exit_code_for_an_unknown_component_is_explained(powershell, tmp_path):
    """No process here can exit with it, so it is handed over as Windows gives it: a signed number."""
    shutil.copytree(bundled_folder("dockerfiles") / "windows", tmp_path / "install")
    with open(tmp_path / "install/common.ps1", "a") as common:
        common.write(f"function Invoke-Installer {{ Assert-ExitCode ({3772776473 - 2**32}) }}\n")
    done = powershell(tmp_path / "install/cuda.ps1", env={"PACKAGES": "npq_12.5", "TMPDIR": str(tmp_path)})
    assert done.returncode == 1
    assert "exited with 3772776473. It does not know one of these components: npq_12.5" in done.stdout
