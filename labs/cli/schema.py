from __future__ import annotations

from labs.cli import common
from labs.cli.output import print_json


def command() -> None:
    """Print the JSON Schema of recipes, for editors."""
    with common.open_lab() as lab:
        print_json(lab.schema())
