"""Versions, options, locks, licences and hosts."""

import pytest
from platforms.windows.daemon import WindowsDaemon

from labs.engines.windows.host import base_and_isolation
from labs.engines.windows.options import host_options
from labs.jobs.loading import load_job
from labs.model.errors import LabError
from labs.model.plan import Plan
from labs.model.recipe import ToolSpec
from labs.tools.windows.toolchain import TOOLS, WindowsToolchain

HEAD = '[container]\nos = "windows"\n'


def msvc(**spec):
    return TOOLS["msvc"]("msvc", ToolSpec(**spec))


def test_versions_lists_msvc_and_each_has_its_own_installer(cold_lab):
    versions = cold_lab.json("versions", "msvc", "--offline")["versions"]
    assert versions == ["19.00", "19.16", *(f"19.{minor}" for minor in range(20, 45)), "19.50"]
    assert len({msvc(version=version).installer().url for version in versions[2:]}) == len(versions) - 2
    assert "11.1.1" in cold_lab.json("versions", "cuda", "--windows", "--offline")["versions"]


@pytest.mark.parametrize(
    ("spec", "release"),
    [
        ({"version": "19.42.34433", "vs": "17"}, "17.12"),
        ({"version": "19.37", "vs": "17.7.2"}, "17.7"),
        ({"vs": "17.7"}, "17.7"),
        ({"version": "19", "vs": "2019"}, "16.11"),
        ({"version": "19.28"}, "16.9"),
        ({"version": "19.28", "vs": "16.8"}, "16.8"),
        ({"version": "19.16", "vs": "2022"}, "17.14"),
    ],
)
def test_the_release_follows_from_the_version(spec, release):
    assert msvc(**spec).release == release


def test_a_build_number_is_held_against_what_cl_says():
    said = "Microsoft (R) C/C++ Optimizing Compiler Version 19.42.34441 for x64"
    assert msvc(version="19.42").agrees_with(said)
    assert not msvc(version="19.42.34433").agrees_with(said)


def test_an_older_toolset_is_asked_of_vcvarsall_and_of_msbuild():
    tool = msvc(version="19.00")
    assert "VC.140" in tool.arguments()["COMPONENTS"]
    assert "-vcvars_ver=14.0" in tool.setup()[0]
    assert tool.warnings({}, "msbuild a.sln")
    assert not tool.warnings({}, "msbuild a.sln /p:PlatformToolset=v140")


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ('image = "example.invalid/other:1"', "takes no other"),
        ('apt = ["zlib1g-dev"]', "takes no other"),
        ('[toolchain]\ngcc = "11"', "no tool 'gcc'"),
        ('[toolchain]\ncuda = "12.5"', "Add msvc"),
        ('[toolchain]\nmsvc = { components = ["--add"] }', "expected"),
        ('[toolchain]\nmsvc = { components = ["other"] }', "no component 'other'"),
        ('[toolchain]\nmsvc = { winsdk = "1:x" }', "no Windows SDK"),
        ('[toolchain]\nmsvc = { version = "19.27", vs = "17" }', "comes with Visual Studio 16.7"),
        ('[toolchain]\ncmake = { recipe = "x" }', "no option 'recipe'"),
        ("[env]\nPATH = 'a\" & b'", "quotation mark"),
        ("[env]\nErrorLevel = '0'", "exit status"),
    ],
)
def test_a_recipe_only_picks_from_labs_tables(cold_lab, tables, message):
    assert (
        message
        in cold_lab(
            "run", cold_lab.recipe("dir", HEAD + tables), "--dry-run", "--engine", "docker", status=2
        ).stderr
    )


def test_clang_gets_the_curand_header_that_it_always_includes():
    assert (
        "curand_dev_10.1"
        in WindowsToolchain(load_job("kokkos-clang-cuda-win:clang").recipe).tools["cuda"].arguments()["PACKAGES"]
    )


def test_a_lock_of_0_2_0_keeps_its_cuda_installer_and_cmake_zip(cold_lab):
    files = {"cuda=12.5.0": "cuda_12.5.0_555.85_windows.exe", "cmake=3.29.5": "cmake-3.29.5-windows-x86_64.zip"}
    lock = "format = 1\n"
    for request, file in files.items():
        name, version = request.split("=")
        fields = f'name = "{name}", version = "{version}", file = "{file}", sha256 = "{"1" * 64}"'
        lock += f'entries."win-64 {request}".files = [{{ {fields} }}]\n'
    cold_lab.write("recipe.lock", lock)
    recipe = cold_lab.recipe("dir", HEAD + '[toolchain]\nmsvc = "19.42"\ncuda = "12.5.0"\ncmake = "3.29.5"')
    plan = cold_lab("run", recipe, "--engine", "docker", "--dry-run", "--offline").stdout
    assert all(f"/{file}\n" in plan for file in files.values())


def test_an_unknown_version_names_the_nearest(cold_lab):
    run = cold_lab.json(
        "run", cold_lab.recipe("dir", HEAD + '[toolchain]\nmsvc = "19.17"'), "--engine", "docker", status=125
    )
    assert "19.16, 19.20" in run["reason"]


def test_a_lock_is_made_with_no_host_and_cannot_replace_a_published_hash(cold_lab):
    cold_lab.env = {"DOCKER_HOST": f"unix://{cold_lab.folder}/none.sock"}
    file = cold_lab.recipe("dir", HEAD + '[toolchain]\nmsvc = "19.42"')
    cold_lab("lock", file, "--offline", "--engine", "docker")
    lock, published = file.with_suffix(".lock"), msvc(version="19.42").installer().sha256
    assert published in lock.read_text()
    lock.write_text(lock.read_text().replace(published, "0" * 64))
    assert "does not answer" in cold_lab("run", file, "--dry-run", "--engine", "docker", status=2).stderr


def test_licences_are_accepted_once_and_before_anything_is_fetched(cold_lab, tmp_path):
    file = cold_lab.recipe("dir", HEAD + '[toolchain]\nmsvc = "19.42"\ncuda = "12.5.0"')
    with WindowsDaemon(tmp_path).serving() as daemon:
        run = ("run", file, "--offline", "--host", daemon.url)
        assert "--accept-licence microsoft --accept-licence nvidia" in cold_lab(*run, status=2).stderr
        assert "Did you mean 'nvidia'" in cold_lab(*run, "--accept-licence", "nvida", status=2).stderr
        assert "microsoft" not in cold_lab(*run, "--accept-licence", "microsoft", status=2).stderr
        assert "Offline" in cold_lab.json(*run, "--accept-licence", "nvidia", status=125)["reason"]
        assert "Offline" in cold_lab.json(*run, status=125)["reason"]


@pytest.mark.parametrize(
    ("build", "default", "gpu", "chosen"),
    [
        (17763, "process", False, ("ltsc2019", "process")),
        (19045, "hyperv", True, ("ltsc2019", "hyperv")),
        (20348, "process", False, ("ltsc2022", "process")),
        (22631, "hyperv", False, ("ltsc2022", "hyperv")),
        (22631, "hyperv", True, ("ltsc2022", "process")),
        (26100, "process", False, ("ltsc2022", "process")),
    ],
)
def test_base_and_isolation_follow_the_host(build, default, gpu, chosen):
    info = {"KernelVersion": f"10.0 {build} ({build}.1.amd64fre)", "Isolation": default}
    assert base_and_isolation(info, None, None, needs_gpu=gpu) == chosen


@pytest.mark.parametrize(
    ("build", "tag", "isolation"),
    [(14393, None, None), (19045, "ltsc2022", None), (19045, None, "process"), (20348, "ltsc2019", "process")],
)
def test_what_a_host_cannot_run_is_refused(build, tag, isolation):
    with pytest.raises(LabError, match=str(build)):
        base_and_isolation({"OSVersion": f"10.0.{build}"}, tag, isolation)


def test_a_virtual_machine_gets_more_than_its_default():
    info = {"NCPU": 8, "MemTotal": 16 * 2**30}
    virtual = host_options(Plan(root="", isolation="hyperv"), info)
    assert (virtual["Memory"], virtual["CpuCount"]) == (8 * 2**30, 8)
    assert not {"Memory", "CpuCount"} & host_options(Plan(root="", isolation="process"), info).keys()
    limited = host_options(Plan(root="", isolation="process", cpus=64, memory=2**31), info)
    assert (limited["Memory"], limited["CpuCount"]) == (2**31, 8)
