"""Adding to a recipe's text."""

import re

import pytest
import tomli
from hypothesis import given
from hypothesis import strategies as st

from labs.authoring.editing import with_additions
from labs.authoring.toml_writer import TomlWriter
from labs.dependencies.remedies import Addition

STEP = '[[step]]\nname = "build"  # first\nrun = "make"\n'
SSL = Addition("libssl-dev", "for openssl/ssl.h")


@pytest.mark.parametrize(
    ("head", "before"),
    [
        ("# mine\n", []),
        ('[container]  # mine\ndistro = "debian:13"\n\n', []),
        ('[container]\ndistro = "debian:13"\napt = []  # mine\n', []),
        ('[container]\ndistro = "debian:13"\napt = ["a", "b"]  # mine\nmemory = "1G"\n', ["a", "b"]),
        ('[container]\ndistro = "debian:13"\napt = [\n  "a"  # mine\n  # "b",\n]\n', ["a"]),
        ('container = { distro = "debian:13", apt = ["a"] }  # mine\n', ["a"]),
        ('container.distro = "debian:13"  # mine\n', []),
        ('container.distro = "debian:13"\ndescription = "x"\ncontainer.apt = ["a"]  # mine\n', ["a"]),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_package_is_added_and_all_else_stays(head, before, line_end):
    text = (head + STEP).replace("\n", line_end)
    edited = with_additions(text, [SSL, Addition("bison", "for yacc"), SSL])
    distro = "debian:13" if "distro" in head else "debian:12"
    container = {
        **tomli.loads(text).get("container", {}),
        "distro": distro,
        "apt": [*before, "libssl-dev", "bison"],
    }
    assert tomli.loads(edited) == {**tomli.loads(text), "container": container}
    assert all(comment in edited for comment in re.findall(r"#[^\r\n]*", text))
    assert set(re.findall(r"\r?\n", edited)) == {line_end}
    assert "{" in head or '"libssl-dev",  # for openssl/ssl.h' in edited


def test_tools_are_added_and_never_changed():
    text = f'[toolchain]\ngcc = "11"  # mine\ncmake = 3.20\n\n{STEP}'
    names = {"gfortran": "12", "cmake": "3", "ninja": "*"}
    edited = with_additions(text, [Addition(name, "why", "toolchain", version) for name, version in names.items()])
    assert (
        'gcc = {version = "11", components = ["gfortran"]}  # mine; why\ncmake = 3.20\nninja = "*"  # why'
        in edited
    )


def test_a_variant_with_packages_of_its_own_gets_the_addition():
    text = f'[container]\ndistro = "debian:12"\napt = ["a"]\n{STEP}[variant.other]\ncontainer.apt = ["b"]\n'
    edited = tomli.loads(with_additions(text, [SSL], "other"))
    assert edited["variant"]["other"]["container"]["apt"] == ["b", "libssl-dev"]
    assert edited["container"]["apt"] == ["a"]


@given(st.text(), st.text())
def test_the_writer_keeps_any_text_as_text(script, why):
    toml = TomlWriter()
    toml.script("run", script, why)
    toml.items("apt", {script: why})
    assert tomli.loads(toml.text()) == {"run": script, "apt": [script]}
