"""binutils, in a layer of its own so that it stays still while the compiler changes."""

from __future__ import annotations

from pathlib import Path

from labs import guest
from labs.inputs import conda
from labs.model.lock import Entry
from labs.model.plan import FILES_DIR, TOOLS_DIR
from labs.model.platform import Platform
from labs.store.context import Context
from labs.tools import layer_edit
from labs.tools.tool import CondaTool

BINUTILS_DIR = f"{TOOLS_DIR}/binutils"
LTO_PLUGIN = "bfd-plugins/liblto_plugin.so"
"""Where a compiler's environment links its plugin, without which ar and nm see no symbol in an -flto object."""


def binutils_packages(platform: Platform) -> tuple[str, ...]:
    return "binutils", f"binutils_impl_{platform.conda}", f"ld_impl_{platform.conda}"


def add_plain_names(tree: Path, platform: Platform) -> None:
    """conda-forge names each program after its target, as in x86_64-conda-linux-gnu-ar."""
    layer_edit.keep_programs(tree, lambda name: name.startswith(f"{platform.cpu.machine}-"))
    for name in layer_edit.names(tree, "bin"):
        plain = name.partition("-linux-gnu-")[2]
        if plain and plain not in ("cc", "c++") and not (tree / "bin" / plain).is_symlink():
            layer_edit.link(tree, f"bin/{plain}", name)


class Binutils(CondaTool):
    package = "binutils_impl_{}"
    revision = 4
    version_command = "ld --version"
    smoke_test = "echo nop | as -o nop.o; ld -r nop.o -o linked.o; ar cru nop.a linked.o; ranlib nop.a"

    def solve(self, ctx: Context, version: str) -> Entry:
        without = [*conda.sysroot_packages(self.platform), "tzdata"]
        specs = [f"{self.main_package}=={version}"]
        return conda.solve(ctx, f"binutils {version}", specs, without=without, platform=self.platform)

    def finish(self, tree: Path) -> None:
        add_plain_names(tree, self.platform)
        for name in layer_edit.names(tree, "bin"):
            if (
                (plain := name.rpartition("-")[2]) in ("ar", "ranlib")
                and name != plain
                and not (tree / "bin" / name).is_symlink()
            ):
                _make_deterministic(tree, name)
        layer_edit.hide_dependencies(tree)
        layer_edit.link(tree, f"lib/{LTO_PLUGIN}", f"{FILES_DIR}/{LTO_PLUGIN}")


def _make_deterministic(tree: Path, name: str) -> None:
    """Make a program leave times out of static libraries, as Debian's and Ubuntu's do."""
    layer_edit.inside(tree, f"bin/{name}").rename(layer_edit.inside(tree, f"bin/.{name}"))
    script = guest.text("deterministic.sh", PROGRAM=f"{BINUTILS_DIR}/bin/.{name}")
    layer_edit.write(tree, f"bin/{name}", script, 0o755)
