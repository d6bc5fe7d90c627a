"""`lab why`, down to the flag and the source file."""

import pytest

from labs.experiments.why.flags import aligned, mixed_value, split_flags

FILES = {
    "main.c": "#include <stdio.h>\nint one(void), two(void), six(void);\nint main(void) {\n"
    '  if (one() + two() + six() == 9) return 0;\n  puts("FAIL: the sum is wrong");\n  return 1;\n}\n',
    "one.c": "int one(void) { return 1; }\n",
    "lib/two.c": "int two(void) { return __GNUC__ > 12 ? 3 : 2; }\n",
    "six.c": "int six(void) { return 6; }\n",
}


def ran(lab, *sets):
    return lab.json("run", "recipe.toml", *(f"--set={each}" for each in sets), status=None)["id"]


def test_an_option_stays_with_its_value():
    assert split_flags(' -O2 -isystem /a -DX="a b" -I inc') == ["-O2", "-isystem /a", '-DX="a b"', "-I inc"]


def test_flags_mix_in_their_order():
    flags = aligned("CFLAGS", "-g -O0 -fwrapv", "-Wall -g -O2")
    assert mixed_value(flags, []) == "-g -O0 -fwrapv"
    assert mixed_value(flags, range(len(flags))) == "-Wall -g -O2"
    assert mixed_value(flags, [len(flags) - 1]) == "-g -O0 -fwrapv -O2"
    assert aligned("NAME", "a b", "a c") == []


@pytest.mark.container
def test_flags_are_narrowed_to_those_added_and_removed_that_matter(lab, unique):
    lab.write("code/a.c", "#if defined FAST && !defined SAFE\nint broken = missing;\n#endif\n")
    lab.recipe("$CC $CFLAGS -c a.c", f"[source]\npath = 'code'\n[toolchain]\ngcc = '11.4'\n{unique}")
    runs = ran(lab, "env.CFLAGS=-g -DSAFE"), ran(lab, "env.CFLAGS=-g -O2 -Wall -D FAST -fPIC", "env.A=1")
    found = lab.json("why", *runs)
    assert (found["cause"], found["flags"]) == (["env.CFLAGS"], {"env.CFLAGS": ["-DSAFE", "-D FAST"]})
    assert "env.CFLAGS (without -DSAFE, -D FAST)" in found["answer"]


@pytest.mark.container
@pytest.mark.parametrize(
    "build",
    [
        "$CC -O1 *.c lib/two.c -o app -lm",
        pytest.param(
            "for f in *.c lib/*.c; do $CC -MD -MF deps -c $f; rm deps; done; $CC *.o -o app",
            marks=pytest.mark.slow,
        ),
    ],
)
def test_the_file_whose_object_makes_the_difference_is_found(lab, unique, build):
    for name, text in FILES.items():
        lab.write(f"code/{name}", text)
    lab.recipe(f"{build}\n./app", f"[source]\npath = 'code'\n[toolchain]\ngcc = '11.4'\n{unique}")
    found = lab.json("why", ran(lab), ran(lab, "gcc=13"))
    assert (found["cause"], found["files"]) == (["toolchain.gcc"], ["lib/two.c"])
    assert "compiled from lib/two.c" in found["answer"]


@pytest.mark.container
def test_a_file_that_fails_only_in_a_mixture_of_objects_is_not_blamed(lab, unique):
    lab.write("code/a.c", "int ours(void) { return WIDTH; }\n")
    lab.write("code/b.c", "int ours(void), sum(void);\nint main(void) { return ours() != WIDTH || sum() != 4; }\n")
    lab.write("code/c.c", "int sum(void) { return WIDTH + 3; }\n")
    script = "$CC $CFLAGS *.c\n./a.out || { echo 'FAIL: wrong sum'; exit 1; }"
    lab.recipe(script, f"[source]\npath = 'code'\n[toolchain]\ngcc = '11.4'\n{unique}")
    good, bad = ran(lab, "env.CFLAGS=-DWIDTH=1"), ran(lab, "env.CFLAGS=-DWIDTH=1 -DWIDTH=2")
    assert lab.json("why", good, bad)["files"] == ["c.c"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("setting", "key", "condition"),
    [
        ("glibc=2.34", "glibc", "__GLIBC_MINOR__ == 34"),
        ("distro=debian:12", "container.distro", "__GLIBC_MINOR__ == 36"),
        ("arch=i386", "container.arch", "__SIZEOF_LONG__ == 4"),
    ],
)
def test_a_platform_is_named(lab, unique, setting, key, condition):
    lab.write("code/a.c", f"#include <stdio.h>\n#if {condition}\n#error not here\n#endif\n")
    lab.recipe("$CC -c a.c", f"[source]\npath = 'code'\n[toolchain]\ngcc = '12'\n{unique}")
    assert lab.json("why", ran(lab), ran(lab, setting, "env.A=1"))["cause"] == [key]
