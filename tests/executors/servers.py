"""Real dockerd, sshd and Slurm on loopback, each with all its state in a folder of its own."""

import contextlib
import json
import os
import shlex
import signal
import socket
import subprocess
from pathlib import Path

import docker

from support.cli import wait_for
from support.needs import need


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def output(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def spawn(log, *command, env=None, stdin=subprocess.DEVNULL):
    with open(log, "ab") as file:
        streams = {"stdin": stdin, "stdout": file, "stderr": file}
        return subprocess.Popen(list(map(str, command)), env=env, start_new_session=True, **streams)


def listens(process, port, log):
    assert process.poll() is None, Path(log).read_text()
    with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True


def stop(process):
    process.terminate()
    try:
        process.wait(40)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


def certificates(folder):
    """A CA, a certificate for 127.0.0.1, and a client's as Docker names them."""
    folder.mkdir()
    make = [need("openssl"), "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    usage = ["-addext", "keyUsage=critical,keyCertSign"]
    output(*make, "-subj", "/CN=ca", "-keyout", "ca.key", "-out", "ca.pem", *usage, cwd=folder)
    leaf = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
    leaf += ["-addext", "subjectAltName=IP:127.0.0.1"]
    output(*make, *leaf, "-subj", "/CN=server", "-keyout", "server.key", "-out", "server.pem", cwd=folder)
    output(*make, *leaf, "-subj", "/CN=client", "-keyout", "key.pem", "-out", "cert.pem", cwd=folder)
    return folder


class Dockerd:
    """On a socket of its own, and on TCP for holders of the client's certificate."""

    def __init__(self, folder, tls):
        folder.mkdir()
        self.folder, self.tls, self.port = folder, tls, free_port()
        self.socket, self.url = f"unix://{folder}/docker.sock", f"tcp://127.0.0.1:{self.port}"
        (folder / "containerd.toml").write_text(
            f'version = 2\nroot = "{folder}/c-root"\nstate = "{folder}/c-state"\n'
            'disabled_plugins = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt"]\n'
            f'[grpc]\naddress = "{folder}/c.sock"\n'
        )
        config = {
            "hosts": [self.socket, "fd://"],
            "data-root": f"{folder}/data",
            "exec-root": f"{folder}/exec",
            "pidfile": f"{folder}/pid",
            "containerd": f"{folder}/c.sock",
            "storage-driver": "vfs",
            "shutdown-timeout": 1,
            "tlsverify": True,
            "tlscacert": f"{tls}/ca.pem",
            "tlscert": f"{tls}/server.pem",
            "tlskey": f"{tls}/server.key",
        }
        (folder / "daemon.json").write_text(json.dumps(config))
        # Left to itself, dockerd would share the machine's containerd where there is one.
        self.containerd = spawn(folder / "log", need("containerd"), "--config", folder / "containerd.toml")
        self.process = None
        self.api = docker.APIClient(self.socket, version="1.41")

    def start(self):
        """If it is not running."""
        if self.process is None or self.process.poll() is not None:
            (self.folder / "pid").unlink(missing_ok=True)
            wait_for((self.folder / "c.sock").exists)
            # With no bridge, dockerd deletes any docker0 that it finds. So it gets a network of its own, and
            # is handed its port on our loopback as systemd would hand it.
            with socket.create_server(("127.0.0.1", self.port)) as listener:
                self.process = spawn(
                    self.folder / "log",
                    *(
                        "unshare",
                        "--net",
                        "sh",
                        "-c",
                        'LISTEN_PID=$$ LISTEN_FDS=1 exec "$@" 3<&0 </dev/null',
                        "sh",
                    ),
                    *(need("dockerd"), "--config-file", self.folder / "daemon.json"),
                    *("--bridge=none", "--iptables=false"),
                    stdin=listener,
                )
            wait_for(self._answers)
        return self

    def _answers(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        with contextlib.suppress(OSError):
            return self.api.ping()

    def kill(self, number=signal.SIGKILL):
        self.process.send_signal(number)
        self.process.wait()

    def close(self):
        try:
            self.start()  # which clears away the containers and mounts of one that was killed
            stop(self.process)
        finally:
            stop(self.containerd)

    def containers(self):
        return self.api.containers(all=True)

    def volumes(self):
        return [volume["Name"] for volume in self.api.volumes()["Volumes"] or ()]

    def process_ids(self, command):
        """Of the processes with this command line in its containers."""
        with contextlib.suppress(docker.errors.APIError):
            tops = [self.api.top(container["Id"])["Processes"] or () for container in self.api.containers()]
            return [int(row[1]) for top in tops for row in top if row[-1] == command]
        return []

    def end_process(self, command):
        for pid in self.process_ids(command):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)


def script(path, *command):
    """A program that adds its arguments to `command`."""
    path.parent.mkdir(exist_ok=True)
    path.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')
    path.chmod(0o755)


class Sshd:
    """Logs root in to where `docker` means `dockerd`. With `env`, ssh knows it as BuildBox and reads no ~/.ssh."""

    def __init__(self, folder, dockerd):
        folder.mkdir()
        self.folder, self.port = folder, free_port()
        for name in ("host", "user"):
            output(need("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", folder / name)
        (folder / "known").write_text(f"[127.0.0.1]:{self.port} {(folder / 'host.pub').read_text()}")
        (folder / "sshd_config").write_text(
            f"ListenAddress 127.0.0.1:{self.port}\nHostKey {folder}/host\nAuthorizedKeysFile {folder}/user.pub\n"
            "PidFile none\nStrictModes no\nUsePAM yes\nAuthenticationMethods publickey\n"
            f"KexAlgorithms curve25519-sha256\nSetEnv DOCKER_HOST={dockerd.socket} HOME={folder}\n"
        )
        (folder / "ssh_config").write_text(
            f"Host BuildBox\nHostName 127.0.0.1\nPort {self.port}\n"
            f"Host *\nIdentityFile {folder}/user\nIdentitiesOnly yes\nUserKnownHostsFile {folder}/known\n"
        )
        script(folder / "bin" / "ssh", need("ssh"), "-F", folder / "ssh_config")
        self.env = {"PATH": f"{folder}/bin:{os.environ['PATH']}"}
        os.makedirs("/run/sshd", exist_ok=True)
        self.process = spawn(folder / "log", need("sshd"), "-D", "-e", "-f", folder / "sshd_config")
        wait_for(lambda: listens(self.process, self.port, folder / "log"))

    def close(self):
        stop(self.process)


class Slurm:
    """A controller and the nodes n1 and n2, in a network that has only loopback. n2 claims to have a GPU.

    With `env`, Slurm's commands enter that network.
    """

    def __init__(self, folder):
        folder.mkdir()
        self.folder, self.processes = folder, []
        (folder / "slurm.conf").write_text(_SLURM_CONF.format(folder=folder))
        (folder / "gres.conf").write_text("NodeName=n2 Name=gpu File=/dev/zero\n")
        (folder / "munge.key").touch(0o600)
        (folder / "munge.key").write_bytes(os.urandom(128))
        self.env = {"SLURM_CONF": str(folder / "slurm.conf"), "PATH": f"{folder}/bin:{os.environ['PATH']}"}

    def start(self):
        folder, ip = self.folder, need("ip")
        files = {"socket": "munge", "key-file": "munge.key", "pid-file": "munge.pid", "seed-file": "munge.seed"}
        # glibc resolves no name on a machine whose only address is 127.0.0.1.
        setup = f'{ip} link set lo up && {ip} addr add 127.0.0.2/8 dev lo && hostname localhost && exec "$@"'
        munged = self._spawn(
            *("unshare", "--net", "--uts", "sh", "-c", setup, "sh", need("munged"), "--foreground", "--force"),
            *(f"--{option}={folder / name}" for option, name in files.items()),
        )
        wait_for((folder / "munge").exists)
        enter = ["nsenter", "--net", "--uts", f"--target={munged.pid}"]
        for name in ("sbatch", "squeue", "scancel", "scontrol", "sinfo", "sacct"):
            script(folder / "bin" / name, *enter, need(name))
        self._spawn(*enter, need("slurmctld"), "-D", "-i")
        for node in ("n1", "n2"):
            self._spawn(*enter, need("slurmd"), "-D", "-N", node)
        wait_for(self._is_ready)
        return self

    def _spawn(self, *command):
        self.processes.append(spawn(self.folder / "log", *command, env={**os.environ, **self.env}))
        return self.processes[-1]

    def _is_ready(self):
        assert all(process.poll() is None for process in self.processes), (self.folder / "log").read_text()
        with contextlib.suppress(AssertionError):
            return self("sinfo", "-h", "-N", "-p", "main", "-o", "%t").split() == ["idle", "idle"]

    def __call__(self, *command):
        return output(*command, env={**os.environ, **self.env})

    def jobs(self, fields="%i", states="PENDING,RUNNING,COMPLETING"):
        return self("squeue", "-h", "-S", "i", "-t", states, "-o", fields).splitlines()

    def close(self):
        try:
            if len(self.processes) == 4 and self.jobs():
                self("scancel", *self.jobs())
                wait_for(lambda: not self.jobs())
        finally:
            for process in reversed(self.processes):
                stop(process)


_SLURM_CONF = """
ClusterName=test
SlurmctldHost=localhost
SlurmUser=root
AuthInfo=socket={folder}/munge
StateSaveLocation={folder}/state
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/%n.pid
SlurmdSpoolDir={folder}/%n
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
KillWait=5
ReturnToService=0
GresTypes=gpu
NodeName=n1 NodeHostname=localhost Port=6821 CPUs=1 RealMemory=4000
NodeName=n2 NodeHostname=localhost Port=6822 CPUs=1 RealMemory=4000 Gres=gpu:1
PartitionName=main Nodes=n1,n2 Default=YES State=UP
"""
