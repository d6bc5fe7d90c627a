"""The one way to write a file of the user's: whole or not at all, and never over what they would miss."""

from __future__ import annotations

import contextlib
import os
import stat
from collections.abc import Callable, Iterator
from pathlib import Path

from labs.model.errors import UsageError
from labs.store.objects import hash_file

ADD_FORCE = "Name another file, or add --force."


class UserFile:
    """A file outside the store that lab is going to write.

    Make it before the work starts, and before reading the file if the new text depends on the old. It remembers
    what the file held, so that an edit made in the meantime is noticed. It can be written any number of times.
    """

    def __init__(
        self,
        path: Path,
        *,
        replace: bool | Callable[[Path], bool] = False,
        refusal: str = "exists",
        fix: str = ADD_FORCE,
    ) -> None:
        """Refuse a file that holds something, unless `replace` is true or says that the file may be replaced."""
        self.path = path
        if path.is_dir():
            raise UsageError(f"Cannot write {path}: it is a folder.")
        with self._explaining_errors():
            self._expected = _content_hash(path)
            if self._expected and not (replace(path) if callable(replace) else replace):
                raise UsageError(f"{path} {refusal}, so it is not replaced.", fix)

    def write(self, content: str | bytes) -> None:
        data = content.encode(errors="replace") if isinstance(content, str) else content
        if self.path.exists() and not self.path.is_file():  # a device or a pipe, such as /dev/stdout
            with self._explaining_errors():
                self.path.write_bytes(data)
            return
        with self.staging() as staged:
            staged.write_bytes(data)

    @contextlib.contextmanager
    def staging(self) -> Iterator[Path]:
        """Give a path to write to, which takes the file's place if the block ends without an error."""
        target = Path(os.path.realpath(self.path))  # a link stays a link
        staged = target.with_name(f".lab-{os.urandom(6).hex()}")
        with self._explaining_errors():
            try:
                staged.touch(exist_ok=False)
                if target.is_file():
                    self._copy_permissions(target, staged)
                yield staged
                with open(staged, "r+b") as file:
                    os.fsync(file.fileno())
                self._put_in_place(staged, target)
            finally:
                with contextlib.suppress(OSError):
                    staged.unlink()

    def _put_in_place(self, staged: Path, target: Path) -> None:
        new = _content_hash(staged)
        if _content_hash(target) not in (self._expected, new, ""):
            beside = target.with_name(f"{target.stem}.{new[:8]}{target.suffix}")
            os.replace(staged, beside)
            raise UsageError(
                f"{self.path} was changed while lab worked, so it is not replaced.",
                f"What lab would have written is in {beside}.",
            )
        os.replace(staged, target)
        self._expected = new

    def _copy_permissions(self, target: Path, staged: Path) -> None:
        if not os.access(target, os.W_OK):
            raise UsageError(f"Cannot write {self.path}: it is read-only.")
        facts = target.stat()
        if hasattr(os, "chown"):
            with contextlib.suppress(OSError):  # only root may give a file away
                os.chown(staged, facts.st_uid, facts.st_gid)
        with contextlib.suppress(OSError):  # some file systems have no modes
            staged.chmod(stat.S_IMODE(facts.st_mode) | stat.S_IWUSR)

    @contextlib.contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise UsageError(f"Cannot write {self.path}: {error.strerror}.") from error


def has_near_start(mark: bytes) -> Callable[[Path], bool]:
    """Make a `replace` test that knows an earlier output of lab's by a mark in its first lines."""

    def test(path: Path) -> bool:
        with open(path, "rb") as file:
            return mark in file.read(400)

    return test


def holds_text(text: str) -> Callable[[Path], bool]:
    """Make a `replace` test that passes when the file already holds exactly this text."""
    return lambda path: path.read_bytes() == text.encode(errors="replace")


def _content_hash(path: Path) -> str:
    """Return the file's hash, or an empty string if there is nothing in it to lose."""
    return hash_file(path) if path.is_file() and path.stat().st_size else ""
