"""A disk that was full for a moment, and a log that only says so."""

import subprocess

import pytest

from labs.engines.machine import processor_facts, room_at
from labs.runner.disk import Room, watching_room
from support.needs import need_root

MIB, GIB = 2**20, 2**30
SAID = b"write: No space left on device\n"


@pytest.mark.parametrize(
    ("first", "least", "log", "ran_out"),
    [
        (2 * GIB, 2 * GIB, SAID, False),
        (40 * MIB, 40 * MIB, SAID, False),
        (2 * GIB, 2 * GIB, b"/usr/bin/ld: cannot write /dev/full: No space left on device\n", False),
        (2 * GIB, 2 * GIB, b"ld.lld: error: failed to open a.out: No space left on device\n", True),
        (90 * GIB, 90 * GIB, b"a.c:9:1: fatal error: error closing a.s: Disk quota exceeded\n", True),
        (2 * GIB, 100 * MIB, SAID, False),
        (2 * GIB, 100 * MIB, b"FAIL\n", False),
        (2 * GIB, 5 * MIB, b"FAIL\n", True),
        (2 * GIB, 5 * MIB, None, False),
        (2 * GIB, 0, None, True),
        (None, None, SAID, False),
        (None, None, b"a.c(1): fatal error C1085: There is not enough space on the disk", True),
    ],
)
def test_whether_the_disk_ran_out(first, least, log, ran_out):
    assert Room(first, least).ran_out(log) == ran_out


@pytest.mark.container
@pytest.mark.parametrize("filling", ["head -c 100M /dev/zero >big", "for n in {1..5000}; do : >$n || break; done"])
def test_a_moment_without_space_or_inodes_is_seen(tmp_path, filling):
    need_root()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=40M,nr_inodes=2000", "tmpfs", tmp_path], check=True)
    try:
        with watching_room(lambda: room_at(tmp_path)) as room:
            subprocess.run(["bash", "-c", f"{filling}; sleep 0.1; rm *"], cwd=tmp_path, check=True)
        assert room_at(tmp_path) > 16 * MIB and room.ran_out(b"FAIL: short write\n")
    finally:
        subprocess.run(["umount", "--lazy", tmp_path], check=True)


def test_an_arm_processor_is_named_by_its_maker_and_part():
    cpuinfo = "processor\t: 0\nFeatures\t: fp asimd\nCPU implementer\t: 0x41\nCPU part\t: 0xd0c\n\nCPU part\t: 1\n"
    assert processor_facts(cpuinfo) == {"cpu": "0x41 0xd0c", "cpu_flags": "asimd fp"}
