import pytest

from labs.jobs.job import RunOptions
from labs.jobs.loading import load_job, with_overrides
from labs.store.objects import has_object, hash_file
from labs.trials import lookahead
from support.cli import wait_for

pytestmark = pytest.mark.container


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
