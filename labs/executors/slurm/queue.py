"""One job in Slurm's queue: submitted through submitit, followed to its end, and cancelled if lab stops first."""

from __future__ import annotations

import os
import shlex
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from msgspec import Struct
from submitit import SlurmExecutor
from submitit.core.utils import FailedJobError

from labs.model.errors import LabError, UsageError
from labs.store.context import Context

FORGOTTEN = "UNKNOWN"
_ENDED = {"COMPLETED", "CANCELLED", "FAILED", "TIMEOUT", "DEADLINE", "OUT_OF_MEMORY", "PREEMPTED"}
_ENDED |= {"NODE_FAIL", "BOOT_FAIL", "REVOKED", "SPECIAL_EXIT", FORGOTTEN}
_USUAL_WAITS = {"None", "Priority", "Resources", "Prolog", ""}
_SLOWEST_POLL_SECONDS = 30
_CACHE_SECONDS = 60
"""For so long, NFS may hide a file that another machine has written."""


class JobEnding(Struct, frozen=True):
    job_id: str
    state: str
    node: str
    value: Any
    """What the function returned, or None."""
    log: str


def run_job(ctx: Context, function: Callable[[], object], folder: Path, options: dict[str, Any]) -> JobEnding:
    """Run a function as a Slurm job. `folder` is on a disk that the nodes see, and `options` are sbatch's."""
    name = f"lab-{os.urandom(6).hex()}"
    # Python imports from the folder that it starts in, and the user's may hold a stranger's files.
    fixed = {"job-name": name, "chdir": str(folder), "no-requeue": True}
    # Spelt as submitit spells them, or its own default would be written too, and win.
    merged = {key.replace("-", "_"): value for key, value in (*options.items(), *fixed.items())}
    # With `exec` and no srun, Slurm's signals go to lab, and the job's CPUs are the run's.
    executor = SlurmExecutor(folder, python=f"exec {shlex.quote(sys.executable)}")
    executor.update_parameters(
        use_srun=False,
        stderr_to_stdout=True,
        wckey=None,
        additional_parameters={key: value for key, value in merged.items() if value is not None},
    )
    job = None
    try:
        job = executor.submit(function)
        state, node = _wait(ctx, job)
    except BaseException as error:
        # By name, since Ctrl-C may have cut sbatch short before it gave the id.
        _cancel(ctx, name, job)
        if not isinstance(error, FailedJobError):
            raise
        ctx.check_cancel()
        raise _refusal(error) from error
    deadline = time.monotonic() + (_CACHE_SECONDS if state == "COMPLETED" else 0)
    while not _has_replied(job) and time.monotonic() < deadline:
        ctx.cancel.wait(0.5)
        ctx.check_cancel()
    # The job's own `result` and `done` ask sacct, which a cluster without accounting cannot answer.
    outcome, value = job._get_outcome_and_result() if _has_replied(job) else ("", None)
    log = job.paths.stdout.read_text(errors="replace") if job.paths.stdout.exists() else ""
    return JobEnding(job.job_id, state, node, value if outcome == "success" else None, log)


def _refusal(error: FailedJobError) -> LabError:
    said = " ".join(line for line in str(error).splitlines() if line.startswith("sbatch:")) or str(error)
    if "Unable to contact" in said or "timed out" in said:
        return LabError(f"Slurm does not answer: {said}")
    return UsageError(f"Slurm refused the job: {said}", "Check [slurm] in the settings.")


def _has_replied(job: Any) -> bool:
    return job.paths.result_pickle.name in os.listdir(job.paths.folder)


def _wait(ctx: Context, job: Any) -> tuple[str, str]:
    """The state in which it ended, and its node. The longer it takes, the less often the controller is asked."""
    began = next_poll = time.monotonic()
    told, has_replied = set(_USUAL_WAITS), False
    while True:
        ctx.check_cancel()
        now = time.monotonic()
        if not has_replied and _has_replied(job):
            has_replied, began, next_poll = True, now, now
        if now >= next_poll:
            state, node, reason = _ask(job.job_id)
            if state in _ENDED:
                return state, node
            ctx.check_cancel()
            if state in ("PENDING", "") and reason not in told:
                told.add(reason)
                ctx.observer.warn(f"The Slurm job {job.job_id} waits: {reason}")
            next_poll = now + min(0.5 + (now - began) / 4, _SLOWEST_POLL_SECONDS)
        ctx.cancel.wait(0.25)


def _ask(job_id: str) -> tuple[str, str, str]:
    """The state, the node and the reason for a wait. No state while the controller is silent: jobs outlive it."""
    asked = _slurm("squeue", "--noheader", "--all", "--states=all", f"--jobs={job_id}", "--format=%T|%N|%r")
    if asked.returncode and "Invalid job id" not in asked.stderr:
        return "", "", asked.stderr.strip()
    state, node, reason = (asked.stdout.strip() or f"{FORGOTTEN}||").split("|", 2)
    return state, node, reason


def _cancel(ctx: Context, name: str, job: Any) -> None:
    done = _slurm("scancel", f"--name={name}")
    if job is None:
        return
    if done.returncode:
        ctx.observer.warn(
            f"The Slurm job may still be there; `scancel {job.job_id}` ends it. {done.stderr.strip()}"
        )
        return
    deadline = time.monotonic() + 10  # its folder is about to go
    while _ask(job.job_id)[0] not in _ENDED and time.monotonic() < deadline:
        time.sleep(0.25)


def _slurm(*command: str) -> subprocess.CompletedProcess[str]:
    """The user's SQUEUE_PARTITION and the like would hide a job. A second Ctrl-C must not stop scancel."""
    env = {name: value for name, value in os.environ.items() if not name.startswith(("SQUEUE_", "SCANCEL_"))}
    return subprocess.run(command, env=env, capture_output=True, text=True, start_new_session=True, check=False)
