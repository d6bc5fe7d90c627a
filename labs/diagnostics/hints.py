"""Advice for general, well-known causes. Each hint quotes the message that points to it."""

from __future__ import annotations

import re
from collections.abc import Sequence

from labs.model.findings import Diagnostic, Hint

_KNOWN = (
    (
        r"unsupported (?:GNU|clang|Microsoft Visual Studio) version|STL1002: Unexpected compiler version",
        "This CUDA does not support the host compiler's version. Use an older host compiler or a newer CUDA.",
    ),
    (
        r"Unsupported gpu architecture|Value 'sm_\w+' is not defined for option",
        "This CUDA does not know that GPU architecture. Change the architecture or the CUDA version.",
    ),
    (
        r"^submodule \S+ is not |does not contain a CMakeLists\.txt file",
        "A submodule may be missing or not at its recorded commit. Run `git submodule update --init --recursive`.",
    ),
    (
        r"^No tests were found",
        "ctest found no tests. Run it in the build folder, with testing enabled when configuring and, "
        "for Visual Studio, with `-C CONFIG`.",
    ),
    (
        r"^Test not available without configuration",
        "This generator builds several configurations, so ctest needs `-C CONFIG`.",
    ),
    (
        r"ld(?:\.\w+)? terminated with signal 9|Killed signal terminated program|Killed \(program |command: Killed"
        r"|^cc1\w*: out of memory|memory exhausted|LLVM ERROR: out of memory|compiler is out of heap space",
        "The compiler or linker most likely ran out of memory. Run fewer jobs at once, or give it more.",
    ),
    (
        r"(?:io_uring|perf_event_open|userfaultfd|bpf|keyctl|add_key|fanotify).*Function not implemented",
        "lab's sandbox refuses this system call. `allow_syscalls` under [limits] in the settings lets it through.",
    ),
    (
        r"Compatibility with CMake < 3\.5 has been removed",
        "CMake 4 refuses projects that ask for a version below 3.5. Raise `cmake_minimum_required`, pass "
        "`-DCMAKE_POLICY_VERSION_MINIMUM=3.5`, or use CMake 3.",
    ),
    (
        r"version '(?:GLIBC|GLIBCXX|CXXABI)_[\d.]+' not found",
        "The program was built against a newer C or C++ library than the one it runs with.",
    ),
    (
        r"^[\w+-]+: (?:[Cc]ommand )?not found$",
        "A program is missing. In a lab container, its package goes in `apt` or in [toolchain].",
    ),
)


def hints_for(diagnostics: Sequence[Diagnostic]) -> tuple[Hint, ...]:
    hints = []
    for pattern, advice in _KNOWN:
        search = re.compile(pattern).search
        if evidence := next((each.message for each in diagnostics if search(each.message)), None):
            hints.append(Hint(advice=advice, evidence=evidence))
    return tuple(hints)
