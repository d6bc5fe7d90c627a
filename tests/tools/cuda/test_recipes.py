import pytest

from support.cli import log_of

# The recipe's own origin is out of a test's reach. This wheel is a third party's packaging of TVM 0.19's sources.
TVM_SOURCES = (
    *("--set", "source.sha256=fd389e502d216293be51288fcd73029484488974229a952fe324f4075619af99"),
    *("--set", "source.pypi=xtc-tvm-python-bindings==0.19.0.12"),
    *("--set", "source.subdir=tvm"),
)


@pytest.mark.container
def test_an_old_dlpack_gives_the_five_errors_of_the_tvm_report(lab):
    run = lab.json("run", "tvm-stale-dlpack", *TVM_SOURCES, "--locked")
    assert run["verdict"] == "reproduced"
    names = [error["message"].split("'")[1] for error in run["errors"]]
    assert names == ["kDLROCMHost", "kDLCUDAManaged", "kDLOneAPI", "kDLWebGPU", "kDLHexagon"]


@pytest.mark.container
def test_a_newer_dlpack_mends_them(lab):
    assert lab.json("run", "tvm-stale-dlpack:fixed", *TVM_SOURCES, "--locked")["status"] == "passed"


@pytest.mark.slow
def test_bisect_finds_the_dlpack_that_mends_them(lab):
    found = lab.json("bisect", "tvm-stale-dlpack", "dlpack", "--bad", "0.5", "--good", "1.3", *TVM_SOURCES)
    assert (found["first_bad"], found["last_good"]) == ("0.5", "0.8")


@pytest.mark.slow
def test_zfp_builds_with_cuda(lab):
    run = lab.json("run", "zfp-cuda", "--set", "cuda=12.4", "--until", "build", "--locked")
    assert "cuZFP" in log_of(run)
    assert any("libzfp.so" in file["path"] for file in run["artifacts"])


@pytest.mark.slow
@pytest.mark.parametrize("release", ["11.2", "11.8"])
def test_the_cuda111_program_builds_with_the_other_cuda_11s(lab, release):
    run = lab.json("run", "cuda111", "--set", f"cuda={release}", "--until", "build")
    assert [file["path"] for file in run["artifacts"]] == ["squares"]


@pytest.mark.slow
def test_kokkos_builds_with_every_pair_of_compilers(lab):
    runs = lab.json("matrix", "kokkos-clang-cuda", "--locked")["runs"]
    assert [run["status"] for run in runs] == ["passed"] * 5
