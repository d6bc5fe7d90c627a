"""What lab does on the machine that it is started on, as far as any system can show it."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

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
    options = {"cwd": Path(__file__).parents[2], "stdout": subprocess.PIPE, "start_new_session": True}
    with subprocess.Popen([sys.executable, "-c", launch, CLEANS_UP], **options) as process:
        process.stdout.readline()
        os.killpg(process.pid, signal.SIGINT)
        assert (process.stdout.read(), process.wait()) == (b"cleaned up\n", 130)
