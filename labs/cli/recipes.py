from __future__ import annotations

from labs.cli import common
from labs.cli.output import print_json, print_table


def command(as_json: common.Json = False) -> None:
    """List the bundled recipes."""
    with common.open_lab() as lab:
        listed = lab.recipes()
    if as_json:
        print_json(listed)
    else:
        print_table(
            (
                recipe.name,
                recipe.description + (f" (variants: {', '.join(recipe.variants)})" if recipe.variants else ""),
            )
            for recipe in listed.recipes
        )
