"""Windows recipes under --engine wine, on real Windows programs: CMake, Ninja, and Zig's clang-cl and lld-link."""

import json
import shutil
from pathlib import Path

import pytest
from platforms.windows.site import one_step, wine_recipe

from support.cli import log_of

pytestmark = pytest.mark.container

TOOLS = {"zig": "0.17.1", "cmake": "3.29.5"}
PROJECT = {
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.20)
        project(hello C)
        add_library(sum SHARED sum.c)
        add_executable(hello hello.c)
        target_link_libraries(hello sum)
        file(REAL_PATH . real)
        message(STATUS "really in ${real}")
        enable_testing()
        add_test(NAME hello COMMAND hello)
        """,
    "sum.c": "__declspec(dllexport) double sum(double a, double b) { return a + b; }",
    "hello.c": """
        #include <stdio.h>
        double sum(double, double);
        int main(void) { return printf("%g", sum(1, 2)) != 1; }
        """,
}
BUILD = r"""
[source]
path = "project"
[[step]]
name = "build"
run = '''
cmake -S . -B "out dir"
cmake --build "out dir" --config Release
'''
[[step]]
name = "test"
run = 'ctest --test-dir "out dir" -C Release --output-junit junit.xml'
[collect]
artifacts = ["OUT DIR/release/*.dll"]
junit = ["out dir/junit.xml"]
"""


def project(lab):
    for name, text in PROJECT.items():
        lab.write(f"project/{name}", text)
    return wine_recipe(lab, BUILD, **TOOLS)


def test_a_cmake_project_builds_and_passes_its_tests_and_its_bundle_needs_no_consent(lab):
    run = lab.json("run", project(lab))
    assert (run["engine"], run["reported"]["wine"], run["tools"]) == ("wine", "10.0", TOOLS)
    assert run["tests"] == {"passed": 1, "failed": 0, "skipped": 0}
    assert "really in C:/src" in log_of(run, 0)
    assert [artifact["path"] for artifact in run["artifacts"]] == ["out dir/Release/sum.dll"]
    lab("share", run["id"], "-o", "bug.lab")
    assert lab("shell", "bug.lab", "--offline", "-c", "dir /b *.c").stdout.split() == ["hello.c", "sum.c"]


def test_steps_keep_files_and_text_and_end_with_a_windows_status(lab, engine):
    script = r"""
    [env]
    ODD = 'é "q" 100% & ^'
    OS = "mine"
    BASH_ENV = "/nowhere"
    [[step]]
    name = "first"
    run = '''
    >"C:\kept é.txt" echo 家
    cmd /c exit 0 && echo and
    cmd /c exit 0 || echo wrong
    cmd /c exit 3 || (call )
    set ODD
    echo %OS% %CD%
    '''
    [[step]]
    name = "second"
    run = '''
    copy "C:\kept é.txt" left.txt >nul
    cmd /c exit -1073741819
    echo not reached
    '''
    [collect]
    artifacts = ["left.txt"]
    """
    settings = lab.write("settings.toml", f"engine = '{engine}'")
    run = lab.json(
        "run", wine_recipe(lab, script), "--engine", "wine", status=1, env={"LAB_SETTINGS": str(settings)}
    )
    assert ("bubblewrap" in run["host"]["engine"]) == (engine == "sandbox")
    assert [line.strip() for line in log_of(run, 0).splitlines()] == ["and", 'ODD=é "q" 100% & ^', r"mine C:\src"]
    assert (run["steps"][1]["exit_code"], log_of(run)) == (0xC0000005, "")
    assert Path(run["artifacts"][0]["stored"]).read_text(encoding="utf-8").strip() == "家"


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (one_step("msbuild a.sln\nexit 1"), "msbuild.exe"),
        (one_step('powershell -Command "exit 1"'), "powershell.exe"),
        (one_step('cmake -S project -B build -G "Visual Studio 17 2022"'), "Visual Studio generator"),
        (one_step("cmake -S project -B build -A x64"), "Visual Studio generator"),
        (one_step("exit 1", "shell = 'powershell'"), "needs PowerShell"),
        (one_step("exit 1", "gpu = true"), "needs a GPU"),
    ],
    ids=["msbuild", "powershell", "generator", "platform", "shell", "gpu"],
)
def test_what_wine_cannot_do_is_never_the_projects_failure(lab, step, cause):
    lab.write("project/project/CMakeLists.txt", "cmake_minimum_required(VERSION 3.20)\nproject(p NONE)")
    file = wine_recipe(lab, f"[source]\npath = 'project'\n{step}\n[expect]\nstep = 'main'", **TOOLS)
    run = lab.json("run", file, "--engine", "wine", status=125)
    assert (run["status"], run["verdict"]) == ("error", None)
    assert cause in run["reason"]
    assert "--until" in run["reason"] or "--host" in run["reason"]


def test_a_program_that_crashes_is_the_projects_failure_and_one_for_32_bits_is_not(lab):
    lab.write("project/crash.c", "int main(void) { return *(volatile int *)0; }")
    lab.write("project/small.c", "int start(void) { return 0; }")
    scripts = {
        "crash": "clang-cl crash.c\ncrash.exe",
        "small": "clang-cl -m32 /c /Zl small.c\nlld-link /entry:start /subsystem:console ^\n"
        "/nodefaultlib small.obj\nsmall",
    }
    variants = "".join(
        f"variant.{name}.step = [{{ name = 'main', run = {json.dumps(run)} }}]\n" for name, run in scripts.items()
    )
    file = wine_recipe(lab, "[source]\npath = 'project'\n" + one_step("dir"), **TOOLS)
    file.write_text(variants + file.read_text())
    crashed = lab.json("run", f"{file}:crash", status=1)
    assert (crashed["steps"][0]["exit_code"], "page fault" in log_of(crashed)) == (0xC0000005, True)
    assert "a 32-bit program" in lab.json("run", f"{file}:small", status=125)["reason"]


@pytest.mark.slow
def test_a_timeout_ends_the_step_and_keeps_its_files(lab):
    step = one_step("echo x>made.txt\ncmake -E sleep 600", "timeout = '6s'\n[collect]\nartifacts = ['made.txt']")
    run = lab.json("run", wine_recipe(lab, step, **TOOLS), status=1)
    assert (run["status"], run["artifacts"][0]["path"]) == ("timeout", "made.txt")


def test_the_stand_in_stops_at_the_reported_library(lab):
    run = lab.json("run", "zfp-cuda-win:stand-in", "--locked")
    assert (run["verdict"], run["engine"], "msvc" in run["tools"]) == ("reproduced", "wine", False)
    assert ["stdc++.lib" in error["message"] for error in run["errors"]] == [True]


@pytest.mark.slow
def test_the_stand_in_links_without_that_library(lab):
    script = r"""
    >mend.cmake echo file(READ src/CMakeLists.txt text)
    >>mend.cmake echo string(REPLACE " stdc++" "" text "${text}")
    >>mend.cmake echo file(WRITE src/CMakeLists.txt "${text}")
    cmake -P mend.cmake
    cmake --build build --target zfp
    if not exist build\bin\zfp.dll exit 1
    """
    sets = ("--set", f"step.build.run={script}")
    assert lab.json("run", "zfp-cuda-win:stand-in", *sets, status=1)["verdict"] == "not-reproduced"


@pytest.mark.slow
def test_a_module_that_labs_choice_of_generator_breaks_is_not_the_projects_failure(lab):
    build = "step.build.run=cmake --build build --config Release"
    assert "FindCUDA" in lab.json("run", "zfp-cuda-win:stand-in", "--set", build, status=125)["reason"]


@pytest.mark.slow
def test_a_full_bundle_replays_offline_in_an_empty_store(lab, tmp_path):
    run = lab.json("run", project(lab), "--engine", "wine")
    lab("share", run["id"], "--with-tools", "-o", "bug.lab")
    shutil.rmtree(tmp_path / "project")
    lab.home = tmp_path / "home"
    assert lab.json("run", "bug.lab", "--offline")["tests"]["passed"] == 1
