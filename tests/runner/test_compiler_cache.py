"""A compiler cache never changes a result."""

import pytest

from labs.store import runs
from labs.store.home import Store
from support.cli import log_of

pytestmark = pytest.mark.container

HEAD = "[source]\npath = 'p'\n[container]\nccache = true\n[toolchain]\ngcc = '11.4'\n"
STRICT = "gcc -Wall -Wextra -Werror -Ifirst -Isecond -c a.c"
SWITCH = "int f(int a) { switch (a) { case 0: a++; /* fall through */ case 1: a++; } return a; }"
# The files, a compile that passes, and an edit after which it fails.
CASES = {
    "hidden": ({"a.c": "#include <c.h>", "second/c.h": "int a;"}, STRICT, "echo '#error' >first/c.h"),
    "optional": ({"a.c": "#if __has_include(<c.h>)\n#error\n#endif\nint a;"}, STRICT, "touch first/c.h"),
    "comment": ({"a.c": "#include <c.h>", "first/c.h": SWITCH}, STRICT, "sed -i 's/fall th/......./' first/c.h"),
    "inline": ({"a.c": '__asm__(".inc" "lude \\"b.s\\"");', "b.s": "nop\n"}, STRICT, "echo wrong >b.s"),
    "assembler": ({"a.S": '.include "b.s"\n', "b.s": "nop\n"}, "gcc -c a.S", "echo wrong >b.s"),
    "binary": ({"a.s": '.incbin "b"\n', "b": "1"}, "gcc -c a.s", "rm b"),
    "response": ({"a.c": "int a = A;", "r": "-DA=1"}, "gcc @r -c a.c", "echo -DB >r"),
    "specs": ({"a.c": "int a = A;", "s": "*cpp:\n-DA=1\n\n"}, "gcc -specs=s -c a.c", "sed -i s/DA/DB/ s"),
    "variable": (
        {"a.c": "#include <c.h>", "second/c.h": "", "c.h": "#error"},
        "gcc -idirafter second -c a.c",
        "export CPATH=.",
    ),
    "program": ({"a.c": ""}, "gcc -Bfirst/ -c a.c", "ln -s /usr/bin/false first/as"),
    "link": (
        {"a.c": '#include "l/c.h"', "first/c.h": "", "second/c.h": "#error"},
        "ln -s first l || :; gcc -c a.c",
        "ln -sfn second l",
    ),
    "limit": ({"a.c": "int a;"}, "gcc -c a.c", "ulimit -v 20000"),
    "folder": ({"a.c": ""}, "gcc -c a.c -o first/a.o", "rm -r first"),
}


def run(lab, script, head=HEAD):
    found = lab.json("run", lab.recipe(script, head))
    hits = sum(program.cached for program in runs.find_run(Store(lab.home), found["id"]).programs)
    return log_of(found), hits


def breaks_with_a_warm_cache(lab, cases, head):
    script = ""
    for case, (files, command, edit) in cases.items():
        for name, text in {"first/.keep": "", **files}.items():
            lab.write(f"p/{case}/{name}", text)
        again = f"find . -name '*.o' -delete; {command}"
        script += f"(cd {case}; {command}; {again}; {edit}\nif {{ {again}; }}; then echo stale {case}; fi)\n"
    log, hits = run(lab, script, head)
    assert "stale" not in log
    assert hits == len(cases)


def test_a_change_that_breaks_the_build_breaks_it_with_a_warm_cache(lab):
    breaks_with_a_warm_cache(lab, CASES, HEAD)


def test_a_compile_is_a_hit_whether_or_not_its_old_output_is_there(lab):
    lab.write("p/a.c", "int a;")
    assert run(lab, "gcc -MD -c a.c; gcc -MD -c a.c; rm a.o; mkdir a.o; ! gcc -MD -c a.c")[1] == 1


def test_clang_is_cached_as_safely(lab):
    cases = {name: CASES[name] for name in ("hidden", "optional", "assembler", "response")}
    cases = {name: (files, line.replace("gcc", "clang"), edit) for name, (files, line, edit) in cases.items()}
    breaks_with_a_warm_cache(lab, cases, HEAD.replace("gcc = '11.4'", "clang = '14.0.6'"))


@pytest.mark.parametrize(
    ("files", "command", "edit"),
    [
        (
            {"a.c": '#include "a.h"\n#include "b.h"', **dict.fromkeys(("a.h", "b.h"), "#pragma once\nint a = 1;")},
            "gcc -c a.c",
            "touch b.h",
        ),
        ({"a.c": "int a;", "r": "-x c -"}, "gcc -c @r -o a.o <a.c", "echo '#error' >a.c"),
    ],
)
def test_a_change_that_is_in_no_opened_file_breaks_the_build_too(lab, files, command, edit):
    for name, text in files.items():
        lab.write(f"p/{name}", text)
    run(lab, f"{command}; rm a.o; {edit}\n! {command}")


def test_a_precompiled_header_that_is_out_of_date_is_refused(lab):
    lab.write("p/a.c", "int a;")
    lab.write("p/a.h", "int b;")
    use = "clang -include-pch a.pch -c a.c"
    script = f"clang -c -x c-header a.h -o a.pch; {use}; rm a.o; echo 'int c;' >>a.h\n! {use}"
    assert "has been modified" in run(lab, script, HEAD.replace("gcc = '11.4'", "clang = '18'"))[0]


def test_a_compile_with_a_distros_headers_is_cached_and_writes_through_links(lab):
    lab.write("p/a.c", "#include <stdio.h>")
    script = "gcc -MD -c a.c; rm a.[od]; gcc -MD -c a.c; rm a.[od]; ln -s b.d a.d; gcc -MD -c a.c; test -s b.d"
    assert run(lab, script, HEAD.replace("[toolchain]", "distro = 'debian:12'\n[toolchain]"))[1] == 1


def test_a_header_that_only_host_code_reads_counts_for_nvcc(lab):
    files = {"a.cu": '#ifndef __CUDA_ARCH__\n#include "host.h"\n#endif\n', "host.h": ""}
    breaks_with_a_warm_cache(
        lab, {"host": (files, "nvcc -c a.cu", "echo '#error' >host.h")}, f"{HEAD}cuda = '12.4'"
    )


def test_a_hit_gives_every_file_and_message_that_the_compile_gave(lab):
    lab.write("p/a.c", "#warning once more\nint main(void) { return 0; }")
    compile_into = "gcc -MD -g --coverage -fstack-usage -c a.c 2>said; mkdir $0; mv a.d a.o a.gcno a.su said $0"
    log, hits = run(lab, f"for to in one two; do sh -ec '{compile_into}' $to; done; diff -r one two; cat two/said")
    assert "once more" in log and hits == 1


@pytest.mark.parametrize(
    ("text", "command"),
    [
        ("char *a = __TIMESTAMP__;", "gcc -c a.c"),
        ("char *a = A;", "gcc -DA=__TIMESTAMP__ -c a.c"),
        ("", "gcc -march=native -c a.c"),
        ('#include "/dev/stdin"', "echo | gcc -c a.c"),
    ],
)
def test_a_compile_that_depends_on_more_than_files_is_not_cached(lab, text, command):
    lab.write("p/a.c", text)
    assert run(lab, f"{command}; rm a.o; {command}")[1] == 0
