"""The result of `Lab.capture`."""

from __future__ import annotations

import shlex
from pathlib import Path

from msgspec import Struct

from labs.api.results.base import Result
from labs.api.results.run import RunResult
from labs.model.snapshot import Verdict


class CaptureResult(Result, Struct, eq=False):
    recipe: Path
    verdict: Verdict | None
    run: RunResult
    host_run: RunResult
    """The command's own run, which is not hermetic."""
    differences: tuple[str, ...]
    """Where the recipe cannot be like this machine."""

    @property
    def exit_status(self) -> int:
        return self.run.exit_status

    def text(self) -> str:
        recipe, host = shlex.quote(str(self.recipe)), self.host_run
        lines = [f"Wrote {recipe}. On this machine, your command {host.status} (run {host.id})."]
        if variables := self.run.recipe.env:
            lines.append(f"It has the values of your variables {', '.join(variables)}.")
        if self.differences:
            lines += ["The recipe differs from this machine:", *(f"  - {each}" for each in self.differences)]
        if self.verdict == "reproduced":
            lines.append(
                f"The failure is reproduced. Next: `lab share {self.run.id} -o bug.lab` packs it for the "
                f"maintainers, and `lab bisect {recipe}` looks for its cause."
            )
        elif self.run.status != "error" and not (host.status == self.run.status == "passed"):
            if self.verdict is None and host.status == self.run.status:
                lines.append("Both fail with no message, so lab cannot tell whether it is the same failure.")
            if not self.run.to_try:
                lines.append(f"Next: `lab diff {host.id} {self.run.id}` compares your build with the container's.")
        return "\n".join([self.run.text(), "", *lines])
