"""diffoscope's account of the changed artifacts. Its parsers run outside any container, so only on request."""

from __future__ import annotations

import shutil
import subprocess

from labs.experiments.diff.result import Artifacts, ChangedArtifact
from labs.model.errors import LabError
from labs.store.home import Store
from labs.store.objects import checked_path

_MOST_BYTES = 200_000


def program() -> str | None:
    return shutil.which("diffoscope")


def reports(store: Store, artifacts: Artifacts) -> dict[str, str]:
    """diffoscope's reports by path, one for each pair of contents."""
    path = program()
    if path is None:
        raise LabError(
            "--deep needs diffoscope, which is not on PATH.", "Install it, as with `pip install diffoscope`."
        )
    distinct = {(file.a.sha256, file.b.sha256): file for file in reversed(artifacts.changed)}
    return {file.path: f"{file.path}\n{_report(store, path, file)}" for file in reversed(distinct.values())}


def _report(store: Store, diffoscope: str, file: ChangedArtifact) -> str:
    with store.scratch() as folder:
        try:
            for name, side in (("A", file.a), ("B", file.b)):
                shutil.copyfile(checked_path(store, side.sha256), folder / name)
        except LabError:
            return "The store has only its hash."
        options = ["--no-progress", "--exclude-directory-metadata=yes", f"--max-text-report-size={_MOST_BYTES}"]
        done = subprocess.run([diffoscope, *options, "A", "B"], cwd=folder, capture_output=True)
    if done.returncode > 1 or not done.stdout:
        return f"diffoscope failed: {done.stderr.decode(errors='replace').strip()[-500:]}"
    return done.stdout.decode(errors="replace").rstrip()
