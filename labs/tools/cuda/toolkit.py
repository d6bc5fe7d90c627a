"""CUDA: nvcc, the run time and CCCL, laid out as NVIDIA's own toolkit is, whichever origin they have."""

from __future__ import annotations

import re
from pathlib import Path

from labs import guest
from labs.compilers import NVCC
from labs.inputs import conda
from labs.inputs.archive import debian_mirror
from labs.inputs.locker import DAY, Locker, incomplete
from labs.model.errors import LabError, UsageError, did_you_mean
from labs.model.lock import Entry
from labs.model.plan import FILES_DIR, Layer
from labs.model.platform import LINUX
from labs.model.recipe import Recipe, ToolSpec
from labs.model.versions import matches, nearest, newest_match
from labs.store.context import Context
from labs.store.home import digest
from labs.store.layers import ensure_layer
from labs.tools import layer_edit
from labs.tools.cuda import origins, support
from labs.tools.cuda.origins import COMPONENTS, TARGET_DIR
from labs.tools.environment import ToolEnvironment
from labs.tools.tool import CondaTool, ToolContext
from labs.tools.wrappers import adding, wrapper

_INCLUDE_DIR = "cuda-include"

# Left alone, nvcc runs whichever `gcc` is on PATH, and it goes by that name to tell GCC from Clang.
# It finds the rest of the toolkit from its own name, which a wrapper with no `program` keeps.
_NVCC = wrapper(
    ("name", NVCC.name),
    ("compiler",),
    ("sees", "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"),
    *adding((), *(f"* {option}*" for option in NVCC.host_options)),
    *adding(("-ccbin", "$NVCC_CCBIN"), "*"),
    *adding(("-ccbin", "$CUDAHOSTCXX"), "*"),
)


class Cuda(CondaTool):
    package = "cuda-nvcc"
    options = ("host", "components")
    revision = 6
    version_command = "nvcc --version | grep release"
    # nvcc cannot compile without a host compiler, and a pair that rejects each other is the user's finding.
    needs_companions = False
    smoke_test = guest.text("checks/cuda.sh")

    def __init__(self, name: str, spec: ToolSpec, recipe: Recipe) -> None:
        super().__init__(name, spec, recipe)
        self.host = support.host_of(recipe)
        self.brings_host = self.host not in recipe.toolchain
        names = set(spec.components)
        if self.host == "clang" or "clang" in recipe.toolchain:
            names.add("curand")  # Clang includes one of its headers in every CUDA file
        self.components = sorted(names.union(*(COMPONENTS[name].needs for name in names if name in COMPONENTS)))

    @property
    def wants_c_library(self) -> bool:
        return self.brings_host

    def request(self) -> str:
        return " ".join([f"cuda={self.spec.version}", *(f"+{name}" for name in self.components)])

    def resolve(self, ctx: Context, context: ToolContext, locker: Locker) -> None:
        key = f"{LINUX.conda} {self.request()}"
        self.entry = locker.entry(key, lambda: self._choose(ctx), names=[self.name], fresh_for=DAY)
        self.version = self.locked_version() or ""
        named = origins.named_runfile(self.spec.version)
        if not self.version or not matches(named.version if named else self.spec.version, self.version):
            raise incomplete(key)
        unknown = [name for name in self.components if name not in COMPONENTS]
        if unknown and self.entry.channel != "conda-forge":
            raise UsageError(f"{self} has no component {unknown[0]!r}.", did_you_mean(unknown[0], COMPONENTS))

    def _choose(self, ctx: Context) -> Entry:
        from labs.tools.cuda.debian import debian_entry

        request = self.spec.version
        named = origins.named_runfile(request)
        runfile, older = named or origins.older_runfile(request), origins.older_version(request)
        if not named and older in origins.DEBIAN_VERSIONS and (not runfile or debian_mirror(ctx)):
            return debian_entry(str(older), self.components)
        if runfile:
            return Entry(channel=origins.NVIDIA, files=(runfile,))
        versions = conda.available(ctx, self.package, fresh=True)
        if version := newest_match(request, versions):
            return self.solve(ctx, version)
        raise _not_offered(request.removeprefix("=="), versions)

    def solve(self, ctx: Context, version: str) -> Entry:
        # cuda-nvcc itself would bring a GCC of its own.
        specs = [f"cuda-nvcc-impl=={version}", f"cuda-version={support.release_of(version)}"]
        specs += [COMPONENTS[name].conda if name in COMPONENTS else name for name in self.components]
        wishes = [[f"+cuda-driver-dev_{LINUX.conda}"], ["+cuda-profiler-api"]]
        return conda.solve(ctx, f"cuda {version}", specs, wishes=wishes)

    def locked_version(self) -> str | None:
        name = {origins.NVIDIA: "cuda-runfile", origins.DEBIAN: "libnvvm4"}
        found = self.entry.version_of(name.get(self.entry.channel or "", "cuda-nvcc-impl"))
        return found and found.partition("~")[0]

    def companions(self) -> dict[str, ToolSpec]:
        return {self.host: ToolSpec(version=support.default_host(self.version, self.host))}

    def install(self, ctx: Context, context: ToolContext) -> Layer:
        if self.entry.channel not in (origins.NVIDIA, origins.DEBIAN):
            return super().install(ctx, context)

        def build(tree: Path) -> None:
            from labs.tools.cuda.debian import unpack_packages
            from labs.tools.cuda.runfile import unpack_runfile

            ctx.observer.note(f"Installing {self}")
            if self.entry.channel == origins.DEBIAN:
                unpack_packages(ctx, self.entry, self.components, tree)
            else:
                root, file = context.root.install(ctx, context.builder), self.entry.files[0]
                unpack_runfile(
                    ctx, context.builder, file, self.components, root=root, tree=tree, prefix=self.mount_point
                )
            self.finish(tree)

        key = digest("cuda", self.entry, self.components, self.revision)
        needs = tuple(file.sha256 for file in self.entry.files)
        return ensure_layer(ctx.store, key, self.mount_point, str(self), build, needs)

    def finish(self, tree: Path) -> None:
        if self.entry.channel == "conda-forge":
            _restore_layout(tree)
        layer_edit.link(tree, "include", f"{TARGET_DIR}/include")
        layer_edit.link(tree, "lib64", f"{TARGET_DIR}/lib")
        layer_edit.inside(tree, "bin/nvcc").rename(tree / "bin/nvcc.real")
        layer_edit.write(tree, "bin/nvcc", _NVCC, 0o755)

    def environment(self, context: ToolContext) -> ToolEnvironment:
        libraries = f"{self.mount_point}/lib64"
        search: dict[str, tuple[str, ...]] = {
            "PATH": (f"{self.mount_point}/bin",),
            "LD_LIBRARY_PATH": (libraries,),
            "LIBRARY_PATH": (libraries, f"{libraries}/stubs"),
        }
        files = {}
        if "clang" in context.tools:
            search["CPLUS_INCLUDE_PATH"] = (f"{FILES_DIR}/{_INCLUDE_DIR}",)
            files[f"{_INCLUDE_DIR}/bits/c++config.h"] = guest.text("without_float128.h")
        _, cxx = context.drivers(self.host)
        env = {"CUDA_HOME": self.mount_point, "CUDA_PATH": self.mount_point, "CUDAHOSTCXX": cxx}
        return ToolEnvironment(search=search, env=env, files=files)

    def warnings(self, context: ToolContext) -> list[str]:
        recipe = context.recipe
        settings = [f"{name}={value}" for name, value in recipe.env.items()]
        text = "\n".join([*settings, *(step.run for step in recipe.steps)])
        found = support.architecture_warnings(self.version, text)
        if "clang" in recipe.env.get("CUDACXX", "") and "clang" in context.tools:
            found += support.clang_warnings(self.version, context.tools["clang"].version)
        else:
            found += support.host_warnings(self.version, self.host, context.tools[self.host].version)
        return found + [
            f"The step {step.name!r} compiles for the native GPU, but sees none without gpu = true."
            for step in recipe.steps
            if not step.gpu and support.asks_for_native(step.run)
        ]


def _restore_layout(tree: Path) -> None:
    """conda-forge makes the target's folder pass for the toolkit, where FindCUDA and Clang then miss programs."""
    for name in ("bin", "nvvm"):
        layer_edit.remove(tree, f"{TARGET_DIR}/{name}")
    profile = layer_edit.read(tree, "bin/nvcc.profile").replace("$(_HERE_)/../$(_TARGET_DIR_)", "$(_HERE_)/..")
    profile = re.sub(r"(?<=\$\(TOP\)/)(?=include|lib\b)", f"{TARGET_DIR}/", profile)
    layer_edit.write(tree, "bin/nvcc.profile", profile)
    # These are here for CUDA's own programs. No build may link with them in place of its compiler's.
    for name in ("stdc++", "gcc_s", "gomp", "atomic", "itm", "quadmath"):
        layer_edit.remove(tree, f"lib/lib{name}.so")


def _not_offered(request: str, versions: list[str]) -> LabError:
    near = nearest(request, [*origins.older_versions(), *versions])
    fix = f"Choose one, as in --set cuda={near[0] if len(near) < 3 else near[1]}, or use a mirror that has it."
    if names := [name for name, file in origins.RUNFILES.items() if matches(request, file.version)]:
        fix += f" --set cuda={names[-1]} takes it from NVIDIA's installer."
    return LabError(f"The channel has no cuda {request}. The nearest are {', '.join(near)}.", fix)
