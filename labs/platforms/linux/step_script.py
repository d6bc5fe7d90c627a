"""The files that run a recipe's steps as they are written, and watch for the failures that bash goes past."""

from __future__ import annotations

from collections.abc import Mapping

from labs import guest
from labs.buildsystems.known import PROGRAMS
from labs.compilers import ALL_DRIVERS
from labs.model.plan import EVIDENCE_DIR

PRELUDE_FILE = "steps/prelude"
"""Each step's bash reads it before the script."""
RUN_FILE = "steps/run"

# Those that belong to no build system that lab describes.
_OTHER_TOOLS = "cargo rustc go ld as ar libtool pytest unittest tox nox prove runtest lit llvm-lit bats"
# These run the program or script that is named after them.
_RUNNERS = (
    "env command exec time timeout nice nohup stdbuf setarch taskset xargs valgrind mpirun mpiexec xvfb-run "
    "ccache sh bash dash python python[23] python3.+([0-9]) perl ruby tclsh"
)


def watching_files(scripts: Mapping[str, str], evidence: str = EVIDENCE_DIR) -> dict[str, str]:
    """The files to put beside the scripts, which are given by their names, such as steps/1.sh."""
    from labs.platforms.linux.sites import site_table

    compilers = f"?(*-)@({'|'.join(ALL_DRIVERS)})?(-+([0-9.]))"
    tools = "|".join((compilers, *sorted({*PROGRAMS, *_OTHER_TOOLS.split()})))
    runners = "|".join(_RUNNERS.split())
    return {
        RUN_FILE: guest.text("step/run.sh", EVIDENCE=evidence),
        PRELUDE_FILE: guest.text("step/watch.sh", _LAB_TOOLS=f"@({tools})", _LAB_RUNNERS=f"@({runners})"),
        **{f"{name.removesuffix('.sh')}.sites": site_table(script) for name, script in scripts.items()},
    }
