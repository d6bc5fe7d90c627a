"""The JSON Schema of a recipe file, for editors."""

from __future__ import annotations

from typing import Any

import msgspec

from labs.model.recipe import Recipe


def recipe_schema() -> dict[str, Any]:
    """The model's schema, widened to the file as it is written: with variants, a matrix and bare numbers."""
    tables: dict[str, Any] = msgspec.json.schema(Recipe)["$defs"]
    top = tables.pop("Recipe")
    keys = top["properties"]
    for source in ("Source", "Input"):
        del tables[source]["properties"]["origins"]
    tables["Step"]["required"] = ["run"]
    keys["expect"]["anyOf"].append({"const": False})
    keys["toolchain"]["additionalProperties"]["anyOf"].append({"type": "number"})
    keys["env"]["additionalProperties"] = {"type": ["string", "number"]}
    keys["variant"] = {
        "description": "Named changes to the recipe, run as NAME:variant.",
        "type": "object",
        "additionalProperties": {
            "type": "object",
            "propertyNames": {"enum": [*keys, "matrix"]},
        },
    }
    keys["matrix"] = {"description": "The axes that `lab matrix` combines.", "type": "object"}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **top, "$defs": tables}
