"""Running a command with one of lab's libraries preloaded. Their sources are in guest/preload."""

from __future__ import annotations

import json

from labs import guest
from labs.platforms.linux.shims import SHIM_DIR


def preloading(name: str, library: str, **macros: str | int) -> tuple[str, ...]:
    """The words to put before a command, in a container or on the host.

    They build NAME.c as the file `library` unless that is there. If it cannot be built or loaded, the command runs
    without it. Run with no command, they fail in that case.
    """
    definitions = "".join(f"#define {macro} {json.dumps(value)}\n" for macro, value in macros.items())
    source = definitions + guest.text(f"preload/{name}.c") + guest.text("preload/asan.c")
    return "/bin/bash", "-pc", guest.text("preload/preload.sh", SHIM_DIR=SHIM_DIR), "lab", library, source
