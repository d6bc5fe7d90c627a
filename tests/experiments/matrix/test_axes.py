from pathlib import Path

import pytest

from labs.experiments.matrix import cells
from labs.experiments.matrix.cells import plan_matrix
from labs.jobs.loading import load_job
from labs.model.errors import UsageError

STEP = "\n[[step]]\nname = 'main'\nrun = 'true'\n"
REVISIONS = "source = { git = 'repo', rev = 'main' }\nmatrix.source.rev = ['a', 'b']"
GRID = "[matrix]\ngcc = [9, 13]\ncmake = [3.20, 3.29]\n"


@pytest.fixture
def plan(ctx, tmp_path):
    def make(text, *arguments, variant="", **options):
        (tmp_path / "r.toml").write_text(text + STEP)
        return plan_matrix(ctx, load_job(f"{tmp_path}/r.toml{variant}"), arguments, **options)

    return make


def labels(matrix):
    return [matrix.label(cell) for cell in matrix.cells]


def recipes(matrix):
    return [cell.job.recipe for cell in matrix.cells]


def test_bare_numbers_keep_their_zeros(plan):
    assert [list(recipe.toolchain.values()) for recipe in recipes(plan(GRID))] == [
        [gcc, cmake] for gcc in ("9", "13") for cmake in ("3.20", "3.29")
    ]


@pytest.mark.parametrize("axis", ["env.F = ['-a,b', '']", "'env.F' = ['-a,b', '']", "env = { F = ['-a,b', ''] }"])
def test_dotted_keys(plan, axis):
    assert [recipe.env["F"] for recipe in recipes(plan(f"[matrix]\n{axis}"))] == ["-a,b", ""]


def test_lists_and_booleans_as_values(plan):
    matrix = plan("source.path = '.'\n[matrix]\nsource.patches = [[], ['a,b', 'c']]\nninja = [false]")
    assert [(recipe.source.patches, recipe.toolchain) for recipe in recipes(matrix)] == [
        ((), {}),
        (("a,b", "c"), {}),
    ]
    assert [recipe.steps[0].gpu for recipe in recipes(plan("matrix.step.main.gpu = [true, false]"))] == [
        True,
        False,
    ]


def test_the_command_line_replaces_the_axes_and_set_pins_one(plan):
    assert labels(plan(GRID, "gcc=11,12", "toolchain.gcc=12,14")) == ["gcc=11", "gcc=12", "gcc=14"]
    assert labels(plan("", 'env.F=["-Wl,-x", "all"]')) == ["env.F=-Wl,-x", "env.F=all"]
    pinned = plan(GRID, sets=["gcc=11"])
    assert labels(pinned) == ["cmake=3.20", "cmake=3.29"]
    assert {recipe.toolchain["gcc"] for recipe in recipes(pinned)} == {"11"}


def test_set_and_an_axis_may_complete_each_other(plan):
    sources = [
        r.source for r in recipes(plan("", "source.rev=a,b", sets=["source.git=https://example.invalid/r"]))
    ]
    assert [source.rev for source in sources] == ["a", "b"]


def test_exclusions(plan):
    text = GRID + "exclude = [{ gcc = 9, cmake = 3.29 }]"
    assert labels(plan(text, exclude=["cmake=3.20,gcc=13"])) == ["gcc=9 cmake=3.20", "gcc=13 cmake=3.29"]
    assert labels(plan(text, "gcc=9")) == ["gcc=9"]
    assert labels(plan("", "gcc=1.5,9.3,10,11", exclude=["gcc=1,9"])) == ["gcc=10", "gcc=11"]


def test_all_is_every_exact_version_with_its_companions_held(plan, monkeypatch):
    monkeypatch.setattr(cells, "tool_versions", lambda *_: ["9.0", "14.0", "14.0.6", "20.1"])
    found = [recipe.tools["clang"] for recipe in recipes(plan("", "clang=all", exclude=["clang=9"]))]
    assert [(spec.version, spec.stdlib) for spec in found] == [
        ("==14.0", "11"),
        ("==14.0.6", "11"),
        ("==20.1", "11"),
    ]
    assert plan("", "clang=all", sets=["clang.stdlib=13"]).held == ()


def test_a_compiler_that_an_axis_adds_is_the_one_used(plan):
    assert [recipe.compiler for recipe in recipes(plan("toolchain.gcc = '11'", "clang=18,"))] == ["clang", "gcc"]
    assert recipes(plan("toolchain.gcc = '11'", "clang=18", sets=["compiler=gcc"]))[0].compiler == "gcc"
    both = plan("toolchain.gcc = '11'\nmatrix = { compiler = ['gcc', 'clang'], clang = [18] }")
    assert [recipe.compiler for recipe in recipes(both)] == ["gcc", "clang"]


def test_variants_as_an_axis_and_with_a_matrix_of_their_own(plan):
    text = GRID + "[variant.new]\nenv.V = '1'\nmatrix.gcc = [14]\n[variant.none]\nmatrix = false"
    found = [(cell.job.name, cell.job.recipe.env) for cell in plan(text, "variant=all", variant=":new").cells]
    assert found == [("r", {}), ("r:new", {"V": "1"}), ("r:none", {})]
    assert labels(plan(text, variant=":new")) == ["gcc=14 cmake=3.20", "gcc=14 cmake=3.29"]
    with pytest.raises(UsageError, match="no axis"):
        plan(text, variant=":none")


def test_a_recipe_s_axis_gets_no_path_outside_its_folder(ctx, plan, tmp_path_factory):
    outside = tmp_path_factory.mktemp("private")
    (own,) = plan(f"matrix.source.path = ['{outside}']").cells
    with pytest.raises(UsageError):
        own.job.access(ctx).path(own.job.recipe.source.path)
    (asked,) = plan("", f"source.path={outside}").cells
    assert asked.job.access(ctx).path(asked.job.recipe.source.path) == outside


def test_only_the_recipe_s_own_cells_write_its_lock(plan):
    assert all(cell.job.lock_path for cell in plan(GRID).cells)
    assert not any(cell.job.lock_path for cell in (*plan(GRID, "gcc=9").cells, *plan(GRID, sets=["gcc=9"]).cells))


def test_a_wrong_value_spoils_only_its_cell(plan):
    good, bad = plan("", "memory=1G,lots").cells
    assert good.job and not bad.job and "not a size" in bad.problem


@pytest.mark.parametrize(
    ("text", "arguments", "options", "message"),
    [
        ("", [], {}, "no axis"),
        ("", ["gcc"], {}, "not an axis"),
        ("", ["source.revv=1,2"], {}, "Did you mean 'rev'"),
        ("", ["variant=fixed"], {}, "no variant 'fixed'"),
        ("matrix = 3", [], {}, "as a table"),
        ("matrix.gcc = []", [], {}, "no values"),
        ("matrix.include = [{ gcc = 9 }]", [], {}, "make each set a variant"),
        (GRID + "exclude = ['gcc=9']", [], {}, "list of tables"),
        (GRID + "exclude = [{ gc = 9 }]", [], {}, "Did you mean 'gcc'"),
        (GRID, [], {"exclude": ["gcc=7"]}, "matches no"),
        (GRID, [], {"exclude": ["gcc=9,13"]}, "leave no"),
        (GRID, ["gcc=9"], {"sets": ["gcc=11"]}, "both an axis"),
        (REVISIONS, [], {"source": Path()}, "undoes an axis"),
        (REVISIONS, [], {"sets": ["source.path=."]}, "undoes an axis"),
        ("", [f"env.V{number}=a,b" for number in range(40)], {}, "limit is 1000"),
    ],
)
def test_refusals(plan, text, arguments, options, message):
    with pytest.raises(UsageError, match=message):
        plan(text, *arguments, **options)


@pytest.mark.parametrize(
    "axes", [["gcc=13,15", "clang=18"], ["compiler=gcc-13,GCC 15,clang@18"], ["compiler=gcc13,gcc=15,clang=18"]]
)
@pytest.mark.parametrize("head", ["", "toolchain.gcc = '11'", "toolchain.clang = '17'"])
def test_several_compilers_are_one_axis(plan, head, axes):
    matrix = plan(head, *axes)
    used = [(recipe.compiler, recipe.tools[recipe.compiler].version) for recipe in recipes(matrix)]
    assert used == [("gcc", "13"), ("gcc", "15"), ("clang", "18")]
    assert [matrix.swept_tools(cell) for cell in matrix.cells] == [["gcc"], ["gcc"], ["clang"]]


def test_an_exclusion_can_name_one_of_the_joined_compilers(plan):
    matrix = plan("[matrix]\ngcc = [13, 15]\nclang = [18]\nenv.A = [1, 2]\nexclude = [{ gcc = 13, env.A = 2 }]")
    assert [cell.values for cell in matrix.cells][:2] == [("gcc-13", "1"), ("gcc-15", "1")]
    assert len(matrix.cells) == 5
