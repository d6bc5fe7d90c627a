"""What a bisect moves: a tool's version, or any key of the recipe."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence

from msgspec.structs import replace

from labs.inputs import conda
from labs.inputs.download import Absent, download_path, transfer
from labs.jobs.job import Job, RunOptions
from labs.jobs.loading import with_overrides
from labs.model.errors import LabError, UsageError, did_you_mean
from labs.model.lock import EMPTY_LOCK
from labs.model.versions import nearest, newest_match, version_key
from labs.runner.resolve import resolve
from labs.store.context import Context
from labs.tools.catalog import held_still, tool_versions
from labs.trials.search import History, Middle


class Axis:
    """The values of one `--set` key, in the order given."""

    unit = "value"
    middle: Middle | None = None
    held: Sequence[str] = ()
    """The `KEY=VALUE` settings that were added so that nothing else moves."""

    def __init__(self, ctx: Context, job: Job, name: str, key: str, values: Sequence[str], ends: Sequence[str]):
        self.ctx, self.name, self.key = ctx, name, key
        self.job = replace(job, lock_path=None)
        self.values = list(values)
        self.good, self.bad = ends
        for end in ends:
            if values and end not in values:
                raise UsageError(f"{end!r} is not among --versions.", did_you_mean(end, values))
        if self.good == self.bad:
            raise UsageError(f"--good and --bad are the same: {self.label(self.good)}.")

    def fork(self) -> str | None:
        """Where the ends parted, if neither comes before the other."""
        return None

    def history(self, good: str, bad: str) -> History:
        """From the older of the two to the newer."""
        first, last = sorted(map(self.values.index, (good, bad)))
        return History.line(self.values[first : last + 1])

    def job_at(self, value: str) -> Job:
        return with_overrides(self.job, [f"{self.key}={value}"])

    def hold(self, options: RunOptions) -> None:
        """Resolve and read the rest of the recipe once, as it is at the bad end, for all the probes."""
        frozen = resolve(self.ctx, self.job_at(self.bad), options).job
        self.job = replace(self.job, lock=EMPTY_LOCK).holding(frozen)

    def require_origin(self) -> None:
        """Raise if the place that the candidates come from is out of reach."""

    def short(self, value: str) -> str:
        return value or '""'

    def label(self, value: str) -> str:
        return f"{self.name} {self.short(value)}"

    def about(self, value: str) -> str:
        """More than its name says, if there is any."""
        return ""

    def remarks(self, old: str, new: str) -> list[str]:
        """What there is to know about two neighbours."""
        return []


class ToolAxis(Axis):
    unit = "version"

    def __init__(self, ctx: Context, job: Job, name: str, listed: Sequence[str], ends: Sequence[str]) -> None:
        self.offered = tool_versions(ctx, name, job.recipe.platform)
        exact = [self._exact(end) for end in ends]
        for end in exact:
            if end not in self.offered:
                near = ", ".join(nearest(end, self.offered))
                raise LabError(f"There is no {name} {end} to install. The nearest are {near}.")
        values = sorted({*map(self._exact, listed), *exact}, key=version_key) if listed else self.offered
        self.held = held_still(job.recipe, name, min(exact, key=values.index))
        super().__init__(ctx, with_overrides(job, self.held), name, name, values, exact)

    def _exact(self, request: str) -> str:
        if request in self.offered:
            return request
        return newest_match(request, self.offered) or request.removeprefix("==")

    def job_at(self, value: str) -> Job:
        # "2.35" alone would take 2.35.1.
        return super().job_at(value if newest_match(value, self.offered) in (value, None) else f"=={value}")

    def require_origin(self) -> None:
        ctx = self.ctx
        files = [file for e in self.job.lock.entries.values() if e.channel == "conda-forge" for file in e.files]
        sizes = {file: path.stat().st_size for file in files if (path := download_path(ctx, file.sha256)).exists()}
        if sizes and not ctx.offline:
            # The index may be answered from a cache, so ask for the smallest package that the ends needed.
            file = min(sizes, key=sizes.__getitem__)
            with ctx.store.scratch() as scratch, contextlib.suppress(Absent):
                transfer(ctx, f"{conda.channel_url(ctx)}/{file.file}", scratch / "package", file.name)

    def remarks(self, old: str, new: str) -> list[str]:
        low, high = version_key(old), version_key(new)
        if left_out := [v for v in self.offered if low < version_key(v) < high and v not in self.values]:
            return [f"--versions left out {self.name} {', '.join(left_out)}, which could narrow this further."]
        if len(low) == len(high) and low[:-2] == high[:-2] and low[-2][0] + 1 == high[-2][0]:
            return []
        series = missing_series(old, new)
        example = f" (no {series})" if series else ""
        lister = "lab" if self.job.recipe.platform.is_windows else "The channel"
        return [
            f"{lister} lists no {self.name} between {old} and {new}{example}. "
            "A release that it lacks could be the real boundary."
        ]


def missing_series(old: str, new: str) -> str | None:
    """The first series that the numbers skip, as "15.x" between 14.0.6 and 16.0.6."""
    before, after = old.split("."), new.split(".")
    for place, (low, high) in enumerate(zip(before[:2], after, strict=False)):
        if low != high:
            is_skipped = low.isdecimal() and high.isdecimal() and int(high) - int(low) > 1
            return ".".join([*before[:place], str(int(low) + 1), "x"]) if is_skipped else None
    return None
