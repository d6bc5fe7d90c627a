import pytest

from labs.tools.cuda import origins as cuda_origins
from labs.tools.cuda.support import (
    architecture_warnings,
    asks_for_native,
    clang_warnings,
    default_host,
    host_warnings,
)


@pytest.mark.parametrize(
    ("cuda", "compiler", "accepted", "rejected"),
    [
        ("11.8.89", "gcc", "11.4.0", "12.1.0"),
        ("12.0.76", "clang", "14.0.6", "15.0.7"),
        ("12.5.82", "gcc", "13.4.0", "14.1.0"),
        ("12.6.85", "clang", "18.1.8", "19.1.2"),
        ("13.0.88", "gcc", "15.2.0", "16.1.0"),
    ],
)
def test_a_host_compiler_past_the_limit_is_warned_of(cuda, compiler, accepted, rejected):
    assert host_warnings(cuda, compiler, accepted) == []
    assert f"not {rejected}" in host_warnings(cuda, compiler, rejected)[0]


def test_a_clang_too_old_to_compile_the_release_is_warned_of():
    assert "16 or later" in clang_warnings("12.4.131", "14.0.6")[0]
    assert "22 or later" in clang_warnings("13.0.88", "21.1.8")[0]
    assert clang_warnings("12.4.131", "16.0.6") == clang_warnings("11.8.89", "14.0.6") == []


def test_nothing_is_claimed_of_what_is_not_known():
    assert host_warnings("14.0.1", "gcc", "17.1.0") == []
    assert architecture_warnings("14.0.1", "-arch=sm_130") == []
    assert host_warnings("12.4.131", "gcc", "") == []


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("nvcc -gencode arch=compute_35,code=sm_35", "sm_35."),
        ('cmake -DCMAKE_CUDA_ARCHITECTURES="35-real;70;120a"', "sm_35, sm_120."),
        (r"cmake -DCMAKE_CUDA_ARCHITECTURES:STRING=70\;30 -DCMAKE_CXX_STANDARD=17", "sm_30."),
        ("CUDAARCHS=100", "sm_100."),
        ("nvcc -arch=sm_90a -DCMAKE_CUDA_ARCHITECTURES=all-major -Dasm_35", None),
    ],
)
def test_architectures_are_read_from_commands(text, named):
    found = architecture_warnings("12.4.131", text)
    assert f"for {named}" in found[0] if named else found == []


def test_native_means_the_gpu_and_not_the_cpu():
    assert asks_for_native("nvcc -arch=native a.cu")
    assert asks_for_native("cmake -DCMAKE_CUDA_ARCHITECTURES=native")
    assert not asks_for_native("nvcc -Xcompiler -march=native a.cu")


def test_the_default_host_is_the_newest_that_works():
    assert [default_host(cuda, "gcc") for cuda in ("11.1.105", "11.8.89", "12.4.131")] == ["9", "11", "13"]


@pytest.mark.parametrize(
    ("request_", "version"),
    [("11.1", "11.1.105"), ("==11.1.105", "11.1.105"), ("11", "11.8.89"), ("10", "10.1.243")]
    + [(other, None) for other in ("*", "11.4", "12", "12.5")],
)
def test_only_releases_that_conda_forge_never_had_are_taken_from_elsewhere(request_, version):
    found = cuda_origins.older_runfile(request_)
    assert (found and found.version) == version
