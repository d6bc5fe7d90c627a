"""A one-line edit under `lab run --incremental`, against the same ninja with no container."""

import itertools
import os
import time

from harness import CONTEXT, call, in_turn, lab, program

RECIPE = """
[source]
path = "{source}"
[toolchain]
gcc = "13"
cmake = "*"
ninja = "*"
[[step]]
name = "configure"
run = "cmake -B build -G Ninja"
[[step]]
name = "build"
run = "ninja -C build"
"""


def project(folder, compiled, others):
    """A git repository with a library of `compiled` files, and `others` that the build does not read."""
    source = folder / f"source-{others}"
    for number in range(compiled + others):
        file = source / ("lib" if number < compiled else f"other/{number // 100}") / f"{number}.c"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"int value_{number}(void) {{ return {number}; }}\n")
    (source / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.16)\nproject(p C)\n"
        "file(GLOB all lib/*.c)\nadd_library(p SHARED ${all})\n"
    )
    time.sleep(3)  # git and lab both read a file again while it is as new as their record of it
    identity = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid", "-c", "gc.auto=0")
    for command in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "all"]):
        call("git", *command, cwd=source)
    return source


def compare(folder, title, others, at_most):
    source, ninja = project(folder, 200, others), program("ninja")
    recipe, build = folder / f"{source.name}.toml", folder / f"build-{others}"
    recipe.write_text(RECIPE.format(source=source.name))
    call(program("cmake"), "-S", source, "-B", build, "-G", "Ninja", f"-DCMAKE_MAKE_PROGRAM={ninja}")
    numbers = itertools.count()

    def edited(work):
        (source / "lib/0.c").write_text(f"int value_0(void) {{ return {next(numbers)}; }}\n")
        work()

    works = (lambda: lab("run", recipe, "--incremental"), lambda: call(ninja, "-C", build))
    for work in works * 2:
        edited(work)
    # No person edits within the second in which the last run ended. lab would wait for the next one.
    _, ours, theirs = in_turn(7, lambda: time.sleep(1), *(lambda work=work: edited(work) for work in works))
    limit = at_most(theirs)
    print(
        f"{title}: {ours:.3f} s, ninja {theirs:.3f} s; at most {limit:.3f} s",
        "holds" if ours <= limit else "MISSED",
    )


def main(folder):
    """The baseline uses the host's own C compiler."""
    compare(folder, "A one-line edit", 0, lambda ninja: ninja + 0.5)
    count = int(os.environ.get("FILES", "100000"))
    compare(folder, f"The same on {count:,} source files", count, lambda _: 3)


if __name__ == "__main__":
    with CONTEXT.store.scratch() as scratch:
        main(scratch)
