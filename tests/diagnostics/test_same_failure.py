"""The rule from both sides: generated failures that differ are never one, and one under noise is never two."""

from __future__ import annotations

import random
from itertools import combinations

import pytest
from msgspec.structs import replace

from labs.diagnostics.matching import log_contains
from labs.diagnostics.signature import (
    cannot_tell,
    is_build_error,
    is_link_error,
    may_hide,
    output_shows,
    same_failure,
    signature_of,
)
from labs.model.findings import CrashSite

PROBE = "probe.c:1:10: fatal error: numa.h: No such file or directory\ncompilation terminated.\n"
WORDS = ["ring", "queue", "table", "codec"]


def signature(log, exit_code=2, **evidence):
    return replace(signature_of("build", "failed", exit_code, log.encode()), **evidence)


def gave_up(target):
    return f"make: *** [Makefile:3: {target}] Error 1\n"


def ctest(rng, how, output):
    seconds = f"{rng.random():.2f} sec"
    if rng.random() < 0.5:
        shown = f"2/2 Test #2: unit ......***{how}  {seconds}\n{output}\n"
    else:  # ctest -V, which also shows what the passing test printed
        shown = "1: a.c:1:1: error: unknown type name 'on_purpose'\n1: FAIL: as it should\n"
        shown += "".join(f"2: {line}\n" for line in output.split("\n"))
        shown += f"2/2 Test #2: unit ......***{how}  {seconds}\n"
    return f"{shown}1/2 Test #1: other ......   Passed  {seconds}\n50% tests passed, 1 tests failed out of 2\n"


def undeclared(rng, word):
    wording = rng.choice(["'{}' was not declared in this scope", "use of undeclared identifier '{}'"])
    others = "[ 40%] Building C object z.c.o\ncc -c z.c\n" * rng.randrange(2)
    return (
        f"/w{rng.randrange(9)}/a.c:{rng.randrange(99)}:1: error: {wording.format(word)}\n{others}{gave_up('a.o')}"
    )


def runner(rng, word):
    lines = [f"test_{each} ... {'FAILED' if each == word else 'ok'}" for each in WORDS]
    lines += [f"test_more{n} ... ok" for n in range(rng.randrange(3, 9))]
    rng.shuffle(lines)
    return "\n".join(lines) + f"\n1 of {len(lines)} tests failed\n" + gave_up("check")


def rate(rng):
    return rng.choice(["{} MB/s", "{} ops/s", "{}%", "{}.5", "{} threads"]).format(rng.randrange(1, 99999))


KINDS = [
    undeclared,
    runner,
    lambda rng, word: f"a.c:(.text+{rng.randrange(99):#x}): undefined reference to `{word}'\n{gave_up('app')}",
    lambda rng, word: f"packed at {rate(rng)}\nchecksum mismatch in the {word}\n{gave_up('check')}",
    lambda rng, word: f"running {word}\nFAIL: off by {rng.random():.4f}\n{gave_up('check')}",
    lambda rng, word: f"seed {rng.randrange(10**6)}\nthe {word} is upside down\n{gave_up('check')}",
    lambda rng, word: f"t: t.c:{rng.randrange(99)}: {word}: Assertion `ok' failed.\n{gave_up('check')}",
    lambda rng, word: f"t: {word}.c:{rng.randrange(99)}: main: Assertion `ok' failed.\n{gave_up('check')}",
    lambda rng, word: ctest(rng, "Failed", f"{rate(rng)}\nFAIL: the {word} drops a field"),
    lambda rng, word: (
        f"[ RUN      ] A.B\nt.cc:{rng.randrange(99)}: Failure\nValue of: {word}()\n  Actual: {rng.randrange(99)}\n"
        f"[  FAILED  ] A.B ({rng.randrange(99)} ms)\n"
    ),
]
FAILURES = [
    *((kind, word) for kind in KINDS for word in WORDS[:3]),
    *(
        (lambda rng, how: ctest(rng, how, "x" * rng.randrange(2)), how)
        for how in ("Exception: SegFault", "Timeout", "Not Run")
    ),
]
NOISE = [
    PROBE + "no numa, going on\n",
    PROBE + "cc -c b.c\n",
    PROBE + "make: [Makefile:2: probe] Error 1 (ignored)\n",
    "b.c:2:5: warning: unused variable 'spare' [-Wunused-variable]\n    2 | int spare;\n",
    "-- Performing Test HAVE_X - Failed\n",
    "make[1]: Entering directory '/src/lib'\n",
    "[ 10%] Built target docs\n",
]


def printed(rng, failure):
    kind, word = failure
    log = kind(rng, word)
    # Without make's word on what failed, an error that nothing follows up cannot be ruled out.
    noise = NOISE if "make: ***" in log else [each for each in NOISE if "cc -c" not in each]
    return signature("".join(rng.sample(noise, rng.randrange(4))) + log)


@pytest.mark.parametrize("seed", [*range(6), *(pytest.param(n, marks=pytest.mark.slow) for n in range(6, 100))])
def test_one_failure_is_one_and_two_are_two(seed):
    rng = random.Random(seed)
    first, again = ([printed(rng, failure) for failure in FAILURES] for _ in range(2))
    for one, other in zip(first, again, strict=True):
        assert same_failure(one, other) and same_failure(other, one), (one, other)
    for a, b in combinations(range(len(FAILURES)), 2):
        assert not same_failure(first[a], again[b]), (first[a], again[b])


def test_errors_of_parallel_jobs_all_count():
    log = "a.c:1:1: error: 'a' undeclared\ncc -c c.c\nb.c:1:1: error: 'b' undeclared\n" + gave_up("b.o")
    assert len(signature(log + "cc -c d.c\n" + gave_up("a.o")).errors) == 2
    assert len(signature(log).errors) == 1
    ninja = "".join(
        f"FAILED: {n}.o\ncc -c {n}.c\n{n}.c:1:1: error: '{n}' undeclared\n[2/9] Building\n" for n in "ab"
    )
    assert is_build_error(signature(ninja + gave_up("all")))
    assert len(signature(ninja + gave_up("all")).errors) == 2


def test_an_error_that_may_be_harmless_does_not_join_two_endings():
    one, other = (signature(f"{PROBE}starting\n{end}\n", 1) for end in ("wrong sum", "no input"))
    assert not same_failure(one, other)
    assert same_failure(one, one)
    assert not is_build_error(one)


def test_builds_of_the_same_inputs_may_stop_at_either_error():
    a, b = (signature(f"{n}.c:1:1: error: '{n}' undeclared\n{gave_up(n + '.o')}") for n in "ab")
    assert may_hide(a, b) and not same_failure(a, b)
    assert same_failure(replace(a, inputs="1"), replace(b, inputs="1"))
    assert not same_failure(replace(a, inputs="1"), replace(b, inputs="2"))


@pytest.mark.parametrize(
    ("gcc", "clang", "same"),
    [
        ("a.cc:2:9: error: too few arguments to function 'f(int)'", "a.cc:2:3: error: no matching function", True),
        ("a.cc:2:9: error: aggregate 'Foo f' is incomplete", "a.cc:3:3: error: variable is incomplete", False),
        ("a.cc:2:9: error: cannot convert 'zip' to 'int'", "a.cc:2:3: error: no member named 'zip' in 'v'", False),
        ("a.cc:2:9: error: use of deleted function 'f()'", "a.cc:2:3: error: call to 'f' is ambiguous", False),
        ("a.cc:2:9: error: division by zero", "a.cc:2:3: error: unused variable 'n'", False),
        ("a.cc:2:9: error: 'a' does not name a type", "a.cc:2:3: error: unknown type name 'b'", False),
        (
            "a.cc:7:5:   required from here\n/usr/include/c++/13/x.h:10:1: error: no match for 'operator<'",
            "/usr/include/c++/v1/y.h:99:1: error: invalid operands\na.cc:7:3: note: in f requested here",
            True,
        ),
    ],
)
def test_two_compilers_word_an_error_at_one_place(gcc, clang, same):
    assert same_failure(signature(gcc, source="1"), signature(f"{clang}\n1 error generated.", source="1")) == same


def test_silent_failures_are_told_apart_by_their_lines():
    one, two, program = (signature("", 1, command=line) for line in ("grep -q ok one", "grep -q ok two", "./app"))
    assert same_failure(one, signature("built at 3 o'clock", 1, command="grep -q ok one"))
    assert not same_failure(one, two) and not cannot_tell(one, two) and not cannot_tell(one, program)
    assert cannot_tell(program, program)
    assert cannot_tell(one, signature("", 1))  # from before lines were recorded


def test_crashes_are_told_apart_by_their_sites():
    def crash(function, line=None):
        site = CrashSite(cause="SIGSEGV", function=function, line=line)
        return signature("Segmentation fault", 139, crashes=(site,), source="1")

    assert same_failure(crash("parse"), crash("parse", 3))
    assert same_failure(crash("parse"), signature("Segmentation fault", 139))
    assert not same_failure(crash("parse"), crash("write"))
    assert not same_failure(crash("parse", 3), crash("parse", 9))


def test_a_crash_in_a_function_that_another_compiler_inlined_is_the_same():
    def crash(compiler, function, *callers, source="1", inputs=None):
        site = CrashSite(cause="SIGSEGV", function=function, callers=callers)
        facts = {"source": source, "compilers": (compiler,), "inputs": inputs or compiler}
        return signature("Segmentation fault", 139, crashes=(site,), **facts)

    assert same_failure(crash("gcc 9", "parse", "main"), crash("gcc 15", "main"))
    assert not same_failure(crash("gcc 9", "parse", "main"), crash("gcc 15", "write", "main"))
    assert not same_failure(crash("gcc 9", "parse", "main"), crash("gcc 9", "main", source="2"))
    assert not same_failure(crash("gcc 9", "parse", "main"), crash("gcc 9", "main", inputs="another variable"))


def test_a_compilers_crash_stops_the_build_whatever_it_adds():
    crash = "a.cc:1:1: internal compiler error: in f, at pt.c:1\n0x5d0 f()\nwith preprocessed source.\nSee <{}>\n"
    one, other = (signature(crash.format(url) + gave_up("all")) for url in "ab")
    assert is_build_error(one) and same_failure(one, other)


def test_what_a_search_asks():
    link = signature(PROBE + "going on\na.c:(.text+0x1): undefined reference to `f'\n" + gave_up("app"))
    assert is_build_error(link) and is_link_error(link)
    assert is_build_error(signature(PROBE)) and not is_link_error(signature(PROBE))
    assert not is_build_error(signature("g++: fatal error: Killed signal terminated program cc1plus"))
    assert output_shows(link, b"ld.lld: error: undefined symbol: f\n", 1)
    assert not output_shows(link, PROBE.encode(), 1)
    assert output_shows(signature("the ring is upside down\n" + gave_up("check")), b"the ring is upside down", 1)


@pytest.mark.parametrize(
    "log",
    [
        "a.c:1:1: warning: the ring is full\nb.c:1:1: error: 'x' undeclared\n",
        "a.c:1:1: warning: odd\n    1 | x\na.c:2:1: note: the ring is full\nwrong sum\n",
        "CMake Warning at CMakeLists.txt:1 (message):\n  the ring is full\n\nwrong sum\n",
        "a.c:1:1: error: the ring is full\nnever mind, going on\nwrong sum\n",
        "PASS: the ring is full\nFAIL: the ring is empty\n",
        "the ring is full ... ok\nthe ring is empty ... FAILED\n",
        "1: the ring is full\n1/2 Test #1: a ....   Passed  0.1 sec\n2/2 Test #2: b ....***Failed  0.1 sec\n",
        "[ RUN      ] A.B\nthe ring is full\n[       OK ] A.B (0 ms)\nwrong sum\n",
    ],
)
def test_what_is_not_the_failure_does_not_meet_an_expectation(log):
    assert not log_contains(log.encode(), "ring is full")
    assert log_contains(f"{log}FAIL: the ring is full\n".encode(), "ring is full")


@pytest.mark.parametrize(
    ("expected", "log", "matches"),
    [
        ("???total??? undeclared", "a.c:1:1: error: ‘total’ undeclared", True),
        ("'total' undeclared", "a.c:1:1: error: ???total??? undeclared", True),
        ("â€˜totalâ€™ undeclared", "a.c:1:1: error: ‘total’ undeclared", True),
        ("???total??? undeclared", "a.c:1:1: error: ‘subtotal’ undeclared", False),
        ("bad block at 0x55d0c0de1230, size 8", "bad block at 0x7ffe00aa1240, size 8", True),
        ("bad block at 0x55d0c0de1230, size 8", "bad block at 0x7ffe00aa1240, size 9", False),
        ("bad magic 0xdeadbeef", "bad magic 0xfeedface", False),
        ("flags are 0x10", "flags are 0x20", False),
    ],
)
def test_quotes_and_addresses_may_differ_and_nothing_else(expected, log, matches):
    assert log_contains(log.encode(), expected) == matches


def test_the_first_failed_tests_of_a_long_log_are_kept():
    log = "".join(f"not ok {n} - case_{n}\n" + f"error: noise {n}\n" * 50 + "." * 500 + "\n" for n in range(40))
    assert signature(log).errors[0].message == "not ok 0 - case_0"


def test_a_failing_check_that_moved_among_more_tests_is_the_same():
    def run(line, total, words, source):
        said = f"t.c:{line}:sorts:FAIL: {words}\n{total} Tests 1 Failures 0 Ignored\nFAIL"
        return signature(ctest(random.Random(0), "Failed", said), 8, source=source)

    assert same_failure(run(80, 31, "unsorted", "new"), run(75, 28, "unsorted", "old"))
    assert not same_failure(run(80, 31, "unsorted", "new"), run(75, 28, "too short", "old"))


@pytest.mark.parametrize(
    ("log", "message"),
    [
        ("/usr/bin/ld : a.o:(.bss+0x0) : définitions multiples de « x »; b.o\n", "définitions multiples de 'x'"),
        (
            "./configure: line 9: syntax error near `1'\n./configure: line 9: `AX_RING(1)'\n",
            "near `1' in AX_RING(1)",
        ),
        ("  >> 9    a.c:1:1: error: 'ring' und\n          eclared\n     10   more\n", "'ring' undeclared"),
        ("  ```\n  t.cc:4: FAILED:\n    CHECK( a )\n  ```\n", "CHECK( a )"),
    ],
)
def test_a_message_is_read_whole_and_no_further(log, message):
    assert signature(log).errors[0].message.removesuffix("; b.o").endswith(message)


def test_a_warning_can_be_the_failure():
    assert log_contains(b"warning: the ring is full\n", "ring is full")
    assert log_contains(
        b"a.c(4): error C2220: treated as an error\na.c(4): warning C4101: 'x': unused\n", "unused"
    )


@pytest.mark.container
@pytest.mark.parametrize(
    "script", ["cc -c probe.c || true\ncc -c main.c", "make", "cc -c probe.c || true\ngrep -q nothing main.c"]
)
def test_a_probe_that_fails_without_a_word_is_not_the_failure(lab, script):
    lab.write("p/probe.c", "#include <numa_absent.h>\n")
    lab.write("p/main.c", "int main(void) { return typo; }\n")
    (lab.folder / "p/Makefile").write_text("all:\n\t@cc -c probe.c || true\n\t@cc -c main.c\n")
    head = '[source]\npath = "p"\n[toolchain]\ngcc = "13"\n[expect]\nerror = "numa_absent.h"'
    run = lab.json("run", lab.recipe(script, head), status=1)
    assert run["verdict"] == "different-failure"
    assert [error["file"][-6:] for error in run["errors"]] == ["main.c"] * ("grep" not in script)
