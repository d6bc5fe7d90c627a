"""`lab init` gets a project's tests to run, in real containers, and says what it leaves out."""

import json
import signal

import pytest

from labs import Lab
from labs.authoring.init import progress
from support.cli import log_of, wait_for
from support.projects import MAIN, RINGS, write_files

pytestmark = pytest.mark.container
slow = pytest.mark.slow

TOP = "cmake_minimum_required(VERSION 3.16)\nproject(ring C)\nadd_library(ring ring.c)\n"
LIBRARY = {"ring.c": "int ring(void) { return 0; }\n", "tests/check.c": MAIN}
ONE_TEST = "enable_testing()\nadd_executable(t {} tests/check.c)\nadd_test(NAME runs COMMAND t)\n"
HIDDEN = {
    "behind an option": {
        "CMakeLists.txt": f'{TOP}option(RING_BUILD_TESTS "" OFF)\n'
        f"if(RING_BUILD_TESTS)\n{ONE_TEST.format('')}endif()"
    },
    "behind a variable": {"CMakeLists.txt": f"{TOP}if(RING_WITH_TESTS)\n{ONE_TEST.format('')}endif()\n"},
    "behind a wider option": {
        "CMakeLists.txt": f'{TOP}option(TESTS_AND_DEMOS "" OFF)\nif(TESTS_AND_DEMOS)\n{ONE_TEST.format("")}endif()'
    },
    "behind an option that only its description explains": {
        "meson.build": "project('ring', 'c')\nlibrary('ring', 'ring.c')\nif get_option('dev')\n"
        "test('runs', executable('t', 'tests/check.c'))\nendif\n",
        "meson_options.txt": "option('dev', type: 'boolean', value: false, description: 'Build the test suite')\n",
    },
    "outside all": {"CMakeLists.txt": TOP + ONE_TEST.format("EXCLUDE_FROM_ALL")},
    "behind a library": {
        "CMakeLists.txt": f"{TOP}find_package(PNG)\nfind_package(EXPAT)\n"
        f"if(EXPAT_FOUND)\n{ONE_TEST.format('')}endif()\n",
        "tests/check.c": f"#include <expat.h>\n{MAIN}",
    },
    "in a project of their own": {
        "CMakeLists.txt": TOP,
        "tests/CMakeLists.txt": "cmake_minimum_required(VERSION 3.16)\nproject(t C)\n"
        + ONE_TEST.format("").replace("tests/", ""),
    },
    "in the other build system": {
        "CMakeLists.txt": TOP,
        "meson.build": "project('ring', 'c')\ntest('runs', executable('t', 'tests/check.c'))\n",
    },
    "behind what CI gives": {
        "CMakeLists.txt": f'{TOP}if(RING_MODE STREQUAL "tested")\n{ONE_TEST.format("")}endif()\n',
        ".github/workflows/ci.yml": "steps:\n  - run: cmake -B b -DRING_MODE=tested -DCMAKE_C_COMPILER=icx\n",
    },
}


@pytest.mark.parametrize("system", [pytest.param(each, id=each) for each in RINGS])
def test_each_build_system_is_built_and_tested(lab, system):
    write_files(lab.folder, {"main.c": MAIN, **RINGS[system]})
    done = lab.json("init")
    assert (done["system"], done["builds"], done["tested"], done["left_out"]) == (system, True, True, {})
    run = lab.json("run", "--locked")
    assert (run["status"], run["steps"][-1]["name"]) == ("passed", "test")
    assert [each["path"].rpartition("/")[2] for each in run["artifacts"]] == ["ring"]
    assert run["tests"]["passed"] == 1 or "\nring\n" in log_of(run)


@pytest.mark.parametrize("place", HIDDEN)
def test_hidden_tests_are_found(lab, place):
    write_files(lab.folder, {**LIBRARY, **HIDDEN[place]})
    done = lab.json("init")
    assert (done["tested"], done["reason"]) == (True, "")
    assert done["added"] == (["libexpat1-dev"] if place == "behind a library" else [])
    assert lab.json("run", "--locked")["tests"] == {"passed": 1, "failed": 0, "skipped": 0}


def test_tests_with_a_makefile_of_their_own_are_run(lab):
    write_files(lab.folder, {**LIBRARY, "CMakeLists.txt": TOP, "tests/Makefile": "test: check\n\t./check\n"})
    done = lab.json("init")
    assert (done["system"], done["tested"]) == ("CMake", True)
    assert log_of(lab.json("run", "--locked")).endswith("\nring\n")


def test_a_program_that_only_some_tests_call_is_added(lab):
    lists = HIDDEN["outside all"]["CMakeLists.txt"].replace("EXCLUDE_FROM_ALL", "")
    script = "echo 41 | xxd -r -p | grep -q A; status=$?; seq 20; exit $status"
    write_files(lab.folder, {**LIBRARY, "CMakeLists.txt": f"{lists}add_test(hex sh /src/hex)\n", "hex": script})
    done = lab.json("init")
    assert (done["added"], done["run"]["tests"]["passed"]) == (["xxd"], 2)


def test_a_test_that_fails_stays_a_failure_though_another_build_system_passes(lab):
    failing = {"tests/check.c": "int main(void) { return 1; }\n", "main.c": MAIN}
    write_files(lab.folder, {**LIBRARY, **HIDDEN["behind an option"], **RINGS["Make"], **failing})
    said = lab("init").stdout
    assert "The tests run, and they fail." in said and "runs" in said
    assert lab.json("run", "--locked", status=1)["tests"]["failed"] == 1


def test_tests_that_cannot_be_built_are_left_out_with_the_reason(lab):
    write_files(lab.folder, {**LIBRARY, **HIDDEN["behind an option"], "tests/check.c": "#include <no/such.h>\n"})
    done = lab.json("init")
    assert (done["builds"], done["tested"]) == (True, False)
    assert "no/such.h" in done["left_out"]["tests"]
    assert [step["name"] for step in lab.json("run", "--locked")["steps"]] == ["configure", "build"]


def test_a_build_that_makes_nothing_does_not_count(lab):
    write_files(lab.folder, {"Makefile": "help:\n\t@echo no\ncheck:\n", "main.c": MAIN})
    done = lab.json("init")
    assert (done["builds"], done["tested"]) == (False, False)
    assert "makes no program" in done["reason"]


def test_a_program_that_the_configure_step_dropped_is_named(lab):
    lists = f"{TOP}find_package(PNG)\nif(PNG_FOUND)\nadd_executable(draw a.c)\ninstall(TARGETS draw)\nendif()\n"
    write_files(lab.folder, {"ring.c": LIBRARY["ring.c"], "CMakeLists.txt": lists})
    done = lab("init")
    assert "Left out: the program draw" in done.stdout and "PNG" in done.stdout
    assert "Left out: tests. The project seems to have none." in done.stdout
    assert "==>" not in done.stderr


def test_a_file_that_the_build_went_past_is_named(lab):
    write_files(lab.folder, {"main.c": MAIN, "x/a.c": "int n = ;\n", "Makefile": "all: main\n\t-$(CC) -c x/a.c\n"})
    assert "does not compile" in lab.json("init")["left_out"]["x/a.c"]


def test_a_preset_is_followed(lab):
    presets = {"version": 3, "configurePresets": [{"name": "dev", "cacheVariables": {"RING_MODE": "tested"}}]}
    lists = HIDDEN["behind what CI gives"]["CMakeLists.txt"]
    write_files(lab.folder, {**LIBRARY, "CMakeLists.txt": lists, "CMakePresets.json": json.dumps(presets)})
    assert "presets are dev" in lab("init", "--preset", "other", status=2).stderr
    done = lab.json("init", "--preset", "dev")
    assert done["run"]["tests"]["passed"] == 1
    assert "--preset dev" in (lab.folder / "lab.toml").read_text()


def test_long_tests_are_not_waited_for(warm, tmp_path, monkeypatch, engine):
    monkeypatch.setattr(progress, "PATIENCE", 1)
    write_files(tmp_path, {"main.c": MAIN, "Makefile": "main:\ncheck:\n\tsleep 600\n"})
    done = Lab(warm.store.home).init(tmp_path, engine=engine)
    assert done.builds and "still running" in done.reason
    text = (tmp_path / "lab.toml").read_text()
    assert "make check" in text and '["main"]' in text and "timeout" not in text
    assert (tmp_path / "lab.lock").exists()


def test_an_interrupted_search_keeps_what_it_found(lab):
    write_files(lab.folder, {"a.c": "#include <expat.h>\n", "Makefile": "all: a.o\n\techo waiting; sleep 600\n"})
    said = lab.folder.parent / "said"
    with said.open("w") as file:
        process = lab.start("init", "--verbose", stderr=file)
        wait_for(lambda: "\nwaiting" in said.read_text(), 300)
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
    assert "libexpat1-dev" in (lab.folder / "lab.toml").read_text()


@slow
def test_a_pinned_version_comes_from_conda_forge(lab):
    lists = f'{TOP}enable_language(CXX)\nfind_package(fmt REQUIRED)\nmessage("has ${{fmt_VERSION}}")\n'
    write_files(lab.folder, {**LIBRARY, "CMakeLists.txt": lists, "conanfile.txt": "[requires]\nfmt/11.0.2\n"})
    done = lab.json("init")
    assert (done["builds"], done["added"]) == (True, ["fmt"])
    assert "has 11.0.2" in log_of(done["run"], 0)


@slow
def test_cuda_is_compiled_though_the_makefile_would_skip_it(lab):
    makefile = "all: main $(if $(shell command -v nvcc),gpu)\n"
    makefile += "gpu: gpu.cu\n\tnvcc -arch=native $^ -o $@\ncheck:\n\t./gpu\n"
    kernel = (
        "#include <nvtx3/nvToolsExt.h>\n__global__ void k() {}\n"
        "int main() { k<<<1, 1>>>(); return cudaDeviceSynchronize() != cudaSuccess; }\n"
    )
    write_files(lab.folder, {"Makefile": makefile, "main.c": MAIN, "gpu.cu": kernel})
    done = lab.json("init")
    assert (done["builds"], done["tested"], done["reason"]) == (True, False, "")
    text = (lab.folder / "lab.toml").read_text()
    assert 'components = ["nvtx"]' in text and "gpu = true" in text and "sm_75" in text
