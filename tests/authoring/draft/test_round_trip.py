from __future__ import annotations

import pytest

from support.cli import log_of


def test_the_draft_alone_goes_to_standard_output(cold_lab):
    done = cold_lab("draft", "-", input="a.c:1:1: error: unknown type name 'ring'\n")
    assert "Still to fill in: source.git" in done.stderr
    cold_lab("draft", cold_lab.write("log", "a.c:1:1: error: unknown type name 'ring'\n"), "-o", "bug.toml")
    assert (cold_lab.folder / "bug.toml").read_text() == done.stdout


@pytest.mark.container
def test_a_draft_of_a_real_log_reproduces_it(lab):
    lab.write(
        "ring/CMakeLists.txt",
        """
        cmake_minimum_required(VERSION 3.16)
        project(ring CXX)
        add_library(ring ring.cpp)
        target_compile_definitions(ring PRIVATE WIDE=$<BOOL:${WIDE}>)
        """,
    )
    source = "#include <string>\n#if WIDE\nuint32_t slots;\n#endif\n"
    lab.write("ring/ring.cpp", source)
    theirs = lab.recipe(
        "set -x; cmake --version; cmake -S . -B out -DWIDE=ON; cmake --build out",
        '[source]\npath = "ring"\n[toolchain]\ngcc = "13"\ncmake = "*"',
    )
    failed = lab.json("run", theirs, status=1)
    assert lab.json("explain", failed["id"])["errors"][0]["message"] == "'uint32_t' does not name a type"

    lab("draft", "-", "-o", "bug.toml", input=log_of(failed))
    replay = lab.json("run", "bug.toml", "--source", "ring")
    assert replay["verdict"] == "reproduced"
    assert replay["tools"] == failed["tools"]

    lab.write("ring/ring.cpp", f"#include <cstdint>\n{source}")
    assert lab.json("run", "bug.toml", "--source", "ring", status=1)["verdict"] == "not-reproduced"
