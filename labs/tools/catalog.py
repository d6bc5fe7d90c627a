"""Which versions of a tool there are to try."""

from __future__ import annotations

from labs.inputs import conda
from labs.model.errors import UsageError
from labs.model.platform import LINUX, Platform
from labs.model.recipe import Recipe
from labs.model.versions import version_key
from labs.store.context import Context
from labs.tools.clang import default_stdlib
from labs.tools.cuda.origins import older_versions
from labs.tools.cuda.support import default_host
from labs.tools.windows.toolchain import tool_class
from labs.tools.wired import WIRED


def tool_versions(ctx: Context, name: str, platform: Platform = LINUX) -> list[str]:
    """Oldest first. One that is listed may still turn out not to install."""
    if platform.is_windows or name == "msvc":
        return tool_class(name).versions()
    versions = conda.available(ctx, WIRED[name].package if name in WIRED else name)
    if not versions:
        raise UsageError(
            f"{name!r} is neither a tool of lab's nor a package of conda-forge.", "Check its spelling."
        )
    return sorted({*older_versions(), *versions}, key=version_key) if name == "cuda" else versions


def held_still(recipe: Recipe, name: str, oldest: str) -> list[str]:
    """`KEY=VALUE` settings that stop companions from moving while a tool goes from `oldest` to newer versions."""
    spec = recipe.tools.get(name)
    if recipe.platform.is_windows:
        return []
    if name == "clang" and not (spec and spec.stdlib):
        return [f"clang.stdlib={default_stdlib(oldest, 'cuda' in recipe.toolchain)}"]
    host = (spec.host if spec else None) or recipe.compiler or "gcc"
    if name == "cuda" and host not in recipe.toolchain:
        return [f"{host}={default_host(oldest, host)}"]
    return []
