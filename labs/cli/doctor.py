from __future__ import annotations

from typing import Annotated

import typer

from labs.cli import common
from labs.cli.output import print_json, print_table
from labs.doctor.checks import Check, check_machine
from labs.store.audit import audit


def command(
    host: common.HostName = None,
    deep: Annotated[
        bool, typer.Option("--store", help="Also check all that is stored, and drop what is damaged.")
    ] = False,
    offline: common.Offline = False,
    as_json: common.Json = False,
) -> None:
    """Say what this machine can run, and how to mend what it cannot."""
    ctx = common.make_context(offline=offline)
    checks = check_machine(ctx, host)
    if deep:
        damage = [Check(name="stored files", ok=False, detail=found) for found in audit(ctx.store)]
        checks += damage or [Check(name="stored files", ok=True, detail="none is damaged")]
    can_run = any(check.ok and check.is_engine for check in checks)
    if as_json:
        print_json({"ok": can_run, "checks": checks})
    else:
        rows = [[("ok" if check.ok else "no", check.name, check.detail), ("", "", check.fix)] for check in checks]
        print_table(row for pair in rows for row in pair if row[2])
    raise typer.Exit(0 if can_run else 125)
