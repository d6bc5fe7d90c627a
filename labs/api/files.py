"""The files that a result's page and JUnit results may be written to."""

from __future__ import annotations

from pathlib import Path

from labs.api.call import StrPath
from labs.store.user_file import UserFile, has_near_start

_OWN_PAGE = b'<meta name="generator" content="lab">'


class ResultFiles:
    @staticmethod
    def html_file(path: StrPath) -> UserFile:
        """A file to `write` a result's `html()` to. Raises UsageError if it holds anything but such a page."""
        is_own = has_near_start(_OWN_PAGE)
        return UserFile(Path(path), replace=is_own, refusal="is not a page of lab's", fix="Name another file.")

    @staticmethod
    def junit_file(path: StrPath) -> UserFile:
        """The file for `junit()` to write. Only earlier JUnit results may be replaced."""
        is_junit = has_near_start(b"<testsuite")
        return UserFile(Path(path), replace=is_junit, refusal="holds no JUnit results", fix="Name another file.")
