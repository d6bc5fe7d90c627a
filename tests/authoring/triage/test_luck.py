"""One lucky run of a flaky failure neither loses it nor counts as a way round it."""

import pytest

from labs.authoring.search.tries import Tries
from labs.authoring.triage.workarounds import is_no_luck
from labs.jobs.job import RunOptions

pytestmark = pytest.mark.container


@pytest.fixture
def tries(warm, tmp_path):
    return Tries(warm, tmp_path / "recipe.toml", RunOptions(), resumes=True)


def job_of(tries, unique, script):
    return tries.job(f"{unique}[[step]]\nname = 'test'\nrun = '{script}'\n")


def after_a_lucky_pass(tries, unique):
    job = job_of(tries, unique, "((RANDOM % 12 == 0))")
    while tries.plain_run(job).status != "passed":
        pass
    return job


def test_a_way_round_must_keep_passing(tries, unique):
    failing = job_of(tries, unique, "false")
    assert is_no_luck(tries.ctx, failing, job_of(tries, unique, "true"), tries.options)
    assert not is_no_luck(tries.ctx, failing, after_a_lucky_pass(tries, unique), tries.options)


def test_a_failure_that_was_seen_is_tried_again(tries, unique):
    assert tries.run_to_failure(after_a_lucky_pass(tries, unique)).status == "failed"
