"""Runs under Windows' Python: a named pipe like Docker's, which passes everything on to a TCP port.

With no port, the pipe is one that the caller may not open for writing.
"""

import contextlib
import socket
import sys
import threading

import pywintypes
import win32event
import win32file
import win32pipe


def finish(pipe, start):
    """Begin an overlapped operation, and wait for its count of bytes."""
    overlapped = pywintypes.OVERLAPPED()
    overlapped.hEvent = win32event.CreateEvent(None, True, False, None)
    if start(overlapped) == 535:  # ERROR_PIPE_CONNECTED
        return 0
    return win32file.GetOverlappedResult(pipe, overlapped, True)


def upstream(pipe, link):
    buffer = win32file.AllocateReadBuffer(2**16)
    with contextlib.suppress(pywintypes.error, OSError):
        while True:
            link.sendall(buffer[: finish(pipe, lambda o: win32file.ReadFile(pipe, buffer, o))])
    with contextlib.suppress(OSError):
        link.shutdown(socket.SHUT_WR)


def downstream(pipe, link):
    with contextlib.suppress(pywintypes.error, OSError):
        while data := link.recv(2**16):
            finish(pipe, lambda o: win32file.WriteFile(pipe, data, o))
        win32file.FlushFileBuffers(pipe)
    pipe.Close()


def serve(name, port=None):
    access = win32pipe.PIPE_ACCESS_DUPLEX if port else win32pipe.PIPE_ACCESS_OUTBOUND
    mode = access | win32file.FILE_FLAG_OVERLAPPED

    def listen():
        return win32pipe.CreateNamedPipe(rf"\\.\pipe\{name}", mode, 0, 255, 2**16, 2**16, 0, None)

    waiting = [listen() for _ in range(4)]
    print("ready", flush=True)

    def accept(pipe):
        while True:
            finish(pipe, lambda o: win32pipe.ConnectNamedPipe(pipe, o))  # noqa: B023
            link = socket.create_connection(("127.0.0.1", int(port)))
            for direction in (upstream, downstream):
                threading.Thread(target=direction, args=(pipe, link), daemon=True).start()
            pipe = listen()

    for pipe in waiting:
        threading.Thread(target=accept, args=(pipe,), daemon=True).start()
    sys.stdin.read()


if __name__ == "__main__":
    serve(*sys.argv[1:])
