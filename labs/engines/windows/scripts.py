"""The batch files that run a step."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from subprocess import list2cmdline

SOURCE_DIR = r"C:\src"
FILES_DIR = r"C:\lab\run"
PREFIX_DIR = r"C:\lab\prefix"
ENVIRONMENT, NEXT, ENTER, STATUS = "environment.bat", "next.bat", "enter.bat", "status.txt"

# In full: cmd looks in the work tree first, and a recipe may replace PATH.
CMD = r"C:\Windows\System32\cmd.exe"
_POWERSHELL = r"C:\Windows\System32\WindowsPowerShell\v1.0\powershell.exe"

_OPEN = rf"{FILES_DIR}\open.txt"
_RESET = "(call )"  # errorlevel becomes 0
# `if errorlevel` is read as it runs, also inside a block, but means "at least"; a crash's status is negative.
# The parentheses are for a piped block, whose lines cmd joins with `&`: they would become part of the `if`.
_CHECK = tuple(rf"(if {test} call {FILES_DIR}\fail.bat)" for test in ("errorlevel 1", "not errorlevel 0"))
_FAIL = ("if %errorlevel% equ 0 exit 1", "exit %errorlevel%")
_NO_COMMAND = re.compile(r"\s*($|:|@?rem(\s|$))", re.IGNORECASE)
_LEAVES = re.compile(r"\b(exit|goto)\b", re.IGNORECASE)
_BATCH_FILE = re.compile(
    r"""^(\s*@?)(?=("[^"]*\.(bat|cmd)"|[^\s"<>|&(:=]?[^\s"<>|&(=]*\.(bat|cmd))(\s|$))""", re.I
)
_THEN = re.compile(r"(?<![&<>])&(?!&)")
_LOOP = re.compile(r"\s*@?for\s", re.IGNORECASE)
_HANDLES_FAILURE = re.compile(r"\|\||errorlevel|\(call \)", re.IGNORECASE)
_OPENS_LIST = re.compile(r"\bfor\b.*\sin\s*\([^)]*$", re.IGNORECASE)


def batch(lines: Iterable[str]) -> str:
    """cmd loses its place among labels in a file without CRLF."""
    return "".join(f"{line}\r\n" for line in ("@echo off", *lines))


def environment_script(lines: Iterable[str]) -> str:
    return batch(["chcp 65001 <nul >nul 2>nul", _RESET, *lines])


def next_script(argv: Sequence[str]) -> str:
    """What the container runs. It leaves a status only if the step really ran to its end."""
    return batch(
        [
            rf"call {FILES_DIR}\{ENVIRONMENT} >{FILES_DIR}\setup.txt 2>&1",
            "if errorlevel 1 goto trouble",
            f"cd /d {SOURCE_DIR}",
            f"{list2cmdline(argv)} <nul 2>&1",
            rf">{FILES_DIR}\{STATUS} echo %errorlevel%",
            "exit 0",
            ":trouble",
            rf"type {FILES_DIR}\setup.txt",
            "exit 1",
        ]
    )


def step_files(name: str, script: str, shell: str | None) -> tuple[tuple[str, ...], dict[str, str]]:
    """The command for a step, and the files that it needs by their path under FILES_DIR. Its own comes first."""
    if shell == "powershell":
        runner = Path(__file__).with_name("step.ps1").read_text(encoding="utf-8")
        options = ("-NoLogo", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File")
        paths = (rf"{FILES_DIR}\step.ps1", rf"{FILES_DIR}\{name}.ps1")
        return (_POWERSHELL, *options, *paths), {f"{name}.ps1": script, "step.ps1": runner}
    # A cmd of its own, which a plain `exit` ends.
    argv = (CMD, "/d", "/c", rf"{FILES_DIR}\step.bat", rf"{FILES_DIR}\{name}.bat")
    return argv, {f"{name}.bat": batch(_checked(script)), "step.bat": _STEP, "fail.bat": batch(_FAIL)}


def shell_files(command: str | None) -> dict[str, str]:
    """ENTER, which runs a command or a prompt in the steps' environment, and the files that it needs."""
    argv, files = step_files("shell", command, "cmd") if command else ((CMD, "/d"), {})
    lines = [rf"call {FILES_DIR}\{ENVIRONMENT}", f"cd /d {SOURCE_DIR}", " ".join(argv), "exit %errorlevel%"]
    return {**files, ENTER: batch(lines)}


_STEP = batch(
    [
        "call %1",
        "if %errorlevel% neq 0 exit %errorlevel%",
        f"set /p LAB_OPEN=<{_OPEN}",
        'if "%LAB_OPEN%"=="no" exit 0',
        "echo error: a batch file was run without `call`, so the rest of the step never ran.",
        "exit 1",
    ]
)


def _checked(script: str) -> list[str]:
    """The script, leaving at the first line that fails.

    A batch file that is run without `call` never returns, and what is left would pass unrun. So one that is named
    outright gets its `call`, and open.txt tells of any other: it says whether the script has more to do.
    """
    statements = _statements(script)
    last = max((n for n, text in enumerate(statements) if not _NO_COMMAND.match(text)), default=0)
    lines = [_mark("yes")] if last else []
    for number, text in enumerate(statements):
        if _NO_COMMAND.match(text):
            lines.append(text)
            continue
        may_leave = bool(_LEAVES.search(text)) or (number == last and not text.lstrip().startswith(")"))
        lines += [_mark("no")] if may_leave else []
        lines += _BATCH_FILE.sub(r"\1call ", _checked_within(text)).split("\n")
        if not text.rstrip().endswith("("):
            lines += _CHECK
            lines += [_mark("yes")] if may_leave and number != last else []
    return [*lines, _mark("no")]


def _checked_within(line: str) -> str:
    """The line, with a check after each command that `&` follows, and after each turn of a one-line loop.

    A line that looks at failures itself is left as it is.
    """
    bare = re.sub(r'\^.|"[^"\n]*"?', lambda quoted: "_" * len(quoted[0]), line, flags=re.DOTALL)
    if _HANDLES_FAILURE.search(line):
        return line
    check = "".join(f"&{test}" for test in _CHECK)
    if _LOOP.match(bare) and bare.count("(") == bare.count(")"):
        line += check  # whatever `&` adds to the line is part of the loop's body
    for found in reversed(list(_THEN.finditer(bare))):
        line = line[: found.start()] + check + line[found.start() :]
    return line


def _mark(more: str) -> str:
    return f">{_OPEN} echo {more}"  # unlike `set` or `del`, echo leaves errorlevel alone


def _statements(script: str) -> list[str]:
    """The script's lines, grouped so that another line may be put between any two groups."""
    found: list[str] = []
    joins = False
    for line in re.split(r"\r?\n", script.strip("\r\n")):
        found.append(f"{found.pop()}\n{line}" if joins else line)
        bare = re.sub(r'\^.|"[^"\n]*"?', "_", found[-1].replace("^\n", ""))
        joins = not _NO_COMMAND.match(found[-1]) and (bare.endswith("^") or bool(_OPENS_LIST.search(bare)))
    return found
