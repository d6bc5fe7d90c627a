from labs.dependencies.advice import settings_to_add
from labs.dependencies.remedies import Addition
from labs.jobs.loading import job_from_text, with_overrides

RECIPE = """
[toolchain]
cuda = { version = "12.4", components = ["cublas"] }

[[step]]
name = "build"
run = "make"
"""


def with_added(tmp_path, *additions):
    job = job_from_text(RECIPE, tmp_path / "lab.toml")
    return with_overrides(job, settings_to_add(job.recipe, additions)).recipe


def test_a_distributions_package_brings_a_root_that_has_apt(tmp_path):
    recipe = with_added(tmp_path, Addition("zlib1g-dev", ""), Addition("cmake", "", "toolchain", "3"))
    assert (recipe.container.distro, recipe.container.apt) == ("debian:12", ("zlib1g-dev",))
    assert recipe.tools["cmake"].version == "3"


def test_components_join_those_that_their_tool_has(tmp_path):
    additions = [Addition(name, "", "toolchain", component_of="cuda") for name in ("cufft", "curand")]
    tools = with_added(tmp_path, *additions).tools
    assert list(tools) == ["cuda"]
    assert (tools["cuda"].version, tools["cuda"].components) == ("12.4", ("cublas", "cufft", "curand"))
