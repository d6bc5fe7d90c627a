"""What the benchmarks share: timing two things in turn, and printing their ratio."""

import compileall
import functools
import json
import os
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import docker

import labs
from labs.inputs.conda import host_program
from labs.store.context import Context
from labs.store.home import Store, default_home

LAB = str(Path(sys.executable).with_name("lab"))
CONTEXT = Context(store=Store(default_home()))

compileall.compile_dir(Path(labs.__file__).parent, quiet=2)  # as an installed lab is


def call(*command, status=0, env=None, cwd=None):
    done = subprocess.run(
        list(map(str, command)), env={**os.environ, **(env or {})}, cwd=cwd, capture_output=True, text=True
    )
    if status is not None and done.returncode != status:
        sys.exit(f"{command} exited {done.returncode}:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done


def lab(*arguments, home=None, **options):
    return json.loads(call(LAB, *arguments, "--json", env=home and {"LAB_HOME": str(home)}, **options).stdout)


def program(name):
    return host_program(CONTEXT, name, name)


def recipe(folder, head="", script="true", name="recipe.toml"):
    (folder / name).write_text(f"{head}\n[[step]]\nrun = {json.dumps(script)}\n")
    return folder / name


def seconds(work):
    os.sync()  # or each would pay for writing out what the one before it left
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def in_turn(rounds, *works):
    """The median seconds of each. They take turns, so that a busy moment falls on all alike."""
    timed = list(zip(*([seconds(work) for work in works] for _ in range(rounds)), strict=True))
    if rounds > 1:
        print("  ranges:", ", ".join(f"{min(times):.3f} to {max(times):.3f} s" for times in timed))
    return [statistics.median(times) for times in timed]


def report(title, ours, theirs, at_most, unit="s"):
    verdict = "holds" if ours / theirs <= at_most else "MISSED"
    print(f"{title}: {ours:.3f} / {theirs:.3f} {unit} = {ours / theirs:.2f}x; at most {at_most:.3g}x {verdict}")


@functools.cache
def plain_image():
    """lab's default root as an ordinary image, for the baselines: it takes no registry."""
    from labs.inputs.locker import Locker
    from labs.model.lock import EMPTY_LOCK
    from labs.tools.roots.root import PackageRoot

    root = PackageRoot()
    root.resolve(CONTEXT, Locker(CONTEXT, EMPTY_LOCK), None)
    with tempfile.TemporaryFile() as file:
        with tarfile.open(fileobj=file, mode="w") as archive:
            for layer in root.install(CONTEXT, None):
                archive.add(layer.path, f".{layer.mount_point}")
        file.seek(0)
        docker.from_env().api.import_image_from_data(file, repository="lab-benchmark")
    return "lab-benchmark"
