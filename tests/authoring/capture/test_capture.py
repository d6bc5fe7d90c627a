"""`lab capture`, on this machine's own compiler and libraries."""

from __future__ import annotations

import json
import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest
from msgspec.structs import replace

from labs.authoring.capture.commands import script_of, variables_of
from labs.authoring.capture.host import host_setup
from labs.authoring.capture.workspace import Workspace, exclusions
from labs.authoring.setup import write_linux
from labs.authoring.toml_writer import TomlWriter
from labs.model.errors import UsageError
from labs.model.recipe_file import parse_toml
from labs.store.home import Store
from support.cli import Lab
from support.needs import need

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="captures a Linux machine")

# Each fails for something that Debian 12 has: its glibc, its OpenSSL or its GCC.
FAILURES = {
    "glibc": (
        "#define _GNU_SOURCE\n#include <signal.h>\nstatic char stack[SIGSTKSZ];\n"
        "int main(void) { return *stack; }\n",
        "",
    ),
    "openssl": (
        "#include <openssl/crypto.h>\nint FIPS_mode(void);\nint main(void) { return FIPS_mode(); }\n",
        "$(shell pkg-config --libs libcrypto)",
    ),
    "compiler": (
        "#include <stdlib.h>\nint main(void) { int *p = malloc(4); free(p); return *p; }\n",
        "-Wall -Werror",
    ),
}


def project(lab, source, flags="", check=""):
    need("cc")
    need("make")
    lab.write("main.c", source)
    (lab.folder / "Makefile").write_text(
        f"all: app\n\t{check}\napp: main.o\n\t$(CC) main.o -o app {flags}\nCFLAGS += {flags}\n"
    )


@pytest.mark.parametrize(
    ("name", "is_cold"),
    [
        pytest.param("openssl", False, marks=pytest.mark.container),
        *(pytest.param(name, True, marks=pytest.mark.slow) for name in FAILURES),
    ],
)
def test_a_failure_goes_from_this_machine_to_a_bundle(lab, tmp_path_factory, name, is_cold):
    project(lab, *FAILURES[name])
    done = capture(lab, "make")
    assert done["verdict"] == "reproduced"
    assert ("libssl-dev" in done["run"]["recipe"]["container"].get("apt", ())) == (name == "openssl")
    assert ("-lcrypto" in Path(done["run"]["steps"][-1]["log"]).read_text()) == (name == "openssl")
    assert done["host_run"]["engine"] == "host" and "Not hermetic" in done["host_run"]["notes"][0]
    assert lab.json("diff", done["host_run"]["id"], done["run"]["id"], status=None)["same_failure"]
    # The host's build has left its objects in the folder, and the recipe still means the same source.
    assert lab.json("run", "bug.toml")["sources"] == done["run"]["sources"]

    lab("share", done["run"]["id"], "-o", "bug.lab")
    assert (lab.folder / "bug.lab").stat().st_size < 2**20
    theirs = Lab(tmp_path_factory.mktemp("home") if is_cold else lab.home, tmp_path_factory.mktemp("elsewhere"))
    assert theirs.json("run", lab.folder / "bug.lab")["verdict"] == "reproduced"


def capture(lab, *command, **options):
    return json.loads(lab("capture", "--force", "--json", "--", *command, **options).stdout)


@pytest.mark.container
def test_a_crash_that_needs_a_variable_and_an_earlier_build(lab):
    body = 'getenv("ASKED"); if (getenv("MODE")) *(volatile int *)0 = 1;'
    project(lab, f"#include <stdlib.h>\nint main(void) {{ {body} }}\n")
    assert capture(lab, "make")["verdict"] is None
    done = capture(lab, "./app", env={"MODE": "fast", "UNRELATED": "1", "ASKED": (asked := os.urandom(8).hex())})
    assert (done["verdict"], done["run"]["recipe"]["env"]) == ("reproduced", {"MODE": "fast"})
    assert [step["name"] for step in done["run"]["steps"]] == ["build", "test"]
    assert not [file for file in lab.home.glob("runs/*/snapshot.json") if asked in file.read_text()]


@pytest.mark.container
def test_a_crash_elsewhere_for_want_of_a_file_is_not_the_same(lab, tmp_path_factory):
    source = """
        #include <stdio.h>
        int *table;
        int main(int count, char **words) {
          int index = getc(fopen(words[1], "r") ?: (FILE *)(long)*table);
          return table[index];
        }
    """
    project(lab, source, "-g")
    subprocess.run(["make", "-s"], cwd=lab.folder, check=True)
    (outside := tmp_path_factory.mktemp("data") / "input.txt").write_text("3")
    done = capture(lab, "./app", outside, status=1)
    assert done["verdict"] == "different-failure"
    assert [each for each in done["differences"] if "input.txt" in each]
    lab.write("inside.txt", "3")
    done = capture(lab, "./app", "inside.txt")
    assert done["verdict"] == "reproduced" and not [each for each in done["differences"] if "outside" in each]


@pytest.mark.container
def test_a_value_that_is_a_secret_is_nowhere(lab):
    project(lab, "const char *key = KEY, *who = WHO;\n", "-DKEY=$(API_TOKEN) -DWHO=$(UPLOAD_AS) $(EXTRA)")
    env = {"API_TOKEN": "Zq7madeUp9xx", "UPLOAD_AS": "ann:Kv4madeUp1yy", "EXTRA": "-DAGAIN=Zq7madeUp9xx"}
    done = capture(lab, "make", env=env, status=None)
    kept = [lab.folder / "bug.toml", *lab.home.glob(f"runs/*-{done['host_run']['id']}/**/*.*")]
    assert "REDACTED" in Path(done["host_run"]["steps"][0]["log"]).read_text()
    assert "madeUp" not in json.dumps(done) + "".join(file.read_text() for file in kept)


@pytest.mark.parametrize(
    ("tool", "files", "before", "command"),
    [
        pytest.param(
            "scons", {"SConstruct": "Program('main.c')\n"}, "true", ["scons"], marks=pytest.mark.container
        ),
        pytest.param(
            "qmake",
            {"app.pro": "CONFIG -= qt\nSOURCES = main.c\n"},
            "mkdir out && cd out && qmake -qt=5 ../app.pro DEFINES+=WIDE",
            ["make", "-C", "out"],
            marks=pytest.mark.slow,
        ),
    ],
)
def test_other_build_systems(lab, tool, files, before, command):
    need(tool)
    source = "#ifdef WIDE\nint a = wide;\n#else\nint a = narrow;\n#endif\n"
    for name, text in {"main.c": source, **files}.items():
        lab.write(name, text)
    subprocess.run(before, shell=True, cwd=lab.folder, check=True)
    done = capture(lab, *command)
    assert done["verdict"] == "reproduced"
    assert ("'wide'" if "WIDE" in before else "'narrow'") in done["run"]["recipe"]["expect"]["error"]


@pytest.mark.container
def test_with_no_network_the_recipe_has_what_was_seen(cold_lab):
    project(cold_lab, *FAILURES["openssl"])
    assert "not checked" in cold_lab("capture", "--offline", "--", "make", status=125).stdout
    recipe = parse_toml((cold_lab.folder / "bug.toml").read_text(), "capture")
    assert "libssl-dev" in recipe["container"]["apt"] and "FIPS_mode" in recipe["expect"]["error"]


@pytest.mark.container
def test_another_distribution_gets_the_nearest(ctx, warm_home, monkeypatch):
    need("pkg-config")
    monkeypatch.setattr(platform, "freedesktop_os_release", lambda: {"ID": "fedora", "VERSION_ID": "37"})
    ctx = replace(ctx, store=Store(warm_home))
    files = [Path("/usr/include/stdio.h"), Path("/usr/include/openssl/ssl.h")]
    setup, toml = host_setup(ctx, [Path("/usr/bin/cc"), Path("/usr/bin/rpm")], files), TomlWriter()
    toml.table("container")
    write_linux(toml, ctx, setup)
    ctx.store.close()
    recipe = parse_toml(toml.text(), "capture")
    assert recipe["container"] == {"distro": "debian:12", "apt": ["libssl-dev"]}
    assert recipe["toolchain"]["gcc"].startswith("12.")
    assert "in the place of fedora:37" in " ".join(setup.differences)


def test_nothing_runs_if_the_recipe_would_be_replaced(cold_lab):
    cold_lab.write("bug.toml", "mine")
    assert "--force" in cold_lab("capture", "--", "touch", "ran", status=2).stderr
    assert "no program" in cold_lab("capture", "-o", "new.toml", "--", "no-such-program", status=2).stderr
    assert sorted(os.listdir(cold_lab.folder)) == ["bug.toml"]


def test_the_home_folder_is_no_project(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    with pytest.raises(UsageError, match="would be taken"):
        Workspace.around(tmp_path, ["make"])


def test_only_variables_that_bear_on_the_build_are_taken(tmp_path, monkeypatch):
    (tmp_path / "Makefile").write_text("all:\n\techo $(WIDE) $(HOME) $(API_TOKEN)\n")
    given = {"WIDE": "1", "OTHER": "1", "API_TOKEN": "x8Kq2LmZ91pQ", "CC": "ccache /opt/gcc/bin/gcc-13"}
    monkeypatch.setattr(os, "environ", {**given, "HOME": "/home/x", "CFLAGS": f"-O2 -I/opt/x -I{tmp_path}/inc"})
    differences = []
    found = variables_of(Workspace(tmp_path, tmp_path, None), [tmp_path / "Makefile"], (), differences)
    assert (found.settings, found.others) == ({"CC": "gcc", "CFLAGS": "-O2 -I/src/inc"}, {"WIDE": "1"})
    assert [each.split()[0] for each in differences] == ["$API_TOKEN", "$CFLAGS"]


@pytest.mark.parametrize(
    ("name", "given", "taken"),
    [
        ("CFLAGS", "-O2 -isystem /opt/conda/include -pipe -isystem/opt/x -I inc", "-O2 -pipe -I inc"),
        ("LDFLAGS", "-Wl,-O2 -L /opt/x -Wl,-rpath -Wl,/opt/x -Xlinker -rpath -Xlinker /opt/x -s", "-Wl,-O2 -s"),
        ("LDFLAGS", "-O2 /opt/x/libx.a -Xlinker --as-needed", "-O2 -Xlinker --as-needed"),
        ("CXX", "/opt/conda/bin/x86_64-conda-linux-gnu-c++", "c++"),
    ],
)
def test_an_option_goes_with_the_place_that_it_names(tmp_path, monkeypatch, name, given, taken):
    monkeypatch.setattr(os, "environ", {name: given})
    assert variables_of(Workspace(tmp_path, tmp_path, None), [], (), []).settings == {name: taken}


def test_a_build_folder_beside_the_source_moves_into_it(tmp_path):
    source, build = tmp_path / "ring", tmp_path / "out"
    for folder in (source, build):
        folder.mkdir()
    (source / "CMakeLists.txt").write_text('option(FAST "" ON)\noption(WIDE "" OFF)\n')
    (build / "CMakeCache.txt").write_text(
        f"CMAKE_HOME_DIRECTORY:INTERNAL={source}\nCMAKE_GENERATOR:INTERNAL=Ninja\nFAST:BOOL=ON\nWIDE:BOOL=ON\n"
    )
    workspace = Workspace.around(source, ["ninja", "-C", "../out"])
    assert (workspace.root, workspace.configured.options) == (source, ["-GNinja", "-DWIDE=ON"])
    assert script_of(workspace, ["ninja", "-C", "../out", "a b"], []) == "ninja -C /src/build-lab 'a b'"


def test_exclusions_cover_nothing_that_is_kept():
    assert exclusions({"a.o", "lib/b.o", "out/x/y", "a[1]"}, {"lib/b.c"}) == ["*.o", "a[[]1]", "out"]
    assert exclusions({"a.o"}, {"blob.o"}) == ["a.o"]
