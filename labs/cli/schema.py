from __future__ import annotations

from labs.cli.output import print_json
from labs.model.schema import recipe_schema


def command() -> None:
    """Print the JSON Schema of recipes, for editors."""
    print_json(recipe_schema())
