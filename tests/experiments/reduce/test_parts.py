import subprocess

import pytest

from labs.compilers.command import take_apart, without_host, words
from labs.experiments.reduce.failure import MESSAGES
from labs.experiments.reduce.flags import compile_flags, likely_enough, standalone_flags
from labs.experiments.reduce.headers import included, inlined, is_standard, own_files, pasted


def test_a_command_is_split_into_its_flags_and_sources():
    line = "c++ -DA=1 -I inc -O2 -MD -MT a.c -MF a.d -fdiagnostics-color=always -o x.c -c src/a.cpp b.o -lm -x c++"
    parts = take_apart(line.split())
    assert (parts.driver, parts.sources) == ("c++", ("src/a.cpp",))
    assert words(compile_flags(parts.flags)) == ["-DA=1", "-I", "inc", "-O2", "-x", "c++"]


@pytest.mark.parametrize("host", ["-ccbin /opt/lab/gcc/bin/g++", "-ccbin=/opt/lab/run/bin/clang++"])
def test_a_command_of_nvcc_is_split_by_its_own_options(host):
    line = f"nvcc {host} -gencode arch=compute_75,code=sm_75 -Xcompiler -O2 -lineinfo --options-file i.rsp -c a.cu"
    parts = take_apart(without_host(line.split()))
    assert parts.sources == ("a.cu",)
    assert standalone_flags(compile_flags(parts.flags)) == (
        ("-gencode", "arch=compute_75,code=sm_75"),
        ("-Xcompiler", "-O2"),
        ("-lineinfo",),
    )
    assert without_host(["nvcc", "-ccbin", "mpicxx"]) == ("nvcc", "-ccbin", "mpicxx")


@pytest.mark.parametrize(
    "tag", ["[-Werror=unused-variable]", "[-Werror=unused-variable=]", "[-Werror,-Wunused-variable]"]
)
def test_standalone_flags_name_no_file_of_the_projects_and_one_warning(tag):
    line = "cc -Iinc -I/src/build -isystem /usr/include/x -include config.h -Werror -Wall -I/srcs a.c"
    flags = standalone_flags(take_apart(line.split()).flags)
    assert words(flags) == ["-isystem", "/usr/include/x", "-Werror", "-Wall", "-I/srcs"]
    choices = likely_enough(flags, f"error: unused variable 'a' {tag}")
    assert (choices[0], choices[-1]) == ((("-Werror=unused-variable",),), flags)


PREPROCESSED = """\
# 0 "a.c"
# 0 "<built-in>"
#define _STDC_SOURCE 1
# 1 "/usr/include/stdc-predef.h" 1 3 4
int implicit;
# 0 "<command-line>" 2
# 1 "a.c"
#define _GNU_SOURCE 1
#define OWN 2
#include <string.h>
# 1 "lib/string.h" 1
#include_next <string.h>
# 1 "lib/string.h"
# 1 "/usr/include/string.h" 1 3 4
int from_libc;
# 2 "lib/string.h" 2
int from_wrapper;
# 2 "a.c" 2
#include <zlib.h> /* clang -E -dI */
# 1 "/usr/include/zlib.h" 1 3 4
#include <stddef.h>
# 1 "/opt/lab/gcc/stddef.h" 1 3 4
int from_compiler;
# 2 "/usr/include/zlib.h" 2 3 4
int from_zlib;
# 3 "a.c" 2
#include "seen-before.h"
#pragma pack(1)
int own;
"""


def test_system_headers_stay_includes_as_far_as_asked():
    head, tail = (
        ["#define _GNU_SOURCE 1", "#include <string.h>", "int from_wrapper;"],
        ["#pragma pack(1)", "int own;"],
    )
    assert inlined(PREPROCESSED, lambda header: True).splitlines() == [*head, "#include <zlib.h>", *tail]
    standard = inlined(PREPROCESSED, is_standard)
    assert standard.splitlines() == [*head, "#include <stddef.h>", "int from_zlib;", *tail]
    assert included(standard) == ["string.h", "stddef.h"]
    whole = inlined(PREPROCESSED, None)
    assert not included(whole)
    assert all(f"int {name};" in whole for name in ("implicit", "from_libc", "from_compiler", "from_zlib", "own"))


def test_the_headers_that_cuda_includes_by_itself_are_never_put_in():
    text = (
        '# 0 "<command-line>"\n# 1 "/opt/lab/cuda/include/cuda_runtime.h" 1\nint of_cuda;\n# 1 "a.cu" 2\nint own;'
    )
    assert inlined(text, None, is_cuda=True) == "int own;\n"


def test_a_system_header_stays_included_though_another_had_included_it_first():
    first = '#include <a.h>\n# 1 "/usr/include/a.h" 1 3\n#include <stdio.h>\n# 2 "a.c" 2\n'
    text = inlined(f"{first}#include <stdio.h>\n#include <own.h>\nint own;", lambda header: True)
    assert included(text) == ["a.h", "stdio.h"]


def test_own_headers_are_pasted_once_with_their_conditionals():
    assert own_files(PREPROCESSED) == ["lib/string.h"]
    headers = {"/src/a/one.h": '#pragma once\n#ifdef A\n#include "two.h"\n#endif', "../two.h": "int two;"}
    text = pasted('#include <a/one.h>\n#include "../two.h"\n#include <cstdio>\n', headers)
    assert text.split() == ["#ifdef", "A", "int", "two;", "#endif", "#include", "<cstdio>"]


@pytest.mark.parametrize(
    ("output", "facts"),
    [
        ('a.cu(7): error: class "p" has no member "r"\n  return p.r;', ['error: class "p" has no member "r"']),
        (
            "ptxas /tmp/t_55-6_p.ptx, line 22; error   : Not a name\nptxas fatal   : Ptx assembly aborted",
            ["error: Not a name"],
        ),
        (
            "nvcc error   : '\"$CICC_PATH/cicc\"' died due to signal 11 (Invalid memory reference)",
            ["crash in cicc", "error: died due to signal 11"],
        ),
        (
            "a b.c:3:1: error: 'x' undeclared; did you mean 'y'?\n    3 | f(\"z: error: no\");",
            ["error: 'x' undeclared"],
        ),
        ("a.c:1:2: warning: unused [-Wunused]\na.c:1:2: note: here", []),
        ("a.cc:1:2: error: no call to '(lambda at a.cc:4:5)'", ["error: no call to '(lambda at "]),
        (
            "during GIMPLE pass: vect\na.c:9:1: internal compiler error: in f, at tree.cc:12",
            ["crash in pass vect", "internal compiler error: in f, at tree.cc:12"],
        ),
        (
            "4.\tRunning pass 'DAG' on function '@f'\n #3 0x0a clang::Sema::A(int)\n #4 0x0b clang::Parser::B()",
            ["crash in pass DAG", "crash in clang::Sema::A"],
        ),
    ],
)
def test_the_facts_of_a_failure_hold_no_place(output, facts):
    done = subprocess.run(["sed", "-nE", "-f", MESSAGES], input=output + "\n", capture_output=True, text=True)
    assert done.stdout.splitlines() == facts
