"""`lab bisect` and `lab why`."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from typing import TYPE_CHECKING

from labs.api.call import Commands, Options, Reference, Sets, StrPath, assignments, named
from labs.jobs.job import Job
from labs.jobs.loading import job_from_snapshot
from labs.model.snapshot import Snapshot

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from labs.api.results.searches import BisectResult, WhyResult


class Searching(Commands):
    def bisect(
        self,
        recipe: Reference,
        axis: str | None = None,
        *,
        good: str | None = None,
        bad: str | None = None,
        versions: Sequence[str] = (),
        until_gone: bool = False,
        repeat: int = 1,
        confirm: int = 0,
        first_parent: bool = False,
        fresh: bool = False,
        ccache: bool | None = None,
        set: Sets = (),
        source: StrPath | None = None,
        until: str | None = None,
        jobs: int | None = None,
        executor: str | None = None,
        **options: Unpack[Options],
    ) -> BisectResult:
        """Find the tool version, commit or value with which a failure starts or ends.

        lab works out what is left out: the axis, and either end.
        """
        from labs.api.results.searches import BisectResult
        from labs.experiments.bisect.axis import Ends
        from labs.experiments.bisect.command import bisect
        from labs.experiments.bisect.workbench import BisectOptions
        from labs.inputs.download import without_credentials
        from labs.trials.probes import Policy

        name, sets = named(recipe), assignments(set)
        with self._call(options) as call:
            if name == "last" and (run := call.references.run_if_any(name)):
                name = run.id  # the first probe changes what `last` means
            how = BisectOptions(
                run=call.run_options(until),
                policy=Policy(repeat=repeat, fresh=fresh),
                until_gone=until_gone,
                confirm=confirm,
                executor=executor,
                jobs=jobs,
                ccache=ccache,
                first_parent=first_parent,
            )
            found = bisect(call.ctx, call.job(name, sets, source), axis, Ends(good, bad), versions, how)
        chosen, boundary = found.axis, found.boundary
        sets += found.added
        until_gone |= bool(boundary and boundary.good.outcome == "other")
        if chosen.good is None:  # it was searched for, and an older one would hold other companions still
            sets += chosen.held
        good = chosen.good if chosen.good is not None else boundary.good.version if boundary else None
        # All that decides the answer, with the ends as they were resolved: HEAD and "13" move.
        is_plain = not any("," in value for value in versions)
        given = [
            *(("versions", value) for value in ([",".join(versions)] if is_plain else versions)),
            *(("set", value) for value in sets),
            *(("allow-path", path) for path in call.options.get("allow_paths", ())),
            *{"source": source, "until": found.until, "engine": how.run.engine}.items(),
            *{"host": how.run.host, "gpus": ",".join(how.run.gpus)}.items(),
            *{"executor": executor, "repeat": repeat > 1 and repeat, "confirm": confirm}.items(),
        ]
        words = ["lab", "bisect", name]
        if chosen.name:
            ends = {} if chosen.unit == "flag" else {"good": good, "bad": chosen.bad}
            words += [
                axis or chosen.name,
                *(w for end, at in ends.items() if at is not None for w in _option(end, at)),
            ]
        words += [word for option, value in given if value for word in _option(option, str(value))]
        words += ["--until-gone"] * until_gone + ["--first-parent"] * first_parent
        words += [] if ccache is None else ["--ccache" if ccache else "--no-ccache"]
        return BisectResult(found, shlex.join(map(without_credentials, words)))

    def why(
        self,
        good: Reference,
        bad: Reference,
        *,
        repeat: int = 1,
        fresh: bool = False,
        jobs: int | None = None,
        executor: str | None = None,
        **options: Unpack[Options],
    ) -> WhyResult:
        """Find the smallest set of differences that turns a good run into a bad one."""
        from labs.api.results.searches import WhyResult
        from labs.executors.choice import executor_for
        from labs.experiments.why.run import why
        from labs.trials.probes import Policy

        def side(reference: Reference) -> tuple[Snapshot, Job]:
            run = call.references.run(named(reference))
            return run, call.job(reference) if run.bundle else job_from_snapshot(call.store, run)

        with self._call(options) as call:
            ctx, where, policy = call.ctx, call.run_options(), Policy(repeat=repeat, fresh=fresh)
            return WhyResult(
                why(ctx, side(good), side(bad), where, policy, executor_for(ctx, executor, jobs, where))
            )


def _option(name: str, value: str) -> list[str]:
    return [f"--{name}={value}"] if value.startswith("-") else [f"--{name}", value]
