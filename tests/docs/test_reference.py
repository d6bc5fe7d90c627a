"""The manual names every option, recipe key, setting and `--json` key."""

import re

import pytest
import typer

from labs import Lab
from labs.cli.main import build_app
from labs.model import recipe, settings
from support import CHECKOUT

DOCS = CHECKOUT / "docs"
BUNDLE = DOCS.parent / "tests/sharing/format-1.lab"


def code_words(text):
    return set(re.findall(r"[\w-]+", " ".join(re.findall(r"```.*?```|`[^`]+`", text, re.DOTALL))))


def read(pattern):
    return "\n".join(page.read_text(encoding="utf-8") for page in DOCS.glob(pattern))


def test_commands_and_options():
    commands, known = typer.main.get_command(build_app("")).commands, code_words(read("**/*.md"))
    assert commands.keys() <= code_words(read("reference/commands.md"))
    options = [param.opts for command in commands.values() for param in command.params]
    assert [names for names in options if names[0][0] == "-" and known.isdisjoint(names)] == []


@pytest.mark.parametrize(("module", "pages"), [(recipe, "**/*.md"), (settings, "reference/settings.md")])
def test_keys(module, pages):
    tables = [table for table in vars(module).values() if recipe.Table in getattr(table, "__mro__", ())]
    keys = {key for table in tables for key in table.__struct_encode_fields__}
    assert keys - code_words(read(pages)) <= {"origins"}  # which lab derives from the order of a source's keys


def test_json_keys(tmp_path):
    sections, lab = dict(re.findall(r"(?ms)^## `(\w+)`(.*?)(?=^## |\Z)", read("reference/json.md"))), Lab(tmp_path)
    results = {"run": lab.show(BUNDLE), "diff": lab.diff(BUNDLE, BUNDLE), "explain": lab.explain(BUNDLE)}
    results |= {"runs": lab.runs(), "recipes": lab.recipes(), "gc": lab.gc()}
    for command, result in results.items():
        assert result.to_json().keys() - code_words(sections[command]) == set(), command
