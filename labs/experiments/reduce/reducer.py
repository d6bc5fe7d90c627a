"""Driving C-Vise, and narrowing the flags, in the reducer's container."""

from __future__ import annotations

import contextlib
import shlex
import shutil
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from labs.engines.engine import Session
from labs.engines.script import ScriptFailed
from labs.experiments.reduce.command import Flag, likely_enough, words
from labs.experiments.reduce.container import ReducerContainer
from labs.experiments.reduce.failure import MESSAGES, Failure, output
from labs.experiments.reduce.headers import PREPROCESS, included, inlined, is_standard
from labs.model.errors import Cancelled
from labs.model.evidence import FailedCommand
from labs.model.plan import SOURCE_DIR, PlannedStep
from labs.model.units import format_size
from labs.runner.reopen import reopen
from labs.store.context import Context
from labs.trials.minimise import minimise

_CHECK, _CVISE = (Path(__file__).with_name(name) for name in ("check.sh", "cvise.sh"))
_QUICKLY: Flag = ("-fsyntax-only",)
_SIZE = "size "


@dataclass(frozen=True)
class Reproducer:
    text: str
    flags: tuple[Flag, ...]

    @property
    def size(self) -> int:
        return len(self.text.encode(errors="surrogateescape"))


class Reducer:
    """`best` is the smallest reproducer so far, also after an interrupt."""

    def __init__(
        self, ctx: Context, container: ReducerContainer, failure: Failure, good_driver: str | None, seconds: float
    ) -> None:
        self.ctx, self.container, self.failure, self.good_driver = ctx, container, failure, good_driver
        self.patience = int(20 + 3 * seconds)
        self.best: Reproducer | None = None
        self.first_size = 0

    def reduce(self, forms: Iterable[str]) -> None:
        """Reduce the first form that shows the failure. Then try to do without the headers that are left."""
        found = self._reduce(forms, self.failure.flags)
        if found and (headers := included(found.text)):
            if self.failure.is_crash:  # a compiler's maintainers want no #include at all
                self._reduce([inlined(self._preprocess(found), None)], found.flags)
            elif not all(map(is_standard, headers)):
                text = self._preprocess(found)
                self._reduce([inlined(text, is_standard), inlined(text, None)], found.flags)

    def _preprocess(self, found: Reproducer) -> str:
        argv = (self.failure.command.argv[0], *words(found.flags))
        command = FailedCommand(argv=argv, folder=f"{SOURCE_DIR}/0", exit_code=0, env=self.failure.command.env)
        with self._open([found.text]) as (session, _):
            return output(session, command, *PREPROCESS, self.failure.file_name, through=('"$@" 2>/dev/null', "-"))

    def _reduce(self, forms: Iterable[str], flags: tuple[Flag, ...]) -> Reproducer | None:
        texts = [text for text in dict.fromkeys(forms) if text.strip()]
        with self._open(texts) as (session, tree):
            form = next((at for at in range(len(texts)) if self._shows(session, at, flags)), None)
            if form is None:
                return None
            flags = next(
                each for each in likely_enough(flags) if each == flags or self._shows(session, form, each)
            )
            start = Reproducer(texts[form], flags)
            self.best, self.first_size = self.best or start, self.first_size or start.size
            self.ctx.observer.note(f"Reducing {self.failure.source}: {format_size(start.size)} as one file")
            quick = (_QUICKLY,) if self._shows(session, form, (*flags, _QUICKLY)) else ()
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
        began, shown, said = time.monotonic(), (0.0, ""), []

        def progress(chunk: bytes) -> None:
            nonlocal shown
            for line in chunk.decode(errors="replace").splitlines():
                size, spent = line.removeprefix(_SIZE), time.monotonic() - began
                if not size.isdigit():
                    said.append(line)
                elif spent - shown[0] > (3 if size != shown[1] else 30):
                    shown = spent, size
                    self.ctx.observer.note(f"  {format_size(int(size))} after {spent:.0f} s")

        argv = ("/bin/bash", _CVISE.name, str(form), self.failure.file_name, *words(flags))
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
            for script in (_CHECK, _CVISE, MESSAGES):
                shutil.copyfile(script, tree / script.name)
            (tree / "settings.sh").write_bytes(self._settings(texts).encode(errors="surrogateescape"))
            with reopen(self.ctx, self.container.job, self.container.options, work) as session:
                yield session, tree

    def _settings(self, texts: Sequence[str]) -> str:
        def command(env: dict[str, str], driver: str) -> str:
            return shlex.join(["env", *(f"{name}={value}" for name, value in env.items()), driver])

        failure, own = self.failure, self.failure.command.env
        good = command(self.container.good_env | own, self.good_driver) if self.good_driver else ""
        values = {"file": failure.file_name, "patience": str(self.patience)}
        values |= {"required": "\n".join(failure.required), "allowed": "\n".join(failure.allowed)}
        values["headers"] = "\n".join(header for text in texts for header in included(text))
        lines = [f"{name}={shlex.quote(value)}" for name, value in values.items()]
        return "\n".join([*lines, f"bad=({command(own, failure.command.argv[0])})", f"good=({good})", ""])


def _read(path: Path) -> str:
    return path.read_bytes().decode(errors="surrogateescape")
