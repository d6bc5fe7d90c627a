"""What a Slurm job does on its node."""

from __future__ import annotations

import os
import signal
import threading
import time
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from labs.jobs.job import Job, RunExtension, RunOptions
from labs.model.errors import UsageError
from labs.model.settings import Settings
from labs.runner.run import run
from labs.store.context import Context, Observer
from labs.store.home import Store
from labs.store.runs import run_folder


class NodeStore(Store):
    """The shared store, used under the submitter's lease, in which `folder` lies.

    On many cluster file systems a lock holds only on the machine that took it, so a node that looked for
    abandoned leases would find every other machine's. The submitter has pinned what the run needs, and
    publishes the snapshot once Slurm has said how the job ended.
    """

    def __init__(self, home: Path, folder: Path) -> None:
        super().__init__(home)
        self.folder, self.runs, self.work_trees = folder, folder / "runs", folder / "work-trees"

    def lease(self) -> Path:
        return self.folder

    def pin(self, path: Path) -> None:
        """Some layers, such as the shim, take a container to make, and so are first made here."""
        lease = self.live / self.folder.relative_to(self.live).parts[0]
        with open(lease / "pins", "a", encoding="utf-8") as pins:
            pins.write(path.relative_to(self.home).as_posix() + "\n")


class Reply(Observer):
    def __init__(self) -> None:
        self.result: str | UsageError | None = None
        """The name of the run's folder, or why it was refused."""
        self.warnings: list[str] = []

    def warn(self, message: str) -> None:
        self.warnings.append(message)


class Task(Struct, frozen=True, kw_only=True):
    home: Path
    folder: Path
    allowed_paths: tuple[Path, ...]
    accepted_licences: tuple[str, ...]
    request: bytes
    extensions: tuple[RunExtension, ...]

    @staticmethod
    def encode(settings: Settings, job: Job, options: RunOptions) -> bytes:
        """Not pickled: a default that has been through pickle counts as given, which changes every digest."""
        return msgspec.msgpack.encode((settings, job, options), enc_hook=os.fsencode)

    def __call__(self) -> Reply:
        settings, job, options = msgspec.msgpack.decode(
            self.request, type=tuple[Settings, Job, RunOptions], dec_hook=lambda _, path: Path(os.fsdecode(path))
        )
        reply = Reply()
        ctx = Context(
            store=NodeStore(self.home, self.folder),
            settings=settings,
            observer=reply,
            offline=True,
            allowed_paths=self.allowed_paths,
            accepted_licences=self.accepted_licences,
        )
        signal.signal(signal.SIGTERM, lambda *_: ctx.cancel.set())  # submitit ignores it
        threading.Thread(target=self._follow_submitter, args=(ctx.cancel,), daemon=True).start()
        # Without device cgroups, this is all that keeps a job off the GPUs of others.
        gpus = tuple(filter(None, os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")))
        try:
            reply.result = run_folder(
                ctx.store, run(ctx, job, replace(options, gpus=gpus, extensions=self.extensions))
            ).name
        except UsageError as error:
            reply.result = error
        return reply

    def _follow_submitter(self, cancel: threading.Event) -> None:
        """The folder of a submitter that was killed is cleared away, and then nobody wants the result."""
        while os.path.exists(self.folder):
            time.sleep(2)
        cancel.set()
