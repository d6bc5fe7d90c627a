"""`lab share` and `lab export`."""

from __future__ import annotations

import contextlib
import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from labs.api.call import Call, Commands, Options, Reference, Sets, StrPath, assignments, named
from labs.api.references import is_bundle
from labs.jobs.loading import locate
from labs.model.errors import UsageError, did_you_mean
from labs.store.bundled import bundled_recipes
from labs.store.user_file import UserFile, holds_text

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from labs.api.results.sharing import ExportResult, ShareResult
    from labs.jobs.job import Job
    from labs.sharing.export.github import WorkflowJob

EXPORTS = ("github", "dockerfile")


class Sharing(Commands):
    def share(
        self,
        run: Reference = "last",
        output: StrPath = "bug.lab",
        *,
        force: bool = False,
        with_tools: bool = False,
        without_downloads: bool = False,
        exclude: Sequence[str] = (),
        allow: Sequence[str] = (),
        allow_all: bool = False,
        dry_run: bool = False,
        **options: Unpack[Options],
    ) -> ShareResult:
        """Write one file that replays a run. The result has Markdown for the issue."""
        from labs.api.results.sharing import ShareResult
        from labs.report.share import issue_markdown
        from labs.sharing.bundle.consent import needs
        from labs.sharing.bundle.replay import sender_run
        from labs.sharing.bundle.share import ShareOptions, can_be_made_again, share

        path = Path(output)
        if not path.name or path.is_dir():
            raise UsageError(f"{path} is a folder.", "Name a file, as in -o bug.lab")
        if path.exists() and not path.is_file():
            raise UsageError(f"{path} is not a bundle, so it is not replaced.", "Name another file.")
        with self._call(options) as call, call.store.scratch() as scratch:
            ctx, store = call.ctx, call.store
            file = UserFile(
                scratch / path.name if dry_run else path,
                replace=force or (lambda old: can_be_made_again(store, old)),
                refusal="is not a bundle of one of this machine's runs",
                fix="Name another file with -o, or add --force.",
            )
            how = ShareOptions(
                with_tools=with_tools,
                without_downloads=without_downloads,
                exclude=exclude,
                allow=allow,
                allow_all=allow_all,
            )
            shared = share(ctx, call.references.run(named(run)), file, how)
            bundle = shared.bundle
            markdown = issue_markdown(
                store, shared, sender_run(store, bundle), needs(ctx, bundle, bundle.run.recipe)
            )
            return ShareResult(shared, None if dry_run else path, markdown)

    def export(
        self,
        kind: str,
        recipe: Reference,
        output: StrPath | None = None,
        *,
        force: bool = False,
        set: Sets = (),
        source: StrPath | None = None,
        until: str | None = None,
        lab_from: str | None = None,
        runs_on: str | None = None,
        allow: Sequence[str] = (),
        allow_all: bool = False,
        **options: Unpack[Options],
    ) -> ExportResult:
        """Export a recipe as a GitHub workflow ("github"), or as a folder for `docker build` ("dockerfile")."""
        from labs.api.results.sharing import ExportResult
        from labs.sharing.export.dockerfile import export_dockerfile
        from labs.sharing.export.github import Request, WorkflowJob, github_workflow

        if kind not in EXPORTS:
            raise UsageError(f"lab cannot export {kind!r}.", did_you_mean(kind, EXPORTS))
        if kind == "dockerfile" and (lab_from or runs_on or force):
            raise UsageError("--lab-from, --runs-on and --force are for `lab export github`.")
        with self._call(options) as call:
            ctx, job = call.ctx, call.job(recipe, set, source)
            job.recipe.steps_until(until)
            if kind == "dockerfile":
                folder = Path(output or re.sub(r"\W+", "-", job.name).strip("-") + "-docker")
                exported = export_dockerfile(ctx, job, call.run_options(until), folder, allow, allow_all=allow_all)
                command = shlex.join(["docker", "build", *exported.options, str(folder)])
                return ExportResult(exported.warnings, folder=folder, command=command)
            if source or ctx.allowed_paths or (job.allowed and not is_bundle(named(recipe))):
                raise UsageError(
                    "A workflow cannot use this machine's paths.", "Name them in the recipe, and commit them."
                )
            reference, variant = _committed(call, named(recipe))
            request = Request(
                reference=reference,
                sets=assignments(set),
                until=until,
                options=[
                    *(f"--accept-licence={name}" for name in ctx.accepted_licences),
                    *(["--trust"] if call.references.trust else []),
                ],
                requirement=lab_from,
                runner=runs_on,
                allow=["*"] if allow_all else allow,
            )
            cells = _cells(call, call.job(recipe), variant, request.sets) or [WorkflowJob("", job, variant)]
            if any(cell.job.recipe.platform.is_windows for cell in cells) and not ctx.accepted_licences:
                ctx.observer.warn(
                    "The workflow accepts no vendor's licence unless you give --accept-licence NAME here."
                )
            workflow = github_workflow(ctx, job, cells, request)
        if output:
            file = UserFile(Path(output), replace=force or holds_text(workflow.text))
            with contextlib.suppress(OSError):  # the write says what is wrong
                Path(output).parent.mkdir(parents=True, exist_ok=True)
            file.write(workflow.text)
        return ExportResult(workflow.warnings, workflow=workflow.text)


def _cells(call: Call, job: Job, variant: str, sets: Sequence[str]) -> list[WorkflowJob]:
    """A cell for each combination of the axes of [matrix] that --set leaves free."""
    from labs.experiments.matrix.axes import axis_key
    from labs.experiments.matrix.cells import own_axes, plan_matrix
    from labs.sharing.export.github import WorkflowJob

    fixed = {axis_key(text.partition("=")[0].strip()) for text in sets}
    if all(axis.full_key in fixed for axis in own_axes(job)[0]):
        return []
    matrix, cells = plan_matrix(call.ctx, job, sets=sets), []
    stem = job.name.removesuffix(f":{variant}")
    for cell in matrix.cells:
        if cell.job is None:
            raise UsageError(
                f"{matrix.label(cell)} cannot run: {cell.problem}", "Add it to the matrix's `exclude`."
            )
        settings = [text for text in cell.job.sets if text not in sets]
        cells.append(
            WorkflowJob(
                matrix.label(cell), cell.job, cell.job.name[len(stem) + 1 :], settings, matrix.swept_tools(cell)
            )
        )
    return cells


def _committed(call: Call, reference: str) -> tuple[str, str]:
    """The name of a recipe or bundle in a checkout, and its variant."""
    from labs.sharing.export.github import path_in_repository

    if is_bundle(reference):
        return path_in_repository(Path(reference)), ""
    if call.references.run_if_any(reference):
        raise UsageError("A run is only on this machine.", "Export its recipe, or a bundle that you commit.")
    path, variant = locate(reference)
    is_named = not os.path.isfile(reference) and bundled_recipes().get(path.stem) == path
    return (path.stem if is_named else path_in_repository(path)), variant or ""
