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


def needed(recipe: Recipe) -> list[str]:
    """Microsoft's always, for the base image."""
    return sorted({"microsoft", *filter(None, (tool_class(name).licence for name in recipe.tools))})


def missing(ctx: Context, recipe: Recipe) -> list[str]:
    recorded = ctx.store.home / "licences"
    return [
        name for name in needed(recipe) if name not in ctx.accepted_licences and not (recorded / name).exists()
    ]


def require(ctx: Context, recipe: Recipe) -> None:
    for name in ctx.accepted_licences:
        if name not in TERMS:
            raise UsageError(f"There is no licence {name!r} to accept.", did_you_mean(name, TERMS))
        when = datetime.now(timezone.utc).isoformat(timespec="seconds")
        ctx.store.write(ctx.store.home / "licences" / name, "\n".join([when, *TERMS[name], ""]).encode())
    if names := missing(ctx, recipe):
        raise UsageError(
            "This recipe's images hold software whose terms you have yet to accept:"
            + "".join(f"\n  {name}: {url}" for name in names for url in TERMS[name]),
            f"If you accept them, add {' '.join(f'--accept-licence {name}' for name in names)} once. "
            "The images stay on your Docker host; do not publish them.",
        )
