"""What a Windows container is created with. Its daemon refuses most of the options that a Linux one gets."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from labs.model.plan import Plan

GPU_CLASS = "class/5B45201D-F2F2-4F3B-85BB-30FF1F953599"
NO_CUDA = "Microsoft supports no CUDA execution in Windows containers: their GPU device is for DirectX"


def host_options(plan: Plan, info: Mapping[str, Any]) -> dict[str, Any]:
    """The container's options, under the API's own names. `info` is the daemon's."""
    options: dict[str, Any] = {"NetworkMode": "none", "Isolation": plan.isolation, "StorageOpt": {"size": "127G"}}
    memory, cpus = plan.memory, min(filter(None, (plan.cpus, info.get("NCPU"))), default=None)
    if plan.isolation == "hyperv":
        # Left alone, the virtual machine gets 1 GB and two processors. What it gets is committed at once.
        memory = memory or min(info.get("MemTotal", 0) // 2, 8 * 2**30) // 2**21 * 2**21
    elif not plan.cpus:
        cpus = None
    if plan.isolation != "hyperv" and any(step.gpu for step in plan.steps):
        options["Devices"] = [{"PathOnHost": GPU_CLASS}]
    return {name: value for name, value in {**options, "Memory": memory, "CpuCount": cpus}.items() if value}
