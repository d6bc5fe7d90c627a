"""The shape of the source: its imports, its value classes, and a command line that only calls the API."""

import graphlib
import re

import grimp
import pytest

from labs import Lab
from labs.cli.help import COMMANDS
from support import CHECKOUT


@pytest.fixture(scope="module")
def imports():
    graph = grimp.build_graph("labs", cache_dir=None)
    return {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}


def test_no_files_import_each_other_even_for_types(imports):
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(imports) > 100


def test_the_command_line_calls_only_the_api(imports):
    """`model` has the errors and the plain data that results are made of."""
    used = {
        name.split(".")[1]
        for module in imports
        if module.startswith("labs.cli")
        for name in imports[module] - {"labs"}
    }
    assert used <= {"api", "cli", "model", "version"}


def test_structs_are_the_one_kind_of_value_class():
    other_kinds = re.compile(
        r"^\s*(from|import) (dataclasses|attrs?|pydantic)\b|\b(NamedTuple|namedtuple)\b", re.M
    )
    files = (CHECKOUT / "labs").rglob("*.py")
    assert [path.name for path in files if other_kinds.search(path.read_text(encoding="utf-8"))] == []


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_is_a_documented_method(command):
    assert getattr(Lab, command).__doc__
