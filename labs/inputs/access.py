"""Which of the host's files a recipe may name, and which origins a bundle may have lab contact."""

from __future__ import annotations

import os
import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

from msgspec import Struct

from labs.model.errors import UsageError
from labs.model.settings import Settings, shown_host

# Public sites that host source code or a project's own releases.
_USUAL_SITES = (
    *("github.com", "codeload.github.com", "gitlab.com", "bitbucket.org", "codeberg.org", "git.sr.ht"),
    *("gitlab.kitware.com", "ftp.gnu.org", "releases.llvm.org", "cdimage.ubuntu.com"),
)


class Access(Struct, frozen=True):
    """A recipe may read its own folder, the repository around it, and what the user has allowed."""

    folder: Path | None
    allowed: tuple[Path, ...] = ()
    trusted: bool = False
    """Whether the user has given --trust for a recipe with no folder, which is to say a bundle's."""

    def require_origin(self, url: str, settings: Settings) -> None:
        """Refuse a URL that a bundle's source names, such as a submodule's, unless it is usual or trusted."""
        if self.folder is None and not (
            self.trusted or local_path(url) is not None or is_usual_url(url, settings)
        ):
            raise UsageError(
                f"The bundle needs your consent, because its source would fetch {shown_host(url)}",
                "If you trust it, add --trust.",
            )

    def path(self, written: str) -> Path:
        """The real path for one that a recipe wrote, if it may have it."""
        if self.folder is None and not os.path.isabs(written):
            raise UsageError(f"The recipe names {written!r}, but has no folder to look for it in.")
        # Recipes written on Windows are shared with people who are not.
        path = Path(os.path.realpath(Path(self.folder or "", written.replace("\\", "/"))))
        if not any(path.is_relative_to(root.resolve()) for root in (*self._own(), *self.allowed)):
            raise UsageError(
                f"The recipe names {written!r}, which is outside its own folder and repository.",
                f"If you trust it with that, add --allow-path {path}",
            )
        if not path.exists():
            raise UsageError(f"The recipe names {written!r}, but {path} does not exist.")
        return path

    def _own(self) -> list[Path]:
        if self.folder is None:
            return []
        repository = repository_around(self.folder)
        # A home folder under version control is not the project of a recipe saved to its Downloads.
        return [self.folder, *([repository] if repository and repository != Path.home().resolve() else [])]


def is_usual_url(url: str, settings: Settings) -> bool:
    """Plain https to a well-known site, or a place that the user's own settings have a mirror for."""
    if re.search(r"\.\.|%2e|[\\\s]", url, re.IGNORECASE):
        return False
    return is_usual_site(url) or any(url.startswith(start) for start in settings.mirrors.urls if start[-1:] == "/")


def is_usual_site(url: str) -> bool:
    return url.startswith(tuple(f"https://{site}/" for site in _USUAL_SITES))


def repository_around(folder: Path) -> Path | None:
    folder = folder.resolve()
    return next((place for place in (folder, *folder.parents) if (place / ".git").exists()), None)


def local_path(location: str) -> str | None:
    """The path, if this URL or path is on the host's own file system."""
    if location.startswith("file://"):
        path = unquote(urlsplit(location).path)
        return path[1:] if path[2:3] == ":" else path
    scheme = location.partition(":")[0] if ":" in location else ""
    is_remote = len(scheme) > 1 and "/" not in scheme  # "C:" is a drive; "user@host:" is ssh
    return None if is_remote else location
