from __future__ import annotations

from typing import Annotated

import typer
from msgspec.structs import replace

from labs.cli import common
from labs.cli.output import print_json, say
from labs.cli.progress import Reporter
from labs.cli.references import Trust, is_bundle, resolve_job, resolve_run
from labs.jobs.job import RunOptions, follows_checkout
from labs.model.errors import UsageError
from labs.model.snapshot import Snapshot
from labs.report.run import run_json, run_text
from labs.runner.run import run
from labs.store.context import Context


def command(
    recipe: common.RecipeArgument,
    sets: common.Sets = None,
    source: common.SourceFolder = None,
    engine: common.EngineName = None,
    host: common.HostName = None,
    until: common.Until = None,
    gpus: common.Gpus = "all",
    offline: common.Offline = False,
    locked: common.Locked = False,
    allow_paths: common.AllowPaths = None,
    licences: common.Licences = None,
    trust: Trust = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the plan, and run nothing.")] = False,
    git_bisect: Annotated[bool, typer.Option("--git-bisect", help="Exit as `git bisect run` expects.")] = False,
    quiet: Annotated[bool, typer.Option("--quiet", "-q", help="Keep the steps' output in their logs.")] = False,
    as_json: common.Json = False,
) -> None:
    """Run a recipe in a container, or replay a bundle, and keep a snapshot."""
    reporter = Reporter(output=not quiet)
    ctx = common.make_context(offline=offline, allow_paths=allow_paths, licences=licences, reporter=reporter)
    job = resolve_job(ctx, recipe, sets, source, trust=trust)
    if git_bisect and not sets and not follows_checkout(job):
        raise UsageError(
            "The recipe's source is pinned, so every commit that git tries would give the same result.",
            "Add --source . to build the commit that is checked out.",
        )
    sent = resolve_run(ctx, recipe) if is_bundle(recipe) else None
    until = until or (sent.until if sent else None)
    options = RunOptions(engine=engine, host=host, until=until, locked=locked, gpus=common.gpu_list(gpus))
    if dry_run:
        from labs.runner.dry_run import describe

        _print_plan(describe(ctx, job, options), as_json)
        return
    # A changed lock in the user's tree would stop git from checking out the next commit.
    snapshot = run(ctx, replace(job, lock_path=None) if git_bisect else job, options)
    reporter.close()
    compared = _compare(ctx, sent, snapshot, as_json) if sent and snapshot.steps else {}
    if as_json:
        print_json({**run_json(ctx.store, snapshot), **compared})
    say(run_text(ctx.store, snapshot), error=as_json)
    raise typer.Exit(exit_status(snapshot, git_bisect))


def _compare(ctx: Context, sent: Snapshot, snapshot: Snapshot, as_json: bool) -> dict[str, object]:
    """Print how a replay differs from the sender's run, and give the same for --json."""
    from labs.experiments.diff import diff_runs
    from labs.report.diff import diff_json, diff_text

    diff = diff_runs(ctx.store, sent, snapshot)
    say(f"The sender's run (A) and this one (B):\n{diff_text(diff)}\n", error=as_json)
    return {"diff": diff_json(diff)}


def exit_status(snapshot: Snapshot, git_bisect: bool) -> int:
    if snapshot.status in ("error", "interrupted"):
        return 125 if snapshot.status == "error" else 130
    if git_bisect:
        return 0 if snapshot.status == "passed" else 125 if snapshot.verdict == "different-failure" else 1
    return 0 if snapshot.as_expected else 1


def _print_plan(sections: list[tuple[str, str]], as_json: bool) -> None:
    if as_json:
        print_json({"plan": [{"title": title, "text": text} for title, text in sections]})
        return
    for title, text in sections:
        say("\n".join([f"{title}:", *(f"  {line}" for line in text.strip("\r\n").splitlines()), ""]))
