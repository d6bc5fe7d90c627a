"""Containers for the tools that have to be installed or built."""

from __future__ import annotations

import os
import shutil
import stat
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from labs.engines.choice import named_host
from labs.engines.engine import Engine
from labs.inputs.locker import Locker
from labs.jobs.job import Job, RunOptions
from labs.model.errors import LabError
from labs.model.plan import PREFIX_DIR, Layer
from labs.model.recipe import Step
from labs.platforms.linux.plan import linux_plan
from labs.store.context import Context
from labs.tools.roots.root import Root
from labs.tools.tool import DaemonImage, RecipeBuild

if TYPE_CHECKING:
    from labs.engines.docker.daemon import Daemon


class ContainerBuilder:
    """See `labs.tools.tool.ToolBuilder`."""

    def __init__(self, ctx: Context, engine: Callable[[], Engine], job: Job, options: RunOptions) -> None:
        self.ctx, self.engine, self.job, self.options = ctx, engine, job, options
        self.is_dry = False
        self.lineage: tuple[tuple[str, str | None], ...] = ()
        """The file and variant of each recipe through which this one came to be building a tool."""

    def require_containers(self, what: str) -> None:
        if self.is_dry:
            raise LabError(f"{what} takes a container, which a dry run does not start.")
        self.engine()

    def run_script(
        self,
        label: str,
        script: str,
        *,
        root: Sequence[Layer],
        inputs: Mapping[str, Path],
        into: Path,
        prefix: str | None = None,
    ) -> str:
        step = Step(name=label, run=script, timeout="2h")
        plan = linux_plan(root, Root().environment(), [step], {"LAB_PREFIX": prefix or PREFIX_DIR})
        plan = replace(plan, prefix=prefix or PREFIX_DIR, as_root=prefix is None)
        result, output = "prefix" if prefix else "root", bytearray()
        with self.ctx.store.scratch() as work:
            (work / "src").mkdir()
            for name, path in inputs.items():
                (work / "src" / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, work / "src" / name)
            with self.engine().open(plan, work) as session:
                outcome = session.execute(plan.steps[0], output.extend)
                if outcome.status == "passed":
                    session.export(result)
            text = output.decode(errors="replace")
            if outcome.status == "interrupted":
                raise KeyboardInterrupt
            if outcome.status != "passed":
                raise LabError(f"Could not {label}:" + "".join(f"\n  {line}" for line in text.splitlines()[-15:]))
            take_over(work / result, into)
        return text

    def recipe(self, reference: str, name: str, locker: Locker) -> RecipeBuild:
        from labs.runner.tool_build import ToolBuild

        return ToolBuild(self, reference, name, locker)

    def _daemon(self) -> Daemon:
        from labs.engines.docker.daemon import Daemon

        return Daemon(self.ctx, named_host(self.ctx, self.options.host))

    def daemon_image(self, name: str) -> DaemonImage | None:
        from labs.engines.docker.daemon import docker_errors

        try:
            with docker_errors(f"look for {name}"):
                found = self._daemon().api.inspect_image(name)
        except LabError:
            return None
        return DaemonImage(id=found["Id"], pulled_as=tuple(found.get("RepoDigests") or ()))

    def save_image(self, image_id: str, target: Path) -> None:
        from labs.engines.docker.daemon import docker_errors

        with docker_errors("save an image"), open(target, "wb") as file:
            for chunk in self._daemon().api.get_image(image_id):
                self.ctx.check_cancel()
                file.write(chunk)


def take_over(made: Path, into: Path) -> None:
    """Put what a container made in place of an empty folder, the same whichever engine ran it.

    As when an archive is unpacked, it gets our owner and plain modes, and loses its pipes and sockets.
    """
    into.rmdir()
    made.rename(into)
    owner = into.parent.stat()
    for path in (into, *(Path(at, name) for at, folders, files in os.walk(into) for name in (*folders, *files))):
        found = path.lstat()
        if sys.platform != "win32" and found.st_uid != owner.st_uid:
            os.lchown(path, owner.st_uid, owner.st_gid)
        if stat.S_ISDIR(found.st_mode) or stat.S_ISREG(found.st_mode):
            path.chmod(0o755 if found.st_mode & stat.S_IXUSR else 0o644)
        elif not stat.S_ISLNK(found.st_mode):
            path.unlink()
