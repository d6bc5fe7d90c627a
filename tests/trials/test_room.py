"""Two searches share the machine only where that cannot change a verdict."""

import pytest
from msgspec.structs import replace

from labs.store import runs
from labs.trials.room import has_room_for_two

pytestmark = pytest.mark.container

REJECTED = "echo 'int main(void) { return lost; }' > ring.c && cc ring.c"


def failed(lab, warm, script, more=""):
    lab.write("recipe.toml", f"[toolchain]\ngcc = '13.4'\n[[step]]\nname = 'build'\nrun = \"{script}\"\n{more}")
    return runs.find_run(warm.store, lab.json("run", "recipe.toml", status=1)["id"])


def test_a_compile_error_leaves_room_unless_it_took_much_of_the_memory(lab, warm):
    run = failed(lab, warm, REJECTED)
    assert has_room_for_two(warm, run)
    large = replace(run.steps[0], peak_memory=int(run.host["memory"]) // 4)
    assert not has_room_for_two(warm, replace(run, steps=(large,)))
    unmeasured = replace(run.steps[0], peak_memory=None, seconds=60)
    assert not has_room_for_two(warm, replace(run, steps=(unmeasured,)))


@pytest.mark.parametrize(
    ("script", "more"),
    [("false", ""), ("echo '#include <made.h>' > ring.c && cc ring.c", ""), (REJECTED, "timeout = '1m'\n")],
)
def test_a_failure_that_load_may_change_leaves_none(lab, warm, script, more):
    assert not has_room_for_two(warm, failed(lab, warm, script, more))
