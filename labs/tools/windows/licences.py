"""The vendors' terms, which only the user can accept. The store remembers that they did."""

from __future__ import annotations

from datetime import datetime, timezone

from labs.model.errors import UsageError, did_you_mean
from labs.model.recipe import Recipe
from labs.store.context import Context
from labs.tools.windows.toolchain import tool_class

TERMS = {
    "microsoft": (
        "https://learn.microsoft.com/en-us/virtualization/windowscontainers/images-eula",
        "https://visualstudio.microsoft.com/license-terms/",
    ),
    "nvidia": ("https://docs.nvidia.com/cuda/eula/",),
}


def needed(recipe: Recipe, for_wine: bool) -> list[str]:
    """A Windows container always needs Microsoft's, for its base image."""
    names = {tool_class(name).licence for name in recipe.tools} | (set() if for_wine else {"microsoft"})
    return sorted(filter(None, names))


def missing(ctx: Context, recipe: Recipe, *, for_wine: bool = False) -> list[str]:
    recorded = ctx.store.home / "licences"
    return [
        name
        for name in needed(recipe, for_wine)
        if name not in ctx.accepted_licences and not (recorded / name).exists()
    ]


def require(ctx: Context, recipe: Recipe, *, for_wine: bool = False) -> None:
    for name in ctx.accepted_licences:
        if name not in TERMS:
            raise UsageError(f"There is no licence {name!r} to accept.", did_you_mean(name, TERMS))
        when = datetime.now(timezone.utc).isoformat(timespec="seconds")
        ctx.store.write(ctx.store.home / "licences" / name, "\n".join([when, *TERMS[name], ""]).encode())
    if names := missing(ctx, recipe, for_wine=for_wine):
        raise UsageError(
            "This recipe uses software whose terms you have yet to accept:"
            + "".join(f"\n  {name}: {url}" for name in names for url in TERMS[name]),
            f"If you accept them, add {' '.join(f'--accept-licence {name}' for name in names)} once. "
            "What is installed stays in lab's store or on your Docker host; do not publish it.",
        )
