import pytest

from labs.authoring.watching import Watch, looked_for
from labs.jobs.job import Job, RunOptions
from labs.model.recipe import Recipe, Step, ToolSpec
from labs.runner.run import run


@pytest.mark.container
def test_the_files_that_a_failed_step_did_not_find_are_recorded(warm):
    seen, step = [], Step(name="build", run="test -e /usr/include/absent.h")
    job = Job(name="looking", recipe=Recipe(toolchain={"gcc": ToolSpec(version="11.4")}, steps=(step,)))
    snapshot = run(warm, job, RunOptions(extensions=(Watch(inspect=lambda tree: seen.extend(looked_for(tree))),)))
    assert snapshot.status == "failed"
    assert "/usr/include/absent.h" in seen
    assert not any(program.runs for program in snapshot.programs)  # building the library is none of the step's
