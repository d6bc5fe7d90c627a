"""Spreading runs over a Slurm cluster, whose nodes share the store and may have no network."""

from __future__ import annotations

import contextlib
import importlib.util
import math
import shutil
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from labs.executors.slurm.node import NodeStore, Reply, Task
from labs.inputs import conda
from labs.jobs.job import Job, RunOptions
from labs.model.errors import LabError, UsageError
from labs.model.snapshot import FAILURES, Snapshot
from labs.model.units import parse_duration, parse_size
from labs.platforms.features import Feature, require
from labs.runner.provision import fetch
from labs.runner.resolve import resolve
from labs.runner.run import error_snapshot
from labs.store import runs
from labs.store.context import Context

if TYPE_CHECKING:
    from labs.executors.slurm.queue import JobEnding

_ATTEMPTS = 3
_OWN_MEMORY = 2**29
"""For lab itself, so that a recipe meets its own limit before Slurm's."""
_LIMITS = {
    "TIMEOUT": "Raise `time` under [slurm] in the settings.",
    "DEADLINE": "Check `options` under [slurm] in the settings.",
    "OUT_OF_MEMORY": "Raise `memory` under [container] in the recipe, or under [slurm] in the settings.",
}
"""The endings that another attempt would meet again."""
_SHARED = "The nodes must see LAB_HOME and lab's Python at the same paths as this machine."


class SlurmExecutor:
    """See `labs.executors.choice.Executor`."""

    def __init__(self, ctx: Context, jobs: int | None) -> None:
        if not importlib.util.find_spec("submitit"):
            raise LabError("--executor slurm needs submitit.", "Install lab with its `slurm` extra.")
        if missing := [name for name in ("sbatch", "squeue", "scancel", "srun") if not shutil.which(name)]:
            raise LabError(f"--executor slurm needs {missing[0]} on PATH.", "Run lab on the cluster's login node.")
        self.ctx, self.workers = ctx, jobs or ctx.settings.slurm.jobs

    def run(self, job: Job, options: RunOptions) -> Snapshot:
        require(job.recipe, Feature.SLURM)
        if options.host or options.gpus or options.engine not in (None, "auto", "sandbox"):
            raise UsageError(
                "Slurm picks the node and the GPUs, and runs the sandbox.", "Drop --host, --gpus, --engine."
            )
        request = sbatch_options(self.ctx, job, options)
        there = replace(options, engine="sandbox")
        try:
            ready = self._fetched(job, options)
            for attempt in range(1, _ATTEMPTS + 1):
                snapshot, ending = self._attempt(ready, there, request)
                if ending is None or ending.state in _LIMITS or attempt == _ATTEMPTS:
                    break
                cause = snapshot.reason.partition("\n")[0]
                self.ctx.observer.warn(f"The run {snapshot.id} is tried again: {cause}")
        except UsageError:
            raise
        except (LabError, OSError) as error:
            return error_snapshot(self.ctx, job, there, error)
        return snapshot

    def _fetched(self, job: Job, options: RunOptions) -> Job:
        """The job with its lock complete, and its sources and tools in the store and pinned."""
        resolved = resolve(self.ctx, job, options)
        fetch(self.ctx, resolved)
        with contextlib.suppress(LabError):  # the nodes may have their own, and say so if they do not
            conda.host_program(self.ctx, "bubblewrap", "bwrap")
        return resolved.job

    def _attempt(
        self, job: Job, options: RunOptions, request: dict[str, Any]
    ) -> tuple[Snapshot, JobEnding | None]:
        """Run the job once. Gives its snapshot, and how Slurm ended the job if that decided the snapshot."""
        from labs.executors.slurm.queue import run_job

        ctx = self.ctx
        with ctx.store.scratch() as folder:
            task = Task(
                home=ctx.store.home,
                folder=folder,
                allowed_paths=ctx.allowed_paths,
                accepted_licences=ctx.accepted_licences,
                request=Task.encode(ctx.settings, job, replace(options, extensions=())),
                extensions=options.extensions,
            )
            ending = run_job(ctx, task, folder, request)
            reply: Reply = ending.value or Reply()
            for warning in reply.warnings:
                ctx.observer.warn(warning)
            if isinstance(reply.result, UsageError):
                raise reply.result
            if reply.result is None:
                return error_snapshot(ctx, job, options, _trouble(ending)), ending
            node = NodeStore(ctx.store.home, folder)
            snapshot = runs.load_run(node, reply.result)
            if stands(snapshot, ending.state):
                return self._publish(snapshot, node), None
            return self._publish(_voided(snapshot, _trouble(ending)), node), ending

    def _publish(self, snapshot: Snapshot, node: NodeStore) -> Snapshot:
        store = self.ctx.store
        staged = runs.run_folder(node, snapshot)
        (staged / "snapshot.json").unlink()
        runs.save_run(store, snapshot, staged)
        if snapshot.status in FAILURES and runs.work_tree(node, snapshot).exists():
            runs.keep_work_tree(
                store, snapshot, runs.work_tree(node, snapshot), self.ctx.settings.limits.work_trees
            )
        return snapshot


def sbatch_options(ctx: Context, job: Job, options: RunOptions) -> dict[str, Any]:
    slurm, container = ctx.settings.slurm, job.recipe.container
    memory = parse_size(slurm.memory) if slurm.memory else None
    memory = container.memory_bytes + _OWN_MEMORY if container.memory_bytes else memory
    return {
        "partition": slurm.partition,
        "account": slurm.account,
        "time": max(1, math.ceil(parse_duration(slurm.time) / 60)),
        "cpus-per-task": container.cpus or slurm.cpus,
        "mem": f"{math.ceil(memory / 2**20)}M" if memory else None,
        "gres": slurm.gres if job.needs_gpu(options) else None,
        **{name.lstrip("-"): value for name, value in slurm.options.items()},
    }


def stands(snapshot: Snapshot, state: str) -> bool:
    """Slurm signals a build's processes too, so a step can fail of it before lab on the node hears anything."""
    if snapshot.status == "interrupted":
        return False
    own_limit = (
        snapshot.status == "out-of-memory" and state == "OUT_OF_MEMORY" and snapshot.recipe.container.memory
    )
    return snapshot.status == "passed" or state == "COMPLETED" or bool(own_limit)


def _voided(snapshot: Snapshot, trouble: LabError) -> Snapshot:
    steps = [step if step.status == "passed" else replace(step, status="error") for step in snapshot.steps]
    return replace(
        snapshot,
        status="error",
        reason=str(trouble),
        verdict=None,
        steps=tuple(steps),
        errors=(),
        hints=(),
        tests=(),
    )


def _trouble(ending: JobEnding) -> LabError:
    cause = f"The Slurm job {ending.job_id} ended as {ending.state} before its run was done."
    if ending.state != "FAILED":
        return LabError(cause, _LIMITS.get(ending.state, ""))
    last = "".join(f"\n  {line}" for line in ending.log.splitlines()[-5:] if not line.startswith("submitit INFO"))
    return LabError(cause + last, "" if "submitit INFO" in ending.log else _SHARED)
