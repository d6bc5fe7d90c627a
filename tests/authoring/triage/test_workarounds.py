"""A way round names the flag that helped."""

import pytest

from labs.authoring.search.tries import Tries
from labs.authoring.triage.workarounds import with_flags
from labs.jobs.job import RunOptions
from support.triage import MAKEFILE, project

pytestmark = pytest.mark.container

RECIPE = """[source]
path = "ring"
[toolchain]
gcc = "13.4"
[[step]]
name = "test"
run = "make && ./ring"
[expect]
error = "is_right"
"""
SOURCE = """#include <assert.h>
#include <limits.h>
static int grows(int n) { int next = n + 1; return next > n; }
int main(int count, char **words) { int four = 4, is_right = CHECK; assert(is_right); }
"""
OVERFLOWS = "!grows(INT_MAX - 1 + count)"


@pytest.mark.parametrize(
    ("default", "check", "flags"),
    [
        ("CFLAGS ?= -O2", "!__builtin_constant_p(four)", "-O0"),
        ("CFLAGS ?= -O2", OVERFLOWS, "-O2 -fwrapv"),
        ("CFLAGS += -O2", OVERFLOWS, "-fwrapv"),
    ],
)
def test_a_flag_does_not_count_for_replacing_the_projects_optimisation(lab, warm, unique, default, check, flags):
    project(
        lab, {"Makefile": f"{default}\n{MAKEFILE}", "ring.c": SOURCE.replace("CHECK", check), "README": unique}
    )
    tries = Tries(warm, lab.folder / "recipe.toml", RunOptions(), resumes=True)
    job = tries.job(RECIPE)
    found = with_flags(warm, job, tries.plain_run(job), tries.options, {}, ())
    assert found.set == (f"env.CFLAGS={flags}", f"env.CXXFLAGS={flags}")
