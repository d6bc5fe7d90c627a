"""Running a root whose processor is not the host's, with no privilege and no change to the host.

PRoot follows the step with ptrace, and hands each foreign program to QEMU as it starts. Like bubblewrap, these
belong to the engine: no recipe, lock or bundle has a say in which files they are made of.
"""

from __future__ import annotations

from pathlib import Path

from labs import guest as guest_files
from labs.model.distros import DISTROS
from labs.model.plan import EMULATOR_DIR, Layer
from labs.model.platform import Cpu, Platform
from labs.store.context import Context
from labs.store.home import digest
from labs.store.layers import ensure_layer
from labs.store.parallel import in_parallel
from labs.tools import layer_edit

INSTALLER_DIR = f"{EMULATOR_DIR}/installer"
"""For the start of dpkg's PATH."""

_FROM, _REVISION = DISTROS["debian:12"], 3
_NATIVE = ("bash-static", "busybox-static", "libstdc++6")
_EMULATING = ("proot", "qemu-user-static", "dpkg", "coreutils")
_FOR_INSTALLING = ("usr/bin/dpkg-deb", "usr/bin/dpkg-split", "bin/tar", "bin/rm")
"""dpkg starts each of these for every package, and any processor's will do."""
# QEMU's default arm64 processor authenticates pointers, which is slow to emulate.
_MODELS = {Cpu.ARM64: " -cpu neoverse-n1"}


def emulator_layers(ctx: Context, host: Cpu, guest: Cpu) -> tuple[Layer, ...]:
    """The layers that emulate a processor. Empty where the host is of the guest's kind."""
    if host is guest:
        return ()
    is_compatible = (host, guest) == (Cpu.AMD64, Cpu.I386)

    def build(tree: Path) -> None:
        ctx.observer.note(f"Installing what runs {guest.debian} programs here")
        _unpack(ctx, host, (*_NATIVE, *(() if is_compatible else _EMULATING)), f"qemu-{guest.qemu}-static", tree)
        libraries = [f"{EMULATOR_DIR}{top}/lib/{Platform('linux', host).multiarch}" for top in ("", "/usr")]
        loader = f"{libraries[0]}/{Path(host.loader).name} --inhibit-cache --library-path {':'.join(libraries)}"
        qemu = f"{EMULATOR_DIR}/usr/bin/qemu-{guest.qemu}-static{_MODELS.get(guest, '')}"
        scripts = {
            f"installer/{Path(path).name}": f'exec {loader} {EMULATOR_DIR}/{path} "$@"' for path in _FOR_INSTALLING
        }
        scripts["run"] = guest_files.code(
            "roots/emulate.sh", PROOT=f"{loader} {EMULATOR_DIR}/usr/bin/proot -v -1", QEMU=qemu
        )
        for path, script in ({"run": 'exec /usr/bin/setarch i686 "$@"'} if is_compatible else scripts).items():
            layer_edit.write(tree, path, f"#!{EMULATOR_DIR}/bin/bash -p\n{script}\n", 0o755)
        layer_edit.link(tree, "bin/bash", "bash-static")
        layer_edit.link(tree, "bin/chmod", "busybox")  # these must run with no loader
        layer_edit.link(tree, "usr/bin/env", "../../bin/busybox")

    key = digest("emulator", host.name, guest.name, _REVISION)
    return (ensure_layer(ctx.store, key, EMULATOR_DIR, f"the {guest.debian} emulator", build),)


def _unpack(ctx: Context, host: Cpu, names: tuple[str, ...], qemu: str, tree: Path) -> None:
    from labs.inputs.distro_archive import DistroArchive, locked_file
    from labs.store.unpack import unpack

    archive = DistroArchive(ctx, _FROM, host)
    packages = [locked_file(package) for package in archive.index().solve(names)]
    with ctx.store.scratch() as scratch:
        in_parallel(ctx, lambda file: unpack(archive.fetch(file), scratch / file.name), packages)
        for file in packages:
            layer_edit.merge(scratch / file.name, tree)
    layer_edit.remove(tree, "usr/share")
    for name in layer_edit.names(tree, "usr/bin"):
        if name.startswith("qemu-") and name != qemu:
            layer_edit.remove(tree, f"usr/bin/{name}")


def admit_amd64_programs(tree: Path) -> None:
    """Let the root of another processor run the x86-64 builds of CMake, ccache and the like, unemulated."""
    multiarch = Platform("linux", Cpu.AMD64).multiarch
    loader = Path(Cpu.AMD64.loader).name
    layer_edit.link(tree, "lib64", "usr/lib64")
    layer_edit.link(tree, f"usr/lib64/{loader}", f"{EMULATOR_DIR}/lib/{multiarch}/{loader}")
    layer_edit.link(tree, f"usr/lib/{multiarch}", f"{EMULATOR_DIR}/lib/{multiarch}")
