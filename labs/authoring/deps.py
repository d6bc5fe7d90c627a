"""`lab deps`: add to a recipe what its steps lack."""

from __future__ import annotations

from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from labs.authoring.editing import Change, with_changes
from labs.authoring.search.candidates import Candidate, Written
from labs.authoring.search.climb import Search
from labs.authoring.search.packages import Packages
from labs.authoring.search.tries import Tries, Try
from labs.jobs.job import RunOptions
from labs.jobs.loading import read_job
from labs.model.errors import UsageError
from labs.model.snapshot import Snapshot
from labs.platforms.features import Feature, require
from labs.store.context import Context
from labs.store.user_file import UserFile


class Completed(Struct, frozen=True):
    path: Path
    added: tuple[Change, ...]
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
    file = UserFile(path, replace=True)
    job = read_job(path, variant)
    saved = path.read_bytes().decode()  # with its byte order mark and line ends
    recipe = job.recipe
    require(recipe, Feature.PACKAGES)
    if job.lock_path is None:
        raise UsageError(f"{job.name} comes with lab, and cannot be edited.", f"Copy {path}, and name the copy.")
    # A machine without a GPU can still find what the steps before the first such step need.
    gpu = next((number for number, step in enumerate(recipe.steps) if step.gpu), 0)
    last = (recipe.expect and recipe.expect.step) or (recipe.steps[gpu - 1].name if gpu else None)
    tries = Tries(ctx, path, replace(options, until=options.until or last), variant=variant, record=record)
    search = Search[Written](tries)
    found = Packages(search)(search.run(Candidate(Written(job.text))))
    if added := found.candidate.changes:
        text = saved.removeprefix("\ufeff")
        file.write(saved.removesuffix(text) + with_changes(text, added, variant))
    last_try = search.stopped_by or found.result
    if not last_try.is_trouble:
        tries.save_lock(last_try)
    return Completed(path, added, last_try.snapshot, reason_for_stopping(last_try, record))


def reason_for_stopping(last: Try, recorded: bool = False) -> str:
    run = last.snapshot
    if last.is_settled:
        return ""
    if run.unrecorded and not recorded:
        return f"The build downloads {', '.join(run.unrecorded)}. `lab deps --record` locks that, and goes on."
    if run.status != "failed" or run.failed_step is None:
        return run.reason or f"The last try ended as {run.status}."
    if run.failed_step.status == "passed":
        return run.reason
    failure = f"The step {run.failed_step.name!r} fails"
    if lacks := [str(forms[0]) for forms in last.evidence.lacks]:
        return f"{failure} for want of {', '.join(lacks[:5])}, and no package of the distribution mends that."
    return f"{failure}, and nothing that it looked for mends that. The fault seems to be in the project itself."
