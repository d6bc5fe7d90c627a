"""The distribution, the processor, the C and C++ libraries and the make of compiler, as axes."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence

from labs.experiments.bisect.axis import Axis, Choice, Ends
from labs.jobs.job import Job, RunOptions
from labs.model.distros import DEFAULT_DISTRO, DISTROS, distro_named
from labs.model.errors import UsageError
from labs.model.recipe import Recipe
from labs.runner.resolve import resolve
from labs.store.context import Context
from labs.tools.catalog import axis_values
from labs.tools.clang import default_stdlib, stdlib_of
from labs.tools.libcxx import LIBCXX

PLATFORM_KEYS = ("arch", "libc", "stdlib", "sanitize", "distro")


class DistroAxis(Axis):
    unit = "release"

    def __init__(self, ctx: Context, job: Job, listed: Sequence[str], ends: Ends) -> None:
        own = job.recipe.container.distro
        family = distro_named(next((w for w in (*ends, own) if w and ":" in w), DEFAULT_DISTRO)).family

        def full(word: str) -> str:
            """ "12" and "debian:bookworm" are both debian:12."""
            return distro_named(word if ":" in word else f"{family}:{word}").name

        values = list(map(full, listed)) or [name for name, distro in DISTROS.items() if distro.family == family]
        own, ends = own and full(own), Ends(*(end and full(end) for end in ends))
        super().__init__(ctx, job, "distro", values, ends, own if own in values else None)

    def settings(self, value: str) -> list[str]:
        """The settings for a release. The recipe's package versions are dropped, as each release has its own."""
        recipe, settings = self.job.recipe, [f"distro={value}"]
        if (apt := [_any_version(request) for request in recipe.container.apt]) != list(recipe.container.apt):
            settings.append(f"container.apt={json.dumps(list(dict.fromkeys(apt)))}")
        for name, spec in recipe.tools.items():
            if spec.apt and (_any_version(spec.apt), "*") != (spec.apt, spec.version):
                settings.append(f"toolchain.{name}.apt={_any_version(spec.apt)}")
        return settings


class CompilerAxis(Choice):
    """GCC in the place of the recipe's Clang. If the recipe has no GCC, it gets the one of that Clang's time."""

    def __init__(self, ctx: Context, job: Job, options: RunOptions) -> None:
        if job.recipe.compiler != "clang":
            raise UsageError("The recipe's compiler is not Clang.", "Give the compilers: --versions A,B")
        super().__init__(ctx, job, "compiler", ["gcc", "clang"], Ends(bad="clang"), own="clang")
        self._gcc = default_stdlib(resolve(ctx, job, options).backend.versions["clang"], False)

    def settings(self, value: str) -> list[str]:
        added = [f"gcc={self._gcc}"] if value not in self.job.recipe.tools else []
        return [*added, f"compiler={value}"]


def _any_version(request: str) -> str:
    return re.sub(r"^(gcc|g\+\+|gfortran|clang|lld|llvm)-\d+$", r"\1", request.partition("=")[0])


def unordered_axis(ctx: Context, job: Job, name: str, ends: Ends) -> Axis:
    """Two values, with nothing between them. By default the recipe's own, and the default."""
    values, own = axis_values(ctx, job.recipe, name), platform_value(job.recipe, name)
    if name == "sanitize":
        values = ["none", "address,undefined"]
    if not values:
        raise UsageError(f"This recipe has no {name} to change.")
    bad = ends.bad or (own if own not in (values[0], ends.good) else next(v for v in values[1:] if v != ends.good))
    good = ends.good or next(value for value in values if value != bad)
    return Choice(ctx, job, name, list(dict.fromkeys((good, bad))), Ends(ends.good, bad), own)


def platform_value(recipe: Recipe, name: str) -> str:
    """What the recipe has for `arch`, `libc`, `stdlib` or `sanitize`."""
    if name == "sanitize":
        return ",".join(recipe.container.sanitizers) or "none"
    if name == "stdlib":
        return LIBCXX if (stdlib_of(recipe) or "").startswith(LIBCXX) else "libstdc++"
    value: str = getattr(recipe.container, name)
    return value
