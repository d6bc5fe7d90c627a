"""A compiler cache never changes a result."""

import pytest

from support.cli import log_of

HEAD = "[source]\npath = 'p'\n[toolchain]\ngcc = '11.4'\n[container]\nccache = true"
COMPILE = "gcc -Wall -Wextra -Werror -Ifirst -Isecond -c a.c"
SWITCH = "int f(int a) { switch (a) { case 0: a++; /* fall through */ case 1: a++; } return a; }"


@pytest.mark.container
@pytest.mark.parametrize(
    ("files", "edit"),
    [
        ({"a.c": "#include <c.h>", "second/c.h": "int a;"}, "echo '#error' >first/c.h"),
        ({"a.c": "#if __has_include(<c.h>)\n#error\n#endif\nint a;"}, "touch first/c.h"),
        ({"a.c": SWITCH}, "sed -i 's/fall through/............/' a.c"),
        ({"a.c": "#include <c.h>", "first/c.h": SWITCH}, "sed -i 's/fall through/............/' first/c.h"),
        ({"a.c": r'__asm__(".include \"b.s\"");', "b.s": "nop\n"}, "echo wrong >b.s"),
    ],
)
def test_a_change_that_breaks_the_build_breaks_it_with_a_warm_cache(lab, files, edit):
    for name, text in {"first/.keep": "", **files}.items():
        lab.write(f"p/{name}", text)
    script = f"{COMPILE}\n{COMPILE}\nccache --print-stats | grep ^preprocessed_cache_hit\n{edit}\n{COMPILE}"
    found = lab.json("run", lab.recipe(script, HEAD), status=1)
    assert found["steps"][0]["line"] == 5
    assert log_of(found).split()[1] == ("0" if "b.s" in files else "1")
