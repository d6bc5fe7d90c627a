"""What a bisect moves: any key of the recipe, over a list of values."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from labs.jobs.job import Job, RunOptions
from labs.jobs.loading import with_overrides
from labs.model.errors import UsageError, did_you_mean
from labs.model.lock import EMPTY_LOCK
from labs.model.snapshot import Snapshot
from labs.runner.resolve import resolve
from labs.store.context import Context
from labs.trials.search import History, Middle


class Ends(Struct, frozen=True):
    """The good and the bad end, as the user gave them."""

    good: str | None = None
    bad: str | None = None

    def __iter__(self) -> Iterator[str | None]:
        return iter((self.good, self.bad))


class Axis:
    """The values of one `--set` key, in the order given."""

    unit = "value"
    middle: Middle | None = None
    held: Sequence[str] = ()
    """The `KEY=VALUE` settings that were added so that nothing else moves."""
    holding_changes_job = False
    """Whether those settings change a tool of the job as it was given, so that its run cannot be reused."""
    notes: Sequence[str] = ()
    """How the probes differ from the recipe in other ways."""
    tool: str | None = None
    """The tool that must have run, for a pass to count."""
    suits_shortcut = True
    """Whether the failing command, run by itself, can see what moves."""

    def __init__(
        self, ctx: Context, job: Job, name: str, values: Sequence[str], ends: Ends, own: str | None = None
    ) -> None:
        """`own` is the value that the job has as it is. With no bad end it is tried, and then the newest."""
        self.ctx, self.name, self.own = ctx, name, own
        self.job = replace(job, lock_path=None)
        self.values = list(values)
        for end in ends:
            if values and end is not None and end not in values:
                raise UsageError(f"{end!r} is not among the values of {name}.", did_you_mean(end, values))
        guesses = [value for value in (own, *values[-1:], *values[:1]) if value not in (None, ends.good)]
        self.bad_ends = [ends.bad] if ends.bad is not None else list(dict.fromkeys(filter(None, guesses)))
        self.good, self.bad = ends.good, self.bad_ends[0] if self.bad_ends else ends.good or ""
        if self.good == self.bad:
            raise UsageError(f"--good and --bad are the same: {self.label(self.bad)}.")

    def outward(self, *, newer: bool) -> list[str]:
        """Where to look for a good end, on one side of the bad one, nearest first."""
        place = self.values.index(self.bad)
        return self.values[place + 1 :] if newer else self.values[:place][::-1]

    def far_back(self) -> str | None:
        """One older value that is likely to build, by which to tell whether the axis matters at all."""
        line = self.outward(newer=False)
        return line[min((len(line) - 1) // 2, 4)] if line else None

    def fork(self, good: str) -> str | None:
        """Where the ends parted, if neither comes before the other."""
        return None

    def history(self, good: str, bad: str) -> History:
        """The values from the older of the two ends to the newer."""
        first, last = sorted(map(self.values.index, (good, bad)))
        return History.line(self.values[first : last + 1])

    def settings(self, value: str) -> list[str]:
        return [f"{self.name}={value}"]

    def sides(self, good: str, bad: str) -> tuple[str, str, str]:
        """The name of the input that differs at a boundary, and its good and bad values."""
        return self.name, good, bad

    def job_at(self, value: str) -> Job:
        """At its own value the job stays as it is, so that the user's run of it is reused."""
        return self.job if value == self.own else with_overrides(self.job, self.settings(value))

    def hold(self, options: RunOptions) -> None:
        """Resolve and read the rest of the recipe once, as it is at the bad end, for all the probes."""
        frozen = resolve(self.ctx, self.job_at(self.bad), options).job
        self.job = replace(self.job, lock=EMPTY_LOCK).with_pins_from(frozen)

    def keep_to_working_pairs(self, run: Snapshot) -> list[str]:
        """Avoid tools that refuse each other, given the bad end's run. Returns notes on what was left out."""
        return []

    def moved_along(self, value: str) -> list[str]:
        """The settings of another tool, without which this value would not work."""
        return []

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
        """What there is to know about the two sides of a boundary."""
        return []


class Choice(Axis):
    """Two values, of which neither is the older."""

    unit = "choice"


class AsWritten(Axis):
    """The recipe with nothing moved."""

    def __init__(self, ctx: Context, job: Job) -> None:
        super().__init__(ctx, job, "", ["the recipe"], Ends(), own="the recipe")

    def label(self, value: str) -> str:
        return value
