"""Inputs that a lock lacks."""

import subprocess

import pytest


@pytest.mark.container
def test_a_run_says_what_its_lock_lacked(lab):
    script = "git init -q -b main project && git -C project commit -q --allow-empty -m first"
    subprocess.run(script, shell=True, cwd=lab.folder, check=True)
    assert "Not in the lock" not in lab("run", lab.recipe("true")).stderr
    recipe = lab.recipe("true", "[source]\ngit = 'project'\nrev = 'main'")
    assert "Not in the lock, so resolved now: git project main" in lab("run", recipe).stderr
    assert "Not in the lock" not in lab("run", recipe).stderr
