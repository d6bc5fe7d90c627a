import re

import pytest

from labs.compilers import COMPILERS, DRIVER, HELPER, compiler_for, compiler_of, counterpart, driver_name, identify


@pytest.mark.parametrize(
    ("program", "name", "compiler"),
    [
        ("cc", "cc", "gcc"),
        ("/usr/bin/x86_64-linux-gnu-g++-12", "g++", "gcc"),
        ("arm-none-eabi-gcc-13.2.1", "gcc", "gcc"),
        ("gfortran", "gfortran", "gcc"),
        ("clang++-17", "clang++", "clang"),
        (r"C:\LLVM\bin\clang-cl.exe", "clang-cl", "clang"),
        ("cl.exe", "cl", "msvc"),
        ("/usr/local/cuda/bin/nvcc", "nvcc", "nvcc"),
        ("icpx", "icpx", "intel"),
        ("hipcc", "hipcc", "hipcc"),
    ],
)
def test_a_driver_is_known_under_any_target_and_version(program, name, compiler):
    assert driver_name(program) == name
    assert compiler_of(program).name == compiler


@pytest.mark.parametrize("program", ["gcc-ar", "clang-format", "yacc", "c++filt", "tcl", "cc1", "gcc/make"])
def test_other_programs_are_no_drivers(program):
    assert compiler_of(program) is None


@pytest.mark.parametrize(
    ("text", "compiler", "version"),
    [
        ("gcc (Debian 12.2.0-14) 12.2.0", "gcc", "12.2.0"),
        ("GNU Fortran (conda-forge gcc 13.4.0-7) 13.4.0", "gcc", "13.4.0"),
        ("Debian clang version 14.0.6", "clang", "14.0.6"),
        ("Cuda compilation tools, release 12.4, V12.4.131", "nvcc", "12.4"),
        ("Microsoft (R) C/C++ Optimizing Compiler Version 19.29.30133 for x64", "msvc", "19.29.30133"),
        ("HIP version: 6.0.32830\nAMD clang version 17.0.0", "hipcc", "6.0"),
    ],
)
def test_a_banner_gives_the_compiler_and_its_version(text, compiler, version):
    found, said = identify(text)
    assert (found.name, said) == (compiler, version)


def test_patterns_can_stand_inside_others():
    assert re.compile(DRIVER).groups == re.compile(HELPER).groups == 0
    assert all(re.compile(each.banner).groups == 1 for each in COMPILERS)


def test_a_driver_has_its_counterpart_in_another_compiler():
    assert [counterpart(name, "clang") for name in ("g++", "cc", "nvcc")] == ["clang++", "clang", "nvcc"]
    assert compiler_for("cuda").name == "nvcc"
    assert compiler_for(None) is None
