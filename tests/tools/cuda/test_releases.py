"""Each release that the mirrors hold, against the table and through every way of using it."""

import re

import pytest

from labs.tools.cuda.origins import COMPONENTS
from labs.tools.cuda.support import support
from support.cli import log_of

pytestmark = pytest.mark.slow

RELEASES = ("11.2", "11.8", "12.0", "12.1", "12.2", "12.4", "12.6", "12.8", "12.9", "13.0", "13.1", "13.2")
WAYS = """
for way in FindCUDA FindCUDAToolkit language; do
  cmake -B $way -DWAY=$way; cmake --build $way; $way/main
done"""


@pytest.mark.parametrize("release", RELEASES)
def test_the_table_says_what_the_toolkit_says(lab, project, release):
    steps = {"header": "cat $CUDA_HOME/include/crt/host_config.h", "architectures": "nvcc --list-gpu-arch"}
    run = lab.json("run", project(steps), "--set", f"cuda={release}")
    header, row = log_of(run, 0), support(run["tools"]["cuda"])
    assert row.gcc == int(re.search(r"#if __GNUC__ > (\d+)\n\s*#error", header)[1])
    assert row.clang == int(re.search(r"#if \(__clang_major__ >= (\d+)\)", header)[1]) - 1
    assert list(row.architectures) == sorted(map(int, re.findall(r"compute_(\d+)", log_of(run, 1))))


@pytest.mark.parametrize("release", RELEASES)
def test_cmake_and_thrust_work_with_the_default_host_compiler(lab, project, release):
    thrust = "echo '#include <thrust/version.h>\n#include <cuda/std/cstdint>' > cccl.cu; nvcc -c cccl.cu"
    run = lab.json("run", project({"cccl": thrust, "build": WAYS}, f'cuda = "{release}"\ncmake = "3.29"'))
    assert len(re.findall(r"^(answer|runtime) ", log_of(run), re.MULTILINE)) == 3


@pytest.mark.parametrize(("release", "clang"), [("11.8", "14"), ("12.4", "17"), ("12.8", "19")])
def test_clang_is_nvccs_host_compiler_or_compiles_cuda_itself(lab, project, release, clang):
    steps = {
        "host": f"nvcc main.cpp kernel.cu -o plain; {WAYS}",
        "alone": "clang++ --cuda-gpu-arch=sm_75 main.cpp kernel.cu -lcudart -o alone; ./alone",
        "cmake": "CUDACXX=clang++ cmake -B out; cmake --build out; out/main",
    }
    run = lab.json("run", project(steps, f'cuda = "{release}"\nclang = "{clang}"\ncmake = "3.29"'))
    assert "gcc" not in run["tools"]
    assert "compiled by NVIDIA" in log_of(run, 0)
    assert "compiled by Clang" in log_of(run, 2)


@pytest.mark.parametrize(("release", "clang"), [("12.9", "20"), ("13.0", "22")])
def test_clangs_newer_offload_driver_links(lab, project, release, clang):
    steps = {
        "alone": "clang++ --cuda-gpu-arch=sm_75 main.cpp kernel.cu -lcudart -o alone; ./alone",
        "cmake": "CUDACXX=clang++ cmake -B out; cmake --build out; out/main",
    }
    run = lab.json("run", project(steps, f'cuda = "{release}"\nclang = "{clang}"\ncmake = "4.4"'))
    assert "compiled by Clang" in log_of(run)


@pytest.mark.parametrize("release", ["11.8", "12.4"])
def test_every_component_can_be_used(lab, project, release):
    uses = {
        "cublas_v2.h": ("cublasCreate", "cublas"),
        "cufft.h": ("cufftCreate", "cufft"),
        "cupti.h": ("cuptiGetVersion", "cupti"),
        "curand.h": ("curandGetVersion", "curand"),
        "cusolverDn.h": ("cusolverDnCreate", "cusolver"),
        "cusparse.h": ("cusparseCreate", "cusparse"),
        "npp.h": ("nppGetLibVersion", "nppc"),
        "nvjpeg.h": ("nvjpegCreateSimple", "nvjpeg"),
        "nvml.h": ("nvmlShutdown", "nvidia-ml"),
        "nvrtc.h": ("nvrtcVersion", "nvrtc"),
        "nvtx3/nvToolsExt.h": ("nvtxMarkA", "dl"),
    }
    script = (
        "compute-sanitizer --version; nvcc -cubin kernel.cu; cuobjdump -sass kernel.cubin | grep twice\n"
        + "".join(
            f"printf '#include <{header}>\\nvoid *used = (void *){function}; int main() {{}}' > use.cpp\n"
            f"nvcc use.cpp -l{library} -o use; {'true' if library == 'nvidia-ml' else './use'}\n"
            for header, (function, library) in uses.items()
        )
    )
    tools = f'gcc = "11.4"\ncuda = {{ version = "{release}", components = {list(COMPONENTS)} }}'
    assert "twice" in log_of(lab.json("run", project({"use": script}, tools)))


@pytest.mark.parametrize(
    ("breaks", "first_bad"), [("__CUDACC_VER_MAJOR__ > 12", "13.0.88"), ("__GNUC__ > 13", None)]
)
def test_a_bisect_gives_an_old_cuda_a_host_that_it_accepts_and_does_not_blame_it_for_that(lab, breaks, first_bad):
    lab.write("p/a.cu", f"#if {breaks}\n#error too new\n#endif\n")
    recipe = lab.recipe("nvcc -c a.cu", "[source]\npath = 'p'\n[toolchain]\ngcc = '15'\ncuda = '13.0'")
    ends = ("--good", "12.4", "--bad", "13.0", "--versions", "12.4,13.0")
    assert lab.json("bisect", recipe, "cuda", *ends, status=0 if first_bad else 1)["first_bad"] == first_bad


def test_a_bisect_leaves_out_host_compilers_that_cuda_refuses(lab):
    lab.write("p/a.cu", "#if __GNUC__ > 12\n#error the real fault\n#endif\n")
    recipe = lab.recipe("nvcc -c a.cu", "[source]\npath = 'p'\n[toolchain]\ngcc = '12.4'\ncuda = '12.4'")
    said = lab("bisect", recipe, "gcc").stdout
    assert "the real fault" in said and "refuses them" in said and "unsupported" not in said
