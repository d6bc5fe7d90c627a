"""Inputs that a lock lacks, or that cannot be found again."""

import subprocess

import pytest


def repository(folder):
    """Gives its first commit, which no branch holds."""
    commit = "git commit -q --allow-empty"
    script = f"git init -q -b main . && {commit} -m a && git rev-parse HEAD && {commit} --amend -m b"
    folder.mkdir()
    return subprocess.run(
        script, shell=True, cwd=folder, check=True, capture_output=True, text=True
    ).stdout.strip()


@pytest.mark.container
def test_a_run_says_what_its_lock_lacked(lab):
    repository(lab.folder / "project")
    assert "Not in the lock" not in lab("run", lab.recipe("true")).stderr
    recipe = lab.recipe("true", "[source]\ngit = 'project'\nrev = 'main'")
    assert "Not in the lock, so resolved now: git project main" in lab("run", recipe).stderr
    assert "Not in the lock" not in lab("run", recipe).stderr


@pytest.mark.container
def test_a_short_commit_that_no_branch_holds_is_explained(lab):
    lost, url = repository(lab.folder / "project"), "https://git.example.invalid/project"
    lab.env = {
        "LAB_SETTINGS": str(lab.write("s.toml", f'[mirrors.urls]\n"{url}" = "file://{lab.folder}/project"'))
    }
    recipe = lab.recipe("true", f"[source]\ngit = '{url}'\nrev = '{lost[:12]}'")
    assert "in full" in lab("run", recipe, status=2).stderr
