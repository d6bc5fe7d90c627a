import pytest

from labs.experiments.bisect.axis import Ends
from labs.experiments.bisect.choice import choose_axis
from labs.jobs.job import RunOptions
from labs.jobs.loading import load_job
from support.git import Repo

ENDS = ["--good", "a", "--bad", "b"]


@pytest.mark.parametrize(
    ("head", "words", "message"),
    [
        ("", ["--versions", "9,10"], "need an AXIS"),
        ("", ["env.N", *ENDS], "--versions A,B,C"),
        ("", ["env.N", "--versions", "a,c", *ENDS], "'b' is not among the values"),
        ("", ["env.N", "--versions", "a"], "are the same"),
        ("", ["gcc", "--first-parent", *ENDS], "--first-parent is for"),
        ("", ["source", *ENDS], "has no [source]"),
        ("[source]\npath = '.'", ["source", *ENDS], "outside git"),
        (f"[source]\nurl = 'a.tar'\nsha256 = '{'0' * 64}'", ["source", *ENDS], "an archive, which has no commits"),
        ("[source]\npath = '.'", ["deps/lib", *ENDS], "no submodule 'deps/lib'"),
    ],
)
def test_a_wrong_command_line_is_refused_with_its_cause(cold_lab, head, words, message):
    cold_lab.recipe("true", head)
    assert message in cold_lab("bisect", "recipe.toml", *words, status=2).stderr


def test_ends_must_be_related_commits(cold_lab):
    repo = Repo(cold_lab.folder)
    cold_lab.recipe("true", "[source]\npath = '.'")
    repo.commit()
    repo("checkout", "--orphan", "apart")
    repo.commit(message="apart")
    words = ["bisect", "recipe.toml", "source", "--good", "main", "--bad"]
    assert "no history in common" in cold_lab(*words, "apart", status=2).stderr
    assert "has no revision 'aprat'" in cold_lab(*words, "aprat", status=2).stderr


def test_a_bare_word_is_a_tag_of_the_recipes_image(ctx, cold_lab):
    recipe = cold_lab.recipe("true", "[container]\nimage = 'localhost:5000/base:1'")
    axis = choose_axis(ctx, load_job(str(recipe)), RunOptions(), "image", Ends(), ["1", "2", "other:3"])
    images = [axis.job_at(value).recipe.container.image for value in axis.values]
    assert images == ["localhost:5000/base:1", "localhost:5000/base:2", "other:3"]
