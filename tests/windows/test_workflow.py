import subprocess
from pathlib import Path

import pytest

from labs.inputs.conda import host_program

WORKFLOW = Path(__file__).parents[2] / ".github/workflows/windows.yml"


def test_docker_is_started_before_lab_needs_it():
    text = WORKFLOW.read_text()
    assert text.index("Start-Service docker") < text.index("docker info") < text.index("run: lab")


@pytest.mark.container
def test_the_workflow_is_clean_under_actionlint(warm_ctx):
    program = host_program(warm_ctx, "actionlint", "actionlint")
    done = subprocess.run([program, WORKFLOW], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (0, "")
