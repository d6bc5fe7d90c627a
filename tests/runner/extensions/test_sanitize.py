"""`sanitize`, with real compilers."""

import pytest

from labs.model.errors import UsageError
from labs.model.recipe_file import build_recipe

container = pytest.mark.container

MAIN = """
#include <stdlib.h>
#include <string.h>
int add(int, int);
int main(int count, char **words) {
  volatile char *block = malloc(4);
  block[strcmp(words[1], "heap") ? 0 : 4] = 1;
  free((void *)block);
  add(strcmp(words[1], "sum") ? 0 : 2147483647, count);
  return 0;
}
"""
CMAKE = """
cmake_minimum_required(VERSION 3.16)
project(p C)
add_library(add SHARED add.c)
target_link_options(add PRIVATE -Wl,--no-undefined)
add_executable(app main.c)
target_link_libraries(app add)
enable_testing()
add_test(NAME sum COMMAND app sum)
"""


@pytest.fixture
def recipe(lab):
    lab.write("p/main.c", MAIN)
    lab.write("p/add.c", "int add(int a, int b) { return a + b; }\n")
    lab.write("p/CMakeLists.txt", CMAKE)
    head = '[source]\npath = "p"\n[container]\nsanitize = "address,undefined"\n[toolchain]\ngcc = "13"\n'
    return lambda script, tools="": lab.recipe(script, head + tools)


@container
@pytest.mark.parametrize("more", [[], pytest.param(["--set=clang=17"], marks=pytest.mark.slow)])
def test_a_report_behind_a_passing_ctest_is_the_runs_error(lab, recipe, engine, more):
    script = "cmake -B b && cmake --build b && ctest --test-dir b"
    run = lab.json("run", recipe(script, 'cmake = "3.29"\nmake = "*"'), "--engine", engine, *more, status=1)
    error = run["errors"][0]
    assert "signed integer overflow" in error["message"] and error["file"].endswith("add.c")
    assert run["tests"]["passed"] == 1


@container
@pytest.mark.parametrize(
    ("script", "error"),
    [
        ("./a.out fine", None),
        ("./a.out heap 2>/dev/null || true", "heap-buffer-overflow in main"),
        ("env -i ./a.out sum; echo done", "signed integer overflow"),
    ],
)
def test_any_report_fails_the_run(lab, recipe, script, error):
    run = lab.json("run", recipe(f"gcc main.c add.c\n{script}"), status=int(bool(error)))
    assert [each["message"].partition(":")[0] for each in run["errors"]] == ([error] if error else [])


@container
def test_a_run_that_compiled_nothing_has_not_passed(lab, recipe):
    assert "no effect" in lab.json("run", recipe("true"), status=125)["reason"]


@container
def test_it_is_an_axis_on_which_a_missing_sanitizer_is_not_run(lab, recipe):
    found = lab.json(
        "matrix", recipe("cc main.c add.c && ./a.out sum"), "sanitize=none,undefined,memory", status=None
    )
    assert [run["status"] for run in found["runs"]][:2] == ["passed", "failed"]
    assert "gcc has no memory sanitizer" in found["not_run"][0]["reason"]


@pytest.mark.parametrize(
    ("names", "said"), [("adress", "Did you mean 'address'"), ("address,thread", "one program")]
)
def test_wrong_names_are_refused(names, said):
    with pytest.raises(UsageError, match=said):
        build_recipe({"container": {"sanitize": names}, "step": [{"run": "true"}]}, "test")
