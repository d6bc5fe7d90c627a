"""`lab deps`: add to a recipe what its steps lack."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from labs.authoring.editing import with_additions
from labs.authoring.search import Found, search
from labs.authoring.tries import Tries
from labs.dependencies.remedies import Addition
from labs.jobs.job import RunOptions
from labs.jobs.loading import read_job
from labs.model.errors import UsageError
from labs.model.snapshot import Snapshot
from labs.platforms.features import Feature, require
from labs.store.context import Context


@dataclass(frozen=True)
class Completed:
    path: Path
    added: tuple[Addition, ...]
    last: Snapshot | None = None
    """The run of the recipe with those additions, if there was one."""
    reason: str = ""
    """Why the search stopped short, or empty."""

    @property
    def builds(self) -> bool:
        """Whether the step named "build" passed or, if there is none, all of them."""
        if self.last is None:
            return False
        return self.last.status == "passed" or any(
            step.name == "build" and step.status == "passed" for step in self.last.steps
        )


def add_dependencies(
    ctx: Context, path: Path, options: RunOptions, variant: str | None = None, record: bool = False
) -> Completed:
    """Edits the file. The search ends when the steps pass, or fail as the recipe's [expect] says."""
    job = read_job(path, variant)
    recipe = job.recipe
    require(recipe, Feature.PACKAGES)
    if job.lock_path is None:
        raise UsageError(f"{job.name} comes with lab, and cannot be edited.", f"Copy {path}, and name the copy.")
    # A machine without a GPU can still find what the steps before the first such step need.
    gpu = next((number for number, step in enumerate(recipe.steps) if step.gpu), 0)
    last = (recipe.expect and recipe.expect.step) or (recipe.steps[gpu - 1].name if gpu else None)
    tries = Tries(ctx, path, replace(options, until=options.until or last), variant=variant, record=record)
    found = search(tries, job.text)
    if found.added:
        # As it was saved, with its byte order mark and line ends.
        saved = path.read_bytes().decode()
        text = saved.removeprefix("\ufeff")
        write_recipe(path, saved.removesuffix(text) + with_additions(text, found.added, variant))
    if not found.last.is_trouble:
        tries.save_lock(found.last)
    return Completed(path, found.added, found.last.snapshot, reason_for_stopping(found))


def write_recipe(path: Path, text: str) -> None:
    try:
        path.write_bytes(text.encode())
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}.") from error


def reason_for_stopping(found: Found) -> str:
    last, run = found.last, found.last.snapshot
    if last.is_settled:
        return ""
    if run.unrecorded:
        return f"The build downloads {', '.join(run.unrecorded)}. `lab deps --record` locks that, and goes on."
    if run.status != "failed" or run.failed_step is None:
        return run.reason or f"The last try ended as {run.status}."
    if run.failed_step.status == "passed":
        return run.reason
    failure = f"The step {run.failed_step.name!r} fails"
    if lacks := [str(forms[0]) for forms in last.evidence.lacks]:
        return f"{failure} for want of {', '.join(lacks[:5])}, and no package of the distribution mends that."
    return f"{failure}, and nothing that it looked for mends that. The fault seems to be in the project itself."
