"""Building past the first error, to see whether another one is there too."""

from __future__ import annotations

from msgspec.structs import replace

from labs.diagnostics.signature import may_hide
from labs.jobs.job import Job

__all__ = ["keep_going", "may_hide"]

# Ninja reads no variable, and CMake and Meson start it by name, so a wrapper goes first on PATH.
# It is one line, which the step's first line joins, so that the step's own lines keep their numbers.
_PRELUDE = (
    'export MAKEFLAGS="-k ${MAKEFLAGS:-}"; '
    "if lab_ninja=$(command -v ninja); then mkdir -p /tmp/keep-going; "
    """printf '#!/bin/sh\\nexec "%s" -k 0 "$@"\\n' "$lab_ninja" >/tmp/keep-going/ninja; """
    "chmod +x /tmp/keep-going/ninja; PATH=/tmp/keep-going:$PATH; fi; "
)


def keep_going(job: Job) -> Job:
    """The job with `make -k` and `ninja -k 0`. MSBuild goes on by itself."""
    if job.recipe.container.os != "linux":
        return job
    steps = tuple(replace(step, run=_PRELUDE + step.run) for step in job.recipe.steps)
    return replace(job, recipe=replace(job.recipe, steps=steps))
