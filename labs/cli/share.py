from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from labs.cli import common
from labs.cli.destinations import Force, holds_something
from labs.cli.output import print_json, say
from labs.cli.references import resolve_run
from labs.model.errors import UsageError
from labs.model.units import format_size


def command(
    run: common.RunArgument = "last",
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The bundle.")] = Path("bug.lab"),
    force: Force = False,
    with_tools: Annotated[bool, typer.Option("--with-tools", help="Add every input, for offline replay.")] = False,
    exclude: Annotated[
        list[str] | None, typer.Option("--exclude", metavar="PATTERN", help="Leave these files of the source out.")
    ] = None,
    allow: Annotated[
        list[str] | None,
        typer.Option("--allow", metavar="PATTERN", help="Send this file, or env.NAME, though it looks private."),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List every file that would go in.")] = False,
    offline: common.Offline = False,
    as_json: common.Json = False,
) -> None:
    """Write one file that replays a run, and print Markdown for the issue."""
    from labs.report.share import contents_text, issue_markdown, share_json
    from labs.sharing.bundle.consent import needs
    from labs.sharing.bundle.replay import sender_run
    from labs.sharing.bundle.share import ShareOptions, can_be_made_again, share

    if not output.name or output.is_dir():
        raise UsageError(f"{output} is a folder.", "Name a file, as in -o bug.lab")
    if output.exists() and not output.is_file():
        raise UsageError(f"{output} is not a bundle, so it is not replaced.", "Name another file.")
    ctx = common.make_context(offline=offline)
    if not (force or dry_run) and holds_something(output) and not can_be_made_again(ctx.store, output):
        raise UsageError(
            f"{output} is not a bundle of one of this machine's runs, so it is not replaced.",
            "Name another file with -o, or add --force.",
        )
    snapshot = resolve_run(ctx, run)
    options = ShareOptions(with_tools=with_tools, exclude=exclude or (), allow=allow or ())
    with ctx.store.scratch() as scratch:
        shared = share(ctx, snapshot, scratch / output.name if dry_run else output, options)
        bundle = shared.bundle
        asked = needs(ctx, bundle, bundle.run.recipe)
        markdown = issue_markdown(ctx.store, shared, sender_run(ctx.store, bundle), asked)
        data = {"bundle": None if dry_run else output, **share_json(shared, markdown)}
    say(contents_text(shared, full=dry_run), error=as_json or not dry_run)
    for warning in shared.warnings:
        ctx.observer.warn(warning)
    say(f"{'Would write' if dry_run else 'Wrote'} {output} ({format_size(data['size'])}).", error=True)
    if not dry_run and output.suffix != ".zip":
        say("To attach it on GitHub, rename it to end in .zip. lab reads it under either name.\n", error=True)
    if as_json:
        print_json(data)
    elif not dry_run:
        say(markdown)
