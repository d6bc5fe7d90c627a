"""The shim is not noticed by a build."""

import pytest

from support.cli import log_of

pytestmark = pytest.mark.container


@pytest.mark.parametrize("compiler", ["gcc = '11.4'", "clang = '14.0.6'"])
def test_it_prints_nothing_and_passes_on_input_and_status(lab, compiler):
    script = """
        env LC_ALL=en_US.UTF-8 BASH_ENV=/none $CC -x c - -o a <<<'int main(void) { return 3; }'
        ./a || echo $?
        ln -s "$(command -v $CC)" other && touch b.c && ./other -c b.c && ls b.o
    """
    found = lab.json("run", lab.recipe(script, f"[toolchain]\n{compiler}"))
    assert log_of(found).split() == ["3", "b.o"]


def test_clang_precompiles_a_header_without_linking(lab):
    script = """
        echo 'int a;' >a.h; echo 'int main(void) { return a; }' >a.c
        clang a.h -o a.pch; clang -o b.pch a.h; clang++ -x c++-header a.h -o c
        clang -include-pch a.pch a.c -o a; ./a; test -s b.pch -a -s c
    """
    lab.json("run", lab.recipe(script, "[toolchain]\nclang = '14.0.6'"))


def test_ninja_goes_on_after_errors_under_its_usual_path_with_no_compiler(lab):
    rules = r"rule no\n command = echo tried $out; false\nbuild a: no\nbuild b: no\n"
    script = f"printf '{rules}' >build.ninja; LAB_NINJA_FLAG=-k0 ninja -j1"
    found = lab.json("run", lab.recipe(script, "[toolchain]\nninja = '*'"), status=1)
    assert "\ntried a" in log_of(found) and "\ntried b" in log_of(found)
