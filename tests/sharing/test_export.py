import json
import os
import re
import shlex
import subprocess
import sys

import pytest

from labs.inputs.conda import host_program
from labs.sharing.export.github import installed_from
from labs.store.context import Context
from labs.store.home import Store
from support import CHECKOUT
from support.cli import log_of
from support.git import Repo
from support.needs import need, need_docker

WINDOWS = '[container]\nos = "windows"\n'
MATRIX = '[variant.b]\n[matrix]\nvariant = ["base", "b"]\nenv.A = ["1", "$(x) y"]\n'
GPU = "[[step]]\nname = 'build'\nrun = 'true'\n[[step]]\nname = 'test'\nrun = 'true'\ngpu = true\n"


def run_script(workflow):
    return json.loads(re.search(r'run: ("lab run .*)', workflow)[1])


def run_line(workflow):
    return run_script(workflow).rpartition(" --junit")[0]


def test_a_workflow_passes_odd_text_on_as_text(cold_lab):
    Repo(cold_lab.folder)
    recipe = cold_lab.recipe("true", "[variant.b]", name="ci/it's $(odd): #1.toml")
    value = 'env.A=`x` "é" \\ \n$HOME'
    workflow = cold_lab("export", "github", f"{recipe.name}:b", "--set", value, cwd=recipe.parent).stdout
    script = f"lab() {{ printf '%s\\0' \"$@\"; }}; {run_line(workflow)}"
    words = subprocess.run(["bash", "-c", script], capture_output=True, text=True, check=True).stdout
    assert words.split("\0")[:-1] == ["run", f"ci/{recipe.name}:b", f"--set={value}"]
    assert "expression" in cold_lab("export", "github", recipe, "--set", "env.A=${{ secrets.A }}", status=2).stderr


def test_the_runner_follows_the_recipe(cold_lab):
    workflow = cold_lab("export", "github", cold_lab.recipe("dir", WINDOWS)).stdout
    assert '"windows-2022"' in workflow and "accept" not in workflow and "Start-Service docker" in workflow
    recipe = cold_lab.write("gpu.toml", GPU)
    assert run_line(cold_lab("export", "github", recipe).stdout) == "lab run gpu.toml --until=build"
    assert run_line(cold_lab("export", "github", recipe, "--runs-on", "gpu").stdout) == "lab run gpu.toml"


def test_each_cell_of_the_matrix_is_a_job(cold_lab):
    Repo(cold_lab.folder)
    recipe = cold_lab.recipe("true", MATRIX + 'exclude = [{ variant = "b", env.A = "1" }]', name="ci/a.toml")
    workflow = cold_lab("export", "github", recipe, "--set", "env.B=2").stdout
    assert [shlex.split(json.loads(words)) for words in re.findall("  arguments: (.*)", workflow)] == [
        ["ci/a.toml", "--set=env.B=2", "--set=env.A=1"],
        ["ci/a.toml", "--set=env.B=2", "--set=env.A=$(x) y"],
        ["ci/a.toml:b", "--set=env.B=2", "--set=env.A=$(x) y"],
    ]
    assert "hashFiles('ci/a.toml', 'ci/a.lock')" in workflow and "Start-Service" not in workflow


def test_it_runs_locked_only_where_a_checkout_has_a_whole_lock(cold_lab):
    Repo(cold_lab.folder)
    for suffix in (".toml", ".lock"):
        cold_lab.write(f"a{suffix}", (CHECKOUT / f"recipes/zfp{suffix}").read_text())
    done = cold_lab("export", "github", "a.toml")
    assert run_line(done.stdout) == "lab run a.toml --locked" and "Commit a.lock" in done.stderr
    assert "--locked" not in cold_lab("export", "github", "a.toml", "--set", "gcc=9.3").stdout
    cold_lab.write(".gitignore", "*.lock")
    assert "--locked" not in cold_lab("export", "github", "a.toml").stdout


def test_a_secret_is_not_written_into_a_workflow(cold_lab):
    words = ("export", "github", cold_lab.recipe("true"), "--set", "env.ARGS=--password planted1")
    done = cold_lab(*words, status=2)
    assert "planted1" not in done.stdout + done.stderr
    assert "planted1" in cold_lab(*words, "--allow", "env.ARGS").stdout


def test_a_workflow_names_nothing_of_this_machine(cold_lab, record):
    recipe = cold_lab.recipe("true")
    cold_lab("export", "github", record(recipe), status=2)
    cold_lab("export", "github", recipe, "--source", ".", status=2)
    cold_lab("export", "github", recipe, "--lab-from", "git+https://me:pass@code.example/lab", status=2)
    assert run_line(cold_lab("export", "github", "zfp").stdout) == "lab run zfp --locked"


@pytest.mark.parametrize(
    ("origin", "requirement"),
    [
        ({"url": "file:///lab", "dir_info": {}}, None),
        ({"url": "https://files.example/lab.whl", "archive_info": {}}, "https://files.example/lab.whl"),
        (
            {"url": "https://me:pass@code.example/lab", "vcs_info": {"vcs": "git", "commit_id": "abc"}},
            "git+https://code.example/lab@abc",
        ),
    ],
)
def test_lab_is_installed_from_where_this_one_came(tmp_path, monkeypatch, origin, requirement):
    (tmp_path / "toolchain_lab-1.dist-info").mkdir()
    (tmp_path / "toolchain_lab-1.dist-info/METADATA").write_text("Name: toolchain-lab\nVersion: 1\n")
    (tmp_path / "toolchain_lab-1.dist-info/direct_url.json").write_text(json.dumps(origin))
    monkeypatch.syspath_prepend(tmp_path)
    assert installed_from() == requirement


@pytest.mark.container
def test_workflows_are_clean_under_actionlint(lab, frozen):
    ctx = Context(store=Store(lab.home))
    actionlint, shellcheck = (host_program(ctx, name, name) for name in ("actionlint", "shellcheck"))
    (lab.folder / "bug.lab").write_bytes(frozen.read_bytes())
    cases = [
        ["zfp", "--set", "gcc=13"],
        [lab.recipe("true", MATRIX, name="it's [a].toml")],
        ["bug.lab", "--lab-from", "git+https://code.example/lab@abc"],
        [lab.recipe("dir", WINDOWS, name="a b: c.toml"), "--accept-licence", "microsoft"],
    ]
    for number, arguments in enumerate(cases):
        lab("export", "github", *arguments, "-o", f"{number}.yml")
    command = [actionlint, "-shellcheck", shellcheck, *lab.folder.glob("*.yml")]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (0, "")


@pytest.mark.container
def test_the_workflows_scripts_leave_a_bundle_of_a_failure(lab):
    workflow = lab("export", "github", lab.recipe("make thing")).stdout
    share = re.findall(r"run: \|\n((?: {10}.*\n)+)", workflow)[-1]
    env = {"LAB_HOME": str(lab.home), "RUNNER_TEMP": str(lab.folder), "GITHUB_STEP_SUMMARY": "summary.md"}
    env["GITHUB_ACTIONS"] = "true"
    env = {**os.environ, **env, "PATH": os.pathsep.join((os.path.dirname(sys.executable), os.environ["PATH"]))}
    for script, status in ((run_script(workflow), 1), (share, 0)):
        assert subprocess.run(["bash", "-ec", script], cwd=lab.folder, env=env, check=False).returncode == status
    assert "No rule to make target" in (lab.folder / "summary.md").read_text()
    assert lab.json("run", "bug.lab")["verdict"] == "reproduced"


def docker_build(folder, *options):
    """Gives the status and the output, and leaves no image."""
    client = need_docker()
    done = subprocess.run(
        [need("docker"), "build", "--force-rm", "--no-cache", *options, folder],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    if images := re.findall(r"(?m)^ ---> ([0-9a-f]{12})$", done.stdout):
        client.images.remove(images[-1])
    return done.returncode, done.stdout


@pytest.mark.container
@pytest.mark.parametrize(
    ("tools", "command", "error"),
    [
        ("", "make thing", "No rule to make target"),
        pytest.param('gcc = "11.4"', "gcc main.c", "undeclared", marks=pytest.mark.slow),
    ],
)
def test_plain_docker_shows_the_same_error(lab, tools, command, error):
    lab.write("project/main.c", "int main(void) { return thing; }\n")
    lab.write("project/.dockerignore", "*\n")
    head = r"""
        description = "two\nRUN lines \\"
        [source]
        path = "project"
        [env]
        ODD = "it's $HOME \"q\"\nnext"
        [[step]]
        name = "facts \\"
        timeout = "5m"
        run = 'touch made /tmp/a ~/a; echo facts $(env | sort | md5sum; id -u; stat -c %Y.%a main.c; ls -A)'
    """
    recipe = lab.recipe(f"test -e made && {command}", f"{head}[toolchain]\n{tools}")
    run = lab.json("run", recipe, status=1)
    lab("export", "dockerfile", recipe, "-o", "out")
    assert "not an empty folder" in lab("export", "dockerfile", recipe, "-o", "out", status=2).stderr
    status, output = docker_build(lab.folder / "out")
    assert status != 0 and "--network none" in output and log_of(run, 0) not in output
    status, output = docker_build(lab.folder / "out", "--network", "none")
    assert status != 0
    assert log_of(run, 0) in output and log_of(run, 1) in output
    assert error in log_of(run, 1)


@pytest.mark.container
def test_a_secret_stops_the_export_of_a_dockerfile(lab):
    lab.write("code/.env", "KEY=1\n")
    lab.write("code/main.c", "int main;\n")
    recipe = lab.recipe("true", '[source]\npath = "code"\n[env]\nAPI_TOKEN = "planted"\nMODE = "fast"')
    words = ("export", "dockerfile", recipe, "-o", "out")
    assert "env.API_TOKEN holds a secret\n  .env looks like" in lab(*words, status=2).stderr
    assert "env.API_TOKEN holds a secret\n--set" in lab(*words, "--allow", ".env", status=2).stderr
    assert not (lab.folder / "out").exists()


def test_a_recipe_for_wine_gets_a_linux_runner(cold_lab):
    text = cold_lab("export", "github", "zfp-cuda-win:stand-in", "--offline").stdout
    assert ("ubuntu-24.04" in text, "--locked" in text, "Start-Service" in text) == (True, True, False)
