import pytest

from labs.cli.help import COMMANDS
from labs.cli.output import fitted
from support.terminal import on_terminal


def test_help_lists_every_command_whole_and_in_groups(cold_lab):
    lines = on_terminal(cold_lab, "--help").splitlines()
    assert {line.split()[0] for line in lines if line.startswith("  ")} >= set(COMMANDS)
    assert "Find a cause:" in lines
    assert not [line for line in lines if line.endswith("...") and "[ARGS]" not in line]


@pytest.mark.parametrize(
    "arguments", [["--help"], ["recipes"], ["bisect", "--help"], ["run", "zfp", "--set", "x"]]
)
def test_answers_fit_a_terminal(cold_lab, arguments):
    assert max(map(len, on_terminal(cold_lab, *arguments).splitlines())) <= 80


def test_sentences_are_wrapped_and_a_command_stays_whole():
    command = "lab bisect recipe.toml gcc --good 11 --bad 14"
    assert fitted(f"note  To go on from here, run `{command}` now.", 60) == (
        f"note  To go on from here, run\n      `{command}` now."
    )
    assert fitted(command, 40) == command


@pytest.mark.container
def test_a_silent_step_shows_a_status_line_on_a_terminal_alone(lab):
    recipe = lab.recipe("sleep 3")
    said = on_terminal(lab, "run", recipe)
    assert "s] Running main" in said and "\r" not in said.partition("==> main: passed")[2].partition("\n")[0]
    assert "Running main" not in lab("run", lab.recipe("sleep 1.5")).stderr
    assert (
        "\r["
        not in on_terminal(lab, "shell", recipe, "-c", "printf go; sleep 2; echo ne")
        .partition("go")[2]
        .partition("ne")[0]
    )


@pytest.mark.parametrize(
    ("arguments", "fix"),
    [(["run"], "`lab init` writes"), (["lock"], "`lab init` writes"), (["draft", "absent"], "")],
)
def test_a_mistake_gets_the_advice_that_fits_it(cold_lab, arguments, fix):
    said = cold_lab.json(*arguments, status=2)["fix"]
    assert said.startswith(fix) and "doctor" not in said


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


@pytest.mark.container
def test_a_failed_run_ends_with_its_answer_and_names_a_pasted_space(lab):
    *_, pasted, log, shell, answer = lab("run", lab.recipe("echo\xa0hello"), status=1).stdout.splitlines()
    assert "no-break" in pasted and log.startswith("Log: ") and "lab shell" in shell
    assert answer.startswith("recipe: failed in step 'main'.")
