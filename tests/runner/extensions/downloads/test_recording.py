"""Real builds that download, from servers on loopback."""

import hashlib
import json
import subprocess
import zipfile

import pytest

from support.cli import Lab, log_of
from support.git import Repo
from support.needs import need_docker
from support.server import QuietHandler, serving

pytestmark = pytest.mark.container

TOOLS = '[toolchain]\ncmake = "3.29"\ngit = "*"\ncurl = "*"\n'
CMAKE = """
cmake_minimum_required(VERSION 3.24)
project(uses NONE)
include(FetchContent)
include(ExternalProject)
FetchContent_Declare(by_url URL https://example.invalid/one.tar.gz)
FetchContent_Declare(by_git GIT_REPOSITORY https://example.invalid/two GIT_TAG v1 GIT_SHALLOW ON)
FetchContent_MakeAvailable(by_url by_git)
file(DOWNLOAD https://example.invalid/three.cmake ${CMAKE_BINARY_DIR}/three.cmake TLS_VERIFY ON)
include(${CMAKE_BINARY_DIR}/three.cmake)
ExternalProject_Add(late GIT_REPOSITORY https://example.invalid/two GIT_TAG main INSTALL_COMMAND "")
"""


def says(word):
    return {"CMakeLists.txt": f'cmake_minimum_required(VERSION 3.24)\nproject(p NONE)\nmessage("from {word}")\n'}


@pytest.fixture
def cmake_project(lab, site):
    site.archive("one.tar.gz", says("an archive"))
    repo = site.repository("two")
    repo.commit(says("a tag"))
    repo("tag", "-a", "v1", "-m", "v1")
    repo.commit(says("a branch"))
    (site.folder / "three.cmake").write_text('message("from a file")\n')
    lab.write("project/CMakeLists.txt", CMAKE)
    return lab.recipe("cmake -B build && cmake --build build", f'[source]\npath = "project"\n{TOOLS}')


def has_all_of_cmakes(run):
    return all(f"from {word}" in log_of(run) for word in ("an archive", "a tag", "a file", "a branch"))


def elsewhere(lab, tmp_path_factory):
    """An empty store and folder."""
    return Lab(tmp_path_factory.mktemp("home"), tmp_path_factory.mktemp("folder"))


def test_cmakes_downloads_are_recorded_once_and_then_need_no_server(lab, site, cmake_project, engine):
    lab("lock", cmake_project, "--record", "--engine", engine)
    lock = cmake_project.with_suffix(".lock").read_text()
    assert hashlib.sha256((site.folder / "one.tar.gz").read_bytes()).hexdigest() in lock
    assert 'refs."refs/tags/v1"' in lock
    assert "127.0.0.1" not in lock
    assert {method for method, path in site.requests if not path.endswith("/git-upload-pack")} == {"GET"}
    site.stop()
    run = lab.json("run", cmake_project, "--offline", "--locked", "--engine", engine)
    assert has_all_of_cmakes(run)
    lab("lock", cmake_project)
    assert cmake_project.with_suffix(".lock").read_text() == lock
    lab("share", run["id"])
    assert has_all_of_cmakes(lab.json("run", "bug.lab", "--offline", "--engine", engine))


@pytest.mark.slow
def test_cmakes_downloads_replay_in_an_empty_store_and_an_export(
    lab, site, cmake_project, engine, tmp_path_factory
):
    lab("lock", cmake_project, "--record")
    site.stop()
    lab("share", lab.json("run", cmake_project)["id"], "--with-tools")
    other = elsewhere(lab, tmp_path_factory)
    assert has_all_of_cmakes(other.json("run", lab.folder / "bug.lab", "--engine", engine))
    if engine == "docker":
        need_docker()
        lab("export", "dockerfile", cmake_project, "-o", "out")
        command = ["docker", "build", "--network", "none", "--no-cache", "--iidfile", "id", "out"]
        built = subprocess.run(command, cwd=lab.folder, capture_output=True, text=True, check=True)
        subprocess.run(["docker", "rmi", (lab.folder / "id").read_text()], capture_output=True, check=True)
        assert "from a branch" in built.stdout + built.stderr


def test_an_unrecorded_download_ends_in_seconds_with_its_url(lab, cmake_project, site, engine, monkeypatch):
    monkeypatch.delenv("LAB_SETTINGS")
    run = lab.json("run", cmake_project, "--engine", engine, status=125)
    assert "https://example.invalid/one.tar.gz" in run["reason"]
    assert "lab lock recipe.toml --record" in run["reason"]
    assert run["steps"][0]["seconds"] < 70  # CMake alone tries for 85 seconds
    assert site.requests == []


def test_a_download_that_the_build_can_do_without_changes_no_verdict(lab):
    script = 'curl -sS https://example.invalid/a || echo went on\ntest -z "$(env | grep -i proxy)"\n'
    assert "Could not resolve host" in log_of(lab.json("run", lab.recipe(script, TOOLS)))
    for failure in ("echo 'a.c:1:1: error: expected expression'; exit 1", "false", "echo 'FAIL: sum'; false"):
        assert lab.json("run", lab.recipe(script + failure, TOOLS), status=1)["status"] == "failed"


def test_a_download_that_fails_in_silence_is_named_when_a_later_step_misses_it(lab):
    lab.write("p/get.cmake", "file(DOWNLOAD https://example.invalid/CPM.cmake CPM.cmake)")
    lab.write("p/use.cmake", "include(CPM.cmake)\nCPMAddPackage(a)")
    head = f'[source]\npath = "p"\n{TOOLS}[[step]]\nrun = "cmake -P get.cmake"\n'
    run = lab.json("run", lab.recipe("cmake -P use.cmake", head), status=125)
    assert "https://example.invalid/CPM.cmake" in run["reason"]


def test_what_a_lock_lacks_is_named_and_no_junk_is_saved(lab, site):
    (site.folder / "a").write_text("a\n")
    site.repository("r").commit()
    script = "curl -sS https://example.invalid/a\ngit clone -q https://example.invalid/r\n"
    lab("lock", lab.recipe(script, TOOLS), "--record")
    run = lab.json("run", lab.recipe(f"{script}curl -so b https://example.invalid/b", TOOLS), status=125)
    assert run["unrecorded"] == ["https://example.invalid/b"]
    newer = lab.recipe("git clone -b v9 https://example.invalid/r", TOOLS)
    assert "--record" in lab.json("run", newer, status=125)["reason"]


def test_a_file_that_the_server_lacks_is_locked_as_such_only_if_the_build_does_without(lab, site):
    needs = lab.recipe("curl -sf https://example.invalid/none", TOOLS)
    assert "does not have it" in lab("lock", needs, "--record", status=125).stderr
    assert "example.invalid" not in needs.with_suffix(".lock").read_text()
    lab("lock", lab.recipe("curl -sf https://example.invalid/none || true", TOOLS), "--record")
    assert "example.invalid" in needs.with_suffix(".lock").read_text()


def test_a_commit_that_no_branch_holds_is_recorded(lab, site):
    repo = site.repository("r")
    first = repo.commit({"a": "main"})
    wanted = repo.commit({"a": "pull request"})
    repo("update-ref", "refs/pull/1/head", wanted)
    repo("reset", "--hard", first)
    script = f"git init -q .\ngit fetch -q --depth 1 https://example.invalid/r {wanted}\ngit show FETCH_HEAD:a"
    lab("lock", lab.recipe(script, TOOLS), "--record")
    site.stop()
    assert "pull request" in log_of(lab.json("run", "recipe.toml"))


def test_recording_lets_only_reads_through_and_only_to_named_servers(lab, site, tmp_path):
    heard = []

    class Unnamed(QuietHandler):
        def log_request(self, *_):
            heard.append(self.path)

    (site.folder / "a").write_text("a\n")
    site.repository("r").commit()
    with serving(tmp_path, Unnamed) as unnamed:
        script = f"""
            git clone -q https://example.invalid/r
            ! git -C r push -q origin HEAD:other
            ! curl -sf -d x https://example.invalid/a
            ! curl -sf -X DELETE https://example.invalid/a
            curl -sf {unnamed}/recipe.toml
        """
        said = lab("lock", lab.recipe(script, TOOLS), "--record", status=125).stderr
    assert f'private_hosts = ["{unnamed.removeprefix("http://")}"]' in said
    assert heard == []
    assert all(path.endswith("git-upload-pack") or path == "/r/HEAD" for _, path in site.requests)


def test_a_server_that_the_step_starts_is_still_its_own_while_recording(lab):
    script = """
        echo own > a
        /opt/lab/download-proxy/bin/python -m http.server 8765 -b 127.0.0.1 &
        until (: </dev/tcp/127.0.0.1/8765) 2>/dev/null; do sleep 0.1; done
        test "$(curl -sf http://127.0.0.1:8765/a)" = own
    """
    lab("lock", lab.recipe(script, TOOLS), "--record")
    assert "download" not in (lab.folder / "recipe.lock").read_text()


@pytest.mark.slow
def test_pip_install_is_recorded_from_the_machines_index(lab, engine, tmp_path_factory):
    project = '[build-system]\nrequires = ["flit_core"]\nbuild-backend = "flit_core.buildapi"\n'
    lab.write(
        "p/pyproject.toml",
        project + '[project]\nname = "p"\nversion = "1"\ndescription = ""\ndependencies = ["six"]\n',
    )
    lab.write("p/p.py", "import six\nprint('six', six.__version__)\n")
    script = "python -m venv /tmp/v\n/tmp/v/bin/pip install .\n/tmp/v/bin/python -m p"
    recipe = lab.recipe(script, '[source]\npath = "p"\n[toolchain]\npython = "3.12"\n')
    assert "/simple/flit-core/" in lab.json("run", recipe, "--engine", engine, status=125)["reason"]
    lab("lock", recipe, "--record", "--engine", engine)
    run = lab.json("run", recipe, "--offline", "--engine", engine)
    lab("share", run["id"], "--with-tools")
    other = elsewhere(lab, tmp_path_factory)
    assert "six 1." in log_of(other.json("run", lab.folder / "bug.lab", "--engine", engine))


@pytest.mark.slow
def test_a_meson_wrap_is_named_and_then_recorded(lab, site):
    archive = site.archive("sub.tar.gz", {"meson.build": "project('sub')\nmessage('from a wrap')\n"})
    sha256 = hashlib.sha256(archive.read_bytes()).hexdigest()
    wrap = f"[wrap-file]\nsource_url = {site.url}/sub.tar.gz\nsource_filename = s.tar.gz\nsource_hash = {sha256}\n"
    lab.write("p/subprojects/sub.wrap", wrap)
    lab.write("p/meson.build", "project('p')\nsubproject('sub')\n")
    recipe = lab.recipe("meson setup build", '[source]\npath = "p"\n[toolchain]\nmeson = "*"\nninja = "*"\n')
    assert f"{site.url}/sub.tar.gz" in lab.json("run", recipe, status=125)["reason"]
    lab("lock", recipe, "--record")
    site.stop()
    assert "from a wrap" in log_of(lab.json("run", recipe, "--offline"))


@pytest.mark.slow
def test_cargo_build_is_recorded(lab, site, engine, tmp_path_factory):
    manifest = '[package]\nname = "{}"\nversion = "1.0.0"\nedition = "2021"\n'
    crate = site.archive(
        "leaf-1.0.0.tar.gz", {"Cargo.toml": manifest.format("leaf"), "src/lib.rs": "pub const N: u8 = 42;"}
    )
    (site.folder / "config.json").write_text(json.dumps({"dl": site.url + "/{crate}-{version}.tar.gz"}))
    release = {
        "name": "leaf",
        "vers": "1.0.0",
        "deps": [],
        "features": {},
        "cksum": hashlib.sha256(crate.read_bytes()).hexdigest(),
    }
    (site.folder / "le/af").mkdir(parents=True)
    (site.folder / "le/af/leaf").write_text(json.dumps(release) + "\n")
    site.repository("twig").commit({"Cargo.toml": manifest.format("twig"), "src/lib.rs": "pub const N: u8 = 1;"})
    needs = (
        f'[dependencies]\nleaf = {{ version = "1", registry = "site" }}\ntwig = {{ git = "{site.url}/twig" }}\n'
    )
    lab.write("p/Cargo.toml", manifest.format("p") + needs)
    lab.write("p/.cargo/config.toml", f'[registries.site]\nindex = "sparse+{site.url}/"\n')
    lab.write("p/src/main.rs", 'fn main() { println!("sum {}", leaf::N + twig::N); }')
    head = '[source]\npath = "p"\n[toolchain]\ngcc = "11"\nrust = "*"\n[env]\nRUSTFLAGS = "-C linker=gcc"\n'
    recipe = lab.recipe("cargo build\ntarget/debug/p", head)
    lab("lock", recipe, "--record", "--engine", engine)
    site.stop()
    lab("share", lab.json("run", recipe, "--offline", "--engine", engine)["id"])
    with zipfile.ZipFile(lab.folder / "bug.lab") as bundle:
        assert f"downloads/{release['cksum']}" in bundle.namelist()
    other = elsewhere(lab, tmp_path_factory)
    assert "sum 43" in log_of(other.json("run", lab.folder / "bug.lab", "--engine", engine))


@pytest.mark.slow
def test_a_download_that_changed_is_found_by_diff_and_why_and_serves_a_shell(lab, site):
    recipe, runs = lab.recipe("wget -qO- https://example.invalid/a | grep good", '[toolchain]\nwget = "*"'), []
    for text in ("good", "bad"):
        (site.folder / "a").write_text(text)
        lab("lock", recipe, "--record", status=None)
        runs.append(lab.json("run", recipe, status=int(text == "bad"))["id"])
    site.stop()
    for command in ("diff", "why"):
        assert "download https://example.invalid/a" in lab(command, *runs, status=None).stdout
    assert lab("shell", runs[1], "-c", "wget -qO- https://example.invalid/a").stdout.endswith("bad")


@pytest.mark.slow
def test_debians_own_programs_are_recorded_and_a_bisect_replays_them(lab, site, cmake_project):
    repo = Repo(lab.folder / "project")
    commits = [repo.commit({"state": "bad" if number > 1 else "good"}) for number in range(4)]
    root = (
        '[source]\npath = "project"\n[container]\ndistro = "debian:12"\napt = ["cmake", "git", "curl", "wget"]\n'
    )
    fetches = f"curl -fsS {site.url}/three.cmake\nwget -q {site.url}/three.cmake\ncmake -B b\ncmake --build b"
    recipe = lab.recipe("grep good state", f"{root}[[step]]\nrun = {json.dumps(fetches)}")
    assert lab.json("run", recipe, status=125)["unrecorded"] == [f"{site.url}/three.cmake"]
    lab("lock", recipe, "--record")
    site.stop()
    assert (
        lab.json("bisect", recipe, "source", "--good", commits[0], "--bad", commits[3])["first_bad"] == commits[2]
    )


@pytest.mark.slow
def test_init_records_what_a_project_fetches(lab, site):
    library = "cmake_minimum_required(VERSION 3.20)\nproject(one C)\nadd_library(one one.c)\n"
    site.archive("one.tar.gz", {"CMakeLists.txt": library, "one.c": "int one(void) { return 0; }\n"})
    fetch = f"include(FetchContent)\nFetchContent_Declare(one URL {site.url}/one.tar.gz)\n"
    uses = "FetchContent_MakeAvailable(one)\nadd_executable(p main.c)\ntarget_link_libraries(p one)\n"
    lab.write("CMakeLists.txt", f"cmake_minimum_required(VERSION 3.20)\nproject(p C)\n{fetch}{uses}")
    lab.write("main.c", "int one(void);\nint main(void) { return one(); }\n")
    said = lab("init")
    assert f"{site.url}/one.tar.gz" in said.stdout + said.stderr
    assert site.requests == []
    assert lab.json("init", "--record", "--force")["builds"]
    site.stop()
    lab("run", "lab.toml", "--offline", "--locked")
