"""The real `lab`, docker SDK and docker client against the double in daemon.py."""

import hashlib
import json
import tarfile
from pathlib import Path

import pytest
from platforms.windows.daemon import DIGEST, SERVER_2022, WINDOWS_10
from platforms.windows.site import ACCEPT, TOOLCHAIN, one_step, recipe
from typer.testing import CliRunner

from labs.cli.main import build_app
from labs.engines.windows.source import REST
from labs.tools.windows.build_tools import BuildTools
from labs.tools.windows.installed import Installer
from support.cli import log_of, wait_for

pytestmark = pytest.mark.container


@pytest.fixture
def lab(windows_lab):
    return windows_lab


@pytest.mark.parametrize("host", [SERVER_2022, WINDOWS_10], ids=["process", "hyperv"])
def test_from_images_to_verdict(lab, site, host):
    site.daemon.host = host
    lab.write(
        "project/a b/CMakeLists.txt",
        """
        cmake_minimum_required(VERSION 3.20)
        project(p NONE)
        file(WRITE "${CMAKE_BINARY_DIR}/said.txt" "${CMAKE_HOST_SYSTEM_NAME}|${WORDS}|$ENV{ODD}|$ENV{INCLUDE}")
        add_custom_target(link COMMAND ${CMAKE_COMMAND} -E cat "${CMAKE_SOURCE_DIR}/link.txt"
                               COMMAND ${CMAKE_COMMAND} -E false)
        """,
    )
    lab.write("project/a b/link.txt", "LINK : fatal error LNK1104: cannot open file 'stdc++.lib'\r\n")
    file = recipe(
        lab,
        r"""
        [source]
        path = "project"
        [env]
        ODD = 'é "q" 100% & ^ %CC%'
        include = 'C:\my & 5%;%INCLUDE%'
        [[step]]
        name = "configure"
        run = 'cmake -S "a b" -B "out dir" -G Ninja "-DWORDS=50%% of %CC% & \"more\""'
        [[step]]
        name = "build"
        run = '''
        ninja -C "out dir" link
        echo not reached
        '''
        [collect]
        artifacts = ["out dir/said.txt"]
        [expect]
        step = "build"
        error = "cannot open file 'stdc++.lib'"
        """,
    )
    run = lab.json("run", file, *ACCEPT)
    assert (run["status"], run["verdict"], run["errors"][0]["code"]) == ("failed", "reproduced", "LNK1104")
    assert "not reached" not in log_of(run)
    said = Path(run["artifacts"][0]["stored"]).read_text(encoding="utf-8")
    assert said == r'Windows|50% of cl & "more"|é "q" 100% & ^ %CC%|C:\my & 5%;10.0.17763.0'
    assert run["tools"] == TOOLCHAIN
    assert run["reported"]["cmake"] == "cmake version 3.29.6"
    base = "ltsc2022" if host == SERVER_2022 else "ltsc2019"
    assert (run["host"]["base"], run["host"]["isolation"]) == (base, host["Isolation"])
    assert site.daemon.created[-1]["HostConfig"]["NetworkMode"] == "none"
    assert not site.daemon.refusals
    lock = file.with_suffix(".lock").read_text()
    assert DIGEST in lock
    assert hashlib.sha256(site.installer("msvc", "19.21").read_bytes()).hexdigest() in lock


def test_changing_a_tool_builds_only_from_its_image_on(lab, site):
    file = recipe(lab, one_step("echo hello"), msvc="19.21", cuda="11.1")
    lab("run", file, *ACCEPT)
    before = len(site.daemon.builds)
    lab("run", file, "--offline", "--locked")
    assert len(site.daemon.builds) == before
    site.installer("cuda", "10.1").write_text("10.1, V10.1.243")
    lab("run", file, "--set", "cuda=10.1")
    [build] = site.daemon.builds[before:]
    assert "nvcc_10.1" in json.loads(build["buildargs"])["PACKAGES"]


def test_an_installer_with_another_hash_never_reaches_the_daemon(lab, site):
    site.installer("msvc", "19.42").write_text("19.42.34433")
    run = lab.json("run", recipe(lab, one_step("cl"), msvc="19.42"), *ACCEPT, status=125)
    assert "has sha256" in run["reason"]
    assert not any("22621" in build["buildargs"] for build in site.daemon.builds)


@pytest.mark.parametrize(
    ("version", "content", "reason"),
    [("11.0.3", "12.6, V12.6.85", "the tool reports"), ("11.0.3", "#!/bin/sh\nexit 9", "exited with 9")],
)
def test_a_tool_that_is_wrong_is_the_labs_trouble(lab, site, tmp_path, version, content, reason):
    lab.home = tmp_path / "home"
    site.installer("cuda", version).write_text(content)
    file = recipe(lab, one_step("exit 1", "[expect]\nstep = 'main'"), msvc="19.21", cuda=version)
    run = lab.json("run", file, *ACCEPT, status=125)
    assert (run["status"], run["verdict"], run["steps"]) == ("error", None, [])
    assert reason in run["reason"]


def test_a_timeout_stops_the_container_and_keeps_its_files(lab, site):
    site.daemon.host = WINDOWS_10
    step = one_step("echo x>made.txt\ncmake -E sleep 600", "timeout = '8s'\n[collect]\nartifacts = ['made.txt']")
    run = lab.json("run", recipe(lab, step), *ACCEPT, status=1)
    assert (run["status"], run["artifacts"][0]["path"]) == ("timeout", "made.txt")
    assert not site.daemon.refusals


def test_a_virtual_machine_that_the_host_cannot_hold_gets_less_memory(lab, site):
    site.daemon.host = {**WINDOWS_10, "uncommitted": 3 * 2**30}
    assert log_of(lab.json("run", recipe(lab, one_step("echo a"), msvc="19.21"), *ACCEPT)).strip() == "a"
    assert [made["HostConfig"]["Memory"] // 2**30 for made in site.daemon.created[-3:]] == [8, 4, 2]
    asked = recipe(lab, one_step("echo a"), "memory = '4G'", msvc="19.21")
    assert "paging file" in lab.json("run", asked, status=125)["reason"]


def test_a_container_stopped_from_outside_gives_no_verdict(lab, site):
    file = recipe(lab, one_step("echo x>began\ncmake -E sleep 600", "[expect]\nstep = 'main'"))
    with lab.start("run", file, "--json", *ACCEPT) as process:
        containers = site.daemon.containers
        [container] = wait_for(lambda: [c for c in [*containers.values()] if (c.root / "src/began").exists()], 300)
        site.daemon.kill(container)
        run = json.loads(process.communicate(timeout=300)[0])
    assert (run["status"], run["verdict"]) == ("error", None)


@pytest.mark.parametrize("host", [SERVER_2022, WINDOWS_10], ids=["process", "hyperv"])
def test_a_gpu_step_is_never_blamed_on_the_project(lab, site, host):
    site.daemon.host = host
    run = lab.json("run", recipe(lab, one_step("exit 1", "gpu = true"), msvc="19.21"), *ACCEPT, status=125)
    assert "Microsoft supports no CUDA execution" in run["reason"]
    assert ("Devices" in site.daemon.created[-1]["HostConfig"]) == (host == SERVER_2022)
    assert not site.daemon.refusals


def test_files_that_windows_cannot_hold_are_refused_before_any_image_is_built(lab, site):
    lab.write("project/Makefile", "a")
    lab.write("project/makefile", "b")
    file = recipe(lab, "[source]\npath = 'project'\n" + one_step("dir"), msvc="19.21", cuda="11.2")
    site.installer("cuda", "11.2").write_text("11.2, V11.2.152")
    before = len(site.daemon.builds)
    assert "one file on Windows" in lab.json("run", file, *ACCEPT, status=125)["reason"]
    assert len(site.daemon.builds) == before


@pytest.mark.parametrize(("limit", "status"), [("memory = '2G'", "out-of-memory"), ("", "failed")])
def test_a_compiler_that_reaches_the_recipes_memory_limit_is_out_of_memory(lab, limit, status):
    step = one_step("echo a.cpp(9): fatal error C1060: compiler is out of heap space\nexit 2")
    assert lab.json("run", recipe(lab, step, limit, msvc="19.21"), *ACCEPT, status=1)["status"] == status


HANGS = """#!/bin/sh
for word; do
  case $word in -log:*) echo "Waiting for Visual Studio" > "${word#-log:}/LOG.setup.exe.log";; esac
done
exec sleep 600
"""


def test_a_hung_installer_ends_at_its_deadline_with_its_log(lab, site):
    site.installer("cuda", "11.3").write_text(HANGS)
    settings = lab.write("settings.toml", (site.home / "settings.toml").read_text() + "[limits]\ninstall = '2s'")
    file = recipe(lab, one_step("exit 1", "[expect]\nstep = 'main'"), msvc="19.21", cuda="11.3")
    run = lab.json("run", file, *ACCEPT, status=125, env={"LAB_SETTINGS": str(settings)})
    assert (run["status"], run["verdict"]) == ("error", None)
    assert "Waiting for Visual Studio" in run["reason"]
    assert "stopped at its deadline of 2 seconds" in run["reason"]


def test_a_patched_file_is_newer_than_the_rest(lab):
    for name in ("edited", "kept"):
        lab.write(f"project/{name}", "a\n")
    lab.write("a.patch", "--- a/edited\n+++ b/edited\n@@ -1 +1 @@\n-a\n+b\n")
    file = recipe(lab, "[source]\npath = 'project'\npatches = ['a.patch']\n" + one_step("exit 1"), msvc="19.21")
    run = lab.json("run", file, *ACCEPT, status=1)
    [left] = (lab.home / "work-trees").glob(f"*{run['id']}")
    assert (left / "edited").stat().st_mtime > (left / "kept").stat().st_mtime


def test_links_and_long_paths_reach_the_container_and_come_back_without_the_host_making_them(lab, site):
    lab.write("project/" + "long/" * 30 + "a.txt", "deep")
    (lab.folder / "project/link").symlink_to("long/" * 30 + "a.txt")
    file = recipe(lab, "[source]\npath = 'project'\n" + one_step("type link\nexit 1"), msvc="19.21")
    run = lab.json("run", file, *ACCEPT, status=1)
    assert log_of(run) == "deep"
    [left] = (site.home / "work-trees").glob(f"*{run['id']}")
    assert not any(path.is_symlink() for path in left.rglob("*"))
    with tarfile.open(left / REST) as rest:
        assert [(member.name, member.issym()) for member in rest] == [("link", True)]


@pytest.mark.slow
def test_bisect_finds_the_first_bad_msvc(lab, site, tmp_path, monkeypatch):
    """In this process, because only without the published hashes can these installers be supplied."""
    published = BuildTools.installer
    monkeypatch.setattr(BuildTools, "installer", lambda self: Installer(url=published(self).url))
    for name, value in {**lab.env, "LAB_HOME": str(tmp_path / "home")}.items():
        monkeypatch.setenv(name, value)
    for minor in range(35, 40):
        site.installer("msvc", f"19.{minor}").write_text(f"19.{minor}.1")
    script = "if %CL_MINOR% lss 38 exit 0\necho a.cc(1): error C2039: 'x': is not a member of 'y'\nexit 2"
    file = recipe(lab, one_step(script), msvc="19.35")
    arguments = ["bisect", str(file), "msvc", "--good", "19.35", "--bad", "19.39", "--json", *ACCEPT]
    result = CliRunner().invoke(build_app("bisect"), arguments, catch_exceptions=False)
    found = json.loads(result.stdout)
    assert (found["last_good"], found["first_bad"]) == ("19.37", "19.38")
