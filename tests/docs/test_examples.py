"""The README's and the tutorial's examples, run as they are written."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from labs.inputs.archive import debian_urls
from labs.inputs.download import fetch
from support import CHECKOUT
from support.needs import need

pytestmark = pytest.mark.container

RUN_ID = r"\b[0-9a-f]{12}\b"


def blocks(page, language):
    tokens = MarkdownIt().parse((CHECKOUT / page).read_text(encoding="utf-8"))
    return [token.content for token in tokens if token.type == "fence" and token.info == language]


def pattern_of(shown):
    """A line of dots stands for any lines. Ids, hashes, times and memory differ from run to run."""
    lines = []
    for line in shown.splitlines():
        text = re.sub(RUN_ID, "([0-9a-f]{12})", re.escape(line))
        text = re.sub(r"\d+\\\.\d\\ s(,\\ \d+\\ MiB)?", lambda _: r"\d[\w. ]+(?:, \d+ \w+)?", text)
        lines.append(r"(?:.*\n)*?" if line == "..." else f"{text}\n")
    return "".join(lines)


def follow(lab, *consoles):
    """Later commands get the real ids of the runs that the earlier ones name."""
    examples = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", "".join(consoles), re.MULTILINE)
    path = os.pathsep.join((str(Path(sys.executable).parent), os.environ["PATH"]))
    env, ids = {**os.environ, "PATH": path, "LAB_HOME": str(lab.home)}, {}
    assert examples
    for command, shown in examples:
        script = re.sub(RUN_ID, lambda found: ids[found[0]], command)
        done = subprocess.run(
            ["bash", "-c", f"exec 2>&1; {script}"], cwd=lab.folder, env=env, stdout=subprocess.PIPE, text=True
        )
        found = re.fullmatch(pattern_of(shown), done.stdout)
        assert found and done.returncode == 0, f"$ {command}\n{done.stdout}"
        ids.update(zip(re.findall(RUN_ID, shown), found.groups(), strict=True))


def test_the_walk_from_a_report_to_its_cause(lab):
    need("patch")
    need("g++")
    shutil.copytree(CHECKOUT / "docs/example", lab.folder, dirs_exist_ok=True)
    follow(lab, *blocks("docs/tutorial.md", "console"))


def test_the_readmes_triage_is_the_tutorials():
    assert blocks("README.md", "console")[0] == blocks("docs/tutorial.md", "console")[0]


def test_the_readmes_first_command_prints_what_it_shows(lab):
    (lab.folder / "lab.py").symlink_to(CHECKOUT / "lab.py")
    follow(lab, blocks("README.md", "console")[1])


@pytest.mark.slow
def test_the_readmes_own_project_prints_what_it_shows(lab, ctx):
    name = "librabbitmq_0.11.0.orig.tar.gz"
    sha256 = "437d45e0e35c18cf3e59bcfe5dfe37566547eb121e69fca64b98f5d2c1c2d424"
    archive = fetch(ctx, sha256, name, lambda: debian_urls(ctx, name))
    subprocess.run(["tar", "-xf", archive, "--strip-components=1", "--no-same-owner"], cwd=lab.folder, check=True)
    follow(lab, blocks("README.md", "console")[2])


def test_the_readmes_recipe_and_table_of_commands(lab):
    shutil.copytree(CHECKOUT / "docs/example/median", lab.folder, dirs_exist_ok=True)
    shutil.copy(CHECKOUT / "docs/example/report.txt", lab.folder / "build.log")
    lab.write("lab.toml", *blocks("README.md", "toml"))
    runs = {
        "GOOD": lab.json("run", "lab.toml")["id"],
        "BAD": lab.json("run", "lab.toml", "--set", "gcc=14", status=1)["id"],
    }
    rows = [line for line in (CHECKOUT / "README.md").read_text(encoding="utf-8").splitlines() if line[:1] == "|"]
    statuses = {
        command: lab(*(runs.get(word, word) for word in shlex.split(command)), status=None).returncode
        for command in re.findall(r"`lab ([^`]+)`", "\n".join(rows))
    }
    assert statuses == {
        "run lab.toml --set gcc=14": 1,
        "bisect lab.toml gcc --good 11 --bad 14": 0,
        "matrix lab.toml gcc=11,13,14": 1,
        "diff GOOD BAD": 1,
        "why GOOD BAD": 0,
        "explain build.log": 0,
        "share BAD -o bug.lab": 0,
        "run bug.lab": 0,
        "run zfp-cuda-win": 2,  # it asks for the licences
        "run zfp-cuda-win:stand-in": 0,
    }
