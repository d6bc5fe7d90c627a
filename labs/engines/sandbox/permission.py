"""Why a machine forbids the sandbox its user namespace, and the change that allows it."""

from __future__ import annotations

import shlex
import subprocess
import threading
from pathlib import Path

from labs.model.errors import LabError
from labs.store.context import Context

ALLOWED_COPY = Path("/usr/local/libexec/lab/bwrap")
"""The copy of bubblewrap that allow.sh gives a profile."""

_PROC = Path("/proc")
_CONTAINER_MARKS = ("/.dockerenv", "/run/.containerenv", "/run/secrets/kubernetes.io")
_SWITCHES = {"kernel.unprivileged_userns_clone": 1, "user.max_user_namespaces": 15000}
_CHANGE = f"""\
AppArmor restricts user namespaces here. One change allows them to lab alone:
it copies bubblewrap to {ALLOWED_COPY}, and loads a profile for that
copy from /etc/apparmor.d/lab-sandbox."""
_IN_A_CONTAINER = """\
It needs user namespaces, which a container forbids by default. Start that with
--privileged or, for a user who is not root, with
  --security-opt seccomp=unconfined --security-opt apparmor=unconfined \\
  --security-opt systempaths=unconfined
Or use a Docker daemon outside it, with --host."""
_asking = threading.Lock()
_done: set[tuple[str, ...]] = set()


class Blocked(LabError):
    """The sandbox does not start. `command` allows it, if that can be done for lab alone."""

    command: tuple[str, ...] = ()


def blocked(said: str, program: str) -> Blocked:
    """The error for a bubblewrap that printed `said` and failed."""
    cause = f"The sandbox does not work here: {said}"
    if "Seccomp:\t2" in _read("self/status") and any(Path(mark).exists() for mark in _CONTAINER_MARKS):
        return Blocked(cause, _IN_A_CONTAINER)
    for name, allowing in _SWITCHES.items():
        if _setting(name) == "0":
            return Blocked(
                cause,
                "User namespaces are switched off here. Use Docker, or have them switched on,\n"
                f"which goes for every program:\n  sudo sysctl -w {name}={allowing}",
            )
    if not apparmor_restricts():
        return Blocked(cause, _IN_A_CONTAINER)
    command = ("sudo", "sh", str(Path(__file__).with_name("allow.sh")), program)
    error = Blocked(cause, f"{_CHANGE} `lab doctor --fix` does it, or:\n  {shlex.join(command)}")
    error.command = command
    return error


def offer(ctx: Context, error: LabError) -> bool:
    """Show the change that mends the error, and make it if the user agrees. Says whether it was made."""
    if not isinstance(error, Blocked) or not error.command:
        return False
    with _asking, ctx.observer.lending_terminal():
        if error.command in _done:  # by another run of a matrix, which started with this one
            return True
        if not ctx.observer.confirm(f"{_CHANGE}\n  {shlex.join(error.command)}\nRun this?"):
            return False
        try:
            status = subprocess.call(error.command, stdout=2)
        except FileNotFoundError:
            raise LabError("There is no sudo here.", f"As root, run: {shlex.join(error.command[1:])}") from None
        if status:
            raise LabError("The change was not made; the reason is above.", "Use Docker, or ask an administrator.")
        _done.add(error.command)
    return True


def apparmor_restricts() -> bool:
    return _setting("kernel.apparmor_restrict_unprivileged_userns") == "1"


def confinement() -> list[str]:
    """What decides whether this process may make a user namespace. A container on this machine differs in it."""
    status = [line for line in _read("self/status").splitlines() if line.startswith(("Uid", "CapEff", "Seccomp"))]
    namespaces = [str(Path(f"/proc/self/ns/{kind}").readlink()) for kind in ("user", "mnt")]
    switches = [*map(_setting, _SWITCHES), str(apparmor_restricts())]
    return [*status, *namespaces, *switches, _read("self/attr/current"), _setting("kernel.random.boot_id")]


def _setting(name: str) -> str:
    return _read(f"sys/{name.replace('.', '/')}").strip()


def _read(path: str) -> str:
    try:
        return (_PROC / path).read_text(errors="replace")
    except OSError:
        return ""
