"""Running a program on a terminal."""

import contextlib
import fcntl
import os
import pty
import struct
import termios


def open_terminal(columns=80):
    """The end to read from, and the end to give to a program."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    return ours, theirs


def read_all(descriptor):
    """All that is written until the other end is closed."""
    said = b""
    with open(descriptor, "rb", buffering=0) as file, contextlib.suppress(OSError):
        while chunk := file.read(2**16):
            said += chunk
    return said.decode().replace("\r\n", "\n")


def on_terminal(lab, *arguments):
    """What the command writes to a terminal 80 columns wide."""
    ours, theirs = open_terminal()
    with lab.start(*arguments, stdin=theirs, stdout=theirs, stderr=theirs, env={"CI": "", "TERM": "xterm"}):
        os.close(theirs)
        return read_all(ours)
