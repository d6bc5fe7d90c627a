"""The shape of the source: no import circle, and a command line that only calls the API."""

import graphlib

import grimp
import pytest

from labs import Lab
from labs.cli.help import COMMANDS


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


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_is_a_documented_method(command):
    assert getattr(Lab, command).__doc__
