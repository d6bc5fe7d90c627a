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


@pytest.mark.parametrize(
    ("files", "env", "error", "expected"),
    [
        (
            {"Makefile": "ring.o: ring.cc\n", "ring.cc": "#include <string>\nvoid drain(uint8_t *slots);\n"},
            "",
            "declared void",
            "env.CXXFLAGS=-include cstdint",
        ),
        (
            {
                "Makefile": "ring:\n\t$(CC) $(CFLAGS) $(LDFLAGS) ring.c slots.c\n",
                "ring.c": "extern long slots;\nint main(void) { return slots; }\n",
                "slots.c": "char slots;\n",
            },
            "LDFLAGS = '-flto -Werror=lto-type-mismatch'",
            "does not match original declaration",
            "env.LDFLAGS=-flto -Werror=lto-type-mismatch -Wno-error=lto-type-mismatch",
        ),
    ],
)
def test_the_flag_that_the_errors_point_to_goes_where_it_counts(lab, warm, unique, files, env, error, expected):
    project(lab, {**files, "README": unique})
    tries = Tries(warm, lab.folder / "recipe.toml", RunOptions(), resumes=True)
    job = tries.job(RECIPE.replace(" && ./ring", "").replace("is_right", error) + f"[env]\n{env}\n")
    assert expected in with_flags(warm, job, tries.plain_run(job), tries.options, {}, ()).set
