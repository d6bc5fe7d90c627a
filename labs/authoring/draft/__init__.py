"""A recipe drafted from a bug report or a build log."""

from __future__ import annotations

from pathlib import Path
from typing import BinaryIO

from labs.authoring.draft.report import read_report
from labs.authoring.draft.writer import write_draft
from labs.authoring.toml_writer import Draft

__all__ = ["Draft", "draft_recipe"]


def draft_recipe(source: Path | BinaryIO) -> Draft:
    """Each value cites the line that it came from, and what the report does not say is marked."""
    return write_draft(read_report(source))
