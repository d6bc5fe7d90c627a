"""A GitHub Actions workflow that runs a recipe and uploads the run as a bundle."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from labs.inputs.access import repository_around
from labs.inputs.download import without_credentials
from labs.jobs.job import Job
from labs.model.errors import UsageError

_RUNNERS = {"linux": "ubuntu-24.04", "windows": "windows-2022"}
_VARIABLE = "LAB_REQUIREMENT"

_WORKFLOW = """\
# Exported by lab. It runs the recipe, and keeps the run as a bundle that `lab run bug.lab` replays.
name: {name}

on:
  workflow_dispatch:
  push:
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  lab:
    runs-on: {runner}
    env:
      MSYS_NO_PATHCONV: "1"
    steps:
      - name: Keep line endings as they were committed
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
        with:
          submodules: recursive
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install lab
        env:
          {variable}: {requirement}
        run: python -m pip install -- "${{{variable}:?set this repository variable to where pip gets lab}}"
      - name: Run
        id: run
        run: {run}
      - name: Make the bundle
        id: share
        if: ${{{{ !cancelled() && steps.run.outcome != 'skipped' }}}}
        # By its id: on a runner that is used again, the last run may be another project's.
        run: |
          id=$(python -c 'import json, sys; print(json.load(sys.stdin)["id"])' < "$RUNNER_TEMP/run.json")
          lab share "$id" -o "$RUNNER_TEMP/bug.lab" >> "$GITHUB_STEP_SUMMARY"
      - name: Upload the bundle
        if: ${{{{ !cancelled() && steps.share.outcome == 'success' }}}}
        uses: actions/upload-artifact@v4
        with:
          name: bug-lab
          path: ${{{{ runner.temp }}}}/bug.lab
          if-no-files-found: error
"""


@dataclass(frozen=True)
class Workflow:
    text: str
    warnings: list[str]


def github_workflow(
    job: Job, reference: str, arguments: Sequence[str], *, requirement: str | None, runner: str | None
) -> Workflow:
    """`reference` is the recipe as the workflow names it, and `arguments` are further ones for `lab run`."""
    warnings, arguments = [], list(arguments)
    steps = job.recipe.steps
    first_gpu = next((at for at, step in enumerate(steps) if step.gpu), None)
    if first_gpu is not None and runner is None and not any(word.startswith("--until=") for word in arguments):
        if first_gpu == 0:
            raise UsageError("The first step needs a GPU.", "Name a runner that has one with --runs-on LABEL.")
        arguments.append(f"--until={steps[first_gpu - 1].name}")
        warnings.append(
            f"The usual runners have no GPU, so it stops before {steps[first_gpu].name!r}. See --runs-on."
        )
    requirement = requirement or installed_from()
    if requirement and "://" in requirement and without_credentials(requirement) != requirement:
        raise UsageError("--lab-from holds credentials or a query, and a workflow is committed.")
    if not requirement:
        warnings.append(
            f"lab is on no package index. Give --lab-from, or set the repository variable {_VARIABLE}, "
            "to what pip should install: git+URL@COMMIT, or a wheel's URL or path."
        )
    text = _WORKFLOW.format(
        name=_scalar(f"lab {job.name}"),
        runner=_scalar(runner or _RUNNERS[job.recipe.container.os]),
        variable=_VARIABLE,
        requirement=_scalar(requirement) if requirement else f"${{{{ vars.{_VARIABLE} }}}}",
        run=_scalar(shlex.join(["lab", "run", reference, *arguments]) + ' --json > "$RUNNER_TEMP/run.json"'),
    )
    return Workflow(text, warnings)


def _scalar(text: str) -> str:
    """Actions evaluates an expression wherever it stands, whatever the quotes."""
    if "${{" in text:
        raise UsageError(f"{text!r} holds '${{{{', which GitHub would take for an expression.")
    return json.dumps(text, ensure_ascii=not text.isprintable())


def installed_from() -> str | None:
    """Where pip got this lab, if a runner can get it there too."""
    try:
        origin = json.loads(metadata.distribution("lab").read_text("direct_url.json") or "{}")
    except metadata.PackageNotFoundError:
        return None
    url = without_credentials(origin.get("url", ""))
    if not url.startswith("https://"):
        return None
    if vcs := origin.get("vcs_info"):
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    return url + (f"#subdirectory={origin['subdirectory']}" if origin.get("subdirectory") else "")


def path_in_repository(path: Path) -> str:
    """As a workflow names it: from the top of its repository or, in none, from the current folder."""
    top = repository_around(path.resolve().parent) or Path.cwd().resolve()
    if not path.resolve().is_relative_to(top):
        raise UsageError(f"{path} is in no git repository, so a workflow cannot find it.", "Commit it to one.")
    relative = path.resolve().relative_to(top).as_posix()
    return relative if re.match(r"\w", relative) else f"./{relative}"
