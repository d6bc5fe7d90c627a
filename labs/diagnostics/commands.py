"""What the output of one failed command says, for those who run it again."""

from __future__ import annotations

import re

from labs.diagnostics.ending import ending_of, last_lines
from labs.model.findings import Diagnostic

_UNKNOWN_OPTION = re.compile(
    r"(?:error: (?:unrecognized command.line option|unknown (?:argument:?|warning option))"
    r"|fatal +: Unknown option) ['‘](-[^'’]+)|error: ['‘]?(-Werror=[\w=+-]+)['’]?: no option"
)
_CRASH_FILE = re.compile(
    r"(?m)Preprocessed source stored into (/.+) file, please|: note: diagnostic msg: (/.+?)\r?$"
)
_COMPILER_CRASHED = re.compile(
    r"crash |internal (compiler )?error|error: (died |.*(command failed|unable to execute command))"
    r"|[Ee]rror: Internal Compiler Error"
)
_LACKS_A_FILE = re.compile(
    r"(?i)No such file|file not found|No rule to|cannot (?:find|open)|module file|truncated"
)


def unknown_options(output: str) -> set[str]:
    """The options that a compiler refused as unknown to it."""
    return {one or other for one, other in _UNKNOWN_OPTION.findall(output)}


def refuses_host(output: str) -> bool:
    """Whether CUDA's headers stopped a compile at the host compiler's version, even one of CMake's own."""
    return bool(re.search(r"#error:?\s+--\s+unsupported[\w\s]{1,60}version", output))


def crash_report_files(output: str) -> list[str]:
    """The files that GCC or Clang says that it wrote for its bug tracker."""
    return [gcc or clang for gcc, clang in _CRASH_FILE.findall(output)]


def has_compiler_crash(output: str) -> bool:
    return "internal compiler error" in output


def has_own_backtrace(output: str) -> bool:
    """Whether a compiler or a sanitizer has already said where the process died."""
    return has_compiler_crash(output) or bool(re.search(r"ERROR: \w+Sanitizer", output))


def is_wordless(output: str) -> bool:
    """Whether the output holds nothing but make's news that a command failed."""
    return all(line.startswith("make: [") for line in ending_of(last_lines([output])))


def files_lacked(error: Diagnostic) -> set[str]:
    """The names that a missing or half-written file may have, if the error is about one."""
    if not _LACKS_A_FILE.search(error.message):
        return set()
    names = set(re.findall(r"[\w.+-]+", error.message.partition(", needed by")[0]))
    return names | {f"lib{name[2:]}.{suffix}" for name in names if name.startswith("-l") for suffix in ("a", "so")}


def is_crash_message(message: str) -> bool:
    """Whether a compiler's message, given without its place, says that the compiler crashed."""
    return bool(_COMPILER_CRASHED.match(message))


def message_text(message: str) -> str:
    """Such a message without its severity and its warning option."""
    return re.sub(r"^[Ee]rror(?: #\S+)?: | \[-W.*", "", message).strip()


def has_warning_made_error(output: str) -> bool:
    return bool(re.search(r"\[-Werror[=,]", output))


def warning_behind(message: str) -> str | None:
    """The name of the warning that -Werror made this error of, such as "unused-variable"."""
    found = re.search(r"\[-Werror(?:=|,-W)([\w+-]+)=?\]", message)
    return found[1] if found else None
