"""The system calls that the sandbox refuses."""

from __future__ import annotations

Numbers = tuple[int | None, int | None, int | None]
"""Of one call, on x86-64, on i386 and on arm64."""

MISSING: dict[str, Numbers] = {
    # The kernel's key rings, which no namespace separates.
    "add_key": (248, 286, 217),
    "keyctl": (250, 288, 219),
    "request_key": (249, 287, 218),
    # Large parts of the kernel that exploits favour, and builds can do without.
    "bpf": (321, 357, 280),
    "perf_event_open": (298, 336, 241),
    "userfaultfd": (323, 374, 282),
    "io_uring_setup": (425, 425, 425),
    "io_uring_enter": (426, 426, 426),
    "io_uring_register": (427, 427, 427),
    "fanotify_init": (300, 338, 262),
    # Obsolete.
    "uselib": (134, 86, None),
    "ustat": (136, 62, None),
    "sysfs": (139, 135, None),
    "_sysctl": (156, 149, None),
    "lookup_dcookie": (212, 253, 18),
    "vm86": (None, 166, None),
    "vm86old": (None, 113, None),
}
"""These fail as on a kernel that lacks them, which is the error that programs fall back from."""
PRIVILEGED: dict[str, Numbers] = {
    # Mounts and namespaces.
    "mount": (165, 21, 40),
    "umount2": (166, 52, 39),
    "pivot_root": (155, 217, 41),
    "setns": (308, 346, 268),
    "open_tree": (428, 428, 428),
    "move_mount": (429, 429, 429),
    "fsopen": (430, 430, 430),
    "fsconfig": (431, 431, 431),
    "fsmount": (432, 432, 432),
    "fspick": (433, 433, 433),
    "mount_setattr": (442, 442, 442),
    "open_by_handle_at": (304, 342, 265),
    # The machine itself.
    "acct": (163, 51, 89),
    "syslog": (103, 103, 116),
    "quotactl": (179, 131, 60),
    "quotactl_fd": (443, 443, 443),
    "swapon": (167, 87, 224),
    "swapoff": (168, 115, 225),
    "reboot": (169, 88, 142),
    "kexec_load": (246, 283, 104),
    "kexec_file_load": (320, None, 294),
    "init_module": (175, 128, 105),
    "finit_module": (313, 350, 273),
    "delete_module": (176, 129, 106),
    "iopl": (172, 110, None),
    "ioperm": (173, 101, None),
    "settimeofday": (164, 79, 170),
    "clock_settime": (227, 264, 112),
    "vhangup": (153, 111, 58),
}
"""These fail as they do for an ordinary user."""
REFUSED = MISSING | PRIVILEGED
