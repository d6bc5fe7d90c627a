import pytest

from labs.model.errors import UsageError
from labs.model.keys import full_key
from labs.model.recipe import Container
from labs.model.recipe_file import build_recipe, parse_toml, recipe_meaning

STEP = '[[step]]\nrun = "make"\n'


def recipe(text, *sets):
    return build_recipe(parse_toml(text, "recipe"), "recipe", sets=sets)


@pytest.mark.parametrize("key", Container.__struct_fields__)
def test_each_key_of_the_container_has_a_short_form(key):
    assert full_key(key) == f"container.{key}"


def test_set_follows_the_type_of_the_key():
    container = recipe(STEP, "ccache=true", "apt_components=contrib,non-free").container
    assert (container.ccache, container.apt_components) == (True, ("contrib", "non-free"))


def test_an_option_reaches_the_tools_that_have_it():
    tools = recipe(f'[toolchain]\ngcc = "11"\nclang = "18"\ncmake = "3"\n{STEP}', "sysroot=2.34").tools
    assert [(spec.version, spec.sysroot) for spec in tools.values()] == [
        ("11", "2.34"),
        ("18", "2.34"),
        ("3", None),
    ]
    with pytest.raises(UsageError, match="an option of gcc or clang"):
        recipe(STEP, "sysroot=2.34")


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ('[container]\nos = "linux"', ""),
        ("[collect]", ""),
        ("[collect]\nartifacts = []", "format = 1"),
        ('shell = "bash"\ngpu = false', ""),
        ('timeout = "60s"', 'timeout = "1m"'),
        ('[container]\nmemory = "1G"', '[container]\nmemory = "1024M"'),
        ('[toolchain]\ngcc = "11"', '[toolchain]\ngcc = { version = "11" }\ncompiler = "gcc"'),
    ],
)
def test_recipes_that_mean_the_same_have_one_digest(one, other):
    texts = [f"{text}\n{STEP}" if text.startswith("format") else f"{STEP}{text}" for text in (one, other)]
    assert recipe_meaning(recipe(texts[0])) == recipe_meaning(recipe(texts[1]))


@pytest.mark.parametrize(
    "change",
    ["gcc=12", "compiler=clang", "memory=1G", "step.make.timeout=1m", "env.A=b", "expect.error=x", "ccache=true"],
)
def test_recipes_that_run_differently_do_not(change):
    text = f'[toolchain]\ngcc = "11"\nclang = "18"\n{STEP}name = "make"'
    assert recipe_meaning(recipe(text, change)) != recipe_meaning(recipe(text))
