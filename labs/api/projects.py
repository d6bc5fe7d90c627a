"""`lab init`."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from labs.api.call import Commands, StrPath
from labs.api.results.base import Result

if TYPE_CHECKING:
    pass


@dataclass(frozen=True)
class InitResult(Result):
    path: Path
    system: str


class Projects(Commands):
    def init(self, folder: StrPath = ".", *, force: bool = False) -> InitResult:
        """Write lab.toml for the project in a folder."""
        from labs.authoring.init import init_recipe

        done = init_recipe(Path(folder), force)
        return InitResult(done.path, done.system)
