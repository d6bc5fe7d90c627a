"""Clang from conda-forge, paired with a libstdc++ that it can use."""

from __future__ import annotations

import re
from pathlib import Path

from labs.compilers import DRIVERS
from labs.inputs import conda
from labs.model.lock import Entry
from labs.model.plan import FILES_DIR
from labs.model.recipe import Recipe, ToolSpec
from labs.model.versions import major
from labs.store.context import Context
from labs.tools import layer_edit
from labs.tools.binutils import BINUTILS_DIR, binutils_packages
from labs.tools.compiler import PACKAGES_DIR, RUNTIME_DIR, hello_world
from labs.tools.environment import BIN_DIR, ToolEnvironment
from labs.tools.gcc import Gcc
from labs.tools.gcc_specs import link_path
from labs.tools.libcxx import LIBCXX, Libcxx
from labs.tools.tool import CondaTool, ToolContext
from labs.tools.wrappers import adding, wrapper


def default_stdlib(clang_version: str, with_cuda: bool) -> str:
    """The newest libstdc++ series whose headers this Clang reads. In CUDA code, 12's trip on __noinline__."""
    number = major(clang_version)
    if number < 11:
        return "9"
    return "11" if number < 16 or with_cuda else "13" if number < 19 else "14"


def stdlib_of(recipe: Recipe) -> str | None:
    """Clang's `stdlib`. A recipe that passes -stdlib=libc++ and brings no libc++ of its own means that one."""
    spec = recipe.tools.get("clang", ToolSpec())
    has_own = any(name.startswith(("libcxx", LIBCXX)) for name in (*recipe.tools, *recipe.container.apt))
    return spec.stdlib or (LIBCXX if recipe.mentions(f"-stdlib={LIBCXX}") and not has_own else None)


class Clang(CondaTool):
    package = "clangxx"
    options = ("stdlib", "sysroot", "components")
    version_command = "clang --version"
    smoke_test = hello_world("clang", "clang++")

    def __init__(self, name: str, spec: ToolSpec, recipe: Recipe) -> None:
        super().__init__(name, spec, recipe)
        self.with_cuda = "cuda" in recipe.toolchain
        self.stdlib = stdlib_of(recipe)

    @property
    def wants_c_library(self) -> bool:
        return not self.spec.sysroot

    @property
    def _for_cuda(self) -> list[str]:
        """The packages for CUDA. From 20 on, Clang links it with clang-linker-wrapper, which is packaged apart."""
        is_older = 0 <= major(self.spec.version) < 20
        return [] if is_older or not self.with_cuda else ["clang-tools"]

    def request(self) -> str:
        return " ".join([super().request(), *(f"+{name}" for name in self._for_cuda)])

    def solve(self, ctx: Context, version: str) -> Entry:
        specs = [f"{name}=={version}" for name in (self.package, *self.spec.components, *self._for_cuda)]
        run_times = [[f"+compiler-rt=={version}"], ["+llvm-openmp"], [f"llvm-openmp=={version}"]]
        platform = self.platform
        in_other_layers = (
            *binutils_packages(platform),
            *(f"{name}_{platform.conda}" for name in ("gcc_impl", "libgcc-devel", "libstdcxx-devel")),
            *(*conda.sysroot_packages(platform), "libsanitizer", "tzdata"),
        )
        return conda.solve(
            ctx, f"clang {version}", specs, wishes=run_times, without=in_other_layers, platform=platform
        )

    def companions(self) -> dict[str, ToolSpec]:
        stdlib, found = self.stdlib or "", {"binutils": ToolSpec()}
        if stdlib.startswith(LIBCXX):
            found["libcxx"] = ToolSpec(version=stdlib.removeprefix(LIBCXX).lstrip("-") or str(major(self.version)))
            stdlib = ""  # it still takes its start files and libgcc from a GCC
        elif stdlib.startswith("libstdc++"):
            stdlib = stdlib.removeprefix("libstdc++").lstrip("-")
        version = stdlib or default_stdlib(self.version, self.with_cuda)
        return {**found, "libstdcxx": ToolSpec(version=version, sysroot=self.spec.sysroot)}

    def finish(self, tree: Path) -> None:
        wanted = re.compile(r"(clang|llvm-|lld|ld\.lld|ld64\.lld|wasm-ld|git-clang|run-clang|scan-)(?!.*\.cfg$)")
        layer_edit.keep_programs(tree, wanted.match)
        for name in layer_edit.names(tree, "include"):
            if name not in ("c++", "clang", "clang-c") and not name.startswith("omp"):
                layer_edit.remove(tree, f"include/{name}")
        for folder in ("lib/cmake", "lib/pkgconfig", "lib/gcc"):
            layer_edit.remove(tree, folder)

    def program(self, name: str) -> str:
        return f"{BIN_DIR}/{name}"

    def environment(self, context: ToolContext) -> ToolEnvironment:
        stdlib = context.tools["libstdcxx"]
        assert isinstance(stdlib, Gcc)
        libraries = (RUNTIME_DIR, f"{stdlib.mount_point}/lib", f"{PACKAGES_DIR}/lib", f"{self.mount_point}/lib")
        # On a root, the other libraries in those folders would shadow its own.
        run_path = (RUNTIME_DIR,) if stdlib.on_root else libraries
        options = [
            f"--target={stdlib.triple}",
            f"--gcc-toolchain={stdlib.mount_point}",
            f"--sysroot={stdlib.sysroot}",
            f"-B{BINUTILS_DIR}/bin",
            *(f"-L{folder}" for folder in (libraries[:2] if stdlib.on_root else libraries)),
            *(f"-Wl,-rpath,{folder}" for folder in run_path),
            f"-Wl,-rpath-link,{':'.join(link_path(self.platform) if stdlib.on_root else libraries)}",
        ]
        if isinstance(libcxx := context.tools.get("libcxx"), Libcxx):
            options = [*libcxx.clang_options, *options]
        # glibc's start-up code crashes in a static PIE that has a run path.
        static = [option for option in options if not option.startswith("-Wl,-rpath,")]
        # With an option for the linker, precompiling a header would be a link too.
        header = [option for option in options if not option.startswith("-Wl,")]
        kinds = {"": options, "-static": static, "-header": header}
        files = {f"clang{kind}.cfg": "\n".join(lines) + "\n" for kind, lines in kinds.items()}
        if stdlib.on_root:
            files["clang-32.cfg"] = (
                f"--target={self.platform.multiarch} --sysroot=/ --gcc-toolchain=/usr -B{BINUTILS_DIR}/bin\n"
            )
        for name in DRIVERS["clang"]:
            program = ("program", f"{self.mount_point}/bin/{name}")
            files[f"bin/{name}"] = wrapper(program, *_pairing(self.platform.cpu.machine, stdlib.on_root))
        return ToolEnvironment(search={"PATH": (BIN_DIR, f"{self.mount_point}/bin")}, files=files)


def _pairing(cpu: str, has_32_bits: bool) -> list[tuple[str, ...]]:
    """Which configuration file each command gets. Clang never warns that an option from one is unused.

    There is none for -cc1, for another target, and for a bare -v, which linker options would turn into a link.
    """
    kinds = ("", "-static", "-32", "-header")
    usual, static, small, header = (("--config", f"{FILES_DIR}/clang{kind}.cfg") for kind in kinds)
    own_target = (f"* --target={cpu}*-linux*", f"* -target {cpu}*-linux*")
    return [
        *adding((), " -v ", " -cc1*", "* --driver-mode=cl *"),
        *adding(static, *(f"{each} -static-pie *" for each in own_target)),
        *adding(static, *(f"* -static-pie{each}" for each in own_target)),
        *adding(usual, *own_target),
        *adding((), "* --target=*", "* -target *"),
        # conda-forge's GCC has no 32-bit libraries to pair with. The root's may.
        *(adding(small, "* -m32 *") if has_32_bits else ()),
        *adding(header, *(f"* -x{gap}{language}-header *" for gap in ("", " ") for language in ("c", "c++"))),
        *adding(header, *(p for end in (".h", ".hpp") for p in (f"*{end} -o *.[gp]ch ", f"*.[gp]ch *{end} "))),
        *adding(static, "* -static-pie *"),
        *adding(usual, "*"),
    ]
