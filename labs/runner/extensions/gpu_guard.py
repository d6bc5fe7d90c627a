"""Keeping a machine that cannot run the recipe's CUDA from being taken for the project's failure."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from msgspec import Struct

from labs import guest
from labs.engines.engine import Session, SessionWrapper, Sink
from labs.engines.gpu_code import needs_ptx
from labs.engines.script import ScriptFailed, output_of
from labs.jobs.job import RunExtension
from labs.model.errors import LabError
from labs.model.plan import TOOLS_DIR, Outcome, PlannedStep
from labs.model.versions import major, version_key
from labs.tools.cuda.support import release_of, support

_PROBE = guest.code("checks/gpu.sh", TOOLS_DIR=TOOLS_DIR)
_ADVICE = "Choose another CUDA with --set cuda=VERSION, or another machine with --host."


class Machine(Struct, frozen=True):
    driver: str
    cuda: str
    """The newest release that the driver knows; empty if it does not say."""
    cards: tuple[int, ...]
    """Their architectures, as 90 for sm_90. Old drivers do not say."""


class GpuGuard(RunExtension, frozen=True):
    def wrap(self, session: Session, tools: Mapping[str, str], work: Path) -> AbstractContextManager[Session]:
        return nullcontext(GpuSession(session, tools.get("cuda"), work / "src"))


class GpuSession(SessionWrapper):
    """A session whose GPU steps are run only on a GPU that works, and blamed only for their own failures."""

    def __init__(self, session: Session, cuda: str | None, tree: Path) -> None:
        super().__init__(session)
        self.cuda, self.tree = cuda, tree

    def execute(self, step: PlannedStep, sink: Sink) -> Outcome:
        if not step.gpu:
            return self.inner.execute(step, sink)
        machine = self._probe(step.name)
        cuda = self.cuda
        if not (cuda and machine.cuda and version_key(machine.cuda) < version_key(release_of(cuda))):
            return self.inner.execute(step, sink)
        # Within a major release an older driver runs machine code, but neither PTX nor the newer calls.
        watcher = _Watcher(sink)
        outcome = self.inner.execute(step, watcher)
        if outcome.status == "failed" and (why := self._excuse(machine, watcher.complaint)):
            raise LabError(
                f"The step failed, but the driver ({machine.driver}, for CUDA {machine.cuda}) is older than "
                f"CUDA {release_of(cuda)}, and {why}.",
                _ADVICE,
            )
        return outcome

    def _probe(self, name: str) -> Machine:
        probe = PlannedStep(name=name, argv=("/bin/bash", "-c", _PROBE), timeout=300, gpu=True)
        try:
            said, status = output_of(self.inner, probe), "passed"
        except ScriptFailed as failure:
            said, status = failure.output, failure.status
        machine = read_probe(said)
        if machine and self.cuda:
            require_fit(machine, self.cuda)
        if machine is None or status != "passed":
            last = "".join(f"\n  {line.removeprefix('lab-driver ')}" for line in said.splitlines()[-5:])
            raise LabError(f"The GPU does not work in the container ({status}):{last}")
        return machine

    def _excuse(self, machine: Machine, complaint: str) -> str:
        if complaint:
            return f"the log says {complaint!r}"
        # Many programs do not check a launch, and go on to fail with no word of the driver.
        self.inner.export("src")
        for card in machine.cards:
            if file := needs_ptx(self.tree, card):
                return f"cannot compile the PTX in {file}, which has no machine code for sm_{card}"
        return ""


def read_probe(said: str) -> Machine | None:
    driver = re.search(r"^lab-driver (\d+[\d.]*)$", said, re.MULTILINE)
    cuda = re.search(r"CUDA Version *: *(\d+\.\d+)", said)
    cards = {int(high + low) for high, low in re.findall(r"^lab-card (\d+)\.(\d)$", said, re.MULTILINE)}
    return Machine(driver[1], cuda[1] if cuda else "", tuple(sorted(cards))) if driver else None


def require_fit(machine: Machine, cuda: str) -> None:
    needs, release = support(cuda), release_of(cuda)
    # What the driver says of itself comes first: a compatibility package makes an old one know a new CUDA.
    if (
        major(machine.cuda) < major(cuda)
        if machine.cuda
        else version_key(machine.driver) < version_key(needs.driver)
    ):
        raise LabError(
            f"The driver, {machine.driver}, is too old for CUDA {release}, which needs {needs.driver} or later.",
            _ADVICE,
        )
    if machine.cards and max(machine.cards) < min(needs.architectures):
        raise LabError(
            f"The GPU, sm_{max(machine.cards)}, is too old for CUDA {release}, "
            f"which needs sm_{min(needs.architectures)} or later.",
            _ADVICE,
        )


class _Watcher:
    """Passes output on, and notes the first of CUDA's own words for a driver that is too old."""

    _WORDS = re.compile(
        rb"driver version is insufficient|compiled with an unsupported toolchain"
        rb"|not supported in the installed CUDA driver"
        rb"|cudaError(InsufficientDriver|UnsupportedPtxVersion|CallRequiresNewerDriver)"
        rb"|CUDA_ERROR_UNSUPPORTED_PTX_VERSION"
    )

    def __init__(self, sink: Sink) -> None:
        self.sink, self.tail, self.complaint = sink, b"", ""

    def __call__(self, chunk: bytes) -> None:
        if not self.complaint and (found := self._WORDS.search(self.tail + chunk)):
            self.complaint = found[0].decode()
        self.tail = (self.tail + chunk)[-100:]
        self.sink(chunk)
