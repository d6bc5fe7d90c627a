"""What lab does on the machine that it is started on, as far as any system can show it."""

import os
import signal
import subprocess
import sys
import threading
import time

import pytest
from msgspec.structs import replace

from labs.engines.windows import build
from labs.model.errors import LabError
from labs.model.settings import Limits, Settings
from labs.store import trees
from labs.store.context import Observer
from support import CHECKOUT

CLEANS_UP = """
import time
try:
    print(flush=True)
    time.sleep(60)
except KeyboardInterrupt:
    time.sleep(0.4)
    print("cleaned up")
    raise SystemExit(130)
"""


@pytest.mark.skipif(os.name == "nt", reason="sends Ctrl-C to a process group")
def test_the_launcher_lets_lab_clean_up_after_ctrl_c():
    launch = "import lab, sys; sys.exit(lab.run_to_its_end([sys.executable, '-c', sys.argv[1]]))"
    options = {"cwd": CHECKOUT, "stdout": subprocess.PIPE, "start_new_session": True}
    with subprocess.Popen([sys.executable, "-c", launch, CLEANS_UP], **options) as process:
        process.stdout.readline()
        os.killpg(process.pid, signal.SIGINT)
        assert (process.stdout.read(), process.wait()) == (b"cleaned up\n", 130)


def test_a_daemon_that_falls_silent_gets_a_heartbeat_and_a_deadline(ctx, monkeypatch):
    monkeypatch.setattr(build, "_GRACE_SECONDS", 0)
    monkeypatch.setattr(build, "_HEARTBEAT_SECONDS", 0.05)
    notes, never, observer = [], threading.Event(), Observer()
    observer.note = notes.append

    def work():
        yield "lab: Installing for 1 min."
        never.wait(30)

    ctx = replace(ctx, settings=Settings(limits=Limits(install="0.5s")), observer=observer)
    with pytest.raises(LabError, match="Docker was still building"):
        build._follow(ctx, "building", work)
    never.set()
    assert notes[:2] == ["  Installing for 1 min.", "  Still building, after 0 min"]


def test_an_edit_that_keeps_the_size_and_the_time_is_seen(ctx, tmp_path, monkeypatch):
    monkeypatch.setattr(trees, "_SETTLED_NS", -(10**10))
    file, seen = tmp_path / "a.c", []
    for text in (b"one", b"two"):
        file.write_bytes(text)
        os.utime(file, (0, 0))
        seen += trees.ingest(ctx.store, tmp_path, ["a.c"], lasting=True)
        time.sleep(0.02)  # past a tick of the clock that dates files
    assert seen[0].sha256 != seen[1].sha256
