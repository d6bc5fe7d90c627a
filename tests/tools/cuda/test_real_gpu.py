"""For a machine with an NVIDIA GPU: pytest -m slow tests/tools/cuda/test_real_gpu.py"""

import re
import shutil
import subprocess

import pytest

from labs.store.bundled import bundled_folder
from support.cli import log_of

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("nvidia-smi"), reason="needs an NVIDIA GPU")]

BUILD = "nvcc main.cpp kernel.cu -o main"
NO_DRIVER = "answer -35"  # cudaErrorInsufficientDriver


def ask(field):
    command = ["nvidia-smi", f"--query-gpu={field}", "--format=csv,noheader"]
    return subprocess.check_output(command, text=True).splitlines()[0]


def test_zfp_compresses_alike_on_gpu_and_cpu(lab, engine):
    run = lab.json("run", "zfp-cuda", "--set", "cuda=12.4", "--engine", engine)
    hashes = {file["path"]: file["sha256"] for file in run["artifacts"]}
    assert hashes["gpu.zfp"] == hashes["cpu.zfp"]
    assert "The GPU and the CPU agree." in log_of(run)
    assert ask("name") in run["host"]["gpu"]
    assert run["host"]["gpu_driver"] == ask("driver_version")


def test_zfp_without_gpu_in_its_recipe_has_no_device(lab, engine):
    recipes = bundled_folder("recipes")
    lab.write("plain.toml", (recipes / "zfp-cuda.toml").read_text().replace("gpu = true\n", ""))
    shutil.copy(recipes / "zfp-cuda.lock", lab.folder / "plain.lock")
    run = lab.json("run", "plain.toml", "--set", "cuda=12.4", "--engine", engine, status=1)
    assert [step["status"] for step in run["steps"]] == ["passed", "passed", "passed", "failed"]
    assert "gpu" not in run["host"]


def test_only_gpu_steps_see_the_device(lab, project, engine):
    look = "./main; ls /dev"
    recipe = project(
        {"build": BUILD, "before": look, "gpu": f"{look}; echo kept > note", "after": f"{look}; cat note"}
    )
    run = lab.json("run", recipe, "--engine", engine)
    assert "answer 42" in log_of(run, 2)
    for step in (1, 3):
        assert NO_DRIVER in log_of(run, step)
        assert "nvidia" not in log_of(run, step)
    assert "kept" in log_of(run, 3)


def test_gpus_are_chosen_by_index_or_uuid(lab, project, engine):
    recipe = project({"build": BUILD, "gpu": "./main; nvidia-smi -L"})
    for name in ("0", ask("uuid")):
        log = log_of(lab.json("run", recipe, "--engine", engine, "--gpus", name))
        assert "answer 42" in log
        assert re.findall(r"UUID: (GPU[\w-]+)", log) == [ask("uuid")]
    run = lab.json("run", recipe, "--engine", engine, "--gpus", "99", status=125)
    assert "no GPU 99" in run["reason"]


def test_a_failure_on_a_working_gpu_is_the_projects(lab, project, engine):
    recipe = project({"build": BUILD, "gpu": "./main | grep 'answer 43'"})
    assert lab.json("run", recipe, "--engine", engine, status=1)["status"] == "failed"


def test_a_driver_that_cannot_compile_newer_ptx_is_not_the_projects_failure(lab, project, engine):
    known = re.search(r"CUDA Version: (\d+\.\d+)", subprocess.check_output(["nvidia-smi"], text=True))[1]
    if known not in ("13.0", "13.1"):
        pytest.skip("needs a driver for CUDA 13.0 or 13.1")
    card = ask("compute_cap").replace(".", "")

    def run(code, answer, status):
        steps = {"build": f"{BUILD} -arch=compute_{card} -code={code}_{card}", "gpu": f"./main | grep {answer}"}
        return lab.json("run", project(steps, 'gcc = "11.4"\ncuda = "13.2"'), "--engine", engine, status=status)

    assert f"no machine code for sm_{card}" in run("compute", 42, status=125)["reason"]
    assert run("sm", 42, status=0)["status"] == "passed"
    assert run("sm", 43, status=1)["status"] == "failed"
