"""The docker engine for Linux containers: one container a run, and an exec for each step."""

from __future__ import annotations

import contextlib
import random
import re
import time
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from docker.errors import APIError
from docker.types import DeviceRequest, LogConfig, Mount

from labs.engines import gpu
from labs.engines.docker.daemon import Daemon, docker_errors
from labs.engines.docker.output_pump import OutputPump
from labs.engines.docker.transfer import KEPT_LABEL, copy_in, copy_out, layer_mount, root_image
from labs.engines.engine import (
    FIXED_LIMITS,
    RUN_STEP,
    SHARED_MEMORY,
    Sink,
    machine_out_of_memory,
    outcome_of,
    supervise,
)
from labs.engines.files import write_files
from labs.model.errors import LabError
from labs.model.plan import (
    CACHE_DIR,
    FILES_DIR,
    HOME_DIR,
    HOSTNAME,
    MAX_PROCESSES,
    PREFIX_DIR,
    SOURCE_DIR,
    UID,
    Layer,
    Outcome,
    Plan,
    PlannedStep,
)

# PID 1 lives while lab holds its standard input, so a killed lab takes the container along. On SIGUSR1 it
# kills every other process, which needs no fork and so works on a step that has used them all up.
_KEEPER = "trap 'kill -9 -1' USR1; while read -r || (( $? > 128 )); do :; done"
_ENTER = f"{FIXED_LIMITS}; {RUN_STEP}; status=$?; kill -9 -1; exit $status"
_ROOT_CAPABILITIES = ["CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "SETGID", "SETUID"]


class Docker:
    name = "docker"

    def __init__(self, daemon: Daemon) -> None:
        self.daemon = daemon
        daemon.sweep()

    def facts(self) -> dict[str, str]:
        return self.daemon.facts()

    @contextlib.contextmanager
    def open(self, plan: Plan, work: Path) -> Iterator[DockerSession]:
        with contextlib.ExitStack() as cleanup:
            yield DockerSession(self.daemon, plan, work, cleanup)


class DockerSession:
    def __init__(self, daemon: Daemon, plan: Plan, work: Path, cleanup: contextlib.ExitStack) -> None:
        assert isinstance(plan.root, Layer)
        self.daemon, self.api, self.plan, self.work, self.cleanup = daemon, daemon.api, plan, work, cleanup
        self.image = root_image(daemon, plan.root)
        self._gpu: tuple[str, dict[str, str]] | None = None
        self._facts: dict[str, str] = {}
        # Volumes rather than binds, so that the user is the same on any daemon.
        private = (SOURCE_DIR, "/tmp", HOME_DIR, plan.prefix, FILES_DIR)
        mounts = [Mount(target, None, labels=daemon.labels()) for target in private]
        mounts += [layer_mount(daemon, layer, self.image) for layer in plan.layers]
        # The image has no folder under these, so they start as root's.
        foreign = [plan.prefix] if plan.prefix != PREFIX_DIR else []
        if plan.cache:
            mounts.append(Mount(CACHE_DIR, f"lab-cache-{plan.cache.name}", labels={KEPT_LABEL: "cache"}))
            foreign.append(CACHE_DIR)
        with docker_errors("start a container"):
            self.container = self._start(mounts=mounts)
            if foreign:
                self._ask(self.container, ["/bin/chmod", "777", *foreign], user="0")
        write_files(plan, work / "files")
        copy_in(daemon, self.container, work / "files", FILES_DIR)
        copy_in(daemon, self.container, work / "src", SOURCE_DIR, UID)

    def execute(self, step: PlannedStep, sink: Sink) -> Outcome:
        container, env = self._with_gpu() if step.gpu else (self.container, self.plan.env)
        peak = 0

        def look() -> bool:
            nonlocal peak
            used = self.api.stats(container, stream=False, one_shot=True).get("memory_stats", {}).get("stats", {})
            peak = max(peak, used.get("anon") or used.get("total_rss") or 0)
            return False  # the kernel enforces the limit

        with docker_errors(f"run the step {step.name!r}"):
            started = self._now()
            command = _clean_command(env, ["/bin/bash", "-c", _ENTER, "lab", *step.argv])
            execution = self.api.exec_create(container, command)["Id"]
            pump = OutputPump(self.api.exec_start(execution, stream=True), sink)
            try:
                stopped = supervise(self.daemon.ctx, step, pump.wait, look)
                if stopped:
                    self._stop(container, pump.wait)
            finally:
                pump.drop()
            exit_code = None if stopped else self._exit_code(container, execution)
            oom_killed = bool(exit_code) and self._oom_killed(container, started)
        if oom_killed and not self.plan.memory:
            raise machine_out_of_memory()
        return outcome_of(stopped, exit_code, oom_killed, peak or None)

    def shell(self, command: str | None, gpu: bool) -> int:
        container, env = self._with_gpu() if gpu else (self.container, self.plan.env)
        argv = ["/bin/bash", "-c", f'{FIXED_LIMITS}; exec /bin/bash --norc "$@"', "lab"]
        return self.daemon.attach_terminal(
            container, _clean_command(env, argv + (["-c", command] if command else []))
        )

    def export(self, *folders: str) -> None:
        places = {"src": SOURCE_DIR, "prefix": self.plan.prefix, "root": "/"}
        for name in folders:
            copy_out(self.daemon, self.container, places[name], self.work / name)

    def free_bytes(self) -> int | None:
        with docker_errors("measure its disk"):
            words = self._ask(self.container, ["/usr/bin/env", "stat", "-f", "-c", "%a %S", SOURCE_DIR]).split()
        return int(words[0]) * int(words[1]) if len(words) == 2 and all(map(str.isdigit, words)) else None

    def facts(self) -> dict[str, str]:
        return self._facts

    def _start(self, **options: Any) -> str:
        plan, cpus = self.plan, int(self.daemon.info.get("NCPU", 1))
        if plan.cpus and plan.cpus < cpus:
            # A set rather than a quota, so that `nproc` and Ninja see the limit, as in the sandbox.
            options["cpuset_cpus"] = ",".join(map(str, sorted(random.sample(range(cpus), plan.cpus))))
        if "BuildahVersion" not in self.daemon.info:  # Podman copies nothing, and refuses these
            # Even with no network, Docker would copy the host's name servers and domains into resolv.conf.
            options |= {"dns": ["127.0.0.1"], "dns_search": ["."], "dns_opt": ["attempts:1"]}
        config = self.api.create_host_config(
            network_mode="none",
            extra_hosts={HOSTNAME: "127.0.0.1"},
            read_only=not plan.as_root,
            cap_drop=["ALL"],
            cap_add=_ROOT_CAPABILITIES if plan.as_root else None,
            security_opt=["no-new-privileges"],
            pids_limit=MAX_PROCESSES,
            mem_limit=plan.memory,
            memswap_limit=plan.memory,
            shm_size=SHARED_MEMORY,
            log_config=LogConfig(type="none"),
            auto_remove=True,
            **options,
        )
        container = str(
            self.api.create_container(
                self.image,
                ["/bin/bash", "-c", _KEEPER],
                hostname=HOSTNAME,
                user="0:0" if plan.as_root else f"{UID}:{UID}",
                working_dir=SOURCE_DIR,
                stdin_open=True,
                labels=self.daemon.labels(),
                host_config=config,
                use_config_proxy=False,
            )["Id"]
        )
        self.cleanup.callback(self.daemon.remove, container)
        self.cleanup.callback(self.api.attach_socket(container, params={"stdin": 1, "stream": 1}).close)
        self.api.start(container)
        return container

    def _with_gpu(self) -> tuple[str, dict[str, str]]:
        """A second container on the same volumes, so that the other steps see no GPU."""
        if self._gpu is None:
            with docker_errors("start a container with a GPU"):
                try:
                    self._gpu = self._requested_gpu(), self.plan.env
                except APIError as error:
                    if not self.daemon.shares_files:
                        raise gpu.NoGpu(f"the daemon has none to give ({error.explanation})") from error
                    found = gpu.find_gpus(self.plan.gpus)
                    mounts = [Mount(to, file, type="bind", read_only=True) for to, file in found.files.items()]
                    container = self._start(volumes_from=[self.container], devices=found.devices, mounts=mounts)
                    self._gpu, self._facts = (container, found.environment(self.plan.env)), found.facts
        return self._gpu

    def _requested_gpu(self) -> str:
        chosen = list(self.plan.gpus)
        if any(
            device.get("ID", "").startswith("nvidia.com/")
            for device in self.daemon.info.get("DiscoveredDevices") or ()
        ):
            request = DeviceRequest(
                driver="cdi", device_ids=[f"nvidia.com/gpu={name}" for name in chosen or ["all"]]
            )
        else:
            request = DeviceRequest(count=0 if chosen else -1, device_ids=chosen, capabilities=[["gpu"]])
        container = self._start(volumes_from=[self.container], device_requests=[request])
        rows = gpu.parse_query(self._ask(container, ["/usr/bin/env", "nvidia-smi", *gpu.QUERY]))
        if not rows:  # Podman, for one, passes over a request that it does not know
            raise APIError("no GPU", explanation="nvidia-smi finds none in its container")
        self._facts = gpu.gpu_facts(rows)
        return container

    def _ask(self, container: str, argv: Sequence[str], user: str = "") -> str:
        return str(
            self.api.exec_start(self.api.exec_create(container, argv, user=user)["Id"]).decode(errors="replace")
        )

    def _stop(self, container: str, wait: Callable[[float], bool]) -> None:
        """Kill the step but not the container, whose files are still wanted."""
        deadline = time.monotonic() + 30
        while time.monotonic() < deadline:
            self.api.kill(container, "SIGUSR1")
            again = time.monotonic() + 0.5
            while time.monotonic() < again:
                if wait(0.1):
                    return
        raise LabError("Docker did not stop the step within 30 seconds.")

    def _exit_code(self, container: str, execution: str) -> int:
        for _ in range(50):
            state = self.api.exec_inspect(execution)
            if not state["Running"] and state["ExitCode"] is not None:
                # A container that is stopped from outside also ends its step with a status.
                if state["ExitCode"] and self._ask(container, ["/bin/bash", "-c", "echo alive"]) != "alive\n":
                    break
                return int(state["ExitCode"])
            time.sleep(0.1)
        raise LabError("The container or its daemon went away during the step.")

    def _now(self) -> str:
        """By the daemon's clock, which its events go by."""
        return str(self.api.info()["SystemTime"])

    def _oom_killed(self, container: str, since: str) -> bool:
        """OOMKilled stays false when it is an exec that was killed; the events are exact."""
        window = {"since": _unix_time(since), "until": _unix_time(self._now())}
        return bool(list(self.api.events(filters={"container": container, "event": "oom"}, decode=True, **window)))


def _unix_time(stamp: str) -> str:
    match = re.fullmatch(r"(.{19})(\.\d+)?(.*)", stamp)
    assert match
    whole = datetime.fromisoformat(match[1] + match[3].replace("Z", "+00:00"))
    return f"{int(whole.timestamp())}{(match[2] or '.').ljust(10, '0')}"


def _clean_command(env: dict[str, str], argv: Sequence[str]) -> list[str]:
    """Docker adds variables of its own, which the sandbox would not have."""
    return ["/usr/bin/env", "-i", *(f"{name}={value}" for name, value in env.items()), *argv]
