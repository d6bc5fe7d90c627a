"""A recipe's limits as a Linux daemon can keep them, and how a container shows that it ran out of memory."""

from __future__ import annotations

import random
from collections.abc import Mapping
from typing import Any, Literal

from labs.model.errors import LabError
from labs.model.plan import MAX_PROCESSES, Plan


def killed_for_memory(answer: str) -> Literal["limit", "machine"] | None:
    """From the answer of `ask_kills`: whether a process of the step was killed, and what had run out."""
    now, _, before = answer.partition("before\n")
    new, old = (
        {line.split()[0]: line.split()[-1] for line in text.splitlines() if line} for text in (now, before)
    )
    if new.get("oom_kill", "0") == old.get("oom_kill", "0"):
        return None
    return "machine" if new.get("oom") == old.get("oom", "0") else "limit"


def is_rootless(info: Mapping[str, Any]) -> bool:
    return "name=rootless" in (info.get("SecurityOptions") or ())


def limit_options(plan: Plan, info: Mapping[str, Any]) -> dict[str, Any]:
    """The limits for `create_host_config`. One that the daemon would ignore is refused: it can decide a run."""
    # Podman says that it has every controller. Without root, cgroup v1 gives it none, and systemd no cpuset.
    has_cgroups = not is_rootless(info) or info.get("CgroupVersion") == "2"
    options: dict[str, Any] = {"pids_limit": MAX_PROCESSES} if has_cgroups else {}
    if info.get("CgroupVersion") == "2":
        options["cgroupns"] = "private"
    if plan.memory:
        if not (has_cgroups and info.get("MemoryLimit", True)):
            raise _cannot_limit("memory")
        options |= {"mem_limit": plan.memory, "memswap_limit": plan.memory}
    if plan.cpus and plan.cpus < (cpus := int(info.get("NCPU", 1))):
        if info.get("CPUSet", True) and not is_rootless(info):
            # A set rather than a quota, so that any `nproc` sees the limit, as in the sandbox.
            options["cpuset_cpus"] = ",".join(map(str, sorted(random.sample(range(cpus), plan.cpus))))
        elif has_cgroups and info.get("CpuCfsQuota", True):
            options |= {"cpu_period": 100_000, "cpu_quota": plan.cpus * 100_000}
        else:
            raise _cannot_limit("cpus")
    return options


def _cannot_limit(key: str) -> LabError:
    return LabError(
        f"The recipe sets `{key}`, and this daemon has no cgroup with which to keep that limit.",
        "Use --engine sandbox, or another daemon. A rootless one needs cgroup v2.",
    )
