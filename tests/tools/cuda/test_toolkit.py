import shutil

import pytest

from labs.engines.gpu_code import needs_ptx
from labs.store.home import Store
from labs.store.objects import object_path
from labs.tools.cuda.origins import component_with
from support.cli import log_of

pytestmark = pytest.mark.container
without_gpu = pytest.mark.skipif(bool(shutil.which("nvidia-smi")), reason="needs a machine with no GPU")

TOOLS = 'gcc = "11.4"\ncuda = "12.4"\ncmake = "3.29"'
NO_DRIVER = "answer -35"  # cudaErrorInsufficientDriver


@pytest.mark.parametrize(
    ("way", "said"), [("FindCUDA", NO_DRIVER), ("FindCUDAToolkit", "runtime 12040"), ("language", NO_DRIVER)]
)
def test_cmake_finds_cuda_unaided(lab, project, way, said):
    recipe = project({"build": f"cmake -B out -DWAY={way}; cmake --build out; out/main"}, TOOLS)
    assert said in log_of(lab.json("run", recipe))


def test_nvcc_takes_the_recipes_compiler_unless_it_is_told_another(lab, project):
    script = """
        mkdir decoy; printf '#!/bin/bash\\necho decoy >&2; exit 1' > decoy/gcc; chmod +x decoy/gcc
        ln -s "$(which nvcc)" linked
        PATH=$PWD/decoy:$PATH ./linked -c runtime.cpp
        if nvcc -ccbin decoy/gcc -c runtime.cpp; then exit 1; fi
        /usr/local/cuda/bin/nvcc --version
    """
    assert log_of(lab.json("run", project({"build": script}))).count("decoy") == 1


def test_a_pair_that_rejects_each_other_is_warned_of_and_runs(lab, project):
    recipe = project({"build": "nvcc -c kernel.cu -arch=sm_35"})
    done = lab("run", recipe, status=1)
    assert "nvcc 12.4 cannot compile for sm_35" in done.stderr
    assert "failed" in done.stdout
    done = lab("run", recipe, "--set", "gcc=14", "--dry-run")
    assert "accepts gcc up to 13" in done.stdout


def test_a_missing_release_is_never_replaced(lab, project):
    run = lab.json("run", project({"build": "true"}), "--set", "cuda=11.4", status=125)
    assert "no cuda 11.4. The nearest are 11.1.105, 11.2.152, 11.8.89" in run["reason"]


def test_a_misspelt_component_is_named(lab, project):
    recipe = project({"build": "true"}, 'cuda = { version = "11.1", components = ["cublass"] }')
    assert "Did you mean 'cublas'?" in lab("run", recipe, status=2).stderr


@without_gpu
def test_with_no_gpu_the_earlier_steps_are_kept_and_the_run_is_an_error(lab, project, engine):
    rest = '[collect]\nartifacts = ["made"]\n[expect]\nstep = "gpu"'
    recipe = project({"build": "echo built > made", "gpu": "exit 1", "after": "true"}, "", rest)
    run = lab.json("run", recipe, "--engine", engine, status=125)
    assert (run["status"], run["verdict"]) == ("error", None)
    assert "needs a GPU" in run["reason"]
    assert [step["status"] for step in run["steps"]] == ["passed", "error"]
    assert [file["path"] for file in run["artifacts"]] == ["made"]


def test_code_that_the_driver_must_compile_is_told_from_machine_code(lab, project):
    builds = {"ptx": "-arch=compute_80", "both": "-arch=sm_86", "machine": "-arch=compute_86 -code=sm_86"}
    script = "\n".join(f"nvcc -shared -Xcompiler -fPIC kernel.cu {how} -o {name}" for name, how in builds.items())
    run = lab.json("run", project({"build": script}, rest=f"[collect]\nartifacts = {list(builds)}"))
    compiled_on = {}
    for file in run["artifacts"]:
        tree = lab.folder / file["path"]
        tree.mkdir()
        shutil.copy(object_path(Store(lab.home), file["sha256"]), tree)
        compiled_on[file["path"]] = [card for card in (75, 80, 86, 89, 90) if needs_ptx(tree, card)]
    assert compiled_on == {"ptx": [80, 86, 89, 90], "both": [90], "machine": []}


def test_a_pair_that_cuda_refuses_is_no_failure_in_a_matrix_unless_it_is_expected(lab):
    lab.write("p/CMakeLists.txt", "cmake_minimum_required(VERSION 3.20)\nproject(p CUDA)")
    head = f"[source]\npath = 'p'\n[toolchain]\n{TOOLS}\n"
    found = lab.json("matrix", lab.recipe("cmake -B b", head), "gcc=15", status=125)
    assert "refuses" in found["not_run"][0]["reason"] and not found["groups"]
    expecting = lab.recipe("cmake -B b", f"{head}[expect]\nerror = 'unsupported GNU version'")
    assert not lab.json("matrix", expecting, "gcc=15")["not_run"]


def test_nvcc_is_seen_under_any_path_and_its_host_compiler_is_not_blamed(lab):
    lab.write("p/a.cu", '#include "gone.h"')
    recipe = lab.recipe(
        "/usr/local/cuda/bin/nvcc -ccbin g++ -c a.cu", f"[source]\npath = 'p'\n[toolchain]\n{TOOLS}"
    )
    [command] = lab.json("run", recipe, status=1)["failed_commands"]
    assert (command["argv"], command["tool"]) == (["nvcc", "-ccbin", "g++", "-c", "a.cu"], "cuda")


@pytest.mark.parametrize(
    ("script", "status"), [("nvcc -E a.cu", 0), ("g++ a.cpp -lcudart", 0), ("nvcc --version; g++ a.cpp", 125)]
)
def test_cuda_counts_as_used_if_nvcc_or_a_library_of_it_is(lab, script, status):
    for name in ("a.cu", "a.cpp"):
        lab.write(f"p/{name}", "int main() {}")
    recipe = lab.recipe(script, f"[source]\npath = 'p'\n[toolchain]\n{TOOLS}")
    lab("run", recipe, "--must-use", "cuda", status=status)


@pytest.mark.parametrize(
    ("name", "component"),
    [
        ("cublas_v2.h", "cublas"),
        ("nvtx3/nvToolsExt.h", "nvtx"),
        ("-lcurand", "curand"),
        ("CUDA::nvml", "nvml"),
        ("libnppial.so.12", "npp"),
        ("compute-sanitizer", "compute-sanitizer"),
        ("-lcurl", None),
        ("cuda_runtime.h", None),
    ],
)
def test_the_component_that_has_a_file(name, component):
    assert component_with(name) == component
