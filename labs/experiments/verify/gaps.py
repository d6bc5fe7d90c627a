"""What two builds with the same artifacts still do not show."""

from __future__ import annotations

import re

from labs.inputs.sources import work_tree_entries
from labs.model.snapshot import Snapshot
from labs.runner.collect import covers
from labs.runner.steps import log_end
from labs.store.home import Store
from labs.store.runs import log_path

_NATIVE = re.compile(rb"(?:-m?arch|-mcpu|-mtune|target-cpu)=native")


def why_unverifiable(store: Store, run: Snapshot) -> str:
    """Why the run's artifacts are not what the recipe means to compare. Empty if they are."""
    patterns, ignore_case = run.recipe.collect.artifacts, run.recipe.platform.ignores_case
    unmatched = [
        pattern
        for pattern in patterns
        if not any(covers(pattern, file.path, ignore_case=ignore_case) for file in run.artifacts)
    ]
    if unmatched:
        return f"no file matches the artifact pattern{'s' * (len(unmatched) > 1)} {', '.join(unmatched)}"
    sources = {(entry.path, entry.sha256) for entry in work_tree_entries(store, run.sources)}
    if all((file.path, file.sha256) in sources for file in run.artifacts):
        return "every artifact is a file of the source, unchanged, so nothing shows that the steps built it"
    return ""


def is_native(store: Store, run: Snapshot) -> bool:
    """Whether it was compiled for the very processor that it ran on."""
    if any(program.is_native for program in run.programs or ()):
        return True
    # For a compiler that is not watched, such as rustc. A build system's own check prints the flag too.
    lines = (line for step in run.steps for line in log_end(log_path(store, run, step)).splitlines())
    texts = [*(step.run for step in run.recipe.steps), *run.recipe.env.values()]
    commands = [*(text.encode() for text in texts), *(line for line in lines if b" -o " in line)]
    return any(map(_NATIVE.search, commands))
