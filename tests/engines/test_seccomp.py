"""The sandbox's system-call filter: what it refuses, and the tools that must keep working under it."""

import re
from pathlib import Path

import pytest

from labs.engines.sandbox import seccomp
from support.cli import log_of
from support.needs import lacking

GCC = '[source]\npath = "project"\n[toolchain]\ngcc = "11.4"\n'

# Each call is harmless if it goes through.
CALLS = r"""
#define _GNU_SOURCE
#include <errno.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/personality.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static long i386(long number, long a, long b) {
  long result;
  __asm__ volatile("int $0x80" : "=a"(result) : "a"(number), "b"(a), "c"(b), "d"(0) : "memory");
  errno = -(int)result;
  return (int)result;
}
#define TRY(name, call) printf(name " %d\n", (call) < 0 ? errno : 0)

int main(void) {
  int mode;
  TRY("keyctl", syscall(SYS_keyctl, -1, 0, 0));
  TRY("io_uring", syscall(425, 0, 0));
  TRY("x32", syscall(0x40000000 | SYS_getpid));
  TRY("packet", socket(AF_PACKET, SOCK_RAW, 0));
  TRY("typing", syscall(SYS_ioctl, 0, 1L << 32 | TIOCSTI, "x"));
  TRY("i386-keyctl", i386(288, -1, 0));
  TRY("i386-getpid", i386(20, 0, 0));
  TRY("tcp", socket(AF_INET, SOCK_STREAM, 0));
  TRY("netlink", socket(AF_NETLINK, SOCK_RAW, 0));
  TRY("personality", personality(ADDR_NO_RANDOMIZE));
  TRY("modify_ldt", syscall(SYS_modify_ldt, 0, &mode, 0));
  TRY("chown", chown(".", -1, 0));
  TRY("fchownat", fchownat(-100, ".", 0, -1, 0));
  TRY("own-chown", chown(".", getuid(), -1));
  TRY("setuid", setuid(0));
  TRY("setresgid", setresgid(-1, -1, 65534));
  TRY("own-setreuid", setreuid(-1, getuid()));
  TRY("umount", syscall(SYS_umount2, "/none", 0));
}
"""


@pytest.mark.parametrize(
    ("column", "header"), [(0, "unistd_64.h"), (1, "unistd_32.h"), (2, "../../asm-generic/unistd.h")]
)
def test_the_numbers_are_those_of_the_kernels_headers(column, header):
    path = Path("/usr/include/x86_64-linux-gnu/asm", header)
    if not path.exists():
        lacking("linux-libc-dev")
    known = {name: int(number) for name, number in re.findall(r"__NR_(\w+) +(\d+)", path.read_text())}
    known |= {name: known[f"{name}32"] for name in seccomp.CHOWNS | seccomp.SET_IDS if f"{name}32" in known}
    ours = {
        **seccomp.REFUSED,
        **seccomp.CHOWNS,
        **seccomp.SET_IDS,
        "socket": seccomp.SOCKET,
        "ioctl": seccomp.IOCTL,
    }
    assert {name: numbers[column] for name, numbers in ours.items()} == {name: known.get(name) for name in ours}


@pytest.mark.container
def test_calls_are_refused_by_either_entry(lab):
    lab.write("project/calls.c", CALLS)
    script = "cc calls.c -o calls; ./calls; grep -h Seccomp: /proc/{1,self}/status | tr -d '\\t'"
    run = lab.json("run", lab.recipe(script, GCC), "--engine", "sandbox")
    assert log_of(run).splitlines() == [
        *("keyctl 38", "io_uring 38", "x32 38", "packet 97", "typing 1", "i386-keyctl 38"),
        *("i386-getpid 0", "tcp 0", "netlink 0", "personality 0", "modify_ldt 0", "chown 1", "fchownat 1"),
        *("own-chown 0", "setuid 1", "setresgid 1", "own-setreuid 0", "umount 1", "Seccomp:2", "Seccomp:2"),
    ]
    lab.env = {"LAB_SETTINGS": str(lab.write("settings.toml", "[limits]\nallow_syscalls = ['keyctl']"))}
    assert "keyctl 95\nio_uring 38\n" in log_of(lab.json("run", "recipe.toml", "--engine", "sandbox"))


@pytest.mark.container
def test_sanitizers_and_32_bit_programs_work(lab):
    """LeakSanitizer stops the program's threads with ptrace."""
    lab.write("project/leak.c", "#include <stdlib.h>\nint main(void) { for (int i = 9; i--;) malloc(9); }")
    lab.write("project/exit.s", ".globl _start\n_start: mov $1, %eax; mov $32, %ebx; int $0x80\n")
    script = """
        cc -w -fsanitize=address,undefined leak.c -o leak
        ./leak || echo "status $?"
        cc -m32 -nostdlib -static exit.s -o small
        ./small || echo "status $?"
    """
    log = log_of(lab.json("run", lab.recipe(script, GCC), "--engine", "sandbox"))
    assert "LeakSanitizer: detected memory leaks" in log
    assert log.endswith("status 32\n")


@pytest.mark.slow
def test_gdb_thread_sanitizer_and_qemu_work(lab):
    race = """
        #include <pthread.h>
        #include <unistd.h>
        int n;
        void *bump(void *_) { n++; return 0; }
        int main(void) { pthread_t t; pthread_create(&t, 0, bump, 0); usleep(99999); n++; pthread_join(t, 0); }
    """
    lab.write("project/race.c", race)
    lab.write("project/exit.s", ".globl _start\n_start: mov x0, #64; mov x8, #93; svc #0\n")
    script = """
        cc -g -fsanitize=thread race.c -o race
        gdb -batch -ex 'break bump' -ex run -ex kill ./race
        ./race || true
        aarch64-conda-linux-gnu-as exit.s -o exit.o
        aarch64-conda-linux-gnu-ld exit.o -o arm
        qemu-execve-aarch64 ./arm || echo "status $?"
    """
    tools = 'gdb = "*"\nqemu-execve-aarch64 = "*"\nbinutils_impl_linux-aarch64 = "*"\n'
    log = log_of(lab.json("run", lab.recipe(script, GCC + tools), "--engine", "sandbox"))
    assert re.search(r"Breakpoint 1, bump .*ThreadSanitizer: data race.*status 64", log, re.DOTALL), log
    assert "Error disabling address space randomization" not in log
