"""Removing a large tree in a process of its own. On some disks that takes ten times as long as writing it did."""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path

from labs.store.home import Store


def remove_in_background(store: Store, tree: Path) -> None:
    """Return as soon as another process has moved the tree to its own scratch folder, or has failed to.

    If that process is killed, the next use of the store clears away what is left, as after any kill.
    """
    command = [sys.executable, "-m", __name__, str(store.home), str(tree)]
    streams = subprocess.DEVNULL
    process = subprocess.Popen(
        command, stdin=streams, stdout=subprocess.PIPE, stderr=streams, cwd=os.sep, start_new_session=True
    )
    assert process.stdout
    with process.stdout:
        process.stdout.readline()
    process.returncode = 0  # it is not waited for


if __name__ == "__main__":
    with Store(Path(sys.argv[1])).scratch() as own:
        Path(sys.argv[2]).rename(own / "discarded")
        print(flush=True)
