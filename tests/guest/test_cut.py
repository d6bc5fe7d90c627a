"""What `lab reduce` cuts before C-Vise starts."""

import runpy
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from labs import guest

cut = runpy.run_path(str(guest.path("reduce/cut.py")))
PIECES = [
    "{",
    "}",
    "(",
    ")",
    ";",
    ",",
    "=",
    "\n",
    " ",
    "a",
    "enum",
    '"}"',
    "'",
    "/*",
    "*/",
    "\n#if A\n",
    "\n#endif\n",
]


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_parsing_any_text_loses_none_of_it(text):
    assert str(cut["parse"](text)).rstrip() == text.rstrip()


@pytest.mark.parametrize(("language", "wrap"), [("c", "{}"), ("c++", "namespace n {{\n{}\n}}\n")])
def test_a_large_file_takes_few_tries(language, wrap):
    def unrelated(name):
        return "".join(
            f"typedef struct {{ int a; }} {name}_t{n};\nint {name}{n}({name}_t{n} *p) {{ return p->a; }}\n"
            for n in range(300)
        )

    needed = "enum { ONE, SIZE };\ntypedef struct { int a[SIZE], b; char c; } pair;\n"
    failing = "int f(pair *p) {\n  int n = before7(0);\n  if (n) {\n    n++;\n    return p->gone;\n  }\n}\n"
    tries = []

    def shows(text):
        tries.append(text)
        command = ["gcc", "-fsyntax-only", "-x", language, "-"]
        said = subprocess.run(command, input=text, text=True, capture_output=True).stderr
        return said.count("error:") == 1 and "has no member named" in said

    text = wrap.format(unrelated("before") + needed + unrelated("between") + failing + unrelated("after"))
    cutter = cut["Cutter"](text, shows)
    cutter.cut_code()
    assert len(tries) < 100
    assert shows(str(cutter.whole)) and len(str(cutter.whole)) < 160


def test_phrases_are_cut_from_what_is_left():
    best = (
        "static inline int f(int a, struct s *p) {\nconst int n = g(a, 1) * 2;\nreturn a + p->gone * (n - 1);\n}\n"
    )

    def shows(text):
        nonlocal best
        best = text if "p->gone" in text and "struct s *p" in text else best
        return best == text

    cut["cut_phrases"](best, shows)
    assert best == "int f(struct s *p) {\nint n;\np->gone;\n}\n"
