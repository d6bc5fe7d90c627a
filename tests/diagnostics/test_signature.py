from __future__ import annotations

from itertools import combinations

import pytest
from diagnostics.samples import SAMPLES
from hypothesis import given, settings
from hypothesis import strategies as st

from labs.diagnostics.signature import cannot_tell, headline, same_failure, signature_of


def signature(log, exit_code=1, step="build", status="failed", tests=()):
    return signature_of(step, status, exit_code, log.encode(), dict.fromkeys(tests, ""))


def error(message, source=None):
    return f"a.cpp:3:1: error: {message}\n" + (f"    3 | {source}\n      | ^\n" if source else "")


def crash(function, source, what="Segmentation fault"):
    return (
        f"a.cpp: In function 'void {function}()':\na.cpp:3:1: internal compiler error: {what}\n    3 | {source}\n"
    )


def no_overload(call):
    return error(f"no matching function for call to '{call}'")


def no_package(said):
    return f"--   {said}\nCMake Error at FindPkgConfig.cmake:6 (message):\n  A required package was not found\n"


def asan(problem, function, address="0x602000000024"):
    return f"==7==ERROR: AddressSanitizer: {problem} on address {address}\n    #0 0x55d0 in {function} a.c:6\n"


def ctest(*names):
    return "The following tests FAILED:\n" + "".join(
        f"\t  {n} - {name} (Failed)\n" for n, name in enumerate(names)
    )


SAME = [
    (error("'u32' was not declared in this scope"), error("'u32' does not name a type")),
    (error("'u32' was not declared in this scope; did you mean 'u8'?"), error("unknown type name 'u32'")),
    (error("'span' in namespace 'std' does not name a template type"), error("'span' is not a member of 'std'")),
    (error("'struct Ring' has no member named 'z'"), error("no member named 'z' in 'Ring'")),
    (
        error("'slots' undeclared (first use in this function)"),
        "a.c(9): error C2065: 'slots': undeclared identifier",
    ),
    (error("zork/api.h: No such file or directory"), error("'zork/api.h' file not found")),
    (error("'int Ring::y' is private within this context"), error("'y' is a private member of 'Ring'")),
    (
        error("static assertion failed: need 3"),
        error("static assertion failed due to requirement 'N == 3': need 3"),
    ),
    (error("invalid conversion from 'Ring*' to 'u32 {aka int}'"), error("cannot convert 'Ring*' to 'u32'")),
    (error("expected ';' before '}' token", "f() }"), error("expected ';' after expression", "f() }")),
    ("cc: error: unrecognized command line option '-fx'", "cc: error: unrecognized command-line option '-fx'"),
    ("a.c:(.text+0x5): undefined reference to `n::f(int)'", "ld.lld: error: undefined symbol: n::f(int)"),
    (
        "LINK : fatal error LNK1104: cannot open file 'm.lib'",
        "lld-link: error: could not open 'm.lib': no such file",
    ),
    ("bash: line 1: zork: command not found", "/bin/sh: 1: zork: not found"),
    (crash("f", "g();", "in tsubst, at cp/pt.c:10"), crash("f", "h();", "in tsubst, at cp/pt.cc:99")),
    (asan("heap-use-after-free", "f"), asan("heap-use-after-free", "f", "0x50200000aa10")),
    ("built by 11.4\nFAIL: ring is full", "built by 13.1\nFAIL: ring is full"),
    ("wrong sum after 1.5 s at 0x7ffc12345678", "wrong sum after 20.25 s at 0x7ffd87654321"),
    ("wrong sum", "a.c: In function 'f':\na.c:1:1: warning: unused 'x'\n    1 | int x;\nwrong sum"),
    ("sh: line 1:   40 Segmentation fault      ./app", "sh: line 2: 9113 Segmentation fault      ./app"),
    (ctest("a", "b"), ctest("b", "a")),
    tuple(f"[{n}] mismatch in block 7\nprocessed {n} items" for n in (4312, 97)),
    (no_package("No package 'zork' found"), no_package("Package 'zork', required by 'virtual:world', not found")),
    tuple(f"{folder}/a.cpp(3): error C4430: missing type specifier - int assumed." for folder in "xy"),
    ("wrong sum", "a.cpp:9:4:   required from here\na.cpp:1:1: warning: unused 'x'\nwrong sum"),
    ("wrong sum", "In member function 'f',\n    inlined from 'g' at a.cpp:2:\na.cpp:1:1: warning: x\nwrong sum"),
    ("sh: line 1: 40 Segmentation fault      (core dumped) ./app", "sh: line 1: 7 Segmentation fault      ./app"),
    ("make: *** [Makefile:2: check] Aborted (core dumped)", "make: *** [Makefile:2: check] Aborted"),
    ("Randomness seeded to: 31337\nwrong sum", "Randomness seeded to: 271828\nwrong sum"),
    ("sh: line 1: /a/b/gen: No such file or directory", "sh: line 1: ../gen: No such file or directory"),
    (no_overload("put(const string&, Key)"), no_overload("put(const std::string&, Key)")),
    (no_overload("put(Key&)"), no_overload("put")),
]
DIFFERENT = [
    (error("'u32' does not name a type"), error("'u64' does not name a type")),
    (error("'u32' does not name a type"), error("redefinition of 'u32'")),
    (error("'size' is not a member of 'Ring'"), error("'size' is not a member of 'Queue'")),
    ("a.c:(.text+0x5): undefined reference to `f'", error("'f' is ambiguous")),
    tuple(
        f'a.obj : error LNK2001: unresolved external symbol "__declspec(dllimport) int {n}(void)"' for n in "fg"
    ),
    tuple(f"{name}.cpp(3): fatal error C1001: Internal compiler error." for name in "ab"),
    tuple(f"thread '{test}' panicked at t.rs:1:9:\nassertion `left == right` failed" for test in "ab"),
    (error("'f' is deprecated"), error("'f' is not a template")),
    (
        error("no match for 'operator<' (operand type is 'P')"),
        error("no match for 'operator+' (operand type is 'P')"),
    ),
    (error("expected ';' before '}' token", "f() }"), error("expected ';' before '}' token", "g() }")),
    (error("static assertion failed", "check(a);"), error("static assertion failed", "check(b);")),
    ("cc: error: unrecognized option '-std=c++20'", "cc: error: unrecognized option '-std=c++23'"),
    (crash("f", "g();"), crash("h", "k();")),
    (crash("main", "g();"), crash("main", "k();")),
    (crash("f", "g();"), crash("f", "g();", "in tsubst, at cp/pt.c:10")),
    (asan("heap-use-after-free", "f"), asan("heap-use-after-free", "g")),
    (asan("heap-use-after-free", "f"), asan("heap-buffer-overflow", "f")),
    ("FAIL: ring is full", "FAIL: ring is empty"),
    ("FAIL: case 1", "FAIL: case 2"),
    ("FAIL: tests/io/basic.sh", "FAIL: tests/net/basic.sh"),
    tuple(f"check failed: {name}\ncleaning up\nremoving files\nbye" for name in "ab"),
    tuple(f"1/1 Test #1: t ...***Failed  0.1 sec\nFAIL: {name}\n0% tests passed" for name in "ab"),
    tuple(f"FAIL: t\n# FAIL: 1\nFAIL: t\n=======\nthe {name} is wrong\n" for name in ("sum", "size")),
    ("wrong sum\nERROR: tests failed", "no input\nERROR: tests failed"),
    ("error: no cache\nwrong sum", "error: no cache\nno input"),
    ("sh: line 1: 40 Segmentation fault      ./a", "sh: line 1: 40 Segmentation fault      ./b"),
    ("parsing\nSegmentation fault", "writing\nSegmentation fault"),
    (error("unknown type name 'a'") + "make: *** [all] Error 2", "make: *** [all] Error 2"),
    (ctest("a"), ctest("a", "b")),
    (asan("SEGV", "f") + ctest("a"), asan("heap-use-after-free", "g") + ctest("a")),
    (ctest("a"), ctest("a").replace("Failed", "Not Run")),
    (ctest("a"), ctest("a").replace("Failed", "Timeout")),
    tuple(error(f"{name}: No such file or directory") for name in ("filesystem", "experimental/filesystem")),
    tuple(error(f"'{name}/config.h' file not found") for name in ("ssl", "zork")),
    (no_overload("std::vector<int>::push_back(Key&)"), no_overload("std::vector<int>::push_back(Ring&)")),
    tuple(f"a.c:(.text+0x5): undefined reference to `Ring::Ring({given})'" for given in ("", "Ring const&")),
    tuple(
        f'Traceback (most recent call last):\n  File "t.py", line 1, in f\n    assert {name}\nAssertionError'
        for name in "ab"
    ),
    (no_package("No package 'zork' found"), no_package("No package 'ring' found")),
    tuple(
        f"a.cpp(3): error C2065: '{name}': undeclared identifier\n"
        "a.cpp(3): error C2143: syntax error: missing ';' before '*'"
        for name in "fg"
    ),
    tuple(f"{name}.cpp(3): error C4430: missing type specifier - int assumed." for name in "ab"),
    tuple(error(f"'{name}' does not name a type") + error("expected ';' before '}' token", "};") for name in "fg"),
    tuple(
        error(f"'{name}' undeclared")
        + 'Traceback (most recent call last):\n  File "s.py", line 1\nRuntimeError: Error building extension x'
        for name in "fg"
    ),
    ("", ""),
    ("[100%] Built target app", "[100%] Built target app"),
]


@pytest.mark.parametrize(("one", "other"), SAME)
def test_one_failure_in_two_forms(one, other):
    assert same_failure(signature(one), signature(other))
    assert same_failure(signature(other), signature(one))


@pytest.mark.parametrize(("one", "other"), DIFFERENT)
def test_two_failures_that_look_alike(one, other):
    assert not same_failure(signature(one), signature(other))
    assert not same_failure(signature(other), signature(one))


def test_each_sample_is_the_same_as_itself_and_no_other():
    signatures = {name: signature(log) for name, (log, _) in SAMPLES.items()}
    assert all(same_failure(each, each) for each in signatures.values())
    merged = {(a, b) for a, b in combinations(signatures, 2) if same_failure(signatures[a], signatures[b])}
    assert merged == {  # these have an error in common
        ("gcc", "msbuild"),
        ("gcc", "clang-cl"),
        ("gcc", "error list"),
        ("msbuild", "error list"),
        ("gcc driver", "cmake trial build"),
        ("msbuild", "ld"),
    }


def test_the_step_and_the_status_must_agree():
    log = error("unknown type name 'ring'")
    assert not same_failure(signature(log), signature(log, step="test"))
    assert not same_failure(signature(log), signature(log, status="timeout"))


def test_silence_is_followed_only_with_a_distinctive_ending():
    assert same_failure(signature("", 139), signature("", 139))
    assert same_failure(signature("", 42), signature("", 42))
    assert same_failure(signature("", None, status="timeout"), signature("", 137, status="timeout"))
    assert not same_failure(signature("", 139), signature("", 134))
    assert not same_failure(signature("", 2), signature("", 2))
    assert not same_failure(signature("wrong", 3), signature("wrong", 4))


def test_only_silent_failures_that_end_alike_are_undecided():
    assert cannot_tell(signature(""), signature("[100%] Built target app"))
    for other in (signature("", 2), signature("", step="test"), signature("wrong sum")):
        assert not cannot_tell(signature(""), other)
    assert not cannot_tell(signature("", 139), signature("", 139))


def test_tests_from_junit_files():
    assert same_failure(signature("", 0, tests=["a", "b"]), signature("other", 0, tests=["b", "a"]))
    assert not same_failure(signature("x", 0, tests=["a"]), signature("x", 0, tests=["b"]))


def test_headlines():
    assert headline(signature(error("unknown type name 'ring'"))) == "unknown type name 'ring'"
    assert headline(signature("", 139)) == "exit status 139 (SIGSEGV) with no output"
    assert headline(signature("wrong sum", 3)) == "exit status 3: wrong sum"
    assert headline(signature("", None, status="timeout")) == "build timed out"


names = st.text("abc_12", min_size=1, max_size=4).map("n{}".format)
places = st.tuples(st.text("ab/ .-", max_size=12).map("/{}x.cpp".format), st.integers(1, 9999))
wordings = st.sampled_from(["'{}' was not declared in this scope", "redefinition of '{}'", "'{}' is ambiguous"])
messages = st.builds(str.format, wordings, names)
seeded = settings(derandomize=True, deadline=None, max_examples=40, database=None)


def log_of(data, errors):
    placed = ((*data.draw(places), message) for message in data.draw(st.permutations(sorted(errors))))
    return "".join(f"{path}:{line}:1: error: {message}\n" for path, line, message in placed)


@seeded
@given(st.data(), st.sets(messages, min_size=1, max_size=4))
def test_paths_lines_and_order_change_nothing(data, errors):
    assert same_failure(signature(log_of(data, errors)), signature(log_of(data, errors)))


@seeded
@given(st.data(), st.lists(messages, min_size=2, max_size=6, unique=True))
def test_different_errors_do_not_merge(data, errors):
    assert not same_failure(signature(log_of(data, errors[::2])), signature(log_of(data, errors[1::2])))
