"""The command's rules, on the cheapest axis: a variable."""

import shlex
import signal

import pytest

from support.cli import wait_for

pytestmark = pytest.mark.container

BAD = "echo \"main.c:1:1: error: 'tally' undeclared (first use in this function)\"; exit 1"
OTHER = "echo \"util.c:9:1: error: redefinition of 'slot'\"; exit 1"
ACTIONS = {"g": "true", "b": BAD, "o": OTHER, "s": "exit 1", "t": "exit 2"}


@pytest.fixture
def bisect(lab, unique):
    """Bisect a history given as one letter for each value of $N: good, bad, other, or silent."""

    def arguments(history, *more, head=""):
        cases = "".join(f"{letter}) {action} ;;\n" for letter, action in ACTIONS.items())
        lab.recipe(f"history={history}\ncase ${{history:N:1}} in\n{cases}esac", unique + head)
        return ["bisect", "recipe.toml", "env.N", "--versions", ",".join(map(str, range(len(history)))), *more]

    def run(*words, head="", **options):
        return lab.json(*arguments(*words, head=head), **options)

    run.arguments = arguments
    return run


def boundary(found):
    return found["last_good"], found["untested"], found["first_bad"]


def outcomes(found):
    return {probe["version"]: probe["outcome"] for probe in found["probes"]}


def test_another_failure_in_the_middle_is_stepped_around(bisect, lab):
    found = bisect("goooogbb")
    assert boundary(found) == ("5", [], "6")
    other = next(probe for probe in found["probes"] if probe["outcome"] == "other")
    assert other["reason"] == "redefinition of 'slot'"
    assert lab.json("show", other["run"], status=None)["status"] == "failed"
    assert found["diff"]["environment"] == {"N": ["5", "6"]}


def test_what_cannot_be_judged_makes_a_range_unless_it_counts_as_gone(bisect):
    found = bisect("ggoob")
    assert boundary(found) == ("1", ["2", "3"], "4")
    assert "one of 3 values" in found["answer"]
    gone = bisect("ggoob", "--until-gone")
    assert boundary(gone) == ("3", [], "4")
    assert "good only by --until-gone" in gone["warnings"][0]


def test_a_good_end_that_is_newer_finds_the_fix(bisect):
    found = bisect("bbooo", "--good", "4", "--bad", "0", "--until-gone")
    assert (boundary(found), found["direction"]) == (("2", [], "1"), "fix")


def test_expect_decides_what_is_bad(bisect):
    found = bisect("gbo", "--bad", "2", head="[expect]\nerror = 'tally'", status=1)
    assert "fails in another way than expected" in found["answer"]
    assert boundary(bisect("gobb", head="[expect]\nstep = 'main'")) == ("0", [], "1")


@pytest.mark.parametrize(
    ("history", "words"),
    [("bgg", "Swap --good and --bad"), ("gbg", "passes"), ("bgb", "same failure"), ("ogb", "--until-gone")],
)
def test_ends_that_are_not_good_and_bad_stop_it(bisect, history, words):
    found = bisect(history, status=1)
    assert words in found["answer"]
    assert (boundary(found), len(found["probes"])) == ((None, [], None), 2)


def test_a_silent_failure_is_followed_as_just_that_and_says_so(bisect):
    found = bisect("gbtgss")
    assert boundary(found) == ("3", [], "4")
    assert outcomes(found)["2"] == "other"
    assert "fails without a message" in found["warnings"][0]


def test_a_failure_that_comes_and_goes_is_warned_of(bisect):
    assert bisect("gbggb")["warnings"] == []
    found = bisect("gbggb", "--confirm", "3")
    assert boundary(found) == ("0", [], "1")
    assert "comes and goes: env.N 2, 3 are good again" in found["warnings"][0]


def test_three_workers_try_three_values_a_round(bisect, lab):
    done = lab(*bisect.arguments("g" * 10 + "b" * 7, "-j", "3"))
    rounds = [line.split(":")[0] for line in done.stderr.splitlines() if line.endswith("left")]
    assert rounds == ["Trying env.N 4, 8, 12", "Trying env.N 9, 10, 11"]
    assert "starts with env.N 10." in done.stdout


def test_repeats_are_real_and_resume(bisect):
    def counts(*more):
        return [(probe["runs"], probe["cached"]) for probe in bisect("gb", *more)["probes"]]

    assert counts("--repeat", "2") == [(1, False), (2, False)]
    assert counts("--repeat", "2") == [(1, True), (2, True)]
    assert counts("--repeat", "3") == [(1, True), (3, False)]
    assert counts("--fresh") == [(1, False), (1, False)]


def test_without_an_engine_it_cannot_run(lab, unique, tmp_path):
    lab.recipe(f"if [ $N -gt 3 ]; then {BAD}; fi", unique)
    words = ["bisect", "recipe.toml", "env.N", "--engine", "docker", "--versions", "1,3,5"]
    found = lab.json(*words, env={"DOCKER_HOST": f"unix://{tmp_path}/absent"}, status=125)
    assert "cannot be tried" in found["answer"]


@pytest.mark.slow
def test_a_timeout_can_be_the_failure_and_is_never_reused(lab, unique):
    lab.recipe("sleep $N", unique)
    words = ["bisect", "recipe.toml", "env.N", "--versions", "0,600", "--set", "step.main.timeout=3s"]
    assert lab.json(*words)["failure"] == "main timed out"
    assert [probe["cached"] for probe in lab.json(*words)["probes"]] == [False, True]


def test_a_value_that_the_recipe_rejects_is_unusable_with_its_reason(lab, unique):
    lab.recipe("true", unique)
    found = lab.json("bisect", "recipe.toml", "step.main.run", *(f"--versions={v}" for v in ("true", " ", BAD)))
    assert found["untested"] == [" "]
    assert (found["probes"][2]["outcome"], found["probes"][2]["run"]) == ("unusable", None)
    assert "not empty" in found["probes"][2]["reason"]


def test_an_interrupted_bisect_resumes(lab, unique):
    lab.recipe(f"if [ $N = 2 ]; then sleep 600; elif [ $N -gt 2 ]; then {BAD}; fi", unique)
    words = ["bisect", "recipe.toml", "env.N", "--versions"]
    log = lab.folder / "progress"
    with open(log, "w") as progress, lab.start(*words, "1,2,3", stderr=progress) as process:
        wait_for(lambda: "step left" in log.read_text(), 600)
        process.send_signal(signal.SIGINT)
        assert (process.communicate(timeout=120)[0], process.returncode) == ("", 130)
    assert [probe["cached"] for probe in lab.json(*words, "1,3")["probes"]] == [True, True]


def test_the_summary_repeats_it_and_the_page_keeps_text_as_text(lab, unique):
    lab.recipe(
        'case $N in *"<"*) echo "a.c:1:1: error: <script>$N</script>"; exit 1; esac', unique, "my recipe.toml"
    )
    words = ["bisect", "my recipe.toml", "env.N", "--versions=-a,b,<i>c", "--markdown", "--html", "page.html"]
    summary = lab(*words).stdout
    command = shlex.split(summary.split("```sh\n")[1].split("\n```")[0])
    again = lab.json(*command[1:])
    assert boundary(again) == ("b", [], "<i>c")
    assert all(probe["cached"] for probe in again["probes"])
    page = (lab.folder / "page.html").read_text()
    assert "&lt;i&gt;c bad" in page
    assert "<i>" not in page


def test_an_expected_error_is_followed_into_another_wording(lab, unique):
    error = 'CMake Error at a.cmake:17 (math):\\n  math cannot parse the expression: "2005$N // x"\\n\\n'
    script = f"[ $N -gt 0 ] || exit 0\nprintf '{error}' | sed \"s/\\$N/0$N/\"; exit 1"
    lab.recipe(script, f"expect.error = 'cannot parse the expression: \"200502'\n{unique}")
    assert boundary(lab.json("bisect", "recipe.toml", "env.N", "--versions", "0,1,2")) == ("0", [], "1")
