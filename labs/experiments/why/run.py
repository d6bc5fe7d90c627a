"""Running mixtures of two runs, down to the cause."""

from __future__ import annotations

import contextlib

from msgspec import Struct
from msgspec.structs import replace

from labs.compilers import DRIVERS
from labs.executors.choice import Executor, LocalExecutor
from labs.experiments.diff.result import changes
from labs.experiments.why.files import guilty_files
from labs.experiments.why.mixture import Mixture
from labs.experiments.why.sides import Difference, Side
from labs.jobs.job import Job, RunOptions
from labs.model.errors import LabError, UsageError
from labs.model.snapshot import FAILURES, Snapshot
from labs.platforms.features import Feature, supports
from labs.runner.resolve import backend_for
from labs.runner.verdict import signature
from labs.store.context import Context
from labs.trials.failure import Failure, is_deterministic
from labs.trials.probes import Policy, Probe, Prober, Trial
from labs.trials.reduction import SubsetSearch
from labs.trials.repeater import TOO_RARE, Repeater, chance_remarks
from labs.trials.shortcut import Shortcut

Subset = tuple[Difference, ...]


class Explanation(Struct, kw_only=True):
    good: Snapshot
    bad: Snapshot
    failure: Failure
    differences: Subset
    probes: dict[Subset, Probe] = {}
    """By the differences that were applied to the good run."""
    cause: Subset = ()
    flags: Subset = ()
    """Of the cause's variables, the flags that matter."""
    files: tuple[str, ...] = ()
    """The source files whose objects make the difference."""
    problem: str = ""
    """Why there is no cause."""
    could_not_run: bool = False
    warnings: list[str] = []
    notes: list[str] = []


def keys_of(subset: Subset) -> list[str]:
    return list(dict.fromkeys(difference.key for difference in subset))


def flag_words(flag: Difference) -> str:
    return flag.bad or f"without {flag.good}"


def why(
    ctx: Context,
    good: tuple[Snapshot, Job],
    bad: tuple[Snapshot, Job],
    options: RunOptions,
    policy: Policy,
    executor: Executor,
) -> Explanation:
    """Find the cause between two sides, each a run and its job. Both are first run again, to check them."""
    failure = _failure(ctx, good[0], bad[0])
    shared = any(step.name == bad[0].until for step in good[0].recipe.steps)
    options = replace(options, until=bad[0].until if shared else None)
    is_here = isinstance(executor, LocalExecutor) and not options.host and options.engine in (None, "auto")
    engines = _engines(ctx, (good, bad), options) if is_here else [options.engine] * 2
    sides = [Side(ctx, job, replace(options, engine=e)) for (_, job), e in zip((good, bad), engines, strict=True)]
    mixture = Mixture(ctx, *sides)
    found = Explanation(good=good[0], bad=bad[0], failure=failure, differences=tuple(mixture.differences))
    prober = Prober(ctx, executor, Policy(policy.repeat, policy.fresh, never_reuse=(good[0].id, bad[0].id)))
    prober.follow(failure)
    with contextlib.ExitStack() as cleanup:
        _Inquiry(ctx, mixture, prober, found).run(cleanup)
    return found


def _failure(ctx: Context, good: Snapshot, bad: Snapshot) -> Failure:
    if bad.status not in FAILURES:
        fix = "The good run comes first." if good.status in FAILURES else ""
        raise UsageError(f"The bad run, {bad.id}, has no failure to explain: its status is {bad.status}.", fix)
    if good.status not in ("passed", *FAILURES):
        raise UsageError(f"The good run, {good.id}, says nothing of the project: its status is {good.status}.")
    if good.recipe.platform.os != bad.recipe.platform.os:
        raise UsageError("A Linux run and a Windows run cannot be mixed.", "`lab diff` lists what differs.")
    expect = bad.recipe.expect if bad.verdict == "reproduced" else None
    return Failure(expect, None if expect else signature(ctx.store, bad))


def _engines(ctx: Context, sides: tuple[tuple[Snapshot, Job], ...], options: RunOptions) -> list[str | None]:
    """The engine for each side: its run's own, unless this machine lacks one of them."""
    try:
        return [backend_for(ctx, job, replace(options, engine=run.engine)).engine().name for run, job in sides]
    except LabError:
        return [None] * len(sides)


class _Inquiry:
    def __init__(self, ctx: Context, mixture: Mixture, prober: Prober, found: Explanation) -> None:
        self.ctx, self.mixture, self.prober, self.found = ctx, mixture, prober, found
        self.repeater, self.reduction = Repeater(prober), SubsetSearch(prober, self._trial)
        self.trials: dict[Subset, Trial] = {}

    def run(self, cleanup: contextlib.ExitStack) -> None:
        found, everything = self.found, self.found.differences
        if found.good.status != "passed" and found.failure.shown_by(self.ctx.store, found.good):
            inputs = "" if everything else ", from the same inputs"
            found.problem = f"The good run has the same failure as the bad one{inputs}."
            return
        if not everything:
            found.problem = f"The two runs have the same inputs. {self._outside()}"
            return
        self.repeater.prepare_for(found.bad, cleanup)
        count = len(everything)
        self.ctx.observer.note(f"{count} difference{'s' * (count != 1)}: {', '.join(keys_of(everything))}")
        if [probe.outcome for probe in self.reduction.probe([everything, ()])] == ["good", "good"]:
            self.repeater.provoke(self._trial(everything))
        if pieces := self._search(cleanup):
            found.cause, found.flags = self._wholes(pieces), tuple(p for p in pieces if p.part[0] == "flag")
            self._qualify(pieces)
            self._find_files(pieces)
        tried = self.reduction.tried
        found.probes = {subset: self.prober.verdict(t) for subset, t in self.trials.items() if t in tried}

    def _search(self, cleanup: contextlib.ExitStack) -> Subset:
        """The cause, down to single flags. Empty if there is none to give."""
        found, reduction, everything = self.found, self.reduction, self.found.differences
        shortcut = None
        while not (problem := self._fault_of_ends(*reduction.probe([(), everything]))):
            self.prober.canary = self.mixture.job(()), self.mixture.options(())
            shortcut = shortcut or Shortcut(self.prober, self._trial(everything), cleanup)
            cause = reduction.smallest(everything, shortcut)
            pieces = reduction.smallest([p for whole in cause for p in self.mixture.pieces(whole)], shortcut)
            # These are what the answer says is free of the failure.
            claims = [(), *reduction.one_less(pieces), self._undone(pieces)]
            outcomes = [probe.outcome for probe in reduction.probe(claims)]
            goods = [self._trial(s) for s, said in zip(claims, outcomes, strict=True) if said in ("good", "other")]
            goods = list(dict.fromkeys(goods))
            chance = self.repeater.test(goods, self._trial(pieces), reduction.tried, may_race=shortcut.may_race)
            if chance == "stands":
                found.warnings += chance_remarks(self.prober, goods, reduction.tried)
                return pieces
            if chance == "too rare":
                problem = TOO_RARE
                break
        found.problem = problem
        return ()

    def _wholes(self, pieces: Subset) -> Subset:
        return tuple(d for d in self.found.differences if d in pieces or set(self.mixture.pieces(d)) & set(pieces))

    def _undone(self, pieces: Subset) -> Subset:
        """The bad run without these."""
        return tuple(p for whole in self.found.differences for p in self.mixture.pieces(whole) if p not in pieces)

    def _trial(self, chosen: Subset) -> Trial:
        mixture, parts = self.mixture, []
        for whole in self.found.differences:  # all of a variable's flags are the variable
            pieces = [piece for piece in mixture.pieces(whole) if piece in chosen]
            parts += [whole] if whole in chosen or pieces == mixture.pieces(whole) else pieces
        subset = tuple(parts)
        if subset not in self.trials:
            names = (f"{d.key} {flag_words(d)}" if d.part[0] == "flag" else d.key for d in subset)
            label = "all" if subset == self.found.differences else " + ".join(dict.fromkeys(names)) or "none"
            self.trials[subset] = Trial(label, lambda: mixture.job(subset), mixture.options(subset))
        return self.trials[subset]

    def _outside(self) -> str:
        good, bad = self.found.good.host, self.found.bad.host
        differing = (change for change in changes(good, bad) if change.name != "cpu_flags")
        facts = "; ".join(f"{c.name} {c.a or 'none'} -> {c.b or 'none'}" for c in differing)
        machine = f", or it comes from the machine ({facts})" if facts else ""
        return f"The failure is flaky{machine}."

    def _fault_of_ends(self, good: Probe, bad: Probe) -> str:
        for name, probe in (("bad", bad), ("good", good)):
            if probe.outcome == "unusable":
                self.found.could_not_run = True
                return f"The {name} run cannot be repeated here: {probe.reason}"
        if good.outcome == "bad":
            return f"Repeated here, the good run has the failure too. {self._outside()}"
        if bad.outcome == "other":
            return f"Repeated here, the bad run fails in another way: {bad.reason}"
        if bad.outcome == "good":
            tries = f" {bad.runs} times" * (bad.runs > 1)
            return f"Repeated here, the bad run passes{tries}. {self._outside()} --repeat N tries it more often."
        return ""

    def _qualify(self, pieces: Subset) -> None:
        found, rest = self.found, self._undone(pieces)
        undone, *lesser = self.reduction.probe([rest, *self.reduction.one_less(pieces)])
        if undone.outcome == "bad":
            found.warnings.append(
                "The other differences give the failure too, so undoing this alone does not mend the bad run. "
                "Undo it, run that, and ask again."
            )
        elif undone.outcome == "good" and rest:
            found.notes.append("With just this undone, the bad run passes.")
        elif undone.outcome == "other" and rest:
            found.notes.append(f"With just this undone, the bad run fails in another way: {undone.reason}")
        for piece, without in zip(pieces, lesser, strict=True):
            if without.outcome != "good" and len(pieces) > 1:
                name = f"{piece.key} {flag_words(piece)}" if piece in found.flags else piece.key
                found.warnings.append(
                    f"{name} may be needed only to reach the failure. Without it: {without.reason}"
                )
        found.warnings += found.failure.caveats()

    def _find_files(self, pieces: Subset) -> None:
        """If the compiler or its flags are the cause, and the program was built."""
        bad, others = self._trial(pieces), tuple(piece for piece in pieces if not _changes_code(piece))
        failed = self.prober.verdict(bad).snapshot
        if (
            not (failed and failed.sources and supports(failed.recipe, Feature.REPLAYED_COMMANDS))
            or others == pieces
        ):
            return
        is_built = not is_deterministic(signature(self.ctx.store, failed))
        if is_built and self.reduction.probe([others])[0].outcome == "good":
            files = guilty_files(self.prober, self.repeater, self._trial(others), bad)
            self.found.files = files.paths
            self.found.notes += [files.note] if files.note else []


def _changes_code(piece: Difference) -> bool:
    kind, name = (*piece.part, "")[:2]
    is_compile_flag = kind == "flag" and name not in ("LDFLAGS", "MAKEFLAGS")
    return is_compile_flag or kind == "compiler" or (kind == "tool" and name in DRIVERS)
