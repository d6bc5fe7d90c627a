"""Intel's oneAPI compilers, and its classic ones."""

from labs.compilers.description import Compiler

INTEL = Compiler(
    name="intel",
    drivers={"c": "icx", "c++": "icpx", "fortran": "ifx"},
    other_drivers=("icc", "icpc", "ifort"),
    banner=r"(?:oneAPI DPC\+\+/C\+\+ Compiler|\((?:ICC|IFX|IFORT)\)) (\d{1,4}(?:\.\d{1,6}){1,2})",
    cmake_id="IntelLLVM",
)
