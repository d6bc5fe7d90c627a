"""A real Podman service, with its socket and all its state in a folder of its own."""

import contextlib
import os
import subprocess
import tempfile
from pathlib import Path

from executors.servers import spawn, stop

from labs.store.folders import remove_tree
from support.cli import wait_for
from support.needs import need, need_root

NOBODY = 65534


@contextlib.contextmanager
def podman_service(program: Path, *, rootless: bool):
    """Gives its URL. It has a mount namespace of its own, where `nobody` can be lent the ids that it needs."""
    need_root()
    folder, programs = Path(tempfile.mkdtemp(prefix="lab-", dir="/tmp")), program.parent
    (folder / "ids").write_text("nobody:200000:65536\n")
    (folder / "containers.conf").write_text(
        f'[engine]\ncgroup_manager = "cgroupfs"\nevents_logger = "file"\nlock_type = "file"\n'
        f'tmp_dir = "{folder}/tmp"\nruntime = "runc"\nconmon_path = ["{folder}/prefix/bin/conmon"]\n'
        # Its own defaults are over many machines' hard limits.
        '[containers]\ndefault_ulimits = ["nofile=4096:4096", "nproc=8192:8192"]\n'
        f'[network]\nnetwork_config_dir = "{folder}/networks"\n'
    )
    for name in ("prefix", ".config/containers"):
        (folder / name).mkdir(parents=True)
    (folder / ".config/containers/policy.json").write_text('{"default": [{"type": "insecureAcceptAnything"}]}')
    script = f"mount --bind {programs.parent} {folder}/prefix && "
    if rootless:
        need("newuidmap")
        subprocess.run(["chown", "-R", f"{NOBODY}:{NOBODY}", folder], check=True)
        script += f"mount --bind {folder}/ids /etc/subuid && mount --bind {folder}/ids /etc/subgid && "
    user = f"setpriv --reuid {NOBODY} --regid {NOBODY} --clear-groups" if rootless else ""
    script += f"cd {folder} && exec {user} podman --root {folder}/root --runroot {folder}/run --storage-driver vfs"
    env = {
        "PATH": f"{folder}/prefix/bin:{os.environ['PATH']}:/usr/sbin",
        "CONTAINERS_CONF": f"{folder}/containers.conf",
        **dict.fromkeys(("HOME", "XDG_RUNTIME_DIR"), str(folder)),
    }
    url, log = f"unix://{folder}/podman.sock", folder / "log"
    process = spawn(log, "unshare", "--mount", "sh", "-c", f"{script} system service --time 0 {url}", env=env)
    try:
        wait_for(lambda: process.poll() is not None or (folder / "podman.sock").exists())
        assert process.poll() is None, log.read_text()
        yield url
    finally:
        stop(process)
        for pause in folder.rglob("pause.pid"):  # which holds a rootless service's user namespace
            with contextlib.suppress(ProcessLookupError):
                os.kill(int(pause.read_text()), 9)
        remove_tree(folder)
