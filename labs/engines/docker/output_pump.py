"""Passing a container's output on, without blocking the thread that watches the step."""

from __future__ import annotations

import queue
import threading
from collections.abc import Iterator

from labs.engines.engine import Sink
from labs.model.errors import LabError


class OutputPump:
    def __init__(self, stream: Iterator[bytes], sink: Sink) -> None:
        self._sink = sink
        self._chunks: queue.Queue[bytes | Exception | None] = queue.Queue(maxsize=64)
        self._dropped = threading.Event()
        threading.Thread(target=self._read, args=(stream,), daemon=True).start()

    def _read(self, stream: Iterator[bytes]) -> None:
        ending: Exception | None = None
        try:
            for chunk in stream:
                if not self._dropped.is_set():
                    self._chunks.put(chunk)
        except Exception as error:
            ending = error
        self._chunks.put(ending)

    def wait(self, seconds: float) -> bool:
        """Pass on what comes next, and say whether the stream has ended."""
        try:
            chunk = self._chunks.get(timeout=seconds)
        except queue.Empty:
            return False
        if isinstance(chunk, Exception):
            raise LabError(f"The connection to Docker broke during the step: {chunk}")
        if chunk:
            self._sink(chunk)
        return chunk is None

    def drop(self) -> None:
        """Throw the rest away, and free the reader if the queue is full: the daemon may be waiting on it."""
        self._dropped.set()
        while not self._chunks.empty():
            self._chunks.get_nowait()
