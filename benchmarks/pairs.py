"""lab against doing the same by hand. Name the pairs to run, as in `pairs.py warm zfp`, or none for all."""

import itertools
import os
import shutil
import sys
import tempfile
from pathlib import Path

from harness import CONTEXT, LAB, call, in_turn, lab, plain_image, program, recipe, report

from labs import Lab
from labs.jobs.loading import load_job

TOOLS = "[toolchain]\ngcc = '11.4'\ncmake = '3.29'\nninja = '*'"
SAME_TOOLS = {"gxx_impl_linux-64": "11.4.*", "sysroot_linux-64": "2.28.*", "cmake": "3.29.*", "ninja": "*"}
SAME_BASE = "bubblewrap bash coreutils diffutils findutils gawk grep gzip make patch sed tar which"
# Gnulib gives it a long configure script.
LIBPIPELINE = """[source]
debian = "libpipeline_1.5.7.orig.tar.gz"
sha256 = "b8b45194989022a79ec1317f64a2a75b1551b2a55bea06f67704cb2a2e4690b0"
"""
ROUNDS = 5


def start(folder):
    commands = ("--version", "--help", "runs")
    env = {"LAB_HOME": str(folder / "home")}
    version, usage, runs = in_turn(20, *(lambda word=word: call(LAB, word, env=env) for word in commands))
    report("lab --version, against lab runs", version, runs, 1)
    report("lab --help, against lab runs", usage, runs, 1)


def warm(folder):
    empty, image, api = recipe(folder), plain_image(), Lab()
    api.run(empty)
    works = (lambda: call(LAB, "run", empty), lambda: api.run(empty))
    command, method, theirs = in_turn(30, *works, lambda: call("docker", "run", "--rm", image, "/bin/true"))
    report("Warm run of an empty step, against docker run", command, theirs, 0.6)
    report("The same through the API", method, theirs, 0.6)


def warm_docker(folder):
    command, image = ("run", recipe(folder), "--engine", "docker"), plain_image()
    lab(*command)
    times = in_turn(20, lambda: call(LAB, *command), lambda: call("docker", "run", "--rm", image, "/bin/true"))
    report("Warm run of an empty step with --engine docker, against docker run", *times, 2)


def pixi_install(folder, with_base=False):
    """From an empty cache. A cold lab also installs a base system and bubblewrap, which `with_base` adds."""
    place = Path(tempfile.mkdtemp(dir=folder))
    head = "[workspace]\nchannels = ['conda-forge']\nplatforms = ['linux-64']\n[dependencies]\n"
    (place / "pixi.toml").write_text(head + "".join(f"{name} = '{spec}'\n" for name, spec in SAME_TOOLS.items()))
    if with_base:
        with open(place / "pixi.toml", "a") as file:
            file.write("[environments]\nbase = { features = ['base'], no-default-feature = true }\n")
            file.write("[feature.base.dependencies]\nsysroot_linux-64 = '2.39.*'\n")
            file.writelines(f"{name} = '*'\n" for name in SAME_BASE.split())
    call(program("pixi"), "install", "--all", cwd=place, env={"PIXI_CACHE_DIR": str(place / "cache")})
    return place / ".pixi/envs/default"


def cold(folder):
    program("pixi")

    def ours():
        place = Path(tempfile.mkdtemp(dir=folder))
        lab("run", recipe(place, TOOLS), home=place / "home")

    mine, tools, both = in_turn(3, ours, lambda: pixi_install(folder), lambda: pixi_install(folder, True))
    report("Cold set-up, against pixi install of the tools", mine, tools, 1.2)
    report("Cold set-up, against pixi install of the tools and the base system", mine, both, 1.2)


def against_no_container(folder, title, reference):
    lab("show", lab("run", reference)["id"], "--extract", folder / "project")
    prefix, steps, numbers = pixi_install(folder), load_job(str(reference)).recipe.steps, itertools.count()
    compilers = {name: f"x86_64-conda-linux-gnu-{driver}" for name, driver in (("CC", "gcc"), ("CXX", "g++"))}
    env = {"PATH": f"{prefix}/bin:{os.environ['PATH']}", "LDFLAGS": f"-Wl,-rpath-link,{prefix}/lib", **compilers}
    for number in range(ROUNDS):
        shutil.copytree(folder / "project/source", folder / f"copy-{number}", symlinks=True)

    def by_hand():
        source = folder / f"copy-{next(numbers)}"
        for step in steps:
            call("bash", "-ec", step.run, cwd=source, env=env)

    report(f"{title}, against no container", *in_turn(ROUNDS, lambda: lab("run", reference), by_hand), 1.03)


def zfp(folder):
    against_no_container(folder, "Warm zfp build and test", "zfp")


def configure(folder):
    project = recipe(folder, f"{LIBPIPELINE}{TOOLS}", "./configure && make -j$(nproc)")
    against_no_container(folder, "Warm configure and build of libpipeline", project)


if __name__ == "__main__":
    pairs = {pair.__name__: pair for pair in (start, warm, warm_docker, zfp, configure, cold)}
    for name in sys.argv[1:] or pairs:
        with CONTEXT.store.scratch() as scratch:
            pairs[name](scratch)
    call("docker", "rmi", "lab-benchmark", status=None)
