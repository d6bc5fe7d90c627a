"""The recipes and Dockerfiles that ship with lab."""

from __future__ import annotations

from pathlib import Path


def bundled_folder(name: str) -> Path:
    """ "recipes" or "dockerfiles": inside the package once installed, and beside it in a checkout."""
    package = Path(__file__).resolve().parent.parent
    return package / name if (package / name).is_dir() else package.parent / name


def bundled_recipes() -> dict[str, Path]:
    return {
        path.stem: path for path in sorted(bundled_folder("recipes").glob("*.toml"), key=lambda path: path.stem)
    }
