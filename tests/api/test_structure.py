"""The shape of the source: no import circle, and a command line that only calls the API."""

import graphlib

import grimp
import pytest

from labs import Lab
from labs.cli.main import COMMANDS


@pytest.fixture(scope="module")
def imports():
    graph = grimp.build_graph("labs", cache_dir=None)
    return {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}


def test_no_files_import_each_other_even_for_types(imports):
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(imports) > 100


def test_the_command_line_does_no_work_of_its_own(imports):
    used = {name.split(".")[1] for module in imports if module.startswith("labs.cli") for name in imports[module]}
    assert used <= {"api", "cli", "diagnostics", "model", "report", "store", "version"}


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_is_a_documented_method(command):
    assert getattr(Lab, command).__doc__
