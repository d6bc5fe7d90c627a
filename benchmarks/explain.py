"""Speed and peak memory of reading large logs: `python benchmarks/explain.py [--megabytes 1000] [KIND...]`.

Each log is generated, written to a temporary file and read by a new process. The time is that
process's CPU time, start-up included, so that other load on the machine distorts it less.
"""

from __future__ import annotations

import argparse
import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

READ = "import sys, pathlib; from labs.diagnostics.reader import read_log; read_log(pathlib.Path(sys.argv[1]))"
MEMORY_TARGET_MB = 150


def diagnostic(n: int, severity: str, message: str) -> str:
    line = n % 900 + 1
    return (
        f"In file included from /src/lib/part{n % 97}/unit{n}.cpp:12:\n"
        f"/src/include/project/header{n % 211}.h:{line}:15: {severity}: {message}\n"
        f"{line:5} |   return lookup(table, key{n % 13});\n"
        "      |          ^~~~~~\n"
    )


def usual(n: int) -> str:
    """A verbose build, with a warning for every twentieth file."""
    unit = f"lib/part{n % 97}/unit{n}.cpp"
    text = (
        f"[{n % 100:3}%] Building CXX object CMakeFiles/project.dir/{unit}.o\n"
        f"/usr/bin/c++ -DNDEBUG -I/src/include -O2 -Wall -Werror -std=c++17 "
        f"-o CMakeFiles/project.dir/{unit}.o -c /src/{unit}\n"
    )
    return text + ("" if n % 20 else diagnostic(n, "warning", f"unused variable 'v{n % 300}' [-Wunused-variable]"))


def from_ci(n: int) -> str:
    """The usual log with a timestamp, colour and CRLF on every line."""
    stamp = f"2024-05-01T10:{n % 60:02}:07.1234567Z"
    return "".join(f"{stamp} \x1b[32m{line}\x1b[0m\r\n" for line in usual(n).splitlines())


def dense(n: int) -> str:
    """Nothing but errors: 200 different ones, at places that vary."""
    return diagnostic(n, "error", f"'name{n % 200}' was not declared in this scope")


def dense_msvc(n: int) -> str:
    """One MSBuild error on every line."""
    return (
        f"2>C:\\src\\lib\\unit{n}.cpp({n % 900},15): error C2065: 'name{n % 200}': undeclared identifier "
        "[C:\\src\\build\\project.vcxproj]\r\n"
    )


def distinct(n: int) -> str:
    """One error on every line, and no two alike."""
    return f"/src/lib/unit{n}.cpp:{n % 900}:15: error: 'name{n}' was not declared in this scope\n"


def distinct_link(n: int) -> str:
    """The same from the linker."""
    return f"/usr/bin/ld: unit{n}.cpp:(.text+0x{n:x}): undefined reference to `project::function{n}(int)'\n"


def one_line(n: int) -> str:
    """A line that never ends."""
    return f"step {n} of many, no error so far ... "


def binary(n: int) -> bytes:
    """Random bytes."""
    return random.Random(n).randbytes(1 << 14)


# Each kind with its target in MB/s. Those without one are there for the memory target.
KINDS: dict[str, tuple[Callable[[int], str | bytes], int | None]] = {
    "usual": (usual, 50),
    "from-ci": (from_ci, 50),
    "dense": (dense, 25),
    "dense-msvc": (dense_msvc, 25),
    "distinct": (distinct, 25),
    "distinct-link": (distinct_link, 25),
    "one-line": (one_line, None),
    "binary": (binary, None),
}


def write(log: Path, piece: Callable[[int], str | bytes], size: int) -> None:
    with log.open("wb") as out:
        written = n = 0
        while written < size:
            text = piece(n)
            written += out.write(text.encode() if isinstance(text, str) else text)
            n += 1


def measure(log: Path) -> tuple[float, float]:
    """CPU seconds and peak resident megabytes."""
    child = subprocess.Popen([sys.executable, "-c", READ, log])
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"reading {log} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=200)
    parser.add_argument("kinds", nargs="*", metavar="KIND", default=list(KINDS), help=", ".join(KINDS))
    options = parser.parse_args()
    print(f"{'log':14}{'MB/s':>6}{'target':>8}{'peak MB':>9}   ({options.megabytes} MB each)")
    with tempfile.TemporaryDirectory() as folder:
        for kind in options.kinds:
            piece, target = KINDS[kind]
            log = Path(folder, "build.log")
            write(log, piece, options.megabytes * 10**6)
            seconds, peak = measure(log)
            speed = options.megabytes / seconds
            missed = speed < (target or 0) or peak > MEMORY_TARGET_MB
            print(f"{kind:14}{speed:6.0f}{target or '-':>8}{peak:9.0f}{'   missed' if missed else ''}", flush=True)


if __name__ == "__main__":
    main()
