from __future__ import annotations

import contextlib
import os
import re
import shlex
from pathlib import Path
from typing import Annotated

import typer

from labs.cli import common
from labs.cli.destinations import Force, check_replaceable
from labs.cli.output import print_json, say, write_file
from labs.cli.references import Trust, is_bundle, resolve_either, resolve_job
from labs.jobs.job import Job, RunOptions, locate
from labs.model.errors import UsageError, did_you_mean
from labs.store.bundled import bundled_recipes
from labs.store.context import Context

_KINDS = ("github", "dockerfile")


def command(
    kind: Annotated[str, typer.Argument(metavar="github|dockerfile", autocompletion=lambda: list(_KINDS))],
    recipe: common.RecipeArgument,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="PATH", help="The workflow's file, or the Dockerfile's folder."),
    ] = None,
    force: Force = False,
    sets: common.Sets = None,
    until: common.Until = None,
    source: common.SourceFolder = None,
    lab_from: Annotated[
        str | None, typer.Option("--lab-from", metavar="REQUIREMENT", help="github: where pip installs lab from.")
    ] = None,
    runs_on: Annotated[str | None, typer.Option("--runs-on", metavar="LABEL", help="github: the runner.")] = None,
    allow: Annotated[
        list[str] | None,
        typer.Option("--allow", metavar="PATTERN", help="dockerfile: export this, though it looks like a secret."),
    ] = None,
    engine: common.EngineName = None,
    offline: common.Offline = False,
    allow_paths: common.AllowPaths = None,
    licences: common.Licences = None,
    trust: Trust = False,
    as_json: common.Json = False,
) -> None:
    """Export a recipe as a GitHub workflow, or as a folder for plain `docker build`."""
    if kind not in _KINDS:
        raise UsageError(f"lab cannot export {kind!r}.", did_you_mean(kind, _KINDS))
    if kind == "dockerfile" and (lab_from or runs_on or force):
        raise UsageError("--lab-from, --runs-on and --force are for `lab export github`.")
    ctx = common.make_context(offline=offline, allow_paths=allow_paths, licences=licences)
    job = resolve_job(ctx, recipe, sets, source, trust=trust)
    job.recipe.steps_until(until)
    if kind == "dockerfile":
        folder = output or Path(re.sub(r"\W+", "-", job.name).strip("-") + "-docker")
        _dockerfile(ctx, job, RunOptions(engine=engine, until=until), folder, allow or [], as_json)
        return
    from labs.sharing.export.github import github_workflow

    if job.recipe.container.os == "windows" and not licences:
        ctx.observer.warn("The workflow accepts no vendor's licence unless you give --accept-licence NAME here.")
    if source or allow_paths or (job.allowed and not is_bundle(recipe)):
        raise UsageError(
            "A workflow cannot use this machine's paths.", "Name them in the recipe, and commit them."
        )
    arguments = [
        *(f"--set={text}" for text in sets or ()),
        *([f"--until={until}"] if until else []),
        *(f"--accept-licence={name}" for name in licences or ()),
        *(["--trust"] if trust else []),
    ]
    workflow = github_workflow(job, _committed(ctx, recipe), arguments, requirement=lab_from, runner=runs_on)
    for warning in workflow.warnings:
        ctx.observer.warn(warning)
    if output:
        check_replaceable(output, workflow.text, force)
        with contextlib.suppress(OSError):  # the write says what is wrong
            output.parent.mkdir(parents=True, exist_ok=True)
        write_file(output, workflow.text)
    if as_json:
        print_json({"workflow": workflow.text, "warnings": workflow.warnings})
    elif not output:
        say(workflow.text.rstrip("\n"))


def _committed(ctx: Context, reference: str) -> str:
    """The same recipe or bundle, as a checkout names it."""
    from labs.sharing.export.github import path_in_repository

    if is_bundle(reference):
        return path_in_repository(Path(reference))
    if resolve_either(ctx, reference):
        raise UsageError("A run is only on this machine.", "Export its recipe, or a bundle that you commit.")
    path, variant = locate(reference)
    is_named = not os.path.isfile(reference) and bundled_recipes().get(path.stem) == path
    return (path.stem if is_named else path_in_repository(path)) + (f":{variant}" if variant else "")


def _dockerfile(
    ctx: Context, job: Job, options: RunOptions, folder: Path, allow: list[str], as_json: bool
) -> None:
    from labs.sharing.export.dockerfile import export_dockerfile

    exported = export_dockerfile(ctx, job, options, folder, allow)
    build = shlex.join(["docker", "build", *exported.options, str(folder)])
    for warning in exported.warnings:
        ctx.observer.warn(warning)
    if as_json:
        print_json({"folder": folder, "command": build, "warnings": exported.warnings})
    say(f"Wrote {folder}. Build it with:\n  {build}", error=as_json)
