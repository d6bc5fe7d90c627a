import pytest

from labs.inputs import conda
from labs.model.errors import LabError
from support.cli import log_of

pytestmark = pytest.mark.container

PROGRAM = """
#include <stdexcept>
#include <thread>
#include <vector>
int main() {
  int caught = 0;
  std::thread([&] {
    try { (void)std::vector<int>().at(1); } catch (const std::out_of_range &) { caught = 1; }
  }).join();
  return !caught;
}
"""
PROJECT = """
cmake_minimum_required(VERSION 3.20)
project(demo C CXX)
find_package(Threads REQUIRED)
find_library(MATH m REQUIRED)
find_package(ZLIB)
if(ZLIB_FOUND)
  message(FATAL_ERROR "found a library that only a tool depends on: ${ZLIB_LIBRARY}")
endif()
add_executable(demo main.cpp)
target_link_libraries(demo Threads::Threads ${MATH})
"""


def build_with(lab, tool, version, more=""):
    lab.write("p/main.cpp", PROGRAM)
    lab.write("p/CMakeLists.txt", PROJECT)
    script = f"""
        cmake -B build -DCMAKE_CXX_FLAGS=-Werror >/dev/null; cmake --build build >/dev/null; build/demo
        {more}
        cc -dM -E - </dev/null | grep -E '__OPTIMIZE__|NDEBUG' || true
        c++ -dumpversion
    """
    recipe = lab.recipe(script, f"[source]\npath = 'p'\n[toolchain]\n{tool} = '{version}'\ncmake = '3.29'")
    return lab.json("run", recipe, status=None)


@pytest.mark.parametrize(("tool", "version"), [("gcc", "11.4.0"), ("clang", "14.0.6")])
def test_a_compiler_works_unaided_and_adds_no_flag(lab, tool, version):
    more = "$CXX -pthread -fsanitize=address -fopenmp main.cpp; ./a.out"
    found = build_with(lab, tool, version, more)
    assert (found["status"], log_of(found)) == ("passed", f"{version}\n")
    assert found["tools"][tool] == version and version in found["reported"][tool]


def test_a_static_library_does_not_hold_the_time(lab):
    script = """
        echo 'int a;' > a.c; cc -c a.c
        for n in 1 2; do ar qc $n.a a.o; ranlib $n.a; gcc-ar rcs lto$n.a a.o; sleep 1.1; touch a.o; done
        sha256sum 1.a 2.a lto1.a lto2.a | cut -c-64
    """
    hashes = log_of(lab.json("run", lab.recipe(script, "[toolchain]\ngcc = '11.4'"))).split()
    assert len(hashes) == 4 and len(set(hashes)) == 1


@pytest.mark.slow
@pytest.mark.parametrize("tool", ["gcc", "clang"])
def test_every_listed_compiler_works_or_is_an_error(lab, tool):
    statuses = {v: build_with(lab, tool, v)["status"] for v in lab.json("versions", tool)["versions"]}
    print(statuses)
    assert set(statuses.values()) <= {"passed", "error"}
    majors = {version.split(".")[0] for version in statuses}
    assert {version.split(".")[0] for version, status in statuses.items() if status == "passed"} == majors


def test_packages_are_found_and_may_bring_a_newer_cxx_run_time(lab):
    lab.write("p/t.cpp", "#include <gtest/gtest.h>\nTEST(A, B) { EXPECT_EQ(1 + 1, 2); }")
    head = "[source]\npath = 'p'\n[toolchain]\ngcc = '11.4'\ngtest = '*'"
    found = lab.json("run", lab.recipe("$CXX t.cpp -pthread -lgtest -lgtest_main; ./a.out", head))
    assert "[  PASSED  ] 1 test." in log_of(found)


def test_a_missing_version_is_never_replaced(lab):
    found = lab.json("run", lab.recipe("true", "[toolchain]\ngcc = '11.99'"), status=125)
    assert "no gcc 11.99" in found["reason"] and "11.4.0" in found["reason"] and found["steps"] == []
    assert "neither a tool" in lab("run", "recipe.toml", "--set", "gcc=", "--set", "gccc=11", status=2).stderr


def test_a_tool_that_disagrees_with_the_lock_is_an_error(lab):
    recipe, lock = lab.recipe("true", "[toolchain]\ncmake = '3.29'"), lab.folder / "recipe.lock"
    version = lab.json("run", recipe)["tools"]["cmake"]
    lock.write_text(lock.read_text().replace(f'version = "{version}"', 'version = "3.29.99"'))
    assert "The lock says cmake 3.29.99" in lab.json("run", recipe, status=125)["reason"]


def test_an_older_ar_takes_the_modifiers_that_libtool_gives(lab):
    script = "echo 'int a;' >a.c; cc -c a.c -o unused; ar cru a.a unused; ar -c -r -u b.a unused; cmp a.a b.a"
    recipe = lab.recipe(
        f"{script}; mkdir out; ar --output out x a.a; ls out/unused",
        "[toolchain]\ngcc = '11.4'\nbinutils = '2.40'",
    )
    assert lab.json("run", recipe)["status"] == "passed"


def test_link_time_optimisation_and_static_pie_work_as_on_a_distribution(lab):
    script = """
        echo 'int main() { return 0; }' > a.c
        cc -flto -c a.c; ar rcs a.a a.o; cc -flto a.a; ./a.out
        cc -static-pie a.c; ./a.out
    """
    assert log_of(lab.json("run", lab.recipe(script, "[toolchain]\ngcc = '11.4'"))) == ""


def test_clang_links_a_static_pie_that_runs(lab):
    script = "echo 'int main() { return 0; }' > a.c; cc -static-pie a.c; ./a.out"
    assert log_of(lab.json("run", lab.recipe(script, "[toolchain]\nclang = '18'"))) == ""


def test_two_compilers_share_their_sysroot_on_disk(lab):
    recipe = lab.recipe("stat -L -c %i $($CC -print-sysroot)/usr/include/stdio.h")
    runs = [
        lab.json("run", recipe, "--engine", "sandbox", "--set", f"gcc={version}") for version in ("11.4", "13")
    ]
    assert int(log_of(runs[0])) == int(log_of(runs[1]))


def test_a_compiler_that_the_channel_lacks_is_offered_from_debian(ctx, monkeypatch):
    monkeypatch.setattr(conda, "available", lambda *_, **__: ["14.0.6", "16.0.6"])
    with pytest.raises(LabError, match=r"--set clang\.apt=clang-15 --set distro=debian:12"):
        conda.choose(ctx, "clang", "clangxx", "15")
    with pytest.raises(LabError, match="use a mirror"):
        conda.choose(ctx, "clang", "clangxx", "14.0.0")
