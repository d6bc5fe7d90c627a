from __future__ import annotations

import re
import sys
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from labs.cli import common
from labs.cli.destinations import check_views
from labs.cli.output import print_json, say
from labs.model.errors import UsageError
from labs.model.findings import Findings
from labs.model.recipe import Recipe
from labs.report.explain import explain_markdown, explain_text
from labs.report.markdown import code_block


def command(
    log: Annotated[
        str, typer.Argument(metavar="LOG|RUN|-", help="A log file, a run, or - for standard input.")
    ] = "last",
    as_json: common.Json = False,
    markdown: common.Markdown = False,
) -> None:
    """Show a log's distinct root errors, first cause first."""
    check_views(as_json, markdown)
    findings, remark, recipes = _of_run(log) if _names_a_run(log) else (_of_log(log), "", [])
    if as_json:
        print_json({**msgspec.to_builtins(findings or Findings()), "remark": remark})
    elif markdown:
        from labs.privacy.redact import redact

        parts = [remark and code_block(remark, "text"), explain_markdown(findings) if findings else ""]
        say(redact("\n\n".join(filter(None, parts)), recipes))
    else:
        say("\n".join(filter(None, [remark, explain_text(findings) if findings else ""])))


def _names_a_run(reference: str) -> bool:
    path = Path(reference)
    if path.is_file():
        import zipfile

        return zipfile.is_zipfile(path)
    return re.fullmatch(r"last|[0-9a-f]+", reference) is not None


def _of_log(reference: str) -> Findings:
    from labs.diagnostics.reader import read_log

    if reference != "-" and not Path(reference).exists():
        raise UsageError(f"There is no file or run {reference!r}.", "`lab runs` lists the runs.")
    return read_log(sys.stdin.buffer if reference == "-" else Path(reference))


def _of_run(reference: str) -> tuple[Findings | None, str, list[Recipe]]:
    """The failed step's findings, what the run says that no log does, and its recipe."""
    from labs.cli.references import resolve_run
    from labs.report.run import findings_of

    ctx = common.make_context()
    snapshot = resolve_run(ctx, reference)
    findings = findings_of(ctx.store, snapshot)
    if findings is None:
        return (
            None,
            f"No step of run {snapshot.id} failed. Its status is {snapshot.status}.\n{snapshot.reason}".strip(),
            [snapshot.recipe],
        )
    return findings, snapshot.reason, [snapshot.recipe]
