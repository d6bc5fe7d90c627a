"""AMD's compiler for HIP."""

from labs.compilers.description import Compiler

HIPCC = Compiler(
    name="hipcc", drivers={"c++": "hipcc"}, banner=r"HIP version: (\d{1,3}\.\d{1,3})", marks_toolkit=True
)
