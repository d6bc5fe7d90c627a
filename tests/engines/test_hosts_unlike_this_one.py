"""Kernels and drivers that the tests' machine lacks, as the files and programs through which lab sees them."""

import os

import pytest

from labs.engines import gpu
from labs.engines.sandbox import memory


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


@pytest.mark.parametrize(("limit", "found"), [("max", "app.slice"), ("1000000", None)])
def test_on_cgroup_v2_the_limit_goes_beside_labs_own_cgroup_unless_that_escapes_one(tmp_path, limit, found):
    files = {"cgroup.subtree_control": "memory pids\n", "terminal.scope/cgroup.subtree_control": "\n"}
    write(tmp_path / "app.slice", {**files, "terminal.scope/memory.max": f"{limit}\n"})
    parent = memory.delegating_cgroup(tmp_path / "app.slice/terminal.scope")
    assert (parent and parent.name) == found


@pytest.mark.parametrize(("events", "is_ours"), [("oom 1\noom_kill 1\n", True), ("oom 0\noom_kill 1\n", False)])
def test_on_cgroup_v2_the_machines_kill_is_not_the_recipes_limit(tmp_path, events, is_ours):
    write(tmp_path, {"memory.events": f"low 0\nmax 12\n{events}"})
    assert memory.Cgroup(tmp_path).oom_killed() == is_ours


SMI = """#!/bin/sh
case "$*" in
  -L) printf 'GPU 0: A100 (UUID: GPU-aa)\\nGPU 1: A100 (UUID: GPU-bb)\\n  MIG 1g.5gb Device 0: (UUID: MIG-cc)\\n';;
  "-q -i GPU-bb") echo '    Minor Number : 3';;
  *) printf '0, GPU-aa, A100, 580.1\\n1, GPU-bb, A100, 580.1\\n';;
esac
"""


def test_a_mig_device_gets_its_card_and_is_named_to_cuda(tmp_path, monkeypatch):
    nodes = ("nvidia0", "nvidia3", "nvidiactl", "nvidia-uvm", "nvidia-caps/nvidia-cap21")
    write(tmp_path, {"nvidia-smi": SMI, "libcuda.so.1": "", **{f"dev/{name}": "" for name in nodes}})
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    monkeypatch.setattr(gpu, "_DEV", tmp_path / "dev")
    found = gpu.find_gpus(["MIG-cc"])
    assert found.devices == [f"{tmp_path}/dev/{name}" for name in nodes[1:]]
    assert found.environment({})["CUDA_VISIBLE_DEVICES"] == "MIG-cc"
    with pytest.raises(gpu.NoGpu, match="there is no GPU MIG-dd"):
        gpu.find_gpus(["MIG-dd"])
