from __future__ import annotations

from typing import Annotated

import typer

from labs.cli import common
from labs.cli.output import print_json, say
from labs.cli.references import is_bundle
from labs.experiments.matrix.cells import own_axes, plan_matrix
from labs.jobs.job import locate, read_job
from labs.model.errors import UsageError
from labs.model.lock import Entry, Lock
from labs.model.recipe_file import parse_toml, variants_of
from labs.runner.locking import lock_jobs
from labs.runner.resolve import write_lock


def command(
    recipe: common.RecipeArgument,
    tools: Annotated[list[str] | None, typer.Argument(metavar="[TOOL]...", help="What --update moves.")] = None,
    update: Annotated[bool, typer.Option("--update", help="Resolve afresh: each TOOL, or everything.")] = False,
    offline: common.Offline = False,
    allow_paths: common.AllowPaths = None,
    as_json: common.Json = False,
) -> None:
    """Resolve a recipe, its variants and its matrix into NAME.lock, without running it."""
    if tools and not update:
        raise UsageError(f"Naming {tools[0]} needs --update.")
    if is_bundle(recipe):
        raise UsageError(
            "A bundle holds its own lock, which does not change.", "`lab run --set` tries other versions."
        )
    ctx = common.make_context(offline=offline, allow_paths=allow_paths)
    path = locate(recipe)[0]
    base = read_job(path)
    jobs = [base, *(read_job(path, variant) for variant in variants_of(parse_toml(base.text, recipe), recipe))]
    matrices = [plan_matrix(ctx, job) for job in jobs if own_axes(job)[0]]
    jobs += [cell.job for matrix in matrices for cell in matrix.cells if cell.job]
    locked = lock_jobs(ctx, jobs, (tools or []) if update else None)
    lock_path = path.resolve().with_suffix(".lock")
    if locked.lock != base.lock:
        write_lock(lock_path, locked.lock)
    changes = _changes(base.lock, locked.lock)
    invalid = {f"{m.job.name} {m.label(cell)}": cell.problem for m in matrices for cell in m.cells if not cell.job}
    unresolved = {**invalid, **locked.unresolved}
    for name, reason in unresolved.items():
        say(f"Left out of the lock, for {name}: {reason}", error=True)
    if as_json:
        print_json({"lock": lock_path, "changes": changes, "unresolved": unresolved})
    else:
        say("\n".join([*changes, f"{lock_path} is {'written' if changes else 'unchanged'}."]))
    raise typer.Exit(125 if unresolved else 0)


def _changes(old: Lock, new: Lock) -> list[str]:
    lines = [f"removed {key}" for key in old.entries if key not in new.entries]
    for key, entry in sorted(new.entries.items()):
        if key not in old.entries:
            lines.append(f"added {key}")
        elif entry != old.entries[key]:
            lines.append(
                f"changed {key}: {', '.join(sorted(_parts(entry) - _parts(old.entries[key]))) or 'builds'}"
            )
    return lines


def _parts(entry: Entry) -> set[str]:
    return {*(f"{file.name} {file.version}" for file in entry.files), entry.commit or entry.digest or ""}
