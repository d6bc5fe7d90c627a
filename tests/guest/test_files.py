import subprocess

import pytest

from labs import guest
from support.needs import need


def files(suffix):
    return sorted(str(path.relative_to(guest.path("."))) for path in guest.path(".").rglob(f"*{suffix}"))


def complaints(program, *arguments):
    done = subprocess.run([need(program), *arguments], cwd=guest.path("."), capture_output=True, text=True)
    return done.returncode and done.stdout + done.stderr


@pytest.mark.parametrize("name", files(".sh"))
def test_shellcheck_finds_nothing(name):
    assert not complaints("shellcheck", "--external-sources", name)


@pytest.mark.parametrize("name", files(".c"))
def test_the_compiler_finds_nothing(name):
    assert not complaints("gcc", "-fsyntax-only", "-Wall", "-Wextra", "-Werror", name)


def test_variables_reach_a_script_as_plain_text(tmp_path):
    script = tmp_path / "echo.sh"
    script.write_text('#!/bin/sh\nprintf %s "$WORD"\n')
    text = guest.text(str(script), WORD="it's $(plain) `text`")
    assert text.startswith("#!/bin/sh\n")
    assert subprocess.check_output(["sh", "-c", text], text=True) == "it's $(plain) `text`"
