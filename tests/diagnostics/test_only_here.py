"""No package but diagnostics holds the wording of a build's log."""

import ast
import re
from pathlib import Path

import labs

ROOT = Path(labs.__file__).parent
# A draft reads a report's prose and pasted commands, which are not a log.
EXEMPT = ("diagnostics/", "authoring/draft/")
LOG_WORDING = re.compile(
    r"No such file|file not found|command not found|undefined (?:reference|symbol:)|.undeclared|not declared"
    r"|multiple definition|internal compiler error|fatal error|(?<![a-z] )\berror: |\[Ee\]rror"
    r"|unrecognized command"
    r"|\\\*\\\*\\\*|Entering directory|CMake Error|Could NOT|Configuring incomplete|ninja: |configure: |FAILED:"
    r"|Segmentation fault|SEGFAULT|Sanitizer\b|tests passed|No tests were|resolve host|No module named|\\\[-W"
)


def log_patterns(source):
    """The strings with a log's wording, other than docstrings and the `signs` that a draft seeks in a report."""
    tree = ast.parse(source)
    exempt = {
        id(node.value)
        for node in ast.walk(tree)
        if isinstance(node, ast.Expr) or (isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "signs")
    }
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str | bytes) and id(node) not in exempt:
            text = node.value.decode("latin-1") if isinstance(node.value, bytes) else node.value
            if found := LOG_WORDING.search(text):
                yield node.lineno, found[0]


def test_a_pattern_is_found_and_a_docstring_is_not():
    assert list(log_patterns('"""On an undefined reference."""\nre.search(rb"CMake Error", log)')) == [
        (2, "CMake Error")
    ]


def test_log_patterns_stay_in_diagnostics():
    files = {path.relative_to(ROOT).as_posix(): path for path in ROOT.rglob("*.py")}
    found = [
        f"{name}:{line}: {words}"
        for name, path in files.items()
        if not name.startswith(EXEMPT)
        for line, words in log_patterns(path.read_text(encoding="utf-8"))
    ]
    assert found == [], "Read these into a typed value in labs/diagnostics."
