import pytest

from labs.cli.main import COMMANDS


def test_help_lists_every_command(cold_lab):
    listed = {line.split()[0] for line in cold_lab("--help").stdout.splitlines() if line.startswith("  ")}
    assert listed >= set(COMMANDS)


def test_a_refusal_is_json_too_and_leaves_no_run(cold_lab):
    assert cold_lab.json("run", "zpf", status=2)["fix"] == "Did you mean 'zfp'?"
    assert "no run" in cold_lab.json("show", "last", status=2)["error"]


@pytest.mark.parametrize("arguments", [["absent.toml"], ["zfp", "--no-such-option"], ["zfp", "--until", "nope"]])
def test_wrong_usage_stops_git_bisect(cold_lab, arguments):
    assert cold_lab("run", *arguments, "--git-bisect", status=128).stderr


def test_a_dry_run_offline_shows_the_plan_and_fetches_nothing(cold_lab):
    assert "gcc 11.4.0 at /opt/lab/gcc" in cold_lab("run", "zfp", "--dry-run", "--offline", "--locked").stdout
    assert "UNRESOLVED" in cold_lab("run", "zfp", "--dry-run", "--offline", "--set", "gcc=13").stdout
    assert not (cold_lab.home / "downloads").exists()


def test_completion_offers_bundled_recipes(cold_lab):
    env = {"_LAB_COMPLETE": "complete_bash", "COMP_WORDS": "lab run zf", "COMP_CWORD": "2"}
    assert "zfp" in cold_lab(env=env).stdout.split()


@pytest.mark.container
def test_a_warm_run_loads_no_heavy_library(lab):
    recipe = lab.recipe("true", "[toolchain]\ngcc = '11.4'")
    lab("run", recipe, "--engine", "sandbox")
    said = lab("run", recipe, "--engine", "sandbox", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    loaded = {line.rpartition("|")[2].strip() for line in said.splitlines()}
    assert "labs.engines.sandbox.engine" in loaded
    assert not {"rattler", "docker", "httpx", "rich", "jinja2", "pydantic", "elftools"} & loaded


@pytest.mark.container
def test_doctor_says_what_works_and_how_to_mend_the_rest(lab):
    checks = lab.json("doctor", env={"DOCKER_HOST": f"unix://{lab.folder}/no.sock"})["checks"]
    by_name = {check["name"]: check for check in checks}
    assert by_name["sandbox"]["ok"] and by_name["conda-forge"]["ok"]
    assert not by_name["docker"]["ok"] and "Start Docker" in by_name["docker"]["fix"]
