"""Adding to a recipe's text."""

import re

import pytest
import tomli
from hypothesis import given
from hypothesis import strategies as st

from labs.authoring.editing import APT, Change, with_changes
from labs.authoring.toml_writer import TomlWriter

STEP = '[[step]]\nname = "build"  # first\nrun = "make"\n'
SSL = Change(APT, "libssl-dev", "for openssl/ssl.h")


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
    edited = with_changes(text, [SSL, Change(APT, "bison", "for yacc"), SSL])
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


def test_a_tool_keeps_its_other_options():
    text = f'[toolchain]\ngcc = "11"  # mine\ncmake = 3.20\n\n{STEP}'
    changes = [Change("toolchain.gcc", "gfortran", "why", "components"), Change("toolchain.ninja", "*", "why")]
    edited = with_changes(text, changes)
    assert (
        'gcc = {version = "11", components = ["gfortran"]}  # mine; why\ncmake = 3.20\nninja = "*"  # why'
        in edited
    )
    edited = with_changes(edited, [Change("toolchain.gcc", "14", "newer"), Change("toolchain.ninja", None)])
    assert tomli.loads(edited)["toolchain"] == {"gcc": {"version": "14", "components": ["gfortran"]}, "cmake": 3.2}
    assert "mine" not in edited


def test_flags_add_up_and_other_values_are_replaced():
    values = [("CFLAGS", "-O2"), ("CC", "gcc"), ("CFLAGS", "-g"), ("CC", "clang")]
    edited = with_changes(STEP, [Change(f"env.{name}", value) for name, value in values])
    assert tomli.loads(edited)["env"] == {"CFLAGS": "-O2 -g", "CC": "clang"}


def test_a_variant_with_packages_of_its_own_gets_the_addition():
    text = f'[container]\ndistro = "debian:12"\napt = ["a"]\n{STEP}[variant.other]\ncontainer.apt = ["b"]\n'
    edited = tomli.loads(with_changes(text, [SSL], "other"))
    assert edited["variant"]["other"]["container"]["apt"] == ["b", "libssl-dev"]
    assert edited["container"]["apt"] == ["a"]


@given(st.text(), st.text())
def test_the_writer_keeps_any_text_as_text(script, why):
    toml = TomlWriter()
    toml.script("run", script, why)
    toml.items("apt", {script: why})
    assert tomli.loads(toml.text()) == {"run": script, "apt": [script]}
