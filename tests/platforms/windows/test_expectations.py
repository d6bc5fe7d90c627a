"""Each bundled [expect] against its tool's wordings: from the real program where that runs here."""

import shutil
import subprocess
import zipfile

import pytest
from platforms.windows.python import windows_path
from platforms.windows.wine import wheel

from labs.jobs.loading import load_job
from labs.model.recipe_file import parse_toml, variants_of
from labs.model.snapshot import Snapshot, StepResult
from labs.runner.verdict import judge
from labs.store.bundled import bundled_recipes

PROJECT = r" [C:\src\build\src\zfp.vcxproj]"
PIPE = r"C:\src\3rdparty\tvm\src\runtime\disco\../../support/pipe.h"
NVCC = "nvcc fatal   : A single input file is required for a non-link phase when an outputfile is specified"

# cl and link.exe cannot run here, so these follow the reports' logs and Microsoft's list of messages. The build
# type changes only link.exe's. A log that starts with "not " is a near miss.
WORDINGS = {
    "zfp-cuda-win": [
        f"LINK : fatal error LNK1104: cannot open file 'stdc++.lib'{PROJECT}",
        f"LINK : fatal error LNK1181: cannot open input file 'stdc++.lib'{PROJECT}",
        f"not LINK : fatal error LNK1104: cannot open file 'libstdc++.lib'{PROJECT}",
    ],
    "zfp-cuda-win:staging": [
        f"  {NVCC}\nC:\\CUDA 12.5.targets(799,9): error MSB3721: The command exited with code 1.{PROJECT}",
        f"not CUDACOMPILE : nvcc error : 'cudafe++' died with status 0xC0000005{PROJECT}",
    ],
    "zfp-cuda-win:cross": ["lld-link: error: could not open 'stdc++.lib': No such file or directory"],
    "zfp-cuda-win:stand-in": ["lld-link: error: could not open 'stdc++.lib': No such file or directory"],
    "kokkos-clang-cuda-win:clang-cl": ["clang-cl: error: no such file or directory: 'cuda'"],
    "mlc-llm-cuda111-win": [
        r"C:\src\cpp\chat.cc(158,29): error C2039: 'ProcessSession': is not a member of 'tvm::runtime::Session'",
        r"not C:\src\cpp\llm_chat.cc(159,19): error C2039: 'InitCCL': is not a member of 'tvm::runtime::Session'",
    ],
    "mlc-llm-cuda111-win:submodule-moved": [
        f"{PIPE}(52,16): error C2440: 'static_cast': cannot convert from 'int64_t' to 'PipeHandle'\n"
        f"{PIPE}(67,1): error C2660: 'ReadFile': function does not take 4 arguments (compiling source file a.cc)",
        r"not C:\src\cpp\cli.cc(3,1): error C2660: 'Load': function does not take 4 arguments",
    ],
    "kokkos-clang-cuda-win:nvcc": [
        "CMake Error at C:/lab/cmake/share/cmake-3.19/Modules/CMakeTestCXXCompiler.cmake:59 (message):\n"
        '  The C++ compiler\n\n    "C:/CUDA/nvcc.exe"\n\n  is not able to compile a simple test program.\n\n'
        f"  It fails with the following output:\n\n    {NVCC}\n\n-- Configuring incomplete, errors occurred!",
    ],
    "tvm-llvm5-win": [
        "CMake Error at CMakeLists.txt:97 (find_package):\n"
        '  Could not find a package configuration file provided by "LLVM" with any of\n  the following names:\n',
    ],
    "tvm-stale-dlpack": [
        "c_runtime_api.h:144:15: error: ‘kDLROCMHost’ was not declared in this scope; did you mean ‘kDLROCM’?",
        "not c_runtime_api.h:144:15: error: ‘kDLROCM’ was not declared in this scope",
    ],
}


def verdict(name, log, folder):
    recipe = load_job(name).recipe
    (folder / "log").write_bytes(log if isinstance(log, bytes) else f"{log}\n".replace("\n", "\r\n").encode())
    times = {"started": 0, "seconds": 0, "peak_memory": None}
    step = StepResult(name=recipe.expect.step, status="failed", exit_code=1, log="log", **times)
    facts = {"id": "0" * 12, "created": "", "seconds": 0, "name": name, "engine": "docker"}
    snapshot = Snapshot(**facts, status="failed", recipe=recipe, lock=load_job(name).lock, steps=(step,))
    return judge(folder, snapshot, recipe.expect)


def test_every_expectation_has_its_wordings():
    names = [
        f"{name}:{variant}".rstrip(":")
        for name, path in bundled_recipes().items()
        for variant in ("", *variants_of(parse_toml(path.read_text(), name), name))
    ]
    assert {name for name in names if load_job(name).recipe.expect} == WORDINGS.keys()


@pytest.mark.parametrize("name", WORDINGS)
def test_wordings(name, tmp_path):
    for log in WORDINGS[name]:
        wanted = "different-failure" if log.startswith("not ") else "reproduced"
        assert verdict(name, log.removeprefix("not "), tmp_path) == wanted, log


def unpacked(ctx, requirement, folder, *parts):
    with zipfile.ZipFile(wheel(ctx, requirement)) as archive:
        archive.extractall(folder, [name for name in archive.namelist() if any(part in name for part in parts)])
    return folder


def under_wine(wine, folder, *command):
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.run([wine.program, *command], cwd=folder, env=wine.env, timeout=300, **streams)


@pytest.mark.container
def test_the_real_nvcc_exe_gives_what_staging_expects(wine, warm_ctx, tmp_path):
    """On MSBuild's command line, in Debug and Release. nvcc 13.0 is the one that NVIDIA publishes as a wheel."""
    unpacked(warm_ctx, "nvidia-cuda-nvcc==13.0.88", tmp_path, "bin/nvcc.")
    (tmp_path / "host").mkdir()
    shutil.copy(wine.drive / "windows/system32/hostname.exe", tmp_path / "host/cl.exe")
    (tmp_path / "cuZFP.cu").write_text("")
    nvcc = [tmp_path / "nvidia/cu13/bin/nvcc.exe", "--use-local-env", "-ccbin", windows_path(tmp_path / "host")]
    nvcc += ["-x", "cu", "-maxrregcount=0", "--machine", "64", "--compile", "-cudart", "static"]
    for flags in (["-Xcompiler=/EHsc -Zi -Ob0", "-g"], ["-Xcompiler=/EHsc -Ob2", "-DNDEBUG"]):
        done = under_wine(wine, tmp_path, *nvcc, "/wd4146", "/wd4305", *flags, "-o", "cuZFP.obj", "cuZFP.cu")
        assert done.returncode == 1
        assert verdict("zfp-cuda-win:staging", done.stdout, tmp_path) == "reproduced", done.stdout
    mended = under_wine(wine, tmp_path, *nvcc, "-Xcompiler=/wd4146", "-o", "cuZFP.obj", "cuZFP.cu")
    assert b"A single input file" not in mended.stdout


@pytest.mark.slow
@pytest.mark.parametrize("build_type", ["Debug", "Release"])
@pytest.mark.parametrize(
    ("name", "project"),
    [("tvm-llvm5-win", "NONE)\nfind_package(LLVM CONFIG REQUIRED"), ("kokkos-clang-cuda-win:nvcc", "CXX")],
)
def test_the_real_cmake_exe_gives_what_is_expected(wine, warm_ctx, tmp_path, name, project, build_type):
    """The compiler is NVIDIA's, with no cl behind it: this shows CMake's wording, and not the report's cause."""
    unpacked(warm_ctx, "cmake==3.29.6", tmp_path, "bin/cmake.exe", "/Modules/", "/Templates/")
    unpacked(warm_ctx, "ninja==1.11.1.1", tmp_path, "ninja.exe")
    unpacked(warm_ctx, "nvidia-cuda-nvcc==13.0.88", tmp_path, "bin/nvcc.")
    (tmp_path / "CMakeLists.txt").write_text(f"cmake_minimum_required(VERSION 3.9)\nproject(p {project})\n")
    programs = {"MAKE_PROGRAM": "ninja/data/bin/ninja.exe", "CXX_COMPILER": "nvidia/cu13/bin/nvcc.exe"}
    options = [f"-DCMAKE_{key}=Z:{tmp_path / path}" for key, path in programs.items()]
    options += ["-S.", "-Bbuild", "-GNinja", f"-DCMAKE_BUILD_TYPE={build_type}"]
    done = under_wine(wine, tmp_path, tmp_path / "cmake/data/bin/cmake.exe", *options)
    assert verdict(name, done.stdout, tmp_path) == "reproduced", done.stdout
