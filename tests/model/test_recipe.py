import jsonschema
import pytest
import tomli

from labs.model.errors import UsageError
from labs.model.recipe_file import build_recipe, parse_toml, read_text, recipe_data, recipe_toml, variants_of
from labs.model.schema import recipe_schema
from labs.store.bundled import bundled_recipes

HASH = "ab" * 32
STEP = '[[step]]\nname = "build"\nrun = "make"\n'
FULL = f"""
[source]
sha256 = "{HASH}"
pypi = "a==1"
debian = "a_1.orig.tar.gz"
patches = ["one.patch"]
[toolchain]
gcc = "11"
cuda = {{ version = "12.4", host = "gcc" }}
[env]
CFLAGS = "-O2"
[[step]]
name = "build"
run = "make"
timeout = "1m"
[[step]]
name = "test"
run = "make check"
[expect]
step = "build"
[variant.fixed]
source.patches = ["two.patch"]
expect = false
env.LDFLAGS = "-s"
toolchain.cuda = false
step = [{{ name = "build", run = "make all" }}, {{ name = "install", run = "make install" }}]
[variant.local]
source.path = "."
"""


def recipe(text, variant=None, sets=()):
    return build_recipe(parse_toml(text, "r.toml"), "r.toml", variant, sets)


def test_a_variant_merges_tables_and_steps_and_replaces_arrays():
    fixed = recipe(FULL, "fixed")
    assert fixed.source.patches == ("two.patch",)
    assert fixed.expect is None
    assert fixed.env == {"CFLAGS": "-O2", "LDFLAGS": "-s"}
    assert list(fixed.tools) == ["gcc"]
    assert [(s.name, s.run, s.timeout) for s in fixed.steps] == [
        ("build", "make all", "1m"),
        ("test", "make check", None),
        ("install", "make install", None),
    ]


def test_a_source_of_another_kind_replaces_the_old_one():
    source = recipe(FULL, "local").source
    assert (source.path, source.sha256, source.debian, source.patches) == (".", None, None, ("one.patch",))


@pytest.mark.parametrize(
    ("assignment", "read", "value"),
    [
        ("gcc=13", lambda r: r.tools["gcc"].version, "13"),
        ("toolchain.cmake=3.20", lambda r: r.tools["cmake"].version, "3.20"),
        ("cuda=12.6", lambda r: (r.tools["cuda"].version, r.tools["cuda"].host), ("12.6", "gcc")),
        ("cuda.host=clang", lambda r: (r.tools["cuda"].version, r.tools["cuda"].host), ("12.4", "clang")),
        ("clang=18", lambda r: (r.compiler, r.tools["gcc"].version), ("clang", "11")),
        ("cuda=", lambda r: list(r.tools), ["gcc"]),
        ("env.CFLAGS=-DA=[1],b", lambda r: r.env["CFLAGS"], "-DA=[1],b"),
        ("env.CFLAGS=", lambda r: r.env["CFLAGS"], ""),
        ("env.X=false", lambda r: r.env["X"], "false"),
        ("cpus=2", lambda r: r.container.cpus, 2),
        ("step.test.gpu=true", lambda r: r.steps[1].gpu, True),
        ("source.patches=a,b", lambda r: r.source.patches, ("a", "b")),
        ("source.patches=[]", lambda r: r.source.patches, ()),
        ("expect=false", lambda r: r.expect, None),
    ],
)
def test_set(assignment, read, value):
    assert read(recipe(FULL, sets=[assignment])) == value


def test_a_submodule_path_may_hold_dots():
    made = recipe(
        f'[source]\ngit = "u"\nrev = "a"\n{STEP}', sets=["source.submodules.x/lib.js=v1", "source.rev=007"]
    )
    assert (made.source.submodules, made.source.rev) == ({"x/lib.js": "v1"}, "007")


def test_origins_keep_their_order_through_plain_data():
    assert recipe(FULL).source.origins == ("pypi", "debian")
    assert build_recipe(recipe_data(recipe(FULL)), "again") == recipe(FULL)


def test_writing_a_recipe_out_keeps_its_compiler():
    made = recipe(f'[toolchain]\nclang = {{ version = "18", stdlib = "11" }}\ngcc = "11"\n{STEP}')
    again = recipe(recipe_toml(recipe_data(made)))
    assert (again.compiler, again.tools) == ("clang", made.tools)


def test_bare_numbers_mean_what_was_written():
    made = recipe(f"[toolchain]\ngcc = 11\ncmake = 3.20\n[env]\nJOBS = 4\n{STEP}")
    assert (made.tools["gcc"].version, made.tools["cmake"].version, made.env) == ("11", "3.20", {"JOBS": "4"})


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "has no steps"),
        ('[step]\nrun = "x"', "two brackets"),
        (f"[toolchian]\n{STEP}", "Did you mean 'toolchain'?"),
        (f'{STEP}timout = "1m"', "Did you mean 'timeout'?"),
        (f'{STEP}timeout = "20"', "not a duration"),
        (STEP + STEP, "two steps are named 'build'"),
        (f'{STEP}[expect]\nstep = "biuld"', "Did you mean 'build'?"),
        (f'{STEP}[expect]\nerror = " "', "not empty"),
        (f'[source]\npypi = "u==1"\n{STEP}', "needs its `sha256`"),
        (f'[source]\ngit = "u"\n{STEP}', "needs a `rev`"),
        (f'[source]\ngit = "--upload-pack=x"\nrev = "a"\n{STEP}', "must not start with '-'"),
        (f'[[input]]\npath = "a"\ndest = "../b"\n{STEP}', "without '..'"),
        (f'{STEP}[collect]\nartifacts = ["/etc/*"]', "relative path"),
        (f'[toolchain]\ngcc = ">=11"\n{STEP}', "a version such as"),
        (f'[toolchain]\ngcc = {{ verison = "11" }}\n{STEP}', "Did you mean 'version'?"),
        (f'[toolchain]\ncompiler = "clang"\n{STEP}', "must name a tool"),
        (f"format = 2\n{STEP}", "Upgrade lab"),
        ("[[step]]\nrun = “make”", "straight quotes"),
        (f"```toml\n{STEP}\n```", "code fence"),
        (f"{STEP}\n```", "code fence"),
        ("> [[step]]\n> run = 'make'", "quoted message"),
        ("[[step]]\n\xa0\xa0run = 'make'", "no-break"),
        ("[[step]]\nrun =\u200b 'make'", "invisible"),
        (f"{STEP}\n\xa0\n", "no-break"),
        ("[[step]]\nrun = &quot;make&quot;", "HTML entities"),
    ],
)
def test_a_wrong_recipe_is_told_its_fault(text, said):
    with pytest.raises(UsageError) as raised:
        recipe(text)
    assert said in str(raised.value)


def test_a_file_saved_on_windows_is_the_same_recipe(tmp_path):
    text = '[[step]]\nrun = """\nmake\nmake check\n"""\n'
    (tmp_path / "r").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert recipe(read_text(tmp_path / "r")) == recipe(text)
    (tmp_path / "r").write_bytes(text.encode("utf-16"))
    with pytest.raises(UsageError, match="not UTF-8"):
        read_text(tmp_path / "r")


@pytest.mark.parametrize("name", bundled_recipes())
def test_each_bundled_recipe_and_variant_is_valid_and_fits_the_schema(name):
    text = read_text(bundled_recipes()[name])
    jsonschema.validate(tomli.loads(text), recipe_schema())
    for variant in (None, *variants_of(tomli.loads(text), name)):
        assert recipe(text, variant).description


def test_the_schema_rejects_a_misspelt_key():
    jsonschema.validate(tomli.loads(FULL), recipe_schema())
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(tomli.loads(f'{STEP}timout = "1m"'), recipe_schema())


@pytest.mark.parametrize(
    ("variant", "sets", "compiler"),
    [
        ("toolchain.clang = '18'", [], "clang"),
        ("toolchain = { clang = '18', compiler = 'gcc' }", [], "gcc"),
        ("toolchain.clang = '18'", ["clang="], "gcc"),
        ("", ["clang=18"], "clang"),
        ("", ["clang=18", "gcc=13"], "clang"),
    ],
)
def test_a_compiler_that_is_added_takes_over(variant, sets, compiler):
    assert recipe(f"[toolchain]\ngcc = 11\n{STEP}[variant.v]\n{variant}", "v", sets).compiler == compiler
