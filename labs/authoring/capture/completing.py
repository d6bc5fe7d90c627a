"""What a captured recipe still needs to end as the command did: packages, and variables of the user's."""

from __future__ import annotations

from collections.abc import Mapping

from labs.authoring.draft.report import report_of_log
from labs.authoring.editing import Change
from labs.authoring.search.candidates import Candidate, Written
from labs.authoring.search.climb import Search
from labs.authoring.search.packages import Packages
from labs.authoring.search.tries import Tries, Try
from labs.diagnostics.lacks import needs_in_log
from labs.model.snapshot import FAILURES, Snapshot
from labs.store import runs
from labs.store.context import Context

_UNLIKE, _CANNOT_TELL, _ALIKE = range(3)


class TemporaryTries(Tries):
    """Tries whose snapshots can be removed. They hold variables that were not needed, and must not be shared."""

    _made: tuple[Snapshot, ...] = ()

    def run(self, text: str, label: tuple[str, ...] = (), *, uses_cache: bool = True) -> Try:
        result = super().run(text, label, uses_cache=uses_cache)
        self._made += (result.snapshot,)
        return result

    def discard(self) -> None:
        store = self.ctx.store
        for snapshot in self._made:
            store.discard(runs.run_folder(store, snapshot))
            store.discard(runs.work_tree(store, snapshot))


def needed_changes(
    tries: TemporaryTries, text: str, first: Snapshot, variables: Mapping[str, str], *, host_passed: bool
) -> tuple[Change, ...]:
    """Search for the changes that make the recipe `text`, whose run was `first`, end as the command did.

    A variable is among them only if the run is less like the command's without it.
    """

    def likeness(run: Snapshot) -> int:
        if (run.status == "passed") if host_passed else (run.verdict == "reproduced"):
            return _ALIKE
        return _CANNOT_TELL if not host_passed and run.status in FAILURES and run.verdict is None else _UNLIKE

    ctx = tries.ctx
    if likeness(first) == _ALIKE or first.status not in ("passed", *FAILURES):
        return ()
    # A build that had little left to do on the host did not show all that it needs from the start.
    is_lacking = first.status == "failed" and _lacks_something(ctx, first)
    if not (is_lacking or variables):
        return ()
    if variables:
        ctx.observer.note(f"Trying with your variables {', '.join(variables)}, which the project reads.")
    if is_lacking:
        ctx.observer.note("The recipe's build lacks something that the command did not get to. Looking for it.")
    offered = [Change(f"env.{name}", value, "it ends otherwise without") for name, value in variables.items()]
    search = Search[Written](tries)
    try:
        best = search.run(Candidate(Written(text), tuple(offered)))
        best = Packages(search)(best) if is_lacking else best
        reached = likeness(best.result.snapshot)
        if reached <= likeness(first) or search.has_stopped:
            return best.candidate.minus(*offered).changes
        best = search.prune(best, lambda fewer: likeness(fewer.snapshot) >= reached, offered)
        return (best.candidate.minus(*offered) if search.has_stopped else best.candidate).changes
    finally:
        tries.discard()


def _lacks_something(ctx: Context, run: Snapshot) -> bool:
    log = runs.log_path(ctx.store, run, run.steps[-1])
    return len(run.steps) < len(run.recipe.steps) or bool(needs_in_log(report_of_log(log).text[-(2**20) :]))
