"""What a reduction starts from: the failed compile, its messages, and its source as one file."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from labs import guest
from labs.compilers import GCC, Compiler, compiler_of
from labs.compilers.command import Flag, take_apart, without_host, words
from labs.diagnostics.commands import is_crash_message, message_text
from labs.engines.engine import Session
from labs.experiments.reduce.flags import compile_flags, standalone_flags
from labs.experiments.reduce.headers import inlined, own_files, pasted
from labs.model.errors import UsageError
from labs.model.evidence import FailedCommand
from labs.model.snapshot import Snapshot
from labs.runner.evidence.commands import rerun

MESSAGES = guest.path("reduce/messages.sed")


class FailedCompile(Struct, frozen=True):
    command: FailedCommand
    """It compiles `source` alone, when given that and a mode such as -c."""
    source: str
    flags: tuple[Flag, ...]
    """Those that mean something outside the project."""
    required: tuple[str, ...]
    """The facts that a smaller file must still show."""
    allowed: tuple[str, ...]
    """It may show no others: a file that is merely broken is no reproducer."""

    @property
    def is_crash(self) -> bool:
        return is_crash_message(self.required[0])

    @property
    def compiler(self) -> Compiler:
        return compiler_of(self.command.argv[0]) or GCC

    @property
    def is_cuda(self) -> bool:
        return self.source.endswith(".cu") or any(re.fullmatch("-x=?cu(da)?", "".join(f)) for f in self.flags)

    @property
    def message(self) -> str:
        """The error, as the compiler prints it."""
        errors = [line for line in self.required if not line.startswith("crash ")] or self.allowed
        return message_text(errors[-1])

    @property
    def file_name(self) -> str:
        return f"reduced{posixpath.splitext(self.source)[1]}"


def find_failure(session: Session, run: Snapshot) -> FailedCompile:
    """Compile again what failed, and choose the error that the recipe expects, or else the run's first."""
    expected = run.recipe.expect.error if run.recipe.expect else None
    wanted = [_letters(text) for text in (expected, *(error.message for error in run.errors)) if text]

    def rank(message: str) -> int:
        said = _letters(message_text(message))
        return next(
            (at for at, text in enumerate(wanted) if text in _letters(message) or said in text), len(wanted)
        )

    found = []
    for failed in run.failed_commands:
        parts = take_apart(without_host(failed.argv))
        flags = compile_flags(parts.flags)
        command = replace(failed, argv=(parts.driver, *words(flags)), env={**failed.env, "LC_ALL": "C"})
        for source in parts.sources:
            script = '"$@" 2>&1 | sed -nE "$0"'
            said = output(
                session, command, "-c", source, "-o", "/dev/null", through=(script, MESSAGES.read_text())
            )
            if messages := tuple(dict.fromkeys(said.splitlines())):
                required = tuple(filter(is_crash_message, messages)) or (min(messages, key=rank),)
                found.append(FailedCompile(command, source, standalone_flags(flags), required, messages))
                if min(map(rank, required)) == 0:
                    return found[-1]
    if not found:
        raise UsageError(
            f"Run {run.id} did not fail in a compile, so there is no file to reduce.",
            "It takes a compile error or a compiler's crash. For other failures, `lab why` finds the cause.",
        )
    return min(found, key=lambda failure: min(map(rank, failure.required)))


def as_one_file(session: Session, failure: FailedCompile, command: FailedCommand) -> Iterator[str]:
    """Forms of the source that need none of the project's other files, the quickest to reduce first."""
    for comments in ((), ("-C",))[: 1 if failure.is_cuda else 2]:  # some warnings depend on them
        text = preprocessed(session, failure, command, failure.source, comments)
        yield inlined(text, lambda header: True, is_cuda=failure.is_cuda)
        yield inlined(text, None, is_cuda=failure.is_cuda)
    paths = [failure.source, *own_files(text)]
    script = 'for file; do cat -- "$file"; printf "\\0"; done'
    source, *headers = output(session, replace(command, argv=()), *paths, through=(script, "-")).split("\0")
    yield pasted(source, dict(zip(paths[1:], headers, strict=False)))


def preprocessed(
    session: Session, failure: FailedCompile, command: FailedCommand, source: str, more: Sequence[str] = ()
) -> str:
    """The preprocessor's output, which also shows each #include and #define."""
    parts = take_apart(command.argv)
    compiler = parts.compiler
    for_gpus = [flag for flag in parts.flags if flag[0].startswith(compiler.architecture_options)]
    flags = [*words(flag for flag in parts.flags if flag not in for_gpus), *compiler.preprocess, *more]
    # A pair such as [compute_80,sm_80] is two targets, and the virtual one is all that the preprocessor sees.
    flags += [f"-arch={name}" for name in re.findall(r"compute_\w+", " ".join(words(for_gpus)))[-1:]]
    flags += [*compiler.show_directives, *(compiler.preprocess_cuda if failure.is_cuda else ())]
    return output(
        session, replace(command, argv=(parts.driver, *flags)), source, through=('"$@" 2>/dev/null', "-")
    )


def output(session: Session, command: FailedCommand, *more: str, through: tuple[str, str] | None = None) -> str:
    """What the command prints with `more` words. `through` is a script that runs it as "$@", and that's $0."""
    argv = (*(("/bin/bash", "-c", *through) if through else ()), *command.argv, *more)
    return rerun(session, replace(command, argv=argv))[1].decode(errors="surrogateescape")


def _letters(text: str) -> str:
    return re.sub(r"\W", "", text)
