"""Which of a run's failed compiles the build went past, where the log alone does not show it."""

from __future__ import annotations

import re
from collections.abc import Sequence

from msgspec import Struct

from labs.compilers import DRIVER, SOURCE_SUFFIX
from labs.model.snapshot import Snapshot
from labs.model.text import file_name

_SOURCE = re.compile(rf"[^-].*{SOURCE_SUFFIX}")
_COMPILES = re.compile(rf"""(?:^|[;&|] *)"?(?:\$\{{?(?:CC|CXX|FC)\b|(?:\S*[-/])?{DRIVER} )""")
# A script that counts its failures, and gives up in the end.
_PASSES_ON = re.compile(r"\b(?:exit|return|false)\b|^(?:\[\[?|test|\(\() .*(?:\$|==)")


class Compiles(Struct, frozen=True):
    """What a run recorded of the step that failed."""

    failed: Sequence[frozenset[str]] = ()
    """The names of the source files of each compile or link that failed, in the order in which they ended."""
    script: str = ""
    line: str = ""
    """The script's line that ended the step."""

    @classmethod
    def of(cls, snapshot: Snapshot) -> Compiles:
        step = snapshot.failed_step
        failed = [
            frozenset(file_name(word) for word in command.argv[1:] if _SOURCE.fullmatch(word))
            for command in snapshot.failed_commands
        ]
        script = next((each.run for each in snapshot.recipe.steps if step and each.name == step.name), "")
        return cls(failed, script, ((step and step.command) or "").strip())

    @property
    def ended_step(self) -> bool:
        """Whether the step's line that failed is itself the last compile or link that did."""
        is_alone = not re.search(r"(?<![>&])&(?![&>])", self.line)
        return bool(self.failed and _COMPILES.search(self.line) and is_alone and not _PASSES_ON.search(self.line))

    def gone_past(self, targets: Sequence[str]) -> set[str]:
        """The source files whose errors did not stop the step. `targets` are those that make gave up on."""
        everything = {name for names in self.failed for name in names}
        if not self.line or _PASSES_ON.search(self.line):
            return set()
        if self.ended_step:
            return everything - self.failed[-1]
        others = self.script.replace(self.line, "")
        excused = {
            name
            for name in everything
            if re.search(rf"(?m)^ *if .*{re.escape(name)}|{re.escape(name)}.*\|\|", others)
        }
        if not targets:
            return excused
        # make gave up once for each compile that mattered.
        stems = {stem(target) for target in targets}
        ranked = sorted(self.failed, key=lambda names: any(stem(name) in stems for name in names))
        return everything - {name for names in ranked[-len(targets) :] for name in names}


def stem(path: str) -> str:
    return file_name(path).partition(".")[0]
