from __future__ import annotations

import io
import random
import re
import shlex

import pytest
from diagnostics.samples import SAMPLES

from labs.authoring.draft.report import read_report
from labs.authoring.draft.writer import write_draft
from labs.diagnostics.matching import log_contains
from labs.diagnostics.reader import read_log
from labs.model.errors import UsageError
from labs.model.recipe_file import build_recipe, parse_toml

LINUX = r"""It works with GCC 11, but fails with gcc 13.2 on Ubuntu 24.04. Builds fine on Windows.
| NVIDIA-SMI 550.54   Driver Version: 550.54   CUDA Version: 12.4 |
- CMake version: 3.28.3
```
git clone --recursive https://user:token123@example.org/team/ring.git
cd ring && git checkout v1.2.0
export CXXFLAGS="-O2 -Wall"
cmake -S . -B out -G Ninja \
  -D WITH_TOOLS=ON -DSIZES="8;16" -DDATA=/home/user/data && ninja -C out
c++ -DNOT_AN_OPTION=1 -c ring.cpp
/home/user/ring/ring.cpp:3:10: error: 'u32' does not name a type; did you mean 'u8'?
```
"""
WINDOWS = r"""cmake version 3.30.2
cmake .. -DWITH_CUDA=ON "-DSIZES=8;16" -- Selecting Windows SDK version 10.0.19041.0 to target Windows 10.0.19045.
-- The CXX compiler identification is MSVC 19.38.33130.0
-- Found CUDAToolkit: C:/CUDA/include (found version "12.3.107")
-- Build files have been written to: C:/ring/build
MSBuild version 17.8.3+195e7f5a3 for .NET Framework
LINK : fatal error LNK1181: cannot open input file 'm.lib' [C:\ring\build\ring.vcxproj]
"""


def draft(report):
    return write_draft(read_report(io.BytesIO(report.encode())))


def recipe(report):
    return build_recipe(parse_toml(draft(report).toml, "draft"), "draft")


def test_a_linux_issue():
    drafted = recipe(LINUX)
    assert (drafted.source.git, drafted.source.rev) == ("https://example.org/team/ring.git", "v1.2.0")
    assert drafted.toolchain == {"gcc": "13.2", "cmake": "3.28", "ninja": "*"}
    assert drafted.env == {"CXXFLAGS": "-O2 -Wall"}
    assert drafted.steps[0].run == "cmake -S . -B build -G Ninja -DWITH_TOOLS=ON '-DSIZES=8;16'"
    assert (drafted.expect.step, drafted.expect.error) == ("build", "'u32' does not name a type")
    assert draft(LINUX).missing == ()
    assert "token123" not in draft(LINUX).toml


def test_a_windows_log():
    drafted = recipe(WINDOWS)
    msvc = drafted.tools["msvc"]
    assert drafted.container.os == "windows"
    assert (msvc.version, msvc.vs, msvc.winsdk) == ("19.38", "17.8", "10.0.19041")
    assert (drafted.toolchain["cuda"], drafted.toolchain["cmake"]) == ("12.3", "3.30")
    assert drafted.steps[0].run == 'cmake -S . -B build -DWITH_CUDA=ON "-DSIZES=8;16"'
    assert drafted.expect.error == "cannot open input file 'm.lib'"


@pytest.mark.parametrize("report", [LINUX, WINDOWS], ids=["linux", "windows"])
def test_each_value_is_on_the_line_that_it_cites(report):
    cited = re.findall(
        r'(?m)^(?:gcc|cmake|cuda|version|vs|winsdk|rev|error) = "(.*)"  # line (\d+)', draft(report).toml
    )
    assert len(cited) >= 4
    for value, line in cited:
        assert value in report.split("\n")[int(line) - 1]


def test_what_is_not_said_is_marked_and_not_guessed():
    report = "It does not build for me.\n"
    assert set(draft(report).missing) == {
        "source.git",
        "source.rev",
        "container.os",
        "toolchain.gcc",
        "step.run",
        "expect.error",
    }
    drafted = recipe(report)
    assert (drafted.source, drafted.expect, drafted.toolchain) == (None, None, {"gcc": "*"})


def test_two_versions_in_prose_are_left_to_the_user():
    drafted = draft("I tried GCC 12.\nAnd gcc 14.\n")
    assert 'gcc = "*"  # FILL IN: which one failed? line 1: GCC 12; line 2: gcc 14' in drafted.toml


def test_of_two_builds_the_failing_one_is_taken():
    build = "$ cmake .. -DN={0}\n-- The C compiler identification is GNU {0}.1.0\n"
    drafted = recipe(build.format(11) + build.format(14) + SAMPLES["gcc"][0] + build.format(9))
    assert drafted.toolchain["gcc"] == "14.1"
    assert drafted.steps[0].run.endswith(" -DN=14")


@pytest.mark.parametrize(
    ("sample", "step"),
    [("cmake", "configure"), ("meson", "configure"), ("gcc", "build"), ("gtest in ctest", "test")],
)
def test_the_failing_step(sample, step):
    assert recipe(SAMPLES[sample][0]).expect.step == step


@pytest.mark.parametrize("sample", sorted(SAMPLES.keys() - {"apple ld"}))
def test_the_expectation_is_met_by_the_log_that_it_came_from(tmp_path, sample):
    log = tmp_path / "log"
    log.write_text(SAMPLES[sample][0])
    expect = recipe(SAMPLES[sample][0]).expect
    assert expect.test in read_log(log).failed_tests if expect.test else log_contains(log, expect.error)


def test_the_expectation_leaves_out_the_reporters_paths():
    report = (
        "CMake Error at CMakeLists.txt:4 (add_subdirectory):\n  The folder /home/user/x holds no project file.\n"
    )
    assert recipe(report).expect.error == "holds no project file."


@pytest.mark.parametrize(
    "value", ["$(touch x)", "`touch x`", "%PATH%", "a'; touch x; '", "a&calc", "\x1b[2J", "\u2028[[step]]", "a\\"]
)
@pytest.mark.parametrize("system", ["/usr/bin/cc", "C:\\ring\\app.vcxproj"])
def test_report_text_stays_data(value, system):
    report = f'{system}\ncmake .. -DA=1 -DB="{value}"\na.c:1:1: error: \'ring\' """ {value} [[step]]\n'
    drafted = recipe(report)
    assert [step.name for step in drafted.steps] == ["configure", "build"]
    assert shlex.split(drafted.steps[0].run)[5:] in (["-DA=1"], ["-DA=1", "-DB="])


def test_any_mixture_of_reports_gives_a_valid_recipe():
    lines = (LINUX + WINDOWS + "".join(log for log, _ in SAMPLES.values())).split("\n")
    for seed in range(300):
        generator = random.Random(seed)
        report = "x" + "".join(
            line[: generator.choice([30, 999])] + generator.choice("\n\n ") for line in generator.sample(lines, 12)
        )
        assert recipe(report).steps, seed


def test_an_empty_report_is_refused():
    with pytest.raises(UsageError, match="empty"):
        draft(" \n")
