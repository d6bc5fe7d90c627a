"""Fixtures for runs that are stored without running, and for a browser that shows their pages."""

import itertools
import json
import os
import select
import signal
import subprocess

import pytest

from labs.model.lock import EMPTY_LOCK
from labs.model.recipe import Recipe, Step
from labs.model.snapshot import Snapshot, StepResult, StoredFile
from labs.store import objects
from labs.store.runs import save_run
from support.needs import need


@pytest.fixture
def stored_run(ctx):
    """Saves a one-step run with this log and these artifacts in the store of `ctx`."""

    def store(log="", status="passed", files=None, step="build", **fields):
        code = {"passed": 0, "failed": 1}.get(status)
        result = StepResult(
            name=step, status=status, exit_code=code, started=0, seconds=1, peak_memory=None, log="logs/01.log"
        )
        artifacts = [
            StoredFile(path=path, sha256=objects.add_bytes(ctx.store, data), size=len(data))
            for path, data in (files or {}).items()
        ]
        defaults = {
            "id": os.urandom(6).hex(),
            "created": "2025-01-01T00:00:00",
            "seconds": 1,
            "name": "demo",
            "engine": "sandbox",
            "recipe": Recipe(steps=(Step(name=step, run="make"),)),
            "lock": EMPTY_LOCK,
            "steps": (result,),
            "artifacts": tuple(artifacts),
        }
        snapshot = Snapshot(status=status, **{**defaults, **fields})
        with ctx.store.scratch() as scratch:
            (scratch / "run" / "logs").mkdir(parents=True)
            (scratch / "run" / result.log).write_bytes(log.encode())
            save_run(ctx.store, snapshot, scratch / "run")
        return snapshot

    return store


class Browser:
    """One tab of headless Chromium, driven over its debugging pipe."""

    def __init__(self, process):
        self.process, self.numbers, self.pending, self.events = process, itertools.count(1), b"", []
        self.session = {}
        target = self.call("Target.createTarget", url="about:blank")["targetId"]
        self.session = self.call("Target.attachToTarget", targetId=target, flatten=True)
        for domain in ("Page", "Log", "Runtime", "Network"):
            self.call(f"{domain}.enable")

    def receive(self):
        while b"\0" not in self.pending:
            assert select.select([self.process.stdout], [], [], 120)[0], "Chromium does not answer"
            chunk = self.process.stdout.read(2**16)
            assert chunk, "Chromium has ended"
            self.pending += chunk
        message, _, self.pending = self.pending.partition(b"\0")
        self.events.append(json.loads(message))
        return self.events[-1]

    def call(self, method, **params):
        number = next(self.numbers)
        message = {"id": number, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        while (answer := self.receive()).get("id") != number:
            pass
        return answer["result"]

    def heard(self, *methods):
        return [event["params"] for event in self.events if event.get("method") in methods]

    def open(self, path):
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while not (self.heard("Page.loadEventFired") and self("location.href") == path.as_uri()):
            self.receive()

    def __call__(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def type(self, text):
        self("document.getElementById('filter').focus()")
        self.call("Input.insertText", text=text)

    @property
    def text(self):
        """What is visible."""
        return self("document.body.innerText")

    def assert_inert(self):
        assert self.heard("Log.entryAdded", "Runtime.exceptionThrown") == []
        assert len(self.heard("Network.requestWillBeSent")) == 1
        assert self("document.scripts.length") == 1
        assert self("document.querySelectorAll('img, iframe, [onerror]').length") == 0
        assert self("document.documentElement.scrollWidth <= innerWidth")


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    options = [
        *("--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--remote-debugging-pipe"),
        *("--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"),
        f"--user-data-dir={tmp_path_factory.mktemp('profile')}",
    ]
    command = ["bash", "-c", 'exec "$@" 3<&0 4>&1 </dev/null &>/dev/null', "bash", need("chromium"), *options]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(command, start_new_session=True, **pipes) as process:
        try:
            yield Browser(process)
        finally:
            os.killpg(process.pid, signal.SIGKILL)
