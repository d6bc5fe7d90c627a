"""Driving C-Vise, and narrowing the flags, in the reducer's container."""

from __future__ import annotations

import contextlib
import shlex
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from labs import guest
from labs.compilers.command import Flag, words
from labs.engines.engine import Session
from labs.engines.script import ScriptFailed
from labs.experiments.reduce.container import ReducerContainer
from labs.experiments.reduce.failure import FailedCompile, preprocessed
from labs.experiments.reduce.flags import likely_enough
from labs.experiments.reduce.headers import comes_with_cuda, included, inlined, is_standard
from labs.model.errors import Cancelled
from labs.model.evidence import FailedCommand
from labs.model.plan import SOURCE_DIR, PlannedStep
from labs.model.units import format_size
from labs.runner.reopen import reopen
from labs.store.context import Context
from labs.trials.minimise import minimise

_SIZE = "size "


class Reproducer(Struct, frozen=True):
    text: str
    flags: tuple[Flag, ...]

    @property
    def size(self) -> int:
        return len(self.text.encode(errors="surrogateescape"))


class Reducer:
    """Shrinks a failing file. `best` is the smallest reproducer so far, even after an interrupt."""

    def __init__(
        self,
        ctx: Context,
        container: ReducerContainer,
        failure: FailedCompile,
        good_driver: str | None,
        seconds: float,
    ) -> None:
        self.ctx, self.container, self.failure, self.good_driver = ctx, container, failure, good_driver
        self.patience = int(20 + 3 * seconds)
        self.best: Reproducer | None = None
        self.first_size = 0

    def reduce(self, forms: Iterable[str]) -> None:
        """Reduce the first form that shows the failure. Then try to do without the headers that are left."""
        found = self._reduce(forms, self.failure.flags)
        if not found or not (headers := included(found.text)):
            return
        # The maintainers of GCC and Clang want no #include in a crash. CUDA's headers are part of its compiler.
        keeps = [None] if self.failure.is_crash else [] if all(map(is_standard, headers)) else [is_standard, None]
        if keeps and not (self.failure.is_cuda and all(map(comes_with_cuda, headers))):
            text = self._preprocess(found)
            self._reduce([inlined(text, keep, is_cuda=self.failure.is_cuda) for keep in keeps], found.flags)

    def _preprocess(self, found: Reproducer) -> str:
        argv = (self.failure.command.argv[0], *words(found.flags))
        command = FailedCommand(argv=argv, folder=f"{SOURCE_DIR}/0", exit_code=0, env=self.failure.command.env)
        with self._open([found.text]) as (session, _):
            return preprocessed(session, self.failure, command, self.failure.file_name)

    def _reduce(self, forms: Iterable[str], flags: tuple[Flag, ...]) -> Reproducer | None:
        texts = [text for text in dict.fromkeys(forms) if text.strip()]
        with self._open(texts) as (session, tree):
            choices = likely_enough(flags, self.failure.required[0])
            tries = ((at, each) for at in range(len(texts)) for each in choices)
            form, flags = next((each for each in tries if self._shows(session, *each)), (None, flags))
            if form is None:
                return None
            start = Reproducer(texts[form], flags)
            self.best, self.first_size = self.best or start, self.first_size or start.size
            self.ctx.observer.note(f"Reducing {self.failure.source}: {format_size(start.size)} as one file")
            quick: tuple[Flag, ...] = (self.failure.compiler.syntax_only,)
            quick = quick if self._shows(session, form, (*flags, *quick)) else ()
            try:
                self._run_cvise(session, form, (*flags, *quick))
            except (Cancelled, KeyboardInterrupt):
                session.export("src")
                self.best = min(self.best, Reproducer(_read(tree / "best"), flags), key=lambda each: each.size)
                raise
            flags = self._fewest(session, form, flags)
            session.export("src")
            self.best = Reproducer(_read(tree / str(form) / self.failure.file_name), flags)
            return self.best

    def _fewest(self, session: Session, form: int, flags: tuple[Flag, ...]) -> tuple[Flag, ...]:
        if self._shows(session, form, ()):
            return ()
        return minimise(
            flags, lambda some: next((each for each in some if self._shows(session, form, each)), None)
        )

    def _shows(self, session: Session, form: int, flags: Sequence[Flag]) -> bool:
        argv = ("/bin/bash", "-c", 'cd "$0" && exec bash ../check.sh "$@"', str(form), *words(flags))
        status = session.execute(PlannedStep(name="check", argv=argv), lambda chunk: None).status
        if status == "interrupted":
            raise Cancelled
        return status == "passed"

    def _run_cvise(self, session: Session, form: int, flags: Sequence[Flag]) -> None:
        began, shown, said = time.monotonic(), (-3.0, ""), []

        def progress(chunk: bytes) -> None:
            nonlocal shown
            for line in chunk.decode(errors="replace").splitlines():
                size, spent = line.removeprefix(_SIZE), time.monotonic() - began
                if not size.isdigit():
                    said.append(line)
                elif spent - shown[0] > (3 if size != shown[1] else 30):
                    shown = spent, size
                    self.ctx.observer.note(f"  {format_size(int(size))} after {spent:.0f} s")

        argv = ("/bin/bash", "cvise.sh", str(form), self.failure.file_name, *words(flags))
        status = session.execute(PlannedStep(name="reduce", argv=argv), progress).status
        if status == "interrupted":
            raise Cancelled
        if status != "passed":
            raise ScriptFailed("run C-Vise", status, "\n".join(said))

    @contextlib.contextmanager
    def _open(self, texts: Sequence[str]) -> Iterator[tuple[Session, Path]]:
        """A session with the check, and with each text in a numbered folder."""
        with self.ctx.store.scratch() as work:
            tree = work / "src"
            for number, text in enumerate(texts):
                (tree / str(number)).mkdir(parents=True)
                (tree / str(number) / self.failure.file_name).write_bytes(text.encode(errors="surrogateescape"))
            tree.mkdir(exist_ok=True)
            for name in ("check.sh", "cut.py", "cvise.sh", "messages.sed"):
                text = guest.text(f"reduce/{name}", **(self._settings(texts) if name == "check.sh" else {}))
                (tree / name).write_bytes(text.encode(errors="surrogateescape"))
            with reopen(self.ctx, self.container.job, self.container.options, work) as session:
                yield session, tree

    def _settings(self, texts: Sequence[str]) -> dict[str, object]:
        """The variables of check.sh."""

        def command(env: dict[str, str], driver: str) -> str:
            return " ".join([*(f"{name}={shlex.quote(env[name])}" for name in env if name.isidentifier()), driver])

        failure, own, driver = self.failure, self.failure.command.env, self.failure.command.argv[0]
        is_c = failure.source.endswith(".c") and "++" not in driver
        is_plain = not (failure.is_crash or failure.is_cuda or any(f[0].startswith("-x") for f in failure.flags))
        return {
            "FILE": failure.file_name,
            "BAD": command(own, driver),
            "GOOD": command(self.container.good_env | own, self.good_driver) if self.good_driver else "",
            "REQUIRED": "\n".join(failure.required),
            "ALLOWED": "\n".join(failure.allowed),
            "HEADERS": "\n".join(header for text in texts for header in included(text)),
            "HEADER_LANGUAGE": ("c-header" if is_c else "c++-header") if is_plain else "",
            "PATIENCE": self.patience,
        }


def _read(path: Path) -> str:
    return path.read_bytes().decode(errors="surrogateescape")
