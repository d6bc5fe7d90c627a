"""What to tell the user of a download that a step did not get."""

from __future__ import annotations

import os
import shlex
from collections.abc import Collection, Mapping

from labs.inputs.download import without_credentials
from labs.jobs.job import Job
from labs.model.errors import MissingDownload
from labs.model.text import first_lines

KEPT_OUTPUT = 2**16
_MOST_LISTED = 5


def not_recorded(job: Job, step: str, urls: Collection[str]) -> MissingDownload:
    cause = f"The step {step!r} downloads {_listed(urls)}\nSteps have no network, and the lock does not hold that."
    if not urls:
        cause = f"The step {step!r} asks for a revision or a version that is not among the recorded downloads."
    return MissingDownload(cause, f"To fetch it once and lock it: {_command(job)}", urls)


def refused(step: str, problems: Mapping[str, str]) -> MissingDownload:
    lines = [f"{url}: {problem.removesuffix('.')}" for url, problem in problems.items()]
    return MissingDownload(f"The step {step!r} could not download {_listed(lines)}", "", problems)


def _listed(lines: Collection[str]) -> str:
    shown = first_lines([without_credentials(line) for line in lines], _MOST_LISTED)
    return shown[0] if len(shown) == 1 else "these:" + "".join(f"\n  {line}" for line in shown)


def _command(job: Job) -> str:
    """The `lab lock` command to suggest, with the recipe's file if that is still where it was."""
    files = sorted(job.folder.glob("*.toml")) if job.folder else []
    own = [file for file in files if file.read_text("utf-8-sig", "replace").split() == job.text.split()]
    return f"lab lock {shlex.quote(os.path.relpath(own[0])) if own else 'RECIPE'} --record"
