from __future__ import annotations

from labs.cli import common
from labs.cli.output import print_json, print_table
from labs.model.recipe_file import build_recipe, parse_toml, read_text, variants_of
from labs.store.bundled import bundled_recipes


def command(as_json: common.Json = False) -> None:
    """List the bundled recipes."""
    listed, rows = [], []
    for name, path in bundled_recipes().items():
        data = parse_toml(read_text(path), name)
        recipe, variants = build_recipe(data, name), list(variants_of(data, name))
        facts = {"description": recipe.description, "os": recipe.container.os, "variants": variants}
        listed.append({"name": name, **facts, "path": path})
        rows.append((name, recipe.description + (f" (variants: {', '.join(variants)})" if variants else "")))
    if as_json:
        print_json({"recipes": listed})
    else:
        print_table(rows)
