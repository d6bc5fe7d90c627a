"""MSVC, the SDK and CUDA from a mirror of their vendors' servers. The compiler in it is made_up_cl.c."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest
from platforms.windows.site import ACCEPT, one_step, wine_recipe
from platforms.windows.vendors import MICROSOFT, Vendors, mirror_settings, zipped
from platforms.windows.wine import wheel

from labs.model.errors import LabError
from labs.model.lock import read_lock
from labs.model.recipe import ToolSpec
from labs.model.settings import load_settings
from labs.store.context import Context
from labs.tools.windows.msvc import UnpackedMsvc
from labs.tools.windows.unpacked import CaselessTree
from labs.tools.windows.vs_manifest import TABLE
from support.cli import Lab, log_of
from support.server import serving

TOOLSETS = ("14.41.17.11", "14.42.17.12", "14.43.17.13")


@pytest.fixture(scope="module")
def mirror(tmp_path_factory, warm_home, warm_ctx):
    lab = Lab(warm_home, tmp_path_factory.mktemp("compiler"))
    lab.write("project/cl.c", Path(__file__).with_name("made_up_cl.c").read_text())
    build = "[source]\npath = 'project'\n" + one_step("clang-cl cl.c", "[collect]\nartifacts = ['cl.exe']")
    compiler = Path(lab.json("run", wine_recipe(lab, build, zig="0.17.1"))["artifacts"][0]["stored"]).read_bytes()
    vendors = Vendors(tmp_path_factory.mktemp("mirror"))
    packages = [package for toolset in TOOLSETS for package in vendors.toolset(toolset, compiler)]
    vendors.channel(17, [*packages, *vendors.sdk(warm_ctx)])
    vendors.real_nvcc(wheel(warm_ctx, "nvidia-cuda-nvcc==13.0.88"))
    with serving(vendors.folder) as url:
        (vendors.folder / "settings.toml").write_text(mirror_settings(url))
        yield vendors.folder
    shutil.rmtree(warm_home / "licences", ignore_errors=True)  # they were accepted for these files alone


@pytest.fixture
def lab(lab, mirror):
    lab.env = {"LAB_SETTINGS": str(mirror / "settings.toml")}
    return lab


@pytest.mark.container
def test_the_lock_pins_every_file_and_a_changed_byte_is_refused(lab, mirror, ctx):
    file = wine_recipe(lab, one_step("cl"), msvc="19.42")
    lab("lock", file, "--engine", "wine")
    entries = read_lock(file.with_suffix(".lock")).entries
    msvc, sdk = entries["win-64 msvc=19.42 unpacked"], entries["win-64 winsdk=10.0.22621"]
    assert len(msvc.files) == 6
    assert sorted(file.file[-3:] for file in sdk.files) == ["cab"] * 5 + ["msi"] * 5
    assert "win-64 msvc=19.42" in entries  # the installer, for a Windows host

    tool, served = UnpackedMsvc("msvc", ToolSpec(version="19.42")), mirror / MICROSOFT / msvc.files[0].file
    tool.adopt(msvc)
    whole = served.read_bytes()
    try:
        served.write_bytes(whole[:-1] + b"x")
        with pytest.raises(LabError, match="has sha256"):
            tool.install(Context(store=ctx.store, settings=load_settings(mirror / "settings.toml")))
    finally:
        served.write_bytes(whole)


@pytest.mark.container
def test_the_tools_unpack_where_programs_look_and_no_bundle_carries_them(lab):
    script = r"""
    call C:\BuildTools\VC\Auxiliary\Build\vcvars64.bat
    dir /b "%VCToolsInstallDir%bin\hostx64\x64" "%VCToolsInstallDir%include" "%CUDA_PATH%\lib\x64"
    """
    file = wine_recipe(lab, one_step(script), msvc="19.42", cuda="13.0")
    run = lab.json("run", file, *ACCEPT)
    assert run["tools"] == {"msvc": "19.42", "cuda": "13.0.2"}
    assert "V13.0.88" in run["reported"]["cuda"]
    listed = {line.strip() for line in log_of(run).splitlines()}
    assert listed >= {"cl.exe", "1033", "vcruntime140d.dll", "a b.h", "cudart.lib"}
    assert not listed & {"vctip.exe", "1029"}

    lab("share", run["id"], "--with-tools", "-o", "bug.lab")
    with zipfile.ZipFile(lab.folder / "bug.lab") as bundle:
        names = " ".join(bundle.namelist())
    entries = read_lock(file.with_suffix(".lock")).entries
    keys = (
        "linux-64 wine=*",
        "win-64 msvc=19.42 unpacked",
        "win-64 winsdk=10.0.22621",
        "win-64 cuda=13.0 unpacked",
    )
    assert [any(file.sha256 in names for file in entries[key].files) for key in keys] == [
        True,
        False,
        False,
        False,
    ]

    other = r"step.main.run=call C:\BuildTools\VC\Auxiliary\Build\vcvarsall.bat x86"
    assert "MSVC for x86" in lab.json("run", file, "--offline", "--set", other, status=125)["reason"]


@pytest.mark.container
def test_a_bisect_finds_the_planted_toolset(lab):
    lab.write("project/a.cpp", "19.43")
    file = wine_recipe(lab, "[source]\npath = 'project'\n" + one_step("cl /c a.cpp"), msvc="19.41")
    found = lab.json("bisect", file, "msvc", "--good", "19.41", "--bad", "19.43", "--engine", "wine", *ACCEPT)
    assert (found["last_good"], found["first_bad"]) == ("19.42", "19.43")


@pytest.mark.slow
def test_triage_matrix_and_diff_work_under_wine(lab):
    lab.write("project/a.cpp", "19.42")
    report = r"""
    C:\work> cmake -S . -B build
    C:\work> cmake --build build
    cmake version 3.29.5
    Microsoft (R) C/C++ Optimizing Compiler Version 19.42.34433 for x64
    a.cpp(1): error C2039: 'planted': is not a member of 'std'
    """
    target = "add_custom_target(a ALL cl /c a.cpp WORKING_DIRECTORY ${CMAKE_SOURCE_DIR})"
    lab.write("project/CMakeLists.txt", f"cmake_minimum_required(VERSION 3.20)\nproject(p NONE)\n{target}")
    lab.write("report.txt", report)
    found = lab.json("triage", "report.txt", "--source", "project", "--until", "reproduce", *ACCEPT)
    assert found["verdict"] == "reproduced"
    runs = lab.json("matrix", "bug.toml", "msvc=19.41,19.42", status=None)["runs"]
    assert [(run["engine"], run["status"]) for run in runs] == [("wine", "passed"), ("wine", "failed")]
    assert "19.41" in lab("diff", *(run["id"] for run in runs), status=1).stdout


def test_a_minor_release_gives_its_own_toolset_and_not_the_channels(ctx, tmp_path):
    vendors = Vendors(tmp_path / "mirror")
    vendors.channel(17, vendors.toolset("14.44.17.14"))
    manifest = {"info": {"productDisplayVersion": "17.7.2"}, "packages": vendors.toolset("14.37.17.7")}
    vendors.put(
        f"{MICROSOFT}/download/pr/{TABLE['manifest']['17.7']}/VisualStudio.vsman", json.dumps(manifest).encode()
    )
    with serving(vendors.folder) as url:
        (tmp_path / "settings.toml").write_text(mirror_settings(url))
        ctx = Context(store=ctx.store, settings=load_settings(tmp_path / "settings.toml"))
        specs = (ToolSpec(), ToolSpec(vs="17.7"), ToolSpec(version="19.37.12345"), ToolSpec(version="19.37"))
        found = [UnpackedMsvc("msvc", spec).pin(ctx).files[0].version[:5] for spec in specs]
        assert found == ["14.44", "14.37", "14.37", "14.37"]
        with pytest.raises(LabError, match=r"The nearest are 19\.44"):
            UnpackedMsvc("msvc", ToolSpec(version="19.41")).pin(ctx)


def test_new_releases_need_no_table(cold_lab, tmp_path):
    vendors = Vendors(tmp_path / "mirror")
    own = {"id": "Microsoft.VisualStudio.Component.VC.14.57.18.9.x86.x64"}
    vendors.channel(18, [*vendors.toolset("14.57.18.9"), own])
    vendors.put("aka.ms/vs/18/stable/vs_BuildTools.exe", b"")
    vendors.cuda("14.1.0", {"cuda_nvcc": {}, "cuda_cudart": {}, "cccl": {}, "libcurand": {}})
    with serving(vendors.folder) as url:
        cold_lab.env = {"LAB_SETTINGS": str(cold_lab.write("settings.toml", mirror_settings(url)))}
        cold_lab.env["DOCKER_HOST"] = f"unix://{tmp_path}/none.sock"
        assert cold_lab.json("versions", "msvc")["versions"][-1] == "19.57"
        assert cold_lab.json("versions", "cuda", "--windows")["versions"][-2:] == ["11.3.1", "14.1.0"]
        file = cold_lab.recipe("dir", '[container]\nos = "windows"\n[toolchain]\nmsvc = "19.57"\ncuda = "14"')
        cold_lab("lock", file, "--engine", "docker")
    plan = cold_lab("run", file, "--engine", "docker", "--dry-run", "--offline").stdout
    for part in (
        own["id"],
        "-vcvars_ver=14.57",
        "cccl-windows-x86_64-14.1.0",
        "visual_studio_integration-windows",
    ):
        assert part in plan


def test_a_package_cannot_write_outside_its_layer(tmp_path):
    (tmp_path / "a.zip").write_bytes(zipped({"../outside": ""}))
    with pytest.raises(LabError, match="leaves its folder"):
        CaselessTree(tmp_path / "tree").unzip(tmp_path / "a.zip", lambda name: name)
