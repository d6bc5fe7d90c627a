"""The Windows recipes on a machine with no Windows, and their stand-ins."""

import re

import pytest

from labs.jobs.loading import load_job
from support.cli import log_of

WINDOWS_RECIPES = [
    *("zfp-cuda-win", "zfp-cuda-win:staging", "zfp-cuda-win:fixed", "kokkos-clang-cuda-win"),
    *("mlc-llm-cuda111-win", "mlc-llm-cuda111-win:submodule-moved", "tvm-llvm5-win", "tvm-llvm5-win:from-source"),
    *("kokkos-clang-cuda-win:nvcc", "kokkos-clang-cuda-win:clang-cl", "kokkos-clang-cuda-win:clang"),
]


def test_without_a_windows_host_docker_refuses_and_gives_the_ways_on(cold_lab):
    cold_lab.env = {"DOCKER_HOST": f"unix://{cold_lab.folder}/none.sock"}
    run = cold_lab.json("run", "zfp-cuda-win", "--engine", "docker", "--offline", status=125)
    assert (run["status"], run["verdict"], run["steps"]) == ("error", None, [])
    for way in ("--host", "lab export github zfp-cuda-win", "--engine wine", "wsl --install"):
        assert way in run["reason"]


def test_without_a_windows_host_auto_takes_wine_and_asks_for_the_licences_first(cold_lab):
    cold_lab.env = {"DOCKER_HOST": f"unix://{cold_lab.folder}/none.sock"}
    assert "--accept-licence microsoft" in cold_lab("run", "zfp-cuda-win", "--offline", status=2).stderr
    run = cold_lab.json("run", "tvm-llvm5-win", "--offline", status=125)
    assert "llvm 5.0.0 comes only as an installer" in run["reason"]
    assert not any(cold_lab.home.glob("downloads/*"))


def test_wine_runs_no_linux_recipe(cold_lab):
    assert "for Windows recipes" in cold_lab("run", "zfp", "--engine", "wine", "--offline", status=2).stderr


def test_a_dry_run_under_wine_names_each_archive(cold_lab):
    found = cold_lab.json("run", "zfp-cuda-win", "--engine", "wine", "--dry-run", "--offline")
    plan = {part["title"]: part["text"] for part in found["plan"]}
    for name in (
        "14.42.*.Tools.HostX64.TargetX64.base",
        "SDK_10.0.22621",
        "cuda_nvcc-windows-x86_64-12.5.40",
        "ninja-",
    ):
        assert name in plan["Tools"]
    assert "libwine_" in plan["Wine"]
    assert "CMAKE_GENERATOR=Ninja" in plan["Script environment.bat"]


def test_the_sandbox_is_not_put_in_its_place(cold_lab):
    assert "only Linux" in cold_lab("run", "zfp-cuda-win", "--engine", "sandbox", status=2).stderr


@pytest.mark.parametrize("name", WINDOWS_RECIPES)
def test_dry_run_prints_the_whole_plan(cold_lab, name):
    found = cold_lab.json("run", name, "--engine", "docker", "--dry-run", "--offline")
    plan = {part["title"]: part["text"] for part in found["plan"]}
    assert "UNRESOLVED" in plan["Image 1, the base system"]
    assert any(re.match(r"Image 2, msvc", title) and "FROM" in text for title, text in plan.items())
    assert 'NetworkMode: "none"' in plan["Container"]
    assert "vcvarsall.bat x64" in plan["Script environment.bat"]
    assert any(title.startswith("Step configure") and "cmake" in text for title, text in plan.items())
    assert not (cold_lab.home / "downloads").exists()


def test_each_kokkos_cell_installs_only_what_it_uses_and_says_what_it_expects():
    cells = [load_job(f"kokkos-clang-cuda-win{name}").recipe for name in ("", ":nvcc", ":clang-cl", ":clang")]
    assert [sorted(cell.tools.keys() & {"cuda", "clang"}) for cell in cells] == [
        *([], ["cuda"], ["clang", "cuda"], ["clang", "cuda"])
    ]
    assert [cell.expect and cell.expect.step for cell in cells] == [None, "configure", "build", None]


@pytest.mark.parametrize(
    "name",
    [
        "kokkos-clang-cuda-win",
        "kokkos-clang-cuda:merge",
        "mlc-llm-cuda111-win",
        "mlc-llm-cuda111-win:submodule-moved",
    ],
)
def test_a_known_commit_is_written_in_full_so_that_git_can_fetch_it(name):
    job = load_job(name)
    source = job.recipe.source
    assert job.lock.entries[f"git {source.git} {source.rev}"].commit == source.rev


def test_the_fix_tests_the_configuration_that_it_builds():
    fixed = load_job("zfp-cuda-win:fixed").recipe
    assert all("Release" in step.run for step in fixed.steps)


@pytest.mark.parametrize("name", ["tvm-stale-dlpack", "mlc-llm-cuda111-win", "zfp-cuda-win"])
def test_a_dry_run_with_locked_refuses_what_a_run_would(cold_lab, name):
    assert (
        "the lock has no entry"
        in cold_lab("run", name, "--engine", "docker", "--dry-run", "--locked", "--offline", status=2).stderr
    )


@pytest.mark.slow
def test_the_stand_in_reproduces_the_cause_and_nothing_else(lab):
    run = lab.json("run", "zfp-cuda-win:cross", "--locked")
    assert run["verdict"] == "reproduced"
    assert ["stdc++.lib" in error["message"] for error in run["errors"]] == [True]
    assert "stand-in" in log_of(run, 0)


@pytest.mark.slow
def test_the_stand_in_links_once_the_cause_is_gone(lab):
    mend = "step.build.run=sed -i 's/ stdc++//' src/CMakeLists.txt; cmake --build build --target zfp"
    assert lab.json("run", "zfp-cuda-win:cross", "--set", mend, status=1)["verdict"] == "not-reproduced"


@pytest.mark.container
def test_zfp_passes_under_wine(lab):
    run = lab.json("run", "zfp-mingw-wine", "--locked")
    assert run["tests"] == {"passed": 2, "failed": 0, "skipped": 0}
    assert [artifact["path"] for artifact in run["artifacts"]] == ["build/bin/libzfp.dll"]
