"""The GNU Compiler Collection."""

from labs.compilers.description import Compiler

GCC = Compiler(
    name="gcc",
    tool="gcc",
    drivers={"c": "gcc", "c++": "g++", "fortran": "gfortran"},
    helpers=("cpp", "cc1", "cc1plus", "cc1obj", "cc1objplus", "f951", "lto1", "lto-wrapper", "collect2"),
    banner=r"(?:(?:gcc|g\+\+|\bcc|c\+\+|GNU Fortran)(?:-\d+|\.exe)? \([^()\n]{1,80}\)|^gcc version)"
    r" (\d{1,3}(?:\.\d{1,6}){1,3})",
    cmake_id="GNU",
    sanitizers=("address", "undefined", "thread", "leak"),
)
