"""The sandbox's system-call filter, as the classic BPF program that bubblewrap loads.

It is assembled here because that takes microseconds, where loading libseccomp would slow every run. What
sanitizers, debuggers, Wine, CUDA and emulators need stays allowed: ptrace, personality, modify_ldt, the NUMA calls
and the 32-bit entry.
"""

from __future__ import annotations

import errno
import functools
import struct
from collections.abc import Iterator

from labs.model.errors import UsageError, did_you_mean
from labs.model.plan import UID
from labs.model.system_calls import MISSING, REFUSED, Numbers

SOCKET, IOCTL = (41, 359, 198), (16, 54, 29)
CHOWNS: dict[str, Numbers] = {
    "chown": (92, 212, None),
    "fchown": (93, 207, 55),
    "lchown": (94, 198, None),
    "fchownat": (260, 298, 54),
}
SET_IDS: dict[str, Numbers] = {
    "setuid": (105, 213, 146),
    "setgid": (106, 214, 144),
    "setreuid": (113, 203, 145),
    "setregid": (114, 204, 143),
    "setresuid": (117, 208, 147),
    "setresgid": (119, 210, 149),
}
"""On i386, these and the chowns are the calls that take 32-bit ids."""
_ID_ARGUMENTS = {
    **dict.fromkeys(CHOWNS, (1, 2)),
    "fchownat": (2, 3),
    **dict.fromkeys(("setuid", "setgid"), (0,)),
    **dict.fromkeys(("setreuid", "setregid"), (0, 1)),
    **dict.fromkeys(("setresuid", "setresgid"), (0, 1, 2)),
}
_UNCHANGED_ID = 2**32 - 1

# Later calls, and those of the x32 ABI, are refused until someone has judged them. This is removexattrat.
_NEWEST = 466
# AF_UNIX, AF_INET, AF_INET6 and AF_NETLINK. Of the others, AF_VSOCK reaches past the network namespace.
_FAMILIES = (1, 2, 10, 16)
# TIOCSTI and TIOCLINUX, which type into a terminal.
_TYPING = (0x5412, 0x541C)
_AUDIT_ARCHES = (0xC000003E, 0x40000003, 0xC00000B7)

_LOAD, _IF_EQUAL, _IF_GREATER, _RETURN = 0x20, 0x15, 0x25, 0x06
_NUMBER, _ARCH, _FIRST_ARGUMENT, _SECOND_ARGUMENT = 0, 4, 16, 24  # offsets in struct seccomp_data
_ALLOW, _FAIL_WITH = 0x7FFF0000, 0x00050000


@functools.cache
def filter_program(allowed: tuple[str, ...] = (), as_root: bool = False) -> bytes:
    """A sandbox has one user, so the kernel calls any other id invalid. Here that fails as it does for an ordinary
    user; for an installer `as_root`, giving a file to another user does nothing.
    """
    for name in allowed:
        if name not in REFUSED:
            raise UsageError(f"allow_syscalls: the sandbox does not refuse {name!r}.", did_you_mean(name, REFUSED))
    refused = [name for name in REFUSED if name not in allowed]
    program = [_instruction(_LOAD, _ARCH)]
    for column, arch in enumerate(_AUDIT_ARCHES):
        program += _when(_IF_EQUAL, arch, _rules(column, refused, as_root))
    return b"".join([*program, _fail(errno.ENOSYS)])


def _rules(column: int, refused: list[str], as_root: bool) -> list[bytes]:
    allow, missing = _instruction(_RETURN, _ALLOW), _fail(errno.ENOSYS)
    rules = [_instruction(_LOAD, _NUMBER), *_when(_IF_GREATER, _NEWEST, [missing])]
    rules += _when(_IF_EQUAL, SOCKET[column], _by(_FIRST_ARGUMENT, _FAMILIES, allow, _fail(errno.EAFNOSUPPORT)))
    rules += _when(_IF_EQUAL, IOCTL[column], _by(_SECOND_ARGUMENT, _TYPING, _fail(errno.EPERM), allow))
    answers = {name: [missing if name in MISSING else _fail(errno.EPERM)] for name in refused}
    if as_root:
        answers |= {name: [_fail(0)] for name in CHOWNS}
    else:
        answers |= {name: [*_own_ids_only(arguments), allow] for name, arguments in _ID_ARGUMENTS.items()}
    for name, answer in answers.items():
        if (number := (REFUSED | CHOWNS | SET_IDS)[name][column]) is not None:
            rules += _when(_IF_EQUAL, number, answer)
    return [*rules, allow]


def _own_ids_only(arguments: tuple[int, ...]) -> Iterator[bytes]:
    for argument in arguments:
        yield _instruction(_LOAD, _FIRST_ARGUMENT + 8 * argument)
        yield _instruction(_IF_EQUAL, UID, skip_if=2)
        yield _instruction(_IF_EQUAL, _UNCHANGED_ID, skip_if=1)
        yield _fail(errno.EPERM)


def _by(argument: int, values: tuple[int, ...], listed: bytes, otherwise: bytes) -> list[bytes]:
    """Decide by an argument's low 32 bits, which are all that the kernel reads of these."""
    tests = [instruction for value in values for instruction in _when(_IF_EQUAL, value, [listed])]
    return [_instruction(_LOAD, argument), *tests, otherwise]


def _when(test: int, value: int, then: list[bytes]) -> list[bytes]:
    return [_instruction(test, value, skip_unless=len(then)), *then]


def _fail(error: int) -> bytes:
    return _instruction(_RETURN, _FAIL_WITH | error)


def _instruction(code: int, value: int, skip_if: int = 0, skip_unless: int = 0) -> bytes:
    """A struct sock_filter. A test skips that many instructions if it holds, or unless it does."""
    return struct.pack("=HBBI", code, skip_if, skip_unless, value)
