import uuid

import pytest

from labs.model.lock import read_lock
from support.cli import log_of

INSTALL = """
mkdir -p $LAB_PREFIX/bin
printf '#!/bin/bash\\necho %s from %s\\n' "$(cat word)" $LAB_PREFIX > $LAB_PREFIX/bin/say
chmod +x $LAB_PREFIX/bin/say
"""
# A compiler that is built by a compiler of the same name, and goes on needing it.
WRAP = """
mkdir -p $LAB_PREFIX/bin
for name in gcc g++; do
  printf '#!/bin/bash\\nexec %s -DBUILT=7 "$@"\\n' "$(command -v $name)" > $LAB_PREFIX/bin/$name
  chmod +x $LAB_PREFIX/bin/$name
done
"""


@pytest.mark.container
def test_a_tool_is_built_once_and_again_when_its_source_changes(lab, engine):
    lab.recipe(INSTALL, "source.path = 'src'", "tool/say.toml")
    recipe = lab.recipe("say", "toolchain.say.recipe = 'tool/say.toml'")
    for word in (uuid.uuid4().hex, uuid.uuid4().hex):
        lab.write("tool/src/word", word)
        assert "Building say" in lab("run", recipe, "--engine", engine).stderr
    again = lab("run", recipe, "--offline", "--locked")
    assert "Building say" not in again.stderr
    assert f"{word} from /opt/lab/say" in again.stderr
    assert not (lab.folder / "tool/say.lock").exists()


@pytest.mark.container
def test_a_built_gcc_is_the_compiler_and_its_builders_inputs_are_locked(lab):
    lab.recipe(WRAP, "toolchain.gcc = '11.4'", "own-gcc.toml")
    script = """
        printf '#include <iostream>\\nint main() { std::cout << BUILT; }' > a.cpp
        $CXX a.cpp; ./a.out; type -ap gcc | grep ^/opt/lab/gcc
    """
    run = lab.json("run", lab.recipe(script, "toolchain.gcc.recipe = 'own-gcc'"))
    assert (log_of(run), run["tools"]) == ("7/opt/lab/gcc-2/bin/gcc\n", {"gcc": "11.4.0"})
    assert "linux-64 gcc=11.4" in read_lock(lab.folder / "recipe.lock").entries
    pinned = lab.recipe("true", "toolchain.gcc = { recipe = 'own-gcc', version = '12' }")
    assert "asks for gcc 12, but the tool reports '11.4.0'" in lab("run", pinned, status=125).stdout


@pytest.mark.container
@pytest.mark.parametrize(
    ("name", "script", "cause"),
    [
        ("say", "echo 'a.c:1:1: error: no luck'; false", "no luck"),
        ("say", "true", "installs nothing"),
        ("clang", "touch $LAB_PREFIX/other", "does not install bin/clang"),
    ],
)
def test_a_tool_that_does_not_build_is_never_the_projects_failure(lab, name, script, cause):
    lab.recipe(script, name="tool.toml")
    run = lab.json("run", lab.recipe("true", f"toolchain.{name}.recipe = 'tool.toml'"), status=125)
    assert (run["status"], run["steps"]) == ("error", [])
    assert cause in run["reason"]


@pytest.mark.container
def test_a_cycle_is_refused(lab):
    lab.recipe("true", "toolchain.b.recipe = 'b.toml'", "a.toml")
    lab.recipe("true", "toolchain.a.recipe = './a'", "b.toml")
    assert "b -> a -> b" in lab("run", "a.toml", status=2).stderr


@pytest.mark.container
def test_a_recipe_outside_the_folder_is_refused(lab):
    lab.recipe("true", name="tool.toml")
    recipe = lab.recipe("true", "toolchain.say.recipe = '../tool.toml'", "inner/recipe.toml")
    assert "outside its own folder" in lab("run", recipe, status=2).stderr


@pytest.mark.slow
def test_a_tool_that_needs_a_newer_glibc_than_the_images_says_so(lab, debian):
    script = """
        mkdir $LAB_PREFIX/bin
        echo 'int main(int, char **v) { return strtol(v[0], 0, 0); }' > a.cpp
        g++ -include cstdlib a.cpp -o $LAB_PREFIX/bin/new
    """
    lab.recipe(script, "toolchain.gcc = { version = '13', sysroot = '2.39' }", "tool.toml")
    said = lab(
        "run", lab.recipe("new", "toolchain.new.recipe = 'tool.toml'"), "--set", f"rootfs={debian}", status=125
    )
    assert "It needs glibc 2.38, and the base image has glibc 2.36." in said.stdout


@pytest.mark.container
def test_a_built_tool_that_cannot_load_is_never_the_projects_failure(lab):
    script = """
        mkdir $LAB_PREFIX/bin; touch $LAB_PREFIX/bin/a-script
        echo 'int left(void) { return 0; }' | cc -xc - -shared -o libleft.so
        echo 'int left(void); int main() { return left(); }' | cc -xc - -L. -lleft -o $LAB_PREFIX/bin/needy
    """
    lab.recipe(script, "toolchain.gcc = '11.4'", "tool.toml")
    said = lab("run", lab.recipe("needy", "toolchain.needy.recipe = 'tool.toml'"), status=125).stdout
    assert "libleft.so => not found" in said
