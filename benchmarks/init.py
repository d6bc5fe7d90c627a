"""What `lab init` costs beyond a project's own build, on releases from Debian's source pool.

With names, as in `init.py fdupes`, only on those.
"""

import statistics
import sys
import tarfile
import time

from harness import CONTEXT, lab

from labs.inputs.archive import debian_urls
from labs.inputs.download import fetch

# Two with Autotools, then Meson, CMake and Make. Each needs a library.
RELEASES = {
    "jpegoptim_1.4.7.orig.tar.gz": "9d2a13b7c531d122f360209422645206931c74ada76497c4aeb953610f0d70c1",
    "fdupes_2.2.1.orig.tar.xz": "a736a40f407014534e492a36e302b5be690d3846a32c4075865a4a7be8539db4",
    "sshfs-fuse_3.7.3.orig.tar.xz": "cf6852a396397659b7d8b9835c92a1b250dc685dcc8a84ce41a4cc0a13af8bb6",
    "librabbitmq_0.11.0.orig.tar.gz": "437d45e0e35c18cf3e59bcfe5dfe37566547eb121e69fca64b98f5d2c1c2d424",
    "minimap2_2.24+dfsg.orig.tar.xz": "bd8e76cad8e4d4ea19844707bf4f2a825de10372dc6c8ba15426ef9c20854b0f",
}


def unpacked(file, folder):
    with tarfile.open(fetch(CONTEXT, RELEASES[file], file, lambda: debian_urls(CONTEXT, file))) as archive:
        archive.extractall(folder, filter="data")
    return next(folder.iterdir())


def init(source, home):
    began = time.perf_counter()
    done = lab("init", source, home=home)
    if not done["builds"]:
        sys.exit(f"{source.name} does not build: {done['reason']}")
    return time.perf_counter() - began


def own_build(source, home):
    """The steps alone, in a plain run of the finished recipe."""
    return sum(step["seconds"] for step in lab("run", source / "lab.toml", "--until", "build", home=home)["steps"])


def store_with_root(folder):
    """It has Debian 12, its indexes, GCC and CMake, from a project that needs a library which no other does."""
    source = folder / "first"
    source.mkdir()
    (source / "a.c").write_text("#include <yaml.h>\n")
    (source / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.16)\nproject(a C)\nadd_library(a a.c)\n"
    )
    init(source, folder / "warm")
    return folder / "warm"


def main(folder, names):
    warm, extra = store_with_root(folder), []
    for file in (file for file in RELEASES if not names or file.partition("_")[0] in names):
        name = file.partition("_")[0]
        source, empty = unpacked(file, folder / name), folder / f"{name}-store"
        cold = init(source, empty)
        own = own_build(source, empty)
        with_root = init(unpacked(file, folder / f"{name}-again"), warm)
        extra.append((cold - own, with_root - own))
        print(f"{name}: own build {own:.1f} s; lab init {cold:.1f} s, with the root {with_root:.1f} s", flush=True)
    medians = map(statistics.median, zip(*extra, strict=True))
    for title, median, limit in zip(("From an empty store", "With the root"), medians, (60, 20), strict=True):
        print(f"{title}: {median:.1f} s more; at most {limit} s", "holds" if median <= limit else "MISSED")


if __name__ == "__main__":
    with CONTEXT.store.scratch() as scratch:
        main(scratch, sys.argv[1:])
