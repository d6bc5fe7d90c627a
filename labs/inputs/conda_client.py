"""Calls into `conda_worker` processes, which are kept for the next call."""

from __future__ import annotations

import contextlib
import json
import os
import queue
import re
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Any

from labs.inputs.condarc import conda_mirror
from labs.inputs.download import BUSY_STATUSES, Busy, patiently, without_credentials
from labs.model.errors import LabError, trouble_in
from labs.model.lock import LockedFile
from labs.store.context import Context

_DEADLINE = 1800
_PROXIES = ("all_proxy", "https_proxy", "http_proxy")
_idle: dict[str, list[_Worker]] = {}


class _Worker:
    def __init__(self, setup: str, env: dict[str, str]) -> None:
        self.process = subprocess.Popen(
            # With our own sys.path, so that no file in the current folder is imported in place of a library.
            [sys.executable, "-c", _START, str(Path(__file__).with_name("conda_worker.py")), *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, **env},
            encoding="utf-8",
            start_new_session=True,
        )
        self.answers: queue.Queue[str] = queue.Queue()
        threading.Thread(target=self._listen, daemon=True).start()
        self.send(setup)

    def _listen(self) -> None:
        for line in self.process.stdout or ():
            self.answers.put(line)
        self.answers.put(json.dumps({"error": f"the worker ended with status {self.process.wait()}"}))

    def send(self, line: str) -> None:
        with contextlib.suppress(BrokenPipeError):
            print(line, file=self.process.stdin, flush=True)

    def answer(self, ctx: Context) -> dict[str, Any]:
        deadline = time.monotonic() + _DEADLINE
        while time.monotonic() < deadline:
            ctx.check_cancel()
            with contextlib.suppress(queue.Empty):
                return dict(json.loads(self.answers.get(timeout=0.1)))
        raise LabError("The package manager gave no answer in 30 minutes.")


_START = "import sys; sys.path[:] = sys.argv[2:]; import runpy; runpy.run_path(sys.argv[1], run_name='__main__')"


def call(ctx: Context, failure: str, method: str, **arguments: object) -> Any:
    """Call a method of `conda_worker.Channel`. `failure` starts the message if it fails."""
    return patiently(ctx, lambda: _call(ctx, failure, method, arguments))


def _call(ctx: Context, failure: str, method: str, arguments: dict[str, object]) -> Any:
    network, env = ctx.settings.network, ctx.settings.network_env()
    relay = None
    proxies = (
        [network.proxy]
        if network.proxy
        else [text for name, text in os.environ.items() if name.lower() in _PROXIES]
    )
    if method in ("solve", "versions") and any(proxy.startswith("socks") for proxy in proxies):
        from labs.inputs.socks_relay import relay_url

        relay = relay_url(network)
        env |= dict.fromkeys(("NO_PROXY", "no_proxy"), "127.0.0.1")
    setup = json.dumps(
        {
            "mirror": conda_mirror(ctx.settings),
            "relay": relay,
            "cache": str(ctx.store.cache),
            "timeout": network.timeout * 4,  # rattler's is for a whole request, and an index can be large
            "attempts": network.attempts,
        }
    )
    ctx.store.pin(ctx.store.cache / "repodata")
    # A worker that has read the index is kept for that.
    idle = _idle.setdefault(json.dumps([setup, env, method in ("extract", "install")]), [])
    try:
        worker = idle.pop()
    except IndexError:
        worker = _Worker(setup, env)
    try:
        worker.send(json.dumps([method, arguments]))
        answer = worker.answer(ctx)
    except BaseException:
        worker.process.kill()
        raise
    if worker.process.poll() is None:
        idle.append(worker)
    if "error" in answer:
        status = re.search(r"HTTP status \w+ error \((\d+)", answer["error"])  # rattler has no type for it
        raise (Busy if status and int(status[1]) in BUSY_STATUSES else LabError)(
            f"{failure}: {without_credentials(answer['error'].strip())}", trouble=trouble_in(answer["error"])
        )
    return answer["result"]


def extract(ctx: Context, file: LockedFile, archive: Path, scratch: Path) -> Path:
    """A new folder in `scratch`, with the package's files."""
    named = scratch / file.file.rpartition("/")[2]  # rattler tells the two formats by name
    os.link(archive, named)
    root = scratch / f"{named.name}.unpacked"
    call(ctx, f"{file.name} cannot be unpacked", "extract", path=str(named), into=str(root))
    return root
