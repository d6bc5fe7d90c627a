"""Old drivers and broken GPUs, for which no machine is at hand: the session is a double."""

import struct

import pytest

from labs.model.errors import LabError
from labs.model.plan import Outcome, PlannedStep
from labs.runner.extensions.gpu_guard import GpuSession

STEP = PlannedStep(name="test", argv=("ctest",), gpu=True)


def probe(driver, cuda, card="8.6"):
    banner = f"| NVIDIA-SMI {driver}   Driver Version: {driver}   CUDA Version: {cuda}   |"
    return f"lab-driver {driver}\nlab-card {card}\n{banner}\n"


class Double:
    shell = free_bytes = facts = None

    def __init__(self, said, *, works=True, status="failed", chunks=()):
        self.said, self.works, self.status, self.chunks = said, works, status, chunks
        self.ran = False

    def execute(self, step, sink):
        if step != STEP:
            sink(self.said.encode())
            return Outcome(status="passed" if self.works else "failed")
        self.ran = True
        for chunk in self.chunks:
            sink(chunk)
        return Outcome(status=self.status)

    def export(self, *folders):
        pass


@pytest.mark.parametrize(
    ("double", "cuda", "reason"),
    [
        (Double(probe("470.57.02", "11.4"), works=False), "12.4.131", "470.57.02, is too old for CUDA 12.4"),
        (Double(probe("575.57.08", "12.9")), "13.0.88", "needs 580 or later"),
        (Double(probe("440.33.01", "N/A")), "11.8.89", "needs 450.80.02 or later"),
        (Double(probe("580.65.06", "13.0", "7.0")), "13.0.88", "sm_70, is too old for CUDA 13.0"),
        (Double(probe("580.65.06", "13.0"), works=False), "12.4.131", "does not work in the container"),
        (Double("lab-driver Failed to initialize NVML: Unknown Error\n"), None, "Failed to initialize NVML"),
    ],
)
def test_a_step_is_not_started_on_a_machine_that_cannot_run_it(double, cuda, reason, tmp_path):
    with pytest.raises(LabError, match=reason):
        GpuSession(double, cuda, tmp_path).execute(STEP, bytearray().extend)
    assert not double.ran


@pytest.mark.parametrize("cuda", ["12.4.131", "11.8.89", None])
def test_a_failure_with_a_new_enough_driver_stands_whatever_the_log_says(cuda, tmp_path):
    double, log = Double(probe("550.54.15", "12.4"), chunks=[b"driver version is insufficient"]), bytearray()
    assert GpuSession(double, cuda, tmp_path).execute(STEP, log.extend).status == "failed"
    assert log == b"driver version is insufficient"


def test_an_older_driver_of_the_same_major_release_may_pass(tmp_path):
    double = Double(probe("535.54.03", "12.2"), status="passed")
    assert GpuSession(double, "12.4.131", tmp_path).execute(STEP, bytearray().extend).status == "passed"


def test_a_failure_that_names_an_older_driver_is_an_error(tmp_path):
    chunks = [b"the provided PTX was compiled with an uns", b"upported toolchain.\n"]
    session = GpuSession(Double(probe("535.54.03", "12.2"), chunks=chunks), "12.4.131", tmp_path)
    with pytest.raises(LabError, match=r"is older than CUDA 12\.4, and the log says"):
        session.execute(STEP, bytearray().extend)


@pytest.mark.parametrize(("architecture", "is_excused"), [(52, True), (80, False)])
def test_a_silent_failure_is_an_error_only_if_the_older_driver_had_ptx_to_compile(
    architecture, is_excused, tmp_path
):
    entries = b"".join(struct.pack("<H2xIQ12xI32x", kind, 64, 0, architecture) for kind in (1, 2))
    (tmp_path / "program").write_bytes(b"\x7fELF" + struct.pack("<IHHQ", 0xBA55ED50, 1, 16, 128) + entries)
    session = GpuSession(Double(probe("535.54.03", "12.2")), "12.4.131", tmp_path)
    if is_excused:
        with pytest.raises(LabError, match="PTX in program, which has no machine code for sm_86"):
            session.execute(STEP, bytearray().extend)
    else:
        assert session.execute(STEP, bytearray().extend).status == "failed"
