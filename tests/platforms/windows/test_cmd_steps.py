"""The generated batch files, under Wine's cmd."""

import pytest

from labs.engines.windows import scripts
from labs.jobs.job import Job, RunOptions
from labs.jobs.loading import load_job
from labs.model.errors import LabError
from labs.model.recipe import Container, Recipe, Step
from labs.runner.provision import provision
from labs.runner.resolve import resolve

pytestmark = pytest.mark.container


@pytest.fixture
def run(warm_ctx):
    def run(script, setup=()):
        recipe = Recipe(container=Container(os="windows"), steps=(Step(name="main", run=script),))
        job = Job(name="cmd", recipe=recipe, lock=load_job("zfp-cuda-win").lock)
        resolved = resolve(warm_ctx, job, RunOptions(engine="wine"))
        plan, output = provision(warm_ctx, resolved).plan, bytearray()
        plan.files[f"drive/lab/run/{scripts.ENVIRONMENT}"] = scripts.environment_script(setup)
        with warm_ctx.store.scratch() as work:
            (work / "src").mkdir()
            (work / "src/helper.bat").write_bytes(b"@echo helper %1\r\n")
            with resolved.backend.engine().open(plan, work) as session:
                status = session.execute(plan.steps[0], output.extend).exit_code
        return status, [line.strip() for line in output.decode().splitlines() if line.strip()]

    return run


CASES = {
    "passes": ("echo a\r\n\r\nrem b\r\n:: c\r\necho d\r\n", 0, ["a", "d"]),
    "first failing line": ("echo a\ncmd /c exit 3\necho b", 3, ["a"]),
    "last line fails": ("echo a\ncmd /c exit 300", 300, ["a"]),
    "crash": ("cmd /c exit -1073741819\necho b", 0xC0000005, []),
    "plain exit": ("exit 5\necho b", 5, []),
    "early success": ("if exist helper.bat exit /b 0\necho b", 0, []),
    "in a block": ("if exist helper.bat (\n  echo a\n  cmd /c exit 4\n  echo b\n)\necho c", 4, ["a"]),
    "else": ("if exist none (\n  echo a\n) else (\n  echo b\n)", 0, ["b"]),
    "in a loop": ("for %%n in (0 6 0) do (\n  echo %%n\n  cmd /c exit %%n\n)", 6, ["0", "6"]),
    "before an ampersand": ("echo a& cmd /c exit 3 2>&1 & echo b", 3, ["a"]),
    "ampersands as text": ('set N=1& echo a ^& "b & c"\necho %N%.', 0, ['a & "b & c"', "1."]),
    "failure that the line handles": ("cmd /c exit 3 & (call )\necho b", 0, ["b"]),
    "one-line loop": ("for %%n in (0 6 0) do cmd /c exit %%n\necho b", 6, []),
    "one-line loop that passes": ("for %%n in (a b) do echo %%n", 0, ["a", "b"]),
    "list over lines": ("for %%n in (\n  a\n  b\n) do echo %%n\necho c", 0, ["a", "b", "c"]),
    "continued line": ("echo a ^\nb\necho c", 0, ["a b", "c"]),
    "escaped caret": ("echo a^^\ncmd /c exit 2\necho b", 2, ["a^"]),
    "subroutine": ("call :f\necho b\nexit /b 0\n:f\necho a\ncmd /c exit 7\necho c", 7, ["a"]),
    "percent and quotes": ('set "N=a b"\necho 5%% "%N%" "x & y" !N!', 0, ['5% "a b" "x & y" !N!']),
    "batch file by name": ('helper.bat 1\n".\\helper.bat" 2\necho b', 0, ["helper 1", "helper 2", "b"]),
    "batch file last": ("echo a\nhelper 1", 0, ["a", "helper 1"]),
    "and": ("cmd /c exit 0 && echo a\ncmd /c exit 3 && echo b\necho c", 3, ["a"]),
    "or": ("cmd /c exit 0 || echo a\ncmd /c exit 3 || (call )\necho b", 0, ["b"]),
    "failed built-in": ("cd nowhere 2>nul >nul\necho b", 1, []),
    "pipe": ('echo a.c| findstr /i /c:"A.C"\necho a| findstr /r "^b"\necho c', 1, ["a.c"]),
    "standard error": ("echo a 1>&2", 0, ["a"]),
}


@pytest.mark.parametrize(("script", "status", "lines"), CASES.values(), ids=CASES)
def test_script(run, script, status, lines):
    assert run(script) == (status, lines)


@pytest.mark.parametrize(
    "script",
    ["findstr /v a helper.bat", 'findstr "^@" helper.bat', "robocopy . C:\\b", "tar -tf a", "mklink a b\ntype a"],
)
def test_a_command_that_wine_lacks_or_fakes_gives_no_result(run, script):
    with pytest.raises(LabError, match="Wine cannot run"):
        run(script)


def test_a_missing_program_fails(run):
    status, lines = run("no-such-program\necho b")
    assert status == 9009
    assert "b" not in lines


def test_a_batch_file_that_never_returns_is_not_a_pass(run):
    status, lines = run("helper 1\ncmd /c exit 3")
    assert status == 1
    assert "without `call`" in lines[-1]


def test_a_broken_environment_leaves_no_status(run):
    with pytest.raises(LabError, match="stopped before the step"):
        run("echo a", ["echo no such toolset", "exit /b 1"])
