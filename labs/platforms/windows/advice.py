"""What to try when a Windows recipe cannot run where it was started."""

from __future__ import annotations

from labs.jobs.job import Job
from labs.store.bundled import bundled_recipes


def ways_on(job: Job, *, with_wine: bool = False) -> str:
    name = job.name if job.name.partition(":")[0] in bundled_recipes() else "RECIPE"
    ways = {
        **({f"lab run {name} --engine wine": "under Wine, on Linux or in WSL 2"} if with_wine else {}),
        f"lab run {name} --host ssh://USER@MACHINE": "on a Windows machine with Docker",
        f"lab export github {name}": "a workflow for GitHub's Windows runners",
    }
    width = max(map(len, ways))
    return "\n".join(["Ways on:", *(f"  {way:{width}}  {why}" for way, why in ways.items())])
