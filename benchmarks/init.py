"""What `lab init` costs beyond one build and test of a project, on releases from Debian's source pool.

With two or more names, as in `init.py fdupes minimap2`, only on those.
"""

import sys
import tarfile

from harness import CONTEXT, lab, report

from labs.inputs.archive import debian_urls
from labs.inputs.download import fetch
from labs.store import runs
from labs.store.home import Store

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


def steps_of_runs(home):
    """The time of all steps of all runs in a store, which leaves out installing packages."""
    return sum(step.seconds for run in runs.readable_runs(Store(home)) for step in run.steps)


def main(folder, names):
    home = folder / "home"
    for file in (file for file in RELEASES if not names or file.partition("_")[0] in names):
        source, before = unpacked(file, folder / file), steps_of_runs(home)
        if not (done := lab("init", source, home=home, status=None))["builds"]:
            sys.exit(f"{source.name} does not build: {done['reason']}")
        tries = steps_of_runs(home) - before
        own = sum(step["seconds"] for step in lab("run", source / "lab.toml", home=home, status=None)["steps"])
        report(f"{file}: the steps of all tries, against those of one run", tries, own, 1.5)


if __name__ == "__main__":
    with CONTEXT.store.scratch() as scratch:
        main(scratch, sys.argv[1:])
