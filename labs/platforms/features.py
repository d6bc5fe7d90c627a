"""What each operating system's backend can do. Code above the backends asks here, and never tests for Windows."""

from __future__ import annotations

from enum import Enum

from labs.model.errors import UsageError
from labs.model.recipe import Recipe


class Feature(Enum):
    """Something that not every backend has. The value names it in a refusal."""

    BUILT_TOOLS = "A tool that a recipe builds"
    COMPILER_CACHE = "--ccache"
    DOCKERFILE = "`lab export dockerfile`"
    GPU_GUARD = "Checking a step's use of the GPU"
    INCREMENTAL = "--incremental"
    KEEP_GOING = "Building on after an error"
    LIVE_EDITS = "--watch or --patch"
    PACKAGES = "Adding a distribution's packages"
    RECORDED_DOWNLOADS = "Recording downloads"
    REPLAYED_COMMANDS = "Running one command of a build by itself"
    SLURM = "--executor slurm"
    VARIED_CONDITIONS = "Varying the conditions of a build"


_FEATURES = {"linux": frozenset(Feature), "windows": frozenset[Feature]()}


def supports(recipe: Recipe, feature: Feature) -> bool:
    return feature in _FEATURES[recipe.container.os]


def require(recipe: Recipe, feature: Feature, advice: str = "") -> None:
    """Refuse a recipe whose backend lacks the feature."""
    if not supports(recipe, feature):
        systems = " or ".join(system.title() for system, features in _FEATURES.items() if feature in features)
        raise UsageError(f"{feature.value} needs a {systems} recipe.", advice)
