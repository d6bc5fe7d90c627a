"""The search's own logic. A try's "run" here is the set of variables in its recipe."""

import time
from types import SimpleNamespace

import pytest
import tomli

from labs.authoring.editing import Change
from labs.authoring.search.budget import time_limit
from labs.authoring.search.candidates import Candidate, Proposal, Written
from labs.authoring.search.climb import Goal, Search
from labs.model.errors import Cancelled, UsageError


class Variables:
    def __init__(self, ctx):
        self.ctx, self.variant, self.runs = ctx, None, []

    def run(self, text, label, uses_cache):
        names = set(tomli.loads(text).get("env", {}))
        self.runs.append("".join(sorted(names)))
        if "X" in names:
            raise UsageError("There is no X.")
        if "I" in names:
            raise KeyboardInterrupt
        trouble = "disk-full" if "T" in names else None
        return SimpleNamespace(names=names, snapshot=SimpleNamespace(status="failed", trouble=trouble))


class Has(Goal):
    def __init__(self, wanted):
        self.wanted = set(wanted)

    def is_met(self, result):
        return self.wanted <= result.names

    def is_nearer(self, result, before):
        return len(self.wanted & result.names) > len(self.wanted & before.names)


def climb(ctx, wanted, *guesses, **kind):
    def propose(tried):
        for names in guesses:
            yield Proposal(tried.candidate.plus(*(Change(f"env.{name}", "1") for name in names)), names, **kind)

    search = Search(Variables(ctx))
    best = search.climb(search.run(Candidate(Written(""))), Has(wanted), [propose])
    return "".join(sorted(change.name for change in best.candidate.changes)), search


def test_what_helps_is_kept_and_nothing_runs_twice(ctx):
    kept, search = climb(ctx, "AC", "B", "X", "A", "C", "D")
    assert kept == "AC"
    assert search.tries.runs == ["", "B", "X", "A", "AB", "AX", "AC"]
    assert [move.words for move in search.history if move.helped] == ["A", "C"]


def test_a_sweep_is_narrowed_to_what_helped(ctx):
    assert climb(ctx, "C", "ABCDEFG", is_sweep=True)[0] == "C"


def test_a_proposal_that_must_arrive_is_not_kept_for_coming_nearer(ctx):
    assert climb(ctx, "AB", "A", must_arrive=True)[0] == ""
    assert climb(ctx, "AB", "A", "AB", must_arrive=True)[0] == "AB"


@pytest.mark.parametrize("ending", "IT")
def test_an_interrupt_or_a_full_disk_gives_the_best_so_far(ctx, ending):
    kept, search = climb(ctx, "AC", "A", ending, "C")
    assert (kept, search.has_stopped, search.tries.runs[-1]) == ("A", True, f"A{ending}")


def test_a_time_limit_cancels_only_the_work_inside_it(ctx):
    with time_limit(ctx, 0.01) as is_spent:
        assert ctx.cancel.wait(60)
        raise Cancelled
    assert is_spent.is_set() and not ctx.cancel.is_set()
    with pytest.raises(Cancelled), time_limit(ctx, 60) as is_spent:
        ctx.cancel.set()
        time.sleep(0.01)
        ctx.check_cancel()
    assert ctx.cancel.is_set() and not is_spent.is_set()
