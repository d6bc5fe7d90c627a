"""Clang, which also compiles CUDA."""

from labs.compilers.description import Compiler

CLANG = Compiler(
    name="clang",
    tool="clang",
    drivers={"c": "clang", "c++": "clang++", "cuda": "clang++"},
    other_drivers=("clang-cl",),
    helpers=("clang-cpp", "clang-linker-wrapper"),
    banner=r"(?<!Apple )clang version (\d{1,3}(?:\.\d{1,6}){1,3})",
    cmake_id="Clang",
    preprocess_cuda=("--cuda-host-only",),
    sanitizers=("address", "undefined", "thread", "leak", "memory"),
)
