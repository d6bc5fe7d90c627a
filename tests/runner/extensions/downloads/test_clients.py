"""Clients that need more of the proxy than a file's bytes."""

import gzip
import os
import socket
import subprocess
import sys

import pytest

from support.cli import log_of, wait_for
from support.server import QuietHandler, serving

pytestmark = pytest.mark.container

TOOLS = '[toolchain]\ncmake = "3.29"\ngit = "*"\ncurl = "*"\n'
NO_VARIABLES = "unset SSL_CERT_FILE CURL_CA_BUNDLE\n"


def test_the_headers_that_clients_act_on_are_replayed_and_no_others(lab, site):
    class Encoding(QuietHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Encoding", "gzip")
            self.send_header("Content-Disposition", 'attachment; filename="named.txt"')
            self.send_header("X-Conan-Server-Capabilities", "revisions")
            self.send_header("X-Served-By", "inner-cache-7")
            self.end_headers()
            self.wfile.write(gzip.compress(b"plain words\n"))

    recipe = lab.recipe(f"curl -fsS --compressed -D - -OJ {site.url}/a && cat named.txt", TOOLS)
    with serving(site.folder, Encoding) as url:
        site.settings.write_text(f'[mirrors.urls]\n"{site.url}/" = "{url}/"\n')
        lab("lock", recipe, "--record")
    log = log_of(lab.json("run", recipe, "--offline", "--locked"))
    assert "X-Conan-Server-Capabilities: revisions" in log and log.endswith("plain words\n")
    assert "inner-cache-7" not in log + recipe.with_suffix(".lock").read_text()


@pytest.mark.parametrize(
    "head",
    [
        TOOLS,
        pytest.param(
            '[container]\ndistro = "debian:12"\napt = ["curl", "ca-certificates"]', marks=pytest.mark.slow
        ),
    ],
    ids=["a tool's bundle", "the root's bundle"],
)
def test_a_program_that_reads_no_certificate_variable_trusts_the_proxy(lab, site, engine, head):
    (site.folder / "a").write_text("trusted\n")
    recipe = lab.recipe(f"{NO_VARIABLES}curl -fsS {site.url}/a", head)
    lab("lock", recipe, "--record", "--engine", engine)
    assert log_of(lab.json("run", recipe, "--offline", "--engine", engine)) == "trusted\n"


ANSWER = """
from conan import ConanFile
from conan.tools.files import copy

class Answer(ConanFile):
    name, version, package_type, exports_sources = "answer", "1.0", "header-library", "answer.h"

    def package(self):
        copy(self, "answer.h", self.source_folder, f"{self.package_folder}/include")
"""
CONSUMER = """
cmake_minimum_required(VERSION 3.20)
project(asks C)
find_package(answer REQUIRED)
add_executable(asks asks.c)
target_link_libraries(asks answer::answer)
"""


@pytest.fixture
def conan_server(lab):
    """The URL of Conan's own server, which holds the package answer/1.0, and its process."""
    programs = lab.folder / "venv/bin"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", programs.parent], check=True)
    pip = [sys.executable, "-m", "pip", "--python", programs / "python"]
    subprocess.run([*pip, "install", "-q", "--no-compile", "conan", "conan-server"], check=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url, env = f"http://127.0.0.1:{port}", {**os.environ, "CONAN_HOME": str(lab.folder / "conan")}
    lab.write(
        "server/server.conf",
        "[server]\njwt_secret: only-for-this-test-and-long-enough\njwt_expire_minutes: 10\nssl_enabled: False\n"
        f"port: {port}\npublic_port:\nhost_name: 127.0.0.1\nauthorize_timeout: 600\ndisk_storage_path: ./data\n"
        "updown_secret: test\n[write_permissions]\n*/*@*/*: me\n[read_permissions]\n*/*@*/*: *\n[users]\nme: me\n",
    )
    lab.write("answer/conanfile.py", ANSWER)
    lab.write("answer/answer.h", "#define ANSWER 42\n")
    # Its own launcher listens on every address.
    launch = (
        "from conans.server.launcher import ServerLauncher\n"
        "ServerLauncher(server_dir='server').server.run(host='127.0.0.1')"
    )
    with subprocess.Popen([programs / "python", "-c", launch], cwd=lab.folder) as server:
        try:
            wait_for(lambda: is_listening(port))
            for command in (
                "profile detect",
                "create answer --no-remote",
                f"remote add site {url}",
                "remote login site me -p me",
                "upload answer/1.0 -r site",
            ):
                subprocess.run([programs / "conan", *command.split()], cwd=lab.folder, env=env, check=True)
            yield url, server
        finally:
            server.kill()


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@pytest.mark.slow
def test_a_conan_project_is_recorded_and_builds_offline(lab, site, conan_server):
    url, server = conan_server
    site.settings.write_text(f'[mirrors.urls]\n"{site.url}/" = "{url}/"\n')
    lab.write("p/conanfile.txt", "[requires]\nanswer/1.0\n[generators]\nCMakeDeps\nCMakeToolchain\n")
    lab.write("p/CMakeLists.txt", CONSUMER)
    lab.write("p/asks.c", '#include <answer.h>\n#include <stdio.h>\nint main(void) { printf("is %d", ANSWER); }\n')
    script = f"""
        conan profile detect
        conan remote update conancenter --url {site.url}
        conan install . --output-folder build
        cmake --preset conan-release && cmake --build build && build/asks
    """
    recipe = lab.recipe(script, '[source]\npath = "p"\n[toolchain]\ngcc = "11.4"\ncmake = "3.29"\nconan = "2"\n')
    lab("lock", recipe, "--record")
    server.kill()
    assert log_of(lab.json("run", recipe, "--offline", "--locked")).endswith("is 42")


@pytest.mark.slow
def test_init_stops_at_what_conan_pins_and_records_it_when_told_to(lab, site, conan_server):
    url, server = conan_server
    site.settings.write_text(f'[mirrors.urls]\n"https://center2.conan.io/" = "{url}/"\n')
    lab.write("p/conanfile.txt", "[requires]\nanswer/1.0\n[layout]\ncmake_layout\n")
    lab.write("p/CMakeLists.txt", CONSUMER + "enable_testing()\nadd_test(NAME asks COMMAND asks)\n")
    lab.write("p/asks.c", "#include <answer.h>\nint main(void) { return ANSWER != 42; }\n")
    assert "conanfile.txt pins answer 1.0" in lab.json("init", "p")["reason"]
    assert lab.json("init", "p", "--force", "--record")["tested"]
    server.kill()
    assert lab.json("run", "p/lab.toml", "--offline", "--locked")["tests"]["passed"] == 1


@pytest.mark.slow
def test_init_records_the_clone_of_vcpkg_and_uses_its_toolchain_file(lab, site):
    """A stand-in for vcpkg, whose own repository and releases cannot be reached from every machine."""
    site.settings.write_text(site.settings.read_text().replace(site.url, "https://github.com/microsoft"))
    vcpkg = site.repository("vcpkg")
    (vcpkg.folder / "bootstrap-vcpkg.sh").touch(0o755)
    vcpkg.commit(
        {
            "bootstrap-vcpkg.sh": '#!/bin/sh -e\nwhich curl zip unzip\necho "#define A 0" > ${0%/*}/answer.h\n',
            "scripts/buildsystems/vcpkg.cmake": 'set(CMAKE_C_FLAGS_INIT "-I${CMAKE_CURRENT_LIST_DIR}/../..")\n',
        }
    )
    lab.write("p/vcpkg.json", '{"dependencies": ["answer"], "builtin-baseline": "0"}')
    lab.write("p/CMakeLists.txt", "cmake_minimum_required(VERSION 3.20)\nproject(a C)\nadd_executable(a a.c)\n")
    lab.write("p/a.c", "#include <answer.h>\nint main(void) { return A; }\n")
    assert lab.json("init", "p", "--record")["builds"]
    site.stop()
    assert lab.json("run", "p/lab.toml", "--offline", "--locked")["status"] == "passed"
