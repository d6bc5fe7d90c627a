"""What differs between two runs."""

from labs.experiments.diff.result import Change, RunDiff
from labs.experiments.diff.runs import diff_runs

__all__ = ["Change", "RunDiff", "diff_runs"]
