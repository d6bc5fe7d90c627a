"""Real root file systems, images, a registry and a signed apt archive, all made here."""

import contextlib
import hashlib
import io
import json
import os
import re
import shutil
import socket
import subprocess
import tarfile
from pathlib import Path

import bcrypt
import httpx

from support.cli import wait_for
from support.needs import need


def call(*command, **options) -> bytes:
    done = subprocess.run(list(map(str, command)), capture_output=True, check=False, **options)
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return done.stdout


class Link(str):
    pass


def add(archive, files):
    """Each is text, bytes, a Link, or None for a folder."""
    for name, content in files.items():
        member, data = tarfile.TarInfo(name), None
        member.mode = 0o755
        if content is None:
            member.type = tarfile.DIRTYPE
        elif isinstance(content, Link):
            member.type, member.linkname = tarfile.SYMTYPE, str(content)
        else:
            raw = content.encode() if isinstance(content, str) else content
            member.size, data = len(raw), io.BytesIO(raw)
        archive.addfile(member, data)


def tar_of(files) -> bytes:
    made = io.BytesIO()
    with tarfile.open(fileobj=made, mode="w") as archive:
        add(archive, files)
    return made.getvalue()


def tiny_root() -> dict:
    """This machine's bash and a few utilities, with the libraries that they load."""
    programs = [shutil.which(name) for name in ("bash", "env", "cat", "stat", "head", "sed")]
    libraries = set(re.findall(r"(/\S+) \(0x", call("ldd", *programs).decode()))
    files = {f"usr/bin/{Path(program).name}": Path(program).read_bytes() for program in programs}
    return {**files, **{path[1:]: Path(path).read_bytes() for path in sorted(libraries)}, "bin": Link("/usr/bin")}


def saved_image(path, layers, name, env=(), architecture="amd64") -> Path:
    """As `docker save` writes it."""
    hashes = [hashlib.sha256(layer).hexdigest() for layer in layers]
    contents = {"type": "layers", "diff_ids": [f"sha256:{sha256}" for sha256 in hashes]}
    config = {"os": "linux", "architecture": architecture, "config": {"Env": list(env)}, "rootfs": contents}
    listing = [{"Config": "config.json", "RepoTags": [name], "Layers": [f"{sha256}.tar" for sha256 in hashes]}]
    parts = dict(zip(listing[0]["Layers"], layers, strict=True))
    path.write_bytes(tar_of({"manifest.json": json.dumps(listing), "config.json": json.dumps(config), **parts}))
    return path


class Registry:
    """It lets in only the user whose `docker login` is in `env`."""

    def __init__(self, folder, crane):
        self.folder, self.program = folder, crane
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.host = f"127.0.0.1:{probe.getsockname()[1]}"
        self.env = {"DOCKER_CONFIG": str(folder)}
        (folder / "users").write_bytes(b"builder:" + bcrypt.hashpw(b"test", bcrypt.gensalt(4)))
        settings = {
            "version": 0.1,
            "storage": {"filesystem": {"rootdirectory": str(folder / "data")}},
            "http": {"addr": self.host},
            "auth": {"htpasswd": {"realm": "test", "path": str(folder / "users")}},
        }
        (folder / "registry.yml").write_text(json.dumps(settings))
        command = [need("docker-registry"), "serve", folder / "registry.yml"]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def __enter__(self):
        wait_for(self._answers)
        self.crane("auth", "login", self.host, "--username", "builder", "--password", "test")
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def _answers(self):
        with contextlib.suppress(httpx.TransportError):
            return httpx.get(f"http://{self.host}/v2/", trust_env=False)

    def crane(self, *arguments) -> str:
        return call(self.program, *arguments, env={**os.environ, **self.env}).decode().strip()

    def push(self, name, layers, **options) -> str:
        """Gives the digest."""
        saved = saved_image(self.folder / "image.tar", layers, "made:here", **options)
        return self.crane("push", saved, f"{self.host}/{name}").rpartition("@")[2]


class Keys:
    def __init__(self, folder):
        self.folder = folder

    def generate(self):
        self.folder.mkdir(mode=0o700)
        for name in ("archive", "stranger"):
            self.gpg("--passphrase", "", "--quick-generate-key", name, "ed25519", "sign", "never")
        call("gpgconf", "--homedir", self.folder, "--kill", "gpg-agent")

    def gpg(self, *arguments, **options) -> bytes:
        return call(need("gpg"), "--homedir", self.folder, "--batch", *arguments, **options)

    def signed(self, text, by) -> bytes:
        try:
            return self.gpg("--local-user", by, "--digest-algo", "SHA256", "--clearsign", input=text)
        finally:
            call("gpgconf", "--homedir", self.folder, "--kill", "gpg-agent")


def add_package(archive, name, version, files, fields="", component="main"):
    tree = archive.parent / f"{name}-{version}"
    about = "Architecture: amd64\nMaintainer: test <test@example.invalid>\nDescription: test\n"
    for path, text in {"DEBIAN/control": f"Package: {name}\nVersion: {version}\n{fields}{about}", **files}.items():
        (tree / path).parent.mkdir(parents=True, exist_ok=True)
        (tree / path).write_text(text)
        (tree / path).chmod(0o755)
    (archive / "pool" / component).mkdir(parents=True, exist_ok=True)
    call("dpkg-deb", "--root-owner-group", "--build", tree, archive / "pool" / component)


def publish(archive, keys, by="archive"):
    """Index and sign the pool as the suite "test"."""
    suite = archive / "dists/test"
    shutil.rmtree(suite, ignore_errors=True)
    components = sorted(os.listdir(archive / "pool"))
    for component in components:
        (suite / component / "binary-amd64").mkdir(parents=True)
        listed = call(need("apt-ftparchive"), "packages", f"pool/{component}", cwd=archive)
        (suite / component / "binary-amd64/Packages").write_bytes(listed)
    head = f"Suite: test\nArchitectures: amd64\nComponents: {' '.join(components)}\n".encode()
    (suite / "InRelease").write_bytes(keys.signed(head + call("apt-ftparchive", "release", suite), by))
