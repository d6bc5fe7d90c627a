"""The versions of a tool or a library, as an axis."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Sequence

from labs.compilers import DRIVERS
from labs.experiments.bisect.axis import Axis, Ends
from labs.inputs import conda
from labs.inputs.download import Absent, download_path, transfer
from labs.jobs.job import Job, RunOptions
from labs.jobs.loading import with_overrides
from labs.model.distros import distro_named
from labs.model.errors import LabError, UsageError
from labs.model.lock import LockKey
from labs.model.recipe import Recipe
from labs.model.snapshot import Snapshot
from labs.model.versions import matches, nearest, newest_match, version_key
from labs.platforms.features import Feature, supports
from labs.runner.resolve import resolve
from labs.runner.stages import Resolved
from labs.store.context import Context
from labs.tools.catalog import held_still, package_of, tool_versions
from labs.tools.cuda.support import default_host, host_of, refuses
from labs.tools.wired import WIRED
from labs.trials.scout import series_middle, series_outward

DEVEL = "-devel"


class ToolAxis(Axis):
    unit = "version"
    _host: tuple[str, str] | None = None
    """nvcc's host compiler and its version, if that must be an older one for some of the values."""

    def __init__(
        self, ctx: Context, job: Job, options: RunOptions, name: str, listed: Sequence[str], ends: Ends
    ) -> None:
        recipe = job.recipe
        is_package = name not in (*WIRED, "glibc") and supports(recipe, Feature.PACKAGES)
        if is_package and name.endswith(DEVEL) and conda.available(ctx, name.removesuffix(DEVEL)):
            name = name.removesuffix(DEVEL)
        self.tool, self.offered = name, tool_versions(ctx, name, recipe.platform)
        self.with_devel = conda.available(ctx, name + DEVEL, recipe.platform.for_conda) if is_package else []
        """The versions whose headers are in a package of their own."""
        ends = Ends(*(end and self._exact(end) for end in ends))
        for end in filter(None, ends):
            if end not in self.offered:
                near = ", ".join(nearest(end, self.offered))
                raise LabError(f"There is no {name} {end} to install. The nearest are {near}.")
        values = (
            sorted({*map(self._exact, listed), *filter(None, ends)}, key=version_key) if listed else self.offered
        )
        spec = recipe.tools.get(name)
        is_wanted = ends.bad is None or (spec and matches(spec.version, ends.bad))
        present, is_own = self._present(resolve(ctx, job, options), name) if is_wanted else (None, False)
        oldest = min(filter(None, (ends.good, ends.bad or present or values[-1])), key=values.index)
        self.held = held_still(recipe, name, oldest)
        super().__init__(ctx, with_overrides(job, self.held), name, values, ends, present)
        self.middle = None if listed else lambda olds, new: series_middle(self.values, olds[-1], new)
        self.holding_changes_job = bool(self.held) and oldest != present
        lacks_devel = present in self.with_devel and name + DEVEL not in recipe.tools
        self.own = present if is_own and not lacks_devel else None
        if lacks_devel:
            self.notes = [f"The headers of {name} {present} are in {name}{DEVEL}, which every such probe had too."]

    def _exact(self, request: str) -> str:
        if request in self.offered:
            return request
        return newest_match(request, self.offered) or request.removeprefix("==")

    def _present(self, resolved: Resolved, name: str) -> tuple[str | None, bool]:
        """The listed version that is nearest to the one in the job, and whether it is that very package."""
        package = package_of(name, resolved.job.recipe.platform)
        entries = resolved.job.lock.entries
        kinds = ("gcc", "libstdcxx") if name == "glibc" else (name, "packages")
        locked = (entry.version_of(package) for key, entry in entries.items() if LockKey.parse(key).kind in kinds)
        spec, reported = resolved.job.recipe.tools.get(name), resolved.backend.versions.get(name)
        version = next(filter(None, locked), None) or (None if spec and (spec.apt or spec.recipe) else reported)
        if version in self.offered:
            return version, True
        # The root's own, whose package has a version such as 4:12.2.0-3.
        packaged = (entry.version_of((spec and spec.apt) or name) for entry in entries.values())
        numbers = re.search(r"\d+(?:\.\d+)+", reported or next(filter(None, packaged), ""))
        parts = numbers[0].split(".") if numbers else []
        requests = (".".join(parts[:count]) for count in range(len(parts), 0, -1))
        return next(filter(None, (newest_match(request, self.offered) for request in requests)), None), False

    def outward(self, *, newer: bool) -> list[str]:
        return series_outward(self.values, self.bad, newer=newer)

    def settings(self, value: str) -> list[str]:
        # "2.35" alone would take 2.35.1.
        request = value if newest_match(value, self.offered) in (value, None) else f"=={value}"
        devel = [f"{self.name}{DEVEL}={request if value in self.with_devel else ''}"]
        return [f"{self.name}={request}", *(devel if self.with_devel else ()), *self.moved_along(value)]

    def keep_to_working_pairs(self, run: Snapshot) -> list[str]:
        host, ends = host_of(run.recipe), (self.good, self.bad)
        cuda, version = run.tools.get("cuda", ""), run.tools.get(host, "")
        has_run_nvcc = any(program.tool == "cuda" and program.runs for program in run.programs or ())
        if not has_run_nvcc or refuses(cuda, host, version):  # then the refusal is the failure, or is switched off
            return []
        self._host = (host, version) if self.name == "cuda" else None
        refused = [v for v in self.values if self.name == host and refuses(cuda, host, v) and v not in ends]
        self.values = [value for value in self.values if value not in refused]
        self.bad_ends = list(dict.fromkeys(self.values[-1] if end in refused else end for end in self.bad_ends))
        return [f"{host} {first} and later were left out, as CUDA {cuda} refuses them." for first in refused[:1]]

    def moved_along(self, value: str) -> list[str]:
        if self._host is None or not refuses(value, *self._host):
            return []
        return [f"{self._host[0]}={default_host(value, self._host[0])}"]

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
        between = [version for version in self.offered if low < version_key(version) < high]
        if left_out := [version for version in between if version not in self.values]:
            return [f"--versions left out {self.name} {', '.join(left_out)}, which could narrow this further."]
        if between:  # they could not be judged, as the answer says
            return []
        if len(low) == len(high) and low[:-2] == high[:-2] and low[-2][0] + 1 == high[-2][0]:
            return []
        series = missing_series(old, new)
        example = f" (no {series})" if series else ""
        lister = "The channel" if supports(self.job.recipe, Feature.PACKAGES) else "lab"
        return [
            f"{lister} lists no {self.name} between {old} and {new}{example}. "
            "A release that it lacks could be the real boundary."
        ]


class GlibcAxis(ToolAxis):
    """The compiler's sysroot. A root's own compiler has none, so the same series from the channel stands in."""

    def __init__(self, ctx: Context, job: Job, options: RunOptions, listed: Sequence[str], ends: Ends) -> None:
        swap = settings_for_sysroot(job.recipe)
        if swap is None:
            raise UsageError("This recipe's glibc moves only with its root.", "Try the axis `distro`.")
        super().__init__(ctx, with_overrides(job, swap), options, "glibc", listed, ends)
        self.held, self.holding_changes_job = swap, bool(swap)

    def _present(self, resolved: Resolved, name: str) -> tuple[str | None, bool]:
        recipe = resolved.job.recipe
        root = recipe.container
        # On any other root a compiler uses that root's glibc, though its lock names a sysroot too.
        if not root.names_root or any(spec.sysroot for spec in recipe.tools.values()):
            return super()._present(resolved, name)
        # Programs that are linked with a newer one would not start on this root.
        limit = distro_named(root.distro).glibc if root.distro else None
        fitting = [each for each in self.offered if not limit or version_key(each) <= version_key(limit)]
        return next(reversed(fitting), None), False


def settings_for_sysroot(recipe: Recipe) -> list[str] | None:
    """What to set so that the recipe's compiler can have a sysroot. None if it cannot."""
    container, name = recipe.container, recipe.compiler or ""
    spec = recipe.tools.get(name)
    # With a sysroot, the compiler would no longer see the libraries from apt.
    has_libraries = any("-dev" in request for request in container.apt)
    if not spec or name not in DRIVERS or spec.recipe or has_libraries:
        return None
    if container.libc == "musl" or not recipe.platform.has_conda:
        return None
    if not spec.apt:
        return []
    default = distro_named(container.distro).gcc if container.distro and name == "gcc" else None
    series = numbered[1] if (numbered := re.search(r"-(\d+)$", spec.apt)) else default
    return [f"{name}={series}"] if series else None


def missing_series(old: str, new: str) -> str | None:
    """The first series that the numbers skip, as "15.x" between 14.0.6 and 16.0.6."""
    before, after = old.split("."), new.split(".")
    for place, (low, high) in enumerate(zip(before[:2], after, strict=False)):
        if low != high:
            is_skipped = low.isdecimal() and high.isdecimal() and int(high) - int(low) > 1
            return ".".join([*before[:place], str(int(low) + 1), "x"]) if is_skipped else None
    return None
