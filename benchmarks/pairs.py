"""lab against doing the same by hand. Name the pairs to run, as in `pairs.py warm zfp`, or none for all."""

import os
import shutil
import ssl
import sys
import tempfile
from pathlib import Path

from harness import CONTEXT, LAB, call, in_turn, lab, plain_image, program, recipe, report

from labs import Lab
from labs.jobs.loading import load_job
from labs.store.folders import remove_tree
from labs.store.inventory import Usage

TOOLS = "[toolchain]\ngcc = '11.4'\ncmake = '3.29'\nninja = '*'"
SAME_TOOLS = {"gxx_impl_linux-64": "11.4.*", "sysroot_linux-64": "2.28.*", "cmake": "3.29.*", "ninja": "*"}
SAME_BASE = "bubblewrap bash coreutils diffutils findutils gawk grep gzip make patch sed tar which"
# From GCC 14 on, calling an undeclared function is an error.
BREAKS_IN_14 = "echo 'int main(void) { return undeclared(); }' > a.c; $CC -c a.c"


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


def zfp_source(folder):
    lab("show", lab("run", "zfp")["id"], "--extract", folder / "zfp")
    return folder / "zfp/source"


def zfp(folder):
    source, prefix = zfp_source(folder), pixi_install(folder)
    compilers = {name: f"x86_64-conda-linux-gnu-{driver}" for name, driver in (("CC", "gcc"), ("CXX", "g++"))}
    env = {"PATH": f"{prefix}/bin:{os.environ['PATH']}", "LDFLAGS": f"-Wl,-rpath-link,{prefix}/lib", **compilers}

    def by_hand():
        remove_tree(source / "build")
        for step in load_job("zfp").recipe.steps:
            call("bash", "-ec", step.run, cwd=source, env=env)

    report("Warm zfp build and test, against no container", *in_turn(5, lambda: lab("run", "zfp"), by_hand), 1.03)


def bisect(folder):
    """The script halves the same list, and builds an image only for each version that it tries."""
    versions, context = lab("versions", "gcc")["versions"], folder / "image"
    shutil.copytree(Path(program("micromamba")).parents[1], context / "mamba", symlinks=True)
    shutil.copy(ssl.get_default_verify_paths().cafile, context / "ca.pem")
    (context / "Dockerfile").write_text(
        f"FROM {plain_image()}\nCOPY mamba /mamba\nCOPY ca.pem /ca.pem\n"
        "RUN echo 'hosts: files dns' > /etc/nsswitch.conf\nARG VERSION\n"
        "RUN /mamba/bin/micromamba create -y -p /gcc -c conda-forge --ssl-verify /ca.pem "
        "gxx_impl_linux-64==$VERSION\n"
    )
    answers, images = [], []

    def passes(version):
        images.append(f"lab-benchmark:{version}")
        call("docker", "build", "--network=host", f"--build-arg=VERSION={version}", "-t", images[-1], context)
        script = f"CC=$(ls /gcc/bin/*-gcc | head -n 1); {BREAKS_IN_14}"
        return call("docker", "run", "--rm", images[-1], "bash", "-c", script, status=None).returncode == 0

    def by_hand():
        good, bad = 0, len(versions) - 1
        assert passes(versions[good]) and not passes(versions[bad])
        while bad - good > 1:
            middle = (good + bad) // 2
            good, bad = (middle, bad) if passes(versions[middle]) else (good, middle)
        answers.append(versions[bad])

    def ours():
        ends = ("--good", versions[0], "--bad", versions[-1])
        broken = recipe(folder, "[toolchain]\ngcc = '*'", BREAKS_IN_14)
        answers.append(lab("bisect", broken, "gcc", *ends, home=folder / "home")["first_bad"])

    try:
        report("Cold bisect of GCC, against an image per version", *in_turn(1, ours, by_hand), 0.2)
    finally:
        call("docker", "rmi", *images, status=None)
    assert answers[0] == answers[1], answers


def disk(folder):
    home = folder / "home"
    lab("matrix", recipe(folder, "[toolchain]\ngcc = '*'"), "gcc=all", home=home, status=None)
    layers = sum(int(call("du", "-sk", layer).stdout.split()[0]) for layer in (home / "layers").iterdir())
    report(
        "Store after a GCC sweep, against its layers' sum",
        Usage([home]).total / 2**30,
        layers / 2**20,
        1,
        "GiB",
    )
    report(
        "After gc --max-size 2G, against that",
        lab("gc", "--max-size", "2G", home=home)["size"] / 2**30,
        2,
        1,
        "GiB",
    )


if __name__ == "__main__":
    pairs = {pair.__name__: pair for pair in (start, warm, warm_docker, zfp, cold, bisect, disk)}
    for name in sys.argv[1:] or pairs:
        with CONTEXT.store.scratch() as scratch:
            pairs[name](scratch)
    call("docker", "rmi", "lab-benchmark", status=None)
