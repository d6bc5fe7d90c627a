"""Running a program on a terminal of its own, so that it cannot type into the user's."""

from __future__ import annotations

import contextlib
import fcntl
import os
import select
import signal
import subprocess
import sys
import termios
import tty
from collections.abc import Callable
from typing import Any

assert sys.platform == "linux"


def run_on_terminal(start: Callable[..., subprocess.Popen[bytes]]) -> int:
    """Run a program and give its exit status. `start` takes Popen's keywords, and starts a new session."""
    ours, theirs = os.openpty()

    def resize(*_: Any) -> None:
        fcntl.ioctl(ours, termios.TIOCSWINSZ, fcntl.ioctl(0, termios.TIOCGWINSZ, bytes(8)))

    resize()
    process = start(
        stdin=theirs, stdout=theirs, stderr=theirs, preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)
    )
    os.close(theirs)
    mode, handler = termios.tcgetattr(0), signal.signal(signal.SIGWINCH, resize)
    try:
        tty.setraw(0)
        with contextlib.suppress(OSError):  # reading fails once the other side has closed
            while True:
                source = select.select([0, ours], [], [])[0][-1]
                data = os.read(source, 65536)
                if not data:
                    break
                os.write(ours if source == 0 else 1, data)
    finally:
        with contextlib.suppress(termios.error):  # the user's terminal may have been closed
            termios.tcsetattr(0, termios.TCSAFLUSH, mode)
        signal.signal(signal.SIGWINCH, handler)
        os.close(ours)
    return process.wait()
