"""A double of a Windows Docker daemon: its API, and the refusals that moby and Microsoft document.

Containers run their command under Wine, with the real programs of the tools that are unpacked. Visual Studio's
and NVIDIA's installers cannot run here. A batch file takes the place of their cl or nvcc, and reports the version
that a test wrote in its "installer".
An "installer" that is a script is run by the real install script, and must fail.
"""

import contextlib
import hashlib
import io
import json
import os
import re
import shutil
import struct
import tarfile
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

DIGEST = "sha256:" + hashlib.sha256(b"a base image").hexdigest()
BASE = f"mcr.microsoft.com/windows/servercore@{DIGEST}"
SERVER_2022 = {"OSVersion": "10.0.20348", "Isolation": "process"}
WINDOWS_10 = {"OSVersion": "10.0.19045", "Isolation": "hyperv"}

_LINUX_ONLY = (
    *("ReadonlyRootfs", "Privileged", "Tmpfs", "PidsLimit", "Ulimits"),
    *("MemorySwap", "MemoryReservation", "CpusetCpus", "CpuPeriod"),
)


class Refusal(Exception):
    def __init__(self, message, status=500):
        super().__init__(message)
        self.status = status


class BuildFailed(Exception):
    """With what the script printed."""


class Container:
    def __init__(self, config, root):
        self.config, self.root, self.process = config, root, None
        self.started, self.stopped = threading.Event(), threading.Event()
        self.stopped.set()


class WindowsDaemon:
    def __init__(self, folder, wine=None, powershell=None):
        self.folder, self.wine, self.powershell = folder, wine, powershell
        self.host = SERVER_2022
        self.images, self.containers, self.pulled = {}, {}, set()
        self.builds, self.created, self.refusals = [], [], []

    @contextlib.contextmanager
    def serving(self):
        with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
            server.double, self.url = self, f"tcp://127.0.0.1:{server.server_port}"
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            try:
                yield self
            finally:
                server.shutdown()

    def info(self):
        return {"OSType": "windows", "ServerVersion": "27.0.0", "NCPU": 8, "MemTotal": 16 * 2**30, **self.host}

    def _isolation(self, asked):
        isolation = asked or self.host["Isolation"]
        if isolation == "process" and self.host["OSVersion"] == WINDOWS_10["OSVersion"]:
            raise Refusal("The container operating system does not match the host operating system.")
        return isolation

    def pull(self, reference):
        if reference != BASE:
            raise Refusal(f"manifest for {reference} not found", 404)
        self.pulled.add(reference)

    def preinstall(self, tags, versions, files):
        """Images as an earlier run would have left them, for tools whose installers have published hashes."""
        root = Path(tempfile.mkdtemp(dir=self.folder))
        for folder in (r"C:\src", r"C:\lab\run", r"C:\lab\prefix"):
            _place(root, folder).mkdir(parents=True)
        for name, (version, arguments) in versions.items():
            _write(root, _programs(name, version, arguments))
        _write(root, files)
        self.images |= dict.fromkeys(tags, root)

    def build(self, query, body):
        if query.get("version") == "2":
            raise Refusal("buildkit is not supported on Windows")
        self._isolation(query.get("isolation"))
        given, root = json.loads(query["buildargs"]), self.folder / f"image-{len(self.builds)}"
        self.builds.append(query)
        context = _unpack(body, self.folder / f"context-{len(self.builds)}")
        arguments, staged = {}, False
        for line in (context / "Dockerfile").read_text().splitlines():
            word, _, rest = line.partition(" ")
            if word == "ARG":
                arguments[rest] = given[rest]
            elif word == "FROM":
                parent = rest.replace("${PARENT}", arguments.pop("PARENT"))
                if parent in self.pulled:
                    root.mkdir()
                else:
                    shutil.copytree(self.images[parent], root, copy_function=os.link)
                staged = True
            elif word == "COPY":
                *patterns, target = json.loads(
                    rest.replace("${FOLDER}", arguments.get("FOLDER", "").replace("\\", "/"))
                )
                _place(root, target).mkdir(parents=True, exist_ok=True)
                for pattern in patterns:
                    [file] = context.glob(pattern)
                    if file.is_dir():
                        shutil.copytree(file, _place(root, target), copy_function=os.link, dirs_exist_ok=True)
                    else:
                        os.replace(file, _place(root, target) / file.name)
            elif word == "RUN":
                self._install(root, _place(root, json.loads(rest)[-1]), arguments)
            elif word != "#":
                raise Refusal(f"unknown instruction: {word}")
        assert staged
        self.images[query["t"]] = root

    def _install(self, root, script, arguments):
        installer = script.parent / "installer.exe"
        if script.stem == "base":
            for folder in re.findall(r"'(C:\\.*?)'", script.read_text()):
                _place(root, folder).mkdir(parents=True, exist_ok=True)
        elif script.stem == "cuda" and "PACKAGES" not in arguments:
            assert any(
                _place(root, arguments["FOLDER"]).glob("extras/visual_studio_integration/MSBuildExtensions/*")
            )
        elif (version := installer.read_text()).startswith("#!"):
            installer.chmod(0o755)
            raise BuildFailed(self.powershell(script, env={**arguments, "TMPDIR": str(root)}).stdout)
        else:
            installer.unlink()
            _write(root, _programs(script.stem, version, arguments))

    def create(self, config):
        host = config["HostConfig"]
        for option in _LINUX_ONLY:
            if host.get(option):
                raise Refusal(f"invalid option: Windows does not support {option}", 400)
        if any(mount["Type"] == "tmpfs" for mount in host.get("Mounts", ())):
            raise Refusal("mount type unknown", 400)
        host["Isolation"] = self._isolation(host.get("Isolation"))
        if host.get("Devices") and host["Isolation"] == "hyperv":
            raise Refusal("device assignment is not supported for HyperV containers")
        name = f"{len(self.created):064x}"
        self.created.append(config)
        shutil.copytree(self.images[config["Image"]], self.folder / name, copy_function=os.link)
        self.containers[name] = Container(config, self.folder / name)
        return name

    def archive_path(self, container, path):
        if container.config["HostConfig"]["Isolation"] == "hyperv" and not container.stopped.is_set():
            raise Refusal("filesystem operations against a running Hyper-V container are not supported")
        if not _place(container.root, path).exists():
            raise Refusal(f"Could not find the file {path} in container", 404)
        return _place(container.root, path)

    def start(self, container):
        if container.config["HostConfig"].get("Memory", 0) > self.host.get("uncommitted", 2**50):
            raise Refusal("hcs::CreateComputeSystem: The paging file is too small for this operation to complete.")
        env = dict(entry.split("=", 1) for entry in container.config["Env"])
        container.stopped.clear()
        container.process = self.wine.start(container.root, container.config["Cmd"], env)
        container.started.set()

    def kill(self, container):
        if container.stopped.is_set():
            raise Refusal("container is not running", 409)
        self.wine.kill(container.process)


def _programs(name, version, arguments):
    if name == "cuda":
        return {
            rf"{arguments['FOLDER']}\bin\nvcc.bat": f"@echo Cuda compilation tools, release {version}\n",
            rf"{arguments['FOLDER']}\bin\ptxas.bat": "@exit /b 0\n",
        }
    return {
        r"C:\BuildTools\VC\Auxiliary\Build\vcvarsall.bat": '@set "PATH=C:\\BuildTools;%PATH%"\n@set INCLUDE=%2\n'
        f"@set CL_MINOR={version.split('.')[1]}\n",
        r"C:\BuildTools\cl.bat": f"@echo Microsoft (R) C/C++ Optimizing Compiler Version {version} for x64 1>&2\n"
        "@copy /y C:\\windows\\system32\\hostname.exe hello.exe >nul\n",
    }


def _write(root, files):
    for path, text in files.items():
        _place(root, path).parent.mkdir(parents=True, exist_ok=True)
        _place(root, path).write_text(text, newline="\r\n")


def _place(root, path):
    assert re.match(r"C:[/\\].", path), path
    return root.joinpath(*re.split(r"[/\\]", path[3:]))


def _unpack(body, folder):
    with tarfile.open(fileobj=io.BytesIO(body)) as archive:
        archive.extraction_filter = lambda member, _: member
        archive.extractall(folder)
    return folder


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def handle_request(self):
        url, double = urlsplit(self.path), self.server.double
        parts = [unquote(part) for part in re.sub(r"^/v[\d.]+", "", url.path).split("/")[1:]]
        try:
            self.route(double, parts, dict(parse_qsl(url.query)), self.body())
        except Refusal as refusal:
            if refusal.status != 404:
                double.refusals.append(str(refusal))
            self.reply({"message": str(refusal)}, refusal.status)

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = handle_request

    def body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        body = bytearray()
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return bytes(body)

    def reply(self, content, status=200):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        headers = {"Content-Type": "application/json", "Api-Version": "1.43", "Ostype": "windows"}
        for name, value in {**headers, "Content-Length": len(content)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def route(self, double, parts, query, body):
        match parts:
            case ["_ping"]:
                self.reply(b"")
            case ["version"]:
                self.reply({"ApiVersion": "1.43", "Os": "windows"})
            case ["info"]:
                self.reply(double.info())
            case ["volumes"]:
                self.reply({"Volumes": []})
            case ["distribution", *_]:
                self.reply({"Descriptor": {"digest": DIGEST}})
            case ["images", tag, "json"] if tag in double.images:
                self.reply({"Id": hashlib.sha256(bytes(double.images[tag])).hexdigest()})
            case ["images", "create"]:
                name = query["fromImage"].removeprefix("docker.io/")
                double.pull(f"{name}@{query['tag']}" if "tag" in query else name)
                self.reply(b'{"status": "Downloaded newer image"}\r\n')
            case ["images", *name, "json"] if "/".join(name) in double.pulled:
                self.reply({"Id": DIGEST})
            case ["build"]:
                self.build(double, query, body)
            case ["containers", "json"]:
                self.reply([{"Id": name, **found.config} for name, found in double.containers.items()])
            case ["containers", "create"]:
                self.reply({"Id": double.create(json.loads(body))}, 201)
            case ["containers", name] if name in double.containers:
                container = double.containers.pop(name)
                if not container.stopped.is_set():
                    double.kill(container)
                self.reply(b"", 204)
            case ["containers", name, action] if name in double.containers:
                self.act(double, double.containers[name], action, query, body)
            case _:
                raise Refusal(f"No such object: {'/'.join(parts)}", 404)

    def build(self, double, query, body):
        """The status is sent first, so a failure is one more message."""

        def send(**message):
            line = json.dumps(message).encode() + b"\r\n"
            self.wfile.write(b"%x\r\n%s\r\n" % (len(line), line))

        self.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
        send(stream="Step 1/1 : FROM\n")
        try:
            double.build(query, body)
        except BuildFailed as failure:
            send(stream=str(failure))
            send(error="The command returned a non-zero code: 1")
        except Refusal as refusal:
            double.refusals.append(str(refusal))
            send(error=str(refusal))
        self.wfile.write(b"0\r\n\r\n")

    def act(self, double, container, action, query, body):
        if action == "json":
            self.reply({"Config": {"Tty": False}})
        elif action == "archive" and self.command == "PUT":
            _unpack(body, double.archive_path(container, query["path"]))
            self.reply(b"")
        elif action == "archive":
            content, path = io.BytesIO(), double.archive_path(container, query["path"])
            with tarfile.open(fileobj=content, mode="w") as archive:
                archive.add(path, path.name)
            self.reply(content.getvalue())
        elif action == "attach":
            self.stream(container)
        elif action == "wait":
            container.stopped.wait()
            self.reply({"StatusCode": container.process.returncode})
        else:
            {"start": double.start, "kill": double.kill}[action](container)
            self.reply(b"", 204)

    def stream(self, container):
        self.close_connection = True
        answer = b"101 UPGRADED\r\nConnection: Upgrade\r\nUpgrade: tcp" if "Upgrade" in self.headers else b"200 OK"
        self.wfile.write(b"HTTP/1.1 " + answer + b"\r\n\r\n")
        container.started.wait()
        container.started.clear()
        with container.process as process:
            while chunk := process.stdout.read1():
                with contextlib.suppress(OSError):
                    self.wfile.write(struct.pack(">BxxxL", 1, len(chunk)) + chunk)
        container.stopped.set()
