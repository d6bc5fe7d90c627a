"""The compiler's and the linker's flags in a recipe, as an axis."""

from __future__ import annotations

import re

from labs.compilers.command import NEEDS_WFORMAT
from labs.experiments.bisect.axis import Axis, Ends
from labs.experiments.why.flags import split_flags
from labs.jobs.job import Job
from labs.model.errors import UsageError
from labs.model.recipe import Recipe
from labs.store.context import Context

FLAGS = "flags"

_VARIABLE = re.compile(r"(?!MAKE)\w*FLAGS|CC|CXX")
# Without these nothing builds, or nothing changes.
_KEPT = re.compile(r"-(?:[ILlB]|i[a-z]|g\d?$|pipe$)")
_IN_A_STEP = re.compile(
    r"(?<![\w,-])-(?:f[a-zA-Z][\w+-]{2,}|W(?![lap],)[a-z][\w+-]+|O(?:[1-3sz]|fast)\b|std=|march=)[\w=,+.-]*"
)


def flags_of(recipe: Recipe) -> dict[str, list[str]]:
    """Each flag that could be left out, with the keys that hold it, as in "env.CFLAGS" and "step.build"."""
    found: dict[str, list[str]] = {}
    for name, value in recipe.env.items():
        for flag in split_flags(value) if _VARIABLE.fullmatch(name) else ():
            if flag.startswith("-") and not _KEPT.match(flag):
                found.setdefault(flag, []).append(f"env.{name}")
    for step in recipe.steps:
        for flag in _IN_A_STEP.findall(step.run):
            found.setdefault(flag, []).append(f"step.{step.name}")
    if any(flag.startswith(NEEDS_WFORMAT) for flag in found):
        found.pop("-Wformat", None)
    return found


def asks_for_sanitizer(recipe: Recipe) -> bool:
    return bool(recipe.container.sanitizers) or any(flag.startswith("-fsanitize=") for flag in flags_of(recipe))


class FlagAxis(Axis):
    """A value stands for that flag and those before it, so the two sides of a boundary differ by one flag."""

    unit = "flag"

    def __init__(self, ctx: Context, job: Job, likeliest: str | None = None) -> None:
        """The flags that start with `likeliest` are the first to be left out."""
        self.holders = flags_of(job.recipe)
        if not self.holders:
            raise UsageError("The recipe sets no flags to leave out.")

        def suspicion(flag: str) -> tuple[bool, ...]:
            is_named = bool(likeliest and flag.startswith(likeliest))
            # Leaving out -O would switch that off too, and so take the blame for it.
            return is_named, "_FORTIFY_SOURCE" in flag, not flag.startswith(("-D", "-std"))

        values = ["", *sorted(self.holders, key=suspicion)]
        super().__init__(ctx, job, FLAGS, values, Ends(bad=values[-1]), own=values[-1])
        self.suits_shortcut = all(key.startswith("env.") for keys in self.holders.values() for key in keys)
        self.is_for_linking = all(keys == ["env.LDFLAGS"] for keys in self.holders.values())

    def far_back(self) -> str:
        return ""

    def settings(self, value: str) -> list[str]:
        keys = dict.fromkeys(key for flag in self._left_out(value) for key in self.holders[flag])
        return [f"{key}{'.run' * key.startswith('step.')}={self._text(key, value)}" for key in keys]

    def sides(self, good: str, bad: str) -> tuple[str, str, str]:
        key = self.holders[bad][0]
        return key, self._text(key, good), self._text(key, bad)

    def short(self, value: str) -> str:
        return f"up to {value}" if value else "left out"

    def _left_out(self, value: str) -> list[str]:
        return self.values[self.values.index(value) + 1 :]

    def _text(self, key: str, value: str) -> str:
        """The variable or the step's script, at this value."""
        recipe, left_out = self.job.recipe, self._left_out(value)
        table, _, name = key.partition(".")
        if table == "env":
            return " ".join(flag for flag in split_flags(recipe.env[name]) if flag not in left_out)
        script = next(step.run for step in recipe.steps if step.name == name)
        return _IN_A_STEP.sub(lambda found: "" if found[0] in left_out else found[0], script)
