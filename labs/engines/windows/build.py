"""Building images on a Windows daemon, which has only the legacy builder."""

from __future__ import annotations

import collections
import shutil
from collections.abc import Mapping
from pathlib import Path

from labs.engines.docker.daemon import KEPT_LABEL, Daemon
from labs.model.errors import LabError


def docker_command() -> str:
    if program := shutil.which("docker"):
        return program
    raise LabError("Building Windows images needs the `docker` command.", "Install Docker's client.")


def build_image(
    daemon: Daemon, what: str, context: Path, tag: str, arguments: Mapping[str, str], isolation: str
) -> None:
    from python_on_whales import DockerClient
    from python_on_whales.exceptions import DockerException
    from python_on_whales.utils import stream_stdout_and_stderr

    # `legacy_build` takes no memory limit, and under Hyper-V's default Visual Studio's installer runs out.
    command = DockerClient(client_call=[docker_command(), *daemon.client_options()]).docker_cmd
    command.append("build")
    command.add_flag("--force-rm", True)
    command.add_simple_arg("--tag", tag)
    command.add_simple_arg("--isolation", isolation)
    command.add_simple_arg("--memory", "4g" if isolation == "hyperv" else None)
    command.add_args_mapping("--label", {KEPT_LABEL: "windows"})
    command.add_args_mapping("--build-arg", arguments)
    last: collections.deque[str] = collections.deque(maxlen=40)
    try:
        for _, line in stream_stdout_and_stderr([*command, context], {"DOCKER_BUILDKIT": "0"}):
            daemon.ctx.check_cancel()
            last.append(line.decode(errors="replace").rstrip())
            if line.startswith(b"Step "):
                daemon.ctx.observer.note(f"  {last[-1]}")
    except DockerException as error:
        raise LabError(
            f"The image for {what} could not be built:" + "".join(f"\n  {line}" for line in last if line),
            "The host needs the network for this, and room: see docs/how-to/windows.md. Finished images are kept.",
        ) from error
