"""`lab recipes`, `lab versions` and `lab schema`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from labs.api.call import Commands, Options
from labs.api.results.base import Result
from labs.model.platform import LINUX, WINDOWS
from labs.model.recipe_file import build_recipe, parse_toml, read_text, variants_of
from labs.store.bundled import bundled_recipes

if TYPE_CHECKING:
    from typing_extensions import Unpack


class BundledRecipe(Struct, frozen=True):
    name: str
    description: str
    os: str
    variants: list[str]
    path: Path


class RecipeList(Result, Struct, eq=False):
    recipes: list[BundledRecipe]


class VersionList(Result, Struct, eq=False):
    tool: str
    versions: list[str]


class Catalogue(Commands):
    def recipes(self) -> RecipeList:
        """List the bundled recipes."""
        listed = []
        for name, path in bundled_recipes().items():
            data = parse_toml(read_text(path), name)
            recipe = build_recipe(data, name)
            listed.append(
                BundledRecipe(name, recipe.description, recipe.platform.os, list(variants_of(data, name)), path)
            )
        return RecipeList(listed)

    def versions(self, tool: str, *, windows: bool = False, **options: Unpack[Options]) -> VersionList:
        """List the versions of a tool, oldest first."""
        from labs.tools.catalog import tool_versions

        with self._call(options) as call:
            platform = WINDOWS if windows or tool == "msvc" else LINUX
            return VersionList(tool, tool_versions(call.ctx, tool, platform))

    def schema(self) -> dict[str, Any]:
        """The JSON Schema of recipes, for editors."""
        from labs.model.schema import recipe_schema

        return recipe_schema()
