"""The shim and the script that stands in for it give a program the same arguments."""

import subprocess

import pytest

from labs import guest
from labs.tools.clang import _pairing
from labs.tools.cuda.toolkit import _NVCC
from labs.tools.wrappers import wrapper

CLANG = wrapper(*_pairing("x86_64", has_32_bits=True))
CONFIG = "--config /opt/lab/run/clang{}.cfg"


@pytest.fixture(scope="module", params=["native", "script"])
def shim(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("shim") / "shim"
    if request.param == "native":
        subprocess.run(["gcc", *guest.path("shim").glob("*.c"), "-o", path], check=True)
    else:
        path.write_text(guest.text("shim/shim.sh", EVIDENCE_DIR=path.parent))
        path.chmod(0o755)
    return path


@pytest.mark.parametrize(
    ("settings", "words", "env", "added"),
    [
        (CLANG, "a.c", {}, CONFIG.format("")),
        (CLANG, "-v", {}, ""),
        (CLANG, "-m32 a.c", {}, CONFIG.format("-32")),
        (CLANG, "-target wasm32 -static-pie a.c", {}, ""),
        (CLANG, "-static-pie --target=x86_64-pc-linux-gnu a.c", {}, CONFIG.format("-static")),
        (_NVCC, "a.cu", {"CUDAHOSTCXX": "g++"}, "-ccbin g++"),
        (_NVCC, "a.cu", {"CUDAHOSTCXX": "g++", "NVCC_CCBIN": "clang++"}, "-ccbin clang++"),
        (_NVCC, "a.cu", {"CUDAHOSTCXX": "g++", "NVCC_APPEND_FLAGS": "-ccbin=own"}, ""),
        (_NVCC, "a.cu", {"CUDAHOSTCXX": ""}, ""),
    ],
    ids=range(9),
)
def test_the_flags_that_a_wrapper_adds(shim, tmp_path, settings, words, env, added):
    (tmp_path / "cc").write_text(settings)
    (tmp_path / "cc.real").write_text('#!/bin/sh\necho "$@"')
    (tmp_path / "cc.real").chmod(0o755)
    said = subprocess.check_output([shim, tmp_path / "cc", *words.split()], env=env, text=True)
    assert said.split() == [*added.split(), *words.split()]
