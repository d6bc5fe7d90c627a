"""Running the real `lab` command."""

import json
import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path


class Lab:
    def __init__(self, home: Path, folder: Path):
        self.home, self.folder = home, folder
        self.env = {}

    def start(self, *arguments, env=None, **options) -> subprocess.Popen:
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            [sys.executable, "-m", "labs", *map(str, arguments)],
            env={**os.environ, "LAB_HOME": str(self.home), **self.env, **(env or {})},
            **{"cwd": self.folder, "encoding": "utf-8", "errors": "replace", **streams, **options},
        )

    def __call__(self, *arguments, status=0, input=None, **options) -> subprocess.CompletedProcess:
        """Run it, and insist on the exit status unless that is None."""
        stdin = {"stdin": subprocess.PIPE} if input is not None else {}
        with self.start(*arguments, **stdin, **options) as process:
            try:
                stdout, stderr = process.communicate(input, timeout=3600)
            finally:
                process.kill()
        assert status in (None, process.returncode), (
            f"exit {process.returncode}\n{stdout[-3000:]}\n{stderr[-5000:]}"
        )
        return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)

    def write(self, name, text) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return path

    def recipe(self, script, head="", name="recipe.toml") -> Path:
        """A recipe with the tables in `head` and one step, "main"."""
        step = f"[[step]]\nname = 'main'\nrun = {json.dumps(textwrap.dedent(script))}\n"
        return self.write(name, f"{textwrap.dedent(head)}\n{step}")


def log_of(run, step=-1) -> str:
    return Path(run["steps"][step]["log"]).read_text(errors="replace")


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return found
