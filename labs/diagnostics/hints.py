"""Advice for general, well-known causes. Each hint quotes the message that points to it."""

from __future__ import annotations

import re
from collections.abc import Sequence

from labs.model.findings import Diagnostic, Hint
from labs.model.system_calls import MISSING

# By the names of their families too, as a library reports io_uring_queue_init.
_REFUSED_CALLS = "|".join(sorted({re.sub("_(?:setup|init)$", "", name) for name in MISSING}))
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
    (
        r"^linux/\w+\.h: No such file|^'linux/\w+\.h' file not found",
        "If this is a header of a newer kernel than the compiler's sysroot has, use a `distro`.",
    ),
)
# Programs word these in their own ways, and often go on after them.
_IN_LAST_LINES = (
    (
        rf"\b(?:{_REFUSED_CALLS})\w*\b"
        r".*(?:Function not implemented|Operation not permitted|ENOSYS)",
        "The container refuses this system call. If the step needs it, name it in `allow_syscalls` under [limits] "
        "in the settings, and use the sandbox.",
    ),
    (
        r"qemu: [Uu]nsupported|LeakSanitizer (?:does not work under ptrace|has encountered a fatal)"
        r"|ReserveShadowMemoryRange failed|Sanitizer(?:: unsupported VMA| failed to allocate 0x\w+ .* at address)",
        "An emulator or a debugger cannot do all that a program may ask. Try it on a host of that processor.",
    ),
    ("No space left on device|Disk quota exceeded", "If the step does not test this error, check the disk."),
)


def hints_for(diagnostics: Sequence[Diagnostic], last_lines: Sequence[str]) -> tuple[Hint, ...]:
    messages = [each.message for each in diagnostics]
    hints = []
    for table, lines in ((_KNOWN, messages), (_IN_LAST_LINES, [*messages, *last_lines])):
        for pattern, advice in table:
            if evidence := next(filter(re.compile(pattern).search, lines), None):
                hints.append(Hint(advice=advice, evidence=evidence))
    return tuple(hints)
