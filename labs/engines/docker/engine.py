"""The docker engine for Linux containers: one container a run, and an exec for each step."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from docker.errors import APIError, NotFound
from docker.types import DeviceRequest, LogConfig, Mount

from labs import guest
from labs.engines import gpu
from labs.engines.docker.daemon import KEPT_LABEL, Daemon, docker_errors
from labs.engines.docker.limits import killed_for_memory, limit_options
from labs.engines.docker.output_pump import OutputPump
from labs.engines.docker.transfer import copy_in, copy_out, layer_mount, root_image
from labs.engines.engine import (
    SHARED_MEMORY,
    Sink,
    machine_out_of_memory,
    outcome_of,
    shell_command,
    supervise,
)
from labs.engines.files import move_into, write_files
from labs.engines.machine import own_processor, processor_facts, room, room_at
from labs.model.errors import LabError
from labs.model.plan import (
    CACHE_DIR,
    EVIDENCE_DIR,
    EVIDENCE_FOLDER,
    FILES_DIR,
    HOME_DIR,
    HOSTNAME,
    PREFIX_DIR,
    SOURCE_DIR,
    UID,
    Layer,
    Outcome,
    Plan,
    PlannedStep,
)
from labs.model.platform import LINUX

_KEEPER, _KILLS = guest.code("engine/docker_keeper.sh"), guest.code("engine/docker_kills.sh")
_STEP = guest.code("engine/limits.sh", "engine/step.sh")
_ENTER = f"{_KILLS}note_kills\n{_STEP}status=$?; kill -9 -1; exit $status"
_ROOT_CAPABILITIES = ["CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "SETGID", "SETUID"]
# Asking for a container's memory holds the daemon up for longer than an empty step takes.
_FIRST_LOOK_SECONDS = 0.25
_WENT_AWAY = "The container or its daemon went away during the step."


class Docker:
    name = "docker"

    def __init__(self, daemon: Daemon) -> None:
        self.daemon = daemon
        daemon.sweep()

    def facts(self) -> dict[str, str]:
        return {**self.daemon.facts(), **(own_processor() if self.daemon.shares_files else {})}

    @contextlib.contextmanager
    def open(self, plan: Plan, work: Path) -> Iterator[DockerSession]:
        with contextlib.ExitStack() as cleanup:
            session = DockerSession(self.daemon, plan, work, cleanup)
            yield session
            session.is_idle = True


class DockerSession:
    def __init__(self, daemon: Daemon, plan: Plan, work: Path, cleanup: contextlib.ExitStack) -> None:
        assert isinstance(plan.root, Layer)
        self.daemon, self.api, self.plan, self.work, self.cleanup = daemon, daemon.api, plan, work, cleanup
        self.image = root_image(daemon, plan.root)
        self._gpu: tuple[str, dict[str, str]] | None = None
        self._facts: dict[str, str] = {}
        self._inputs: dict[str, Any] = {}
        self.is_idle = False
        # Volumes rather than binds, so that the user is the same on any daemon.
        private = [SOURCE_DIR, "/tmp", HOME_DIR, plan.prefix]
        private += [] if daemon.shares_files else [FILES_DIR]
        # Podman would put a tmpfs of root's there and so, through the link, over /tmp.
        private += ["/var/tmp"] if daemon.is_podman else []
        mounts = [Mount(target, None, labels=daemon.labels()) for target in private]
        write_files(plan, work / "files")
        if daemon.shares_files:  # each copy costs the daemon a process of its own
            mounts.append(Mount(FILES_DIR, str(work / "files"), type="bind", read_only=True))
        mounts += [layer_mount(daemon, layer, self.image) for layer in plan.layers]
        # The image has no folder under these, so they start as root's.
        foreign = [plan.prefix] if plan.prefix != PREFIX_DIR else []
        if plan.cache:
            mounts.append(Mount(CACHE_DIR, f"lab-cache-{plan.cache.name}", labels={KEPT_LABEL: "cache"}))
            foreign.append(CACHE_DIR)
        with docker_errors("start a container"):
            self.container = self._start(mounts=mounts)
            if foreign:
                self._ask(self.container, [plan.native("/bin/chmod"), "777", *foreign], user="0")
        if not daemon.shares_files:
            copy_in(daemon, self.container, work / "files", FILES_DIR)
            if daemon.is_podman:  # which gives an empty volume to the container's user
                with docker_errors("start a container"):
                    self._ask(self.container, [plan.native("/bin/chmod"), "555", FILES_DIR])
        if any((work / "src").iterdir()):
            copy_in(daemon, self.container, work / "src", SOURCE_DIR, UID)

    def execute(self, step: PlannedStep, sink: Sink) -> Outcome:
        container, env = self._with_gpu() if step.gpu else (self.container, self.plan.env)
        peak, started = 0, time.monotonic()

        def look() -> bool:
            nonlocal peak
            if time.monotonic() - started < _FIRST_LOOK_SECONDS:
                return False
            memory = self.api.stats(container, stream=False, one_shot=True).get("memory_stats", {})
            kinds = memory.get("stats") or {"anon": memory.get("usage")}  # Podman gives only the sum
            peak = max(peak, kinds.get("anon") or kinds.get("total_rss") or 0)
            return False  # the kernel enforces the limit

        with docker_errors(f"run the step {step.name!r}"):
            command = _clean_command(
                self.plan,
                env,
                [self.plan.native("/bin/bash"), "-c", _ENTER, "lab", *self.plan.launcher, *step.argv],
            )
            execution = self.api.exec_create(container, command)["Id"]
            pump = OutputPump(self.api.exec_output(execution), sink)
            try:
                stopped = supervise(self.daemon.ctx, step, pump.wait, look)
                if stopped:
                    self._stop(container, pump.wait)
            finally:
                pump.drop()
            exit_code = None if stopped else self._exit_code(execution)
            ran_out = self._ran_out(container) if exit_code else None
        if ran_out == "machine" or (ran_out and not self.plan.memory):
            raise machine_out_of_memory()
        return outcome_of(stopped, exit_code, bool(ran_out), peak or None)

    def shell(self, command: str | None, gpu: bool) -> int:
        container, env = self._with_gpu() if gpu else (self.container, self.plan.env)
        return self.daemon.attach_terminal(
            container, _clean_command(self.plan, env, shell_command(self.plan, command))
        )

    def add_files(self, tree: Path) -> None:
        if self.daemon.shares_files:
            move_into(tree, self.work / "files")
        else:
            copy_in(self.daemon, self.container, tree, FILES_DIR)

    def export(self, *folders: str) -> None:
        places = {"src": SOURCE_DIR, "prefix": self.plan.prefix, "root": "/", EVIDENCE_FOLDER: EVIDENCE_DIR}
        for name in folders:
            (self.work / name).parent.mkdir(exist_ok=True)
            try:
                copy_out(self.daemon, self.container, places[name], self.work / name)
            except LabError as error:
                if name != EVIDENCE_FOLDER or not isinstance(error.__cause__, NotFound):
                    raise

    def free_bytes(self) -> int | None:
        if self.daemon.shares_files:
            with contextlib.suppress(OSError):
                return room_at(self.daemon.info["DockerRootDir"])
        with docker_errors("measure its disk"):
            said = self._ask(
                self.container,
                [*self.plan.launcher, "/usr/bin/env", "stat", "-f", "-c", "%a %S %c %d", SOURCE_DIR],
            )
        numbers = [int(word) for word in said.split() if word.isdecimal()]
        return room(numbers[0] * numbers[1], *numbers[2:]) if len(numbers) == len(said.split()) == 4 else None

    def facts(self) -> dict[str, str]:
        if not self.daemon.shares_files:
            with contextlib.suppress(LabError), docker_errors("name its processor"):
                cpuinfo = self._ask(
                    self.container, [*self.plan.launcher, "/usr/bin/env", "head", "-c", "8192", "/proc/cpuinfo"]
                )
                return {**processor_facts(cpuinfo), **self._facts}
        return self._facts

    def _start(self, **options: Any) -> str:
        plan = self.plan
        options |= limit_options(plan, self.daemon.info)
        if not self.daemon.is_podman:  # which copies nothing, and refuses these
            # Even with no network, Docker would copy the host's name servers and domains into resolv.conf.
            options |= {"dns": ["127.0.0.1"], "dns_search": ["."], "dns_opt": ["attempts:1"]}
        config = self.api.create_host_config(
            network_mode="none",
            extra_hosts={HOSTNAME: "127.0.0.1"},
            read_only=not plan.as_root,
            cap_drop=["ALL"],
            cap_add=_ROOT_CAPABILITIES if plan.as_root else None,
            security_opt=["no-new-privileges"],
            shm_size=SHARED_MEMORY,
            log_config=LogConfig(type="none"),
            auto_remove=True,
            **options,
        )
        container = str(
            self.api.create_container(
                self.image,
                [plan.native("/bin/bash"), "-c", _KEEPER],
                hostname=HOSTNAME,
                user="0:0" if plan.as_root else f"{UID}:{UID}",
                working_dir=SOURCE_DIR,
                stdin_open=True,
                stop_signal="SIGKILL",  # Podman would give PID 1 ten seconds to answer a SIGTERM
                platform=LINUX.oci,
                labels=self.daemon.labels(),
                host_config=config,
                use_config_proxy=False,
            )["Id"]
        )
        self.cleanup.callback(self._remove, container)
        self._inputs[container] = self.api.attach_socket(container, params={"stdin": 1, "stream": 1})
        self.api.start(container)
        return container

    def _remove(self, container: str) -> None:
        """Docker on this machine is not waited for: an idle container is told to end, and then removes itself."""
        if stdin := self._inputs.pop(container, None):
            with contextlib.closing(stdin), contextlib.suppress(OSError):
                if self.is_idle and self.daemon.shares_files and not self.daemon.is_podman:
                    os.write(stdin.fileno(), b"\n")
                    return
        self.daemon.remove(container)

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
        """Start with a GPU: by CDI where the daemon lists NVIDIA's devices and its hooks work, else by request."""
        chosen = list(self.plan.gpus)
        listed = self.daemon.info.get("DiscoveredDevices") or ()
        if self.daemon.is_podman or any(device.get("ID", "").startswith("nvidia.com/") for device in listed):
            names = [f"nvidia.com/gpu={name}" for name in chosen or ["all"]]
            with contextlib.suppress(APIError):
                return self._start_with(DeviceRequest(driver="cdi", device_ids=names))
        return self._start_with(
            DeviceRequest(count=0 if chosen else -1, device_ids=chosen, capabilities=[["gpu"]])
        )

    def _start_with(self, request: DeviceRequest) -> str:
        container = self._start(volumes_from=[self.container], device_requests=[request])
        rows = gpu.parse_query(self._ask(container, ["/usr/bin/env", "nvidia-smi", *gpu.QUERY]))
        if not rows:  # Podman, for one, passes over a request that it does not know
            raise APIError("no GPU", explanation="nvidia-smi finds none in its container")
        self._facts = gpu.gpu_facts(rows)
        return container

    def _ask(self, container: str, argv: Sequence[str], user: str = "") -> str:
        execution = self.api.exec_create(container, argv, user=user)["Id"]
        return b"".join(self.api.exec_output(execution)).decode(errors="replace")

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

    def _exit_code(self, execution: str) -> int:
        for _ in range(250):
            state = self.api.exec_inspect(execution)
            if not state["Running"] and state["ExitCode"] is not None:
                return int(state["ExitCode"])
            time.sleep(0.02)
        raise LabError(_WENT_AWAY)

    def _ran_out(self, container: str) -> str | None:
        """After a step that failed. A container that is stopped from outside also ends its step with a status."""
        greeting, _, answer = self._ask(
            container, [self.plan.native("/bin/bash"), "-c", f"{_KILLS}echo alive; ask_kills"]
        ).partition("\n")
        if greeting != "alive":
            raise LabError(_WENT_AWAY)
        return killed_for_memory(answer)


def _clean_command(plan: Plan, env: dict[str, str], argv: Sequence[str]) -> list[str]:
    """Docker adds variables of its own, which the sandbox would not have."""
    return [plan.native("/usr/bin/env"), "-i", *(f"{name}={value}" for name, value in env.items()), *argv]
