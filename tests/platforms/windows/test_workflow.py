import re
import subprocess

import pytest

from labs.inputs.conda import host_program
from support import CHECKOUT

WORKFLOW = CHECKOUT / ".github/workflows/windows.yml"
UNDER_WINE = WORKFLOW.with_name("wine.yml")


def test_docker_is_started_before_lab_needs_it():
    text = WORKFLOW.read_text()
    assert text.index("Start-Service docker") < text.index("docker info") < text.index("run: lab")


def test_no_workflow_has_an_action_that_runs_on_node_20(cold_lab):
    first_on_node_24 = {"checkout": 5, "setup-python": 6, "cache": 5, "upload-artifact": 6}
    for text in (WORKFLOW.read_text(), UNDER_WINE.read_text(), cold_lab("export", "github", "zfp").stdout):
        used = re.findall(r"uses: actions/([\w-]+)\S*@v(\d+)", text)
        assert len(used) == text.count("uses:")
        assert all(int(major) >= first_on_node_24[name] for name, major in used)


@pytest.mark.container
def test_the_workflow_is_clean_under_actionlint(warm_ctx):
    program = host_program(warm_ctx, "actionlint", "actionlint")
    done = subprocess.run([program, WORKFLOW, UNDER_WINE], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (0, "")
