"""Which names a file can have on Windows."""

from __future__ import annotations

import re
from collections.abc import Iterable

from labs.model.errors import LabError

_NOT_A_NAME = re.compile(
    r'[<>:"\\|?*\x00-\x1f\ud800-\udfff]|[. ](/|$)|(^|/)(con|prn|aux|nul|com\d|lpt\d)([./]|$)|^/', re.IGNORECASE
)


def require_windows_names(paths: Iterable[str]) -> None:
    """Otherwise one file would silently replace another, and the build that fails would not be the source's."""
    seen: dict[str, str] = {}
    for path in paths:
        if _NOT_A_NAME.search(path):
            raise LabError(f"The source holds {path!r}, which cannot be a file's name on Windows.")
        if (other := seen.setdefault(path.lower(), path)) != path:
            raise LabError(f"The source holds {other!r} and {path!r}, which are one file on Windows.")
