"""CUDA from conda-forge: nvcc, the run time and CCCL, laid out as NVIDIA's own toolkit is."""

from __future__ import annotations

from pathlib import Path

from labs.inputs import conda
from labs.model.lock import Entry
from labs.model.plan import FILES_DIR
from labs.model.recipe import ToolSpec
from labs.store.context import Context
from labs.tools import finishing
from labs.tools.cuda_support import support
from labs.tools.tool import CondaTool, Wiring

_TARGET = "targets/x86_64-linux"
_HOST_DIR = "nvcc-host"


class Cuda(CondaTool):
    package = "cuda-nvcc"
    options = ("host", "components")
    version_command = "nvcc --version | grep release"
    # nvcc cannot compile without a host compiler, and a pair that rejects each other is the user's finding.
    needs_companions = False
    smoke_test = """
printf '.version 7.0\\n.target sm_75\\n.address_size 64\\n.visible .entry hello() { ret; }\\n' > hello.ptx
ptxas -arch=sm_75 hello.ptx -o hello.cubin
test -x "$CUDA_HOME/nvvm/bin/cicc" -a -f "$CUDA_HOME/include/cuda_runtime.h"
"""

    def solve(self, ctx: Context, version: str) -> Entry:
        # cuda-nvcc itself would bring a GCC of its own.
        release = ".".join(version.split(".")[:2])
        specs = [f"cuda-nvcc-impl=={version}", f"cuda-version={release}", *self.spec.components]
        return conda.solve(ctx, f"cuda {version}", specs, wishes=[["+cuda-driver-dev_linux-64"]])

    def locked_version(self) -> str | None:
        return self.entry.version_of("cuda-nvcc-impl")

    @property
    def host(self) -> str:
        return self.spec.host or self.chain.recipe.compiler or "gcc"

    def companions(self) -> dict[str, ToolSpec]:
        newest = getattr(support(self.version), self.host)
        return {self.host: ToolSpec(version=str(newest))}

    def finish(self, tree: Path) -> None:
        finishing.link(tree, "include", f"{_TARGET}/include")
        finishing.link(tree, "lib64", f"{_TARGET}/lib")
        # nvcc runs whichever gcc is first on the PATH that its profile sets.
        profile = finishing.read(tree, "bin/nvcc.profile")
        finishing.write(tree, "bin/nvcc.profile", f"{profile}\nPATH += {FILES_DIR}/{_HOST_DIR}:\n")

    def wiring(self) -> Wiring:
        cc, cxx = self.chain.drivers(self.host)
        return Wiring(
            search={"PATH": (f"{self.target}/bin",), "LD_LIBRARY_PATH": (f"{self.target}/lib64",)},
            env={"CUDA_HOME": self.target, "CUDA_PATH": self.target, "CUDAHOSTCXX": cxx},
            files={
                f"{_HOST_DIR}/{name}": f'#!/bin/bash\nexec {path} "$@"\n'
                for name, path in (("gcc", cc), ("g++", cxx))
            },
        )
