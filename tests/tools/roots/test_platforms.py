"""Faults that show on one platform alone, and failures that are for lack of something of lab's."""

import pytest

from labs.model.recipe_file import build_recipe
from labs.tools.catalog import axis_values
from support.cli import log_of

container, slow = pytest.mark.container, pytest.mark.slow

FAULTS = r"""
#include <linux/limits.h>
#include <stdio.h>
#include <string.h>
int main(void) {
  char end = (char)EOF, digits[2];
  int one = 1;
  if (end != EOF) puts("char");
  if (sizeof(long) < 8) puts("long");
  if (!*(char *)&one) puts("order");
#ifndef __GLIBC__
  puts("libc");
#endif
}
"""
TRAITS = "#include <string>\nint main() { return std::basic_string<unsigned>(1, 2).size() - 1; }"
GCC = "[source]\npath = 'p'\n[toolchain]\ngcc = '11.4'\n"


@pytest.mark.parametrize(
    ("settings", "seen"),
    [
        pytest.param([], "x86_64", marks=container),
        pytest.param(["libc=musl"], "x86_64 libc", marks=container),
        pytest.param(["libc=musl", "gcc=", "clang=14.0.6"], "x86_64 libc", marks=slow),
        pytest.param(["env.CFLAGS=-m32"], "x86_64 long", marks=slow),
        pytest.param(["env.CFLAGS=-m32", "gcc=", "clang=14.0.6"], "x86_64 long", marks=slow),
        pytest.param(["arch=i386", "gcc=12"], "i686 long", marks=slow),
        pytest.param(["arch=arm64", "gcc=12"], "aarch64 char", marks=slow),
        pytest.param(["arch=arm64", "gcc=15"], "aarch64 char", marks=slow),
        pytest.param(["arch=s390x", "gcc=12"], "s390x char order", marks=slow),
    ],
)
def test_each_platform_shows_its_own_faults(lab, engine, settings, seen):
    lab.write("p/a.c", FAULTS)
    recipe = lab.recipe("sleep 9999 & uname -m; $CC $CFLAGS a.c; ./a.out", GCC)
    run = lab.json("run", recipe, "--engine", engine, *(f"--set={setting}" for setting in settings))
    assert log_of(run).split() == seen.split()


@container
def test_a_program_for_another_processor_is_built_and_runs_under_emulation(lab):
    lab.write("p/a.c", FAULTS)
    recipe = lab.recipe("uname -m; $CC a.c; ./a.out", GCC)
    assert log_of(lab.json("run", recipe, "--set=arch=arm64", "--set=gcc=12")).split() == ["aarch64", "char"]


@slow
def test_libcxx_19_has_dropped_what_18_and_libstdcxx_have(lab):
    lab.write("p/a.cpp", TRAITS)
    recipe = lab.recipe("$CXX a.cpp; ./a.out", "[source]\npath = 'p'\n[toolchain]\nclang = '19'")
    statuses = [
        lab.json("run", recipe, "--set", f"stdlib={stdlib}", status=None)["status"]
        for stdlib in ("libstdc++", "libc++-18", "libc++")
    ]
    assert statuses == ["passed", "passed", "failed"]


REFUSED_CALL = """
#include <stdio.h>
#include <unistd.h>
int main() { return syscall(425, 0, 0) < 0 ? perror("io_uring_setup"), 1 : 0; }
"""


@container
@pytest.mark.parametrize(
    ("source", "flags", "settings", "advice"),
    [
        ("#include <stdio.h>\nint main() {}", "-m$((30 + 2))", [], "g++-multilib"),
        ("int gettid(); int main() { return gettid(); }", "", [], "--set glibc=2.39"),
        ("#include <sys/pidfd.h>", "", [], "--set glibc=2.39"),
        ("#include <vector>", "-xc++", ["--set=libc=musl"], "no C++ library for musl"),
        ("int main() {}", "-flto", ["--set=clang=18"], "-fuse-ld=lld"),
    ],
)
def test_what_lab_lacks_is_not_the_projects_failure(lab, source, flags, settings, advice):
    lab.write("p/a.c", source)
    assert advice in lab.json("run", lab.recipe(f"cc {flags} a.c", GCC), *settings, status=125)["reason"]


@container
@pytest.mark.parametrize(
    ("source", "more", "settings"),
    [
        ("int gettidd(); int main() { return gettidd(); }", "", []),
        ("int gettid(); int main() { return gettid(); }", "[expect]\nerror = 'gettid'", []),
        ("#include <execinfo.h>", "", ["--set=libc=musl"]),
    ],
)
def test_what_the_platform_itself_lacks_still_is(lab, source, more, settings):
    lab.write("p/a.c", source)
    assert lab.json("run", lab.recipe("cc a.c", GCC + more), *settings, status=None)["status"] == "failed"


@container
def test_a_refused_system_call_is_only_a_hint(lab):
    lab.write("p/a.c", REFUSED_CALL)
    run = lab.json("run", lab.recipe("cc a.c && ./a.out", GCC), status=1)
    assert "allow_syscalls" in run["hints"][0]["advice"]


@container
@pytest.mark.parametrize("header", ["linux/cpu_info.h", "sys/pidfd.h"])
def test_a_header_that_the_project_has_lacks_only_its_folder(lab, header):
    lab.write(f"p/include/{header}", "")
    lab.write("p/a.c", f"#include <{header}>")
    assert lab.json("run", lab.recipe("cc a.c", GCC), status=1)["status"] == "failed"


def test_each_axis_lists_the_values_that_apply(ctx):
    def values(key, **tables):
        return axis_values(ctx, build_recipe({"step": [{"run": "true"}], **tables}, "test"), key)

    assert values("distro") == ["debian:11", "debian:12", "debian:13", "debian:sid"]
    assert values("distro", container={"distro": "ubuntu:noble"}) == [
        "ubuntu:22.04",
        "ubuntu:24.04",
        "ubuntu:26.04",
    ]
    assert values("arch") == ["amd64", "arm64", "i386", "s390x"]
    assert values("stdlib", toolchain={"clang": "19"}) == ["libstdc++", "libc++"]
    assert values("stdlib") == values("glibc") == [] and values("gcc") is None
