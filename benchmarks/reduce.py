"""`lab reduce` against C-Vise on the preprocessed file, to the same size. Name `c`, `c++` or neither."""

import sys
from pathlib import Path

from harness import CONTEXT, lab, recipe, report, seconds

# The archive, its sha256, GCC's version, the compiler with its flags, the file, and a part of the error.
CASES = {
    "c": (
        "bzip2_1.0.8.orig.tar.gz",
        "ab5a03176ee106d3f0fa90e381da478ddae405918153cca248e682cd0c4a2269",
        "11.4",
        "gcc -Werror=implicit-fallthrough",
        "decompress.c",
        "may fall through",
    ),
    "c++": (
        "yaml-cpp_0.7.0+dfsg.orig.tar.xz",
        "dc63708605404e0b963e0ca3a9619d1c8270eda2839603e6fa0384e5e51e5312",
        "16.2",
        "g++ -I/src/include",
        "src/emitterutils.cpp",
        "'uint16_t' was not declared",
    ),
}
PATIENCE = 3
"""C-Vise is stopped after so many times lab's seconds."""
# Like lab, it accepts no error that the original did not have.
BY_HAND = """
export LC_ALL=C; mkdir /tmp/r; {command} -E -P {file} -o /tmp/r/{small}; cd /tmp/r
errors='{command} {quickly} {small} -o /dev/null 2>&1 | sed -n "s/.*error: //p" | sed "s/; did you mean.*//"'
eval "$errors" >/tmp/allowed || true
echo "#!/bin/bash
$errors >said; grep -qF \\"{error}\\" said && ! grep -qvxFf /tmp/allowed said" >test; chmod +x test
SECONDS=0; cvise --n $(nproc) --tidy --skip-key-off ./test {small} >/dev/null 2>&1 &
while sleep 0.5; (($(wc -c <{small}) > {size} && SECONDS < {limit})) && kill -0 $!; do :; done
echo $SECONDS $(wc -c <{small})
"""


def compare(folder, archive, sha256, gcc, command, file, error):
    head = f"[source]\ndebian = '{archive}'\nsha256 = '{sha256}'\n[toolchain]\ngcc = '{gcc}'\n"
    with_cvise = f"{head}[container]\ndistro = 'debian:12'\napt = ['cvise']\n"
    lab("run", recipe(folder, with_cvise))  # to fetch the tools
    failed = lab("run", recipe(folder, head, f"{command} -c {file}"), status=1)
    found = {}
    ours = seconds(lambda: found.update(lab("reduce", failed["id"], "-o", folder / "small")))
    size, small = Path(found["source"]).stat().st_size, Path(file).name
    limit = int(PATIENCE * ours)
    quickly = "-c" if "-W" in command else "-fsyntax-only"  # which leaves out some warnings
    script = BY_HAND.format(
        quickly=quickly, command=command, file=file, small=small, error=error, size=size, limit=limit
    )
    log = Path(lab("run", recipe(folder, with_cvise, script))["steps"][0]["log"])
    theirs, reached = map(int, log.read_text().split()[-2:])
    report(f"{file} to {size} B, against C-Vise to {reached} B", ours, theirs, 1 / 2)


if __name__ == "__main__":
    for name in sys.argv[1:] or CASES:
        with CONTEXT.store.scratch() as scratch:
            compare(scratch, *CASES[name])
