"""Ten times the snapshots, and ten times the files, should take no more than ten times as long."""

import os
import shutil
import time

from harness import CONTEXT, LAB, call, in_turn, lab, recipe, report
from msgspec.structs import replace

from labs.store import runs
from labs.store.home import Store


def store_with(folder, count, model):
    store = Store(folder / f"home-{count}")
    for _ in range(count):
        with store.scratch() as scratch:
            shutil.copytree(runs.run_folder(CONTEXT.store, model), scratch / "run")
            (scratch / "run/snapshot.json").unlink()
            runs.save_run(store, replace(model, id=os.urandom(6).hex()), scratch / "run")
    store.close()
    return store.home


def source_with(folder, count):
    for number in range(count):
        file = folder / f"source-{count}/{number // 100}/{number}.c"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"int value_{number};\n" * 60)
    return recipe(folder, f"[source]\npath = 'source-{count}'", name=f"{count}.toml")


def main(folder):
    model = runs.find_run(CONTEXT.store, lab("run", "zfp")["id"])
    homes = [store_with(folder, count, model) for count in (10_000, 1_000)]
    for command in (["runs"], ["show", "last"]):
        times = in_turn(3, *(lambda home=home, command=command: lab(*command, home=home) for home in homes))
        report(f"{command[0]} with 10,000 snapshots, against 1,000", *times, 10)
    recipes = [source_with(folder, count) for count in (100_000, 10_000)]
    time.sleep(3)  # files as new as these are hashed every time
    for title, rounds in (("First run", 1), ("Unchanged run", 3)):
        times = in_turn(rounds, *(lambda file=file: lab("run", file) for file in recipes))
        report(f"{title} on 100,000 files, against 10,000", *times, 10)
    shell = (LAB, "shell", recipes[0], "--patch", folder / "edit.patch", "-c", "echo edit >>1/100.c")
    names = (f"copy-{number}" for number in range(3))
    times = in_turn(3, lambda: call(*shell), lambda: call("cp", "-r", "source-100000", next(names), cwd=folder))
    report("shell --patch on 100,000 files, against cp -r", *times, 2)
    copies = [f"cp -r source-{count} copy; rm -r copy" for count in (100_000, 10_000)]
    times = in_turn(3, *(lambda copy=copy: call("sh", "-ec", copy, cwd=folder) for copy in copies))
    report("The file system alone: cp and rm of the same", *times, 10)


if __name__ == "__main__":
    with CONTEXT.store.scratch() as scratch:
        main(scratch)
