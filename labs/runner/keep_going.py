"""Building past the first error, to see whether another one is there too."""

from __future__ import annotations

from msgspec.structs import replace

from labs.buildsystems.known import KEEP_GOING
from labs.jobs.job import Job, RunExtension, RunOptions
from labs.model.findings import Diagnostic
from labs.model.plan import Plan
from labs.model.snapshot import Snapshot
from labs.platforms.features import Feature, supports
from labs.platforms.linux.shims import NINJA_FLAG
from labs.runner.run import run
from labs.runner.verdict import signature
from labs.store.context import Context


class KeepGoing(RunExtension, frozen=True, kw_only=True):
    """`make -k` and `ninja -k 0` for one run, with the recipe as it is. MSBuild goes on by itself."""

    note: str = "make and Ninja went on after errors, to see whether the expected one is among them."

    def change_plan(self, ctx: Context, job: Job, plan: Plan) -> Plan:
        flags = {name: f"{flag} {plan.env.get(name, '')}" for name, flag in KEEP_GOING.items()}
        return replace(plan, env={**plan.env, **flags, NINJA_FLAG: "-k0"})


def run_to_verdict(ctx: Context, job: Job, options: RunOptions) -> Snapshot:
    """Which error a build meets first depends on the order of its jobs, so another one does not settle it."""
    first = run(ctx, job, options)
    if (
        first.verdict != "different-failure"
        or not supports(job.recipe, Feature.KEEP_GOING)
        or not may_lie_ahead(ctx, job, first)
    ):
        return first
    ctx.observer.note("The build stopped at another error. Building on, to see whether the expected one follows.")
    second = run(ctx, job, replace(options, extensions=(*options.extensions, KeepGoing())))
    return second if second.verdict in ("reproduced", "different-failure") else first


def may_lie_ahead(ctx: Context, job: Job, snapshot: Snapshot) -> bool:
    """Whether the build stopped at another error, and may still come to the expected one."""
    from labs.diagnostics.commands import files_lacked
    from labs.diagnostics.signature import is_link_error, may_hide, stopped_building

    found, expect = signature(ctx.store, snapshot), job.recipe.expect
    if found is None or expect is None:
        return bool(found and job.expected_failure and may_hide(found, job.expected_failure))
    in_this_step = expect.step in (None, found.step) and expect.status == "failed"
    lacks_a_file = bool(files_lacked(Diagnostic(message=expect.error or "")))
    has_files_left = stopped_building(found, short_of_a_missing_file=lacks_a_file) and not is_link_error(found)
    return in_this_step and has_files_left and bool(expect.error) and not expect.test
