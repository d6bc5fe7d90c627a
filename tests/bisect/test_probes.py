from types import SimpleNamespace

import pytest

from labs.jobs.job import RunOptions
from labs.jobs.loading import load_job, with_overrides
from labs.runner.run import run
from labs.store.context import Context
from labs.store.home import Store
from labs.store.objects import has_object, hash_file
from labs.trials import lookahead
from labs.trials.probes import Policy, Prober, flakiness
from support.cli import wait_for

pytestmark = pytest.mark.container


@pytest.fixture
def warm(warm_home):
    store = Store(warm_home)
    yield Context(store=store)
    store.close()


def test_a_flaky_failure_is_found_by_repeating_and_remembered(warm, lab, unique):
    job, made = load_job(str(lab.recipe("[ $TRY != 3 ]", unique))), []

    def third_time_unlucky(job, options):
        made.append(run(warm, with_overrides(job, [f"env.TRY={len(made) + 1}"]), options))
        return made[-1]

    def probe(repeat):
        prober = Prober(warm, SimpleNamespace(run=third_time_unlucky, workers=1), Policy(repeat))
        return prober.probe("it", lambda: job, RunOptions(), None)

    assert probe(2).outcome == "good"
    found = probe(10)
    assert (found.outcome, found.runs, found.flaky, len(made)) == ("bad", 3, True, 3)
    assert "both passed and failed at it" in flakiness([found], 10, str)[0]
    assert (probe(1).outcome, len(made)) == ("bad", 3)


def test_the_next_candidates_are_fetched_once_a_probe_builds(warm, lab, unique, monkeypatch):
    monkeypatch.setattr(lookahead, "_PATIENCE_SECONDS", 0)
    job = load_job(str(lab.recipe("true")))
    content = hash_file(lab.write("next/file", unique))
    ahead = lookahead.Lookahead(warm, lambda name: with_overrides(job, source=lab.folder / name), RunOptions())
    ahead.expect(["now"], ["next", "cannot be fetched"])
    assert not has_object(warm.store, content)
    ahead.step_started("main")
    wait_for(lambda: has_object(warm.store, content), 600)
    ahead.close()


@pytest.mark.parametrize("is_certain", [True, False])
def test_only_what_is_sure_to_be_needed_is_fetched_beside_a_download(warm, lab, unique, monkeypatch, is_certain):
    monkeypatch.setattr(lookahead, "_PATIENCE_SECONDS", 0)
    job = load_job(str(lab.recipe("true")))
    content = hash_file(lab.write("next/file", f"{unique} {is_certain}"))
    ahead = lookahead.Lookahead(warm, lambda name: with_overrides(job, source=lab.folder / name), RunOptions())
    ahead.expect([], ["next"], is_certain=is_certain)
    ahead.download("the probe's own package", 1, 2)
    for thread in ahead._threads:
        thread.join()
    assert has_object(warm.store, content) == is_certain
