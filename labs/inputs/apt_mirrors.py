"""The servers that may hold Debian's or Ubuntu's archive. None is trusted: signatures and hashes decide."""

from __future__ import annotations

import re
import shutil
import subprocess
from pathlib import Path

from labs.model.distros import DISTROS
from labs.store.context import Context

_PUBLISHED = Path("/usr/share/python-apt/templates")
"""Where python-apt-common keeps what each distribution says of its own archive."""


def mirrors(ctx: Context, archive: str) -> list[str]:
    """The mirrors of "debian", "ubuntu" or "ubuntu-ports": the settings' one, or else all, the likeliest first."""
    if named := _in_settings(ctx, archive):
        return [named]
    likely, doubtful = _in_apt_sources(archive)
    return list(dict.fromkeys((*likely, *_public(archive), *doubtful)))


def own_mirror(ctx: Context, archive: str) -> str | None:
    """The one that the settings name or that this machine's apt uses."""
    return _in_settings(ctx, archive) or next(iter(_in_apt_sources(archive)[0]), None)


def _in_settings(ctx: Context, archive: str) -> str:
    named = ((ctx.settings.mirrors.debian if archive == "debian" else ctx.settings.mirrors.ubuntu) or "").rstrip(
        "/"
    )
    return named + "-ports" * (archive == "ubuntu-ports" and named.endswith("/ubuntu"))


def _in_apt_sources(archive: str) -> tuple[list[str], list[str]]:
    """The URLs in apt's sources that look like the distribution's own, and those that may be a vendor's."""
    codenames = {distro.codename for distro in DISTROS.values() if archive.startswith(distro.family)}
    likely, doubtful = [], []
    # A vendor has one suite, and a distribution's mirror has its updates as well.
    for uri, suites in sorted(_apt_suites().items(), key=lambda source: (-len(source[1]), source[0].count("/"))):
        has_name, has_release = uri.endswith(f"/{archive}"), bool(suites & codenames)
        has_updates = any(suite.endswith("-updates") for suite in suites)
        is_for_other_cpus = archive != "debian" and uri.endswith("-ports") != archive.endswith("-ports")
        if has_name + has_release + has_updates >= 2 and not is_for_other_cpus:
            likely.append(uri)
        elif has_name:
            doubtful.append(uri)
    return likely, doubtful


def _apt_suites() -> dict[str, set[str]]:
    """The suites that this machine's apt takes from each server on the web."""
    if not shutil.which("apt-get"):
        return {}
    command = ["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI) $(RELEASE)"]
    # Without these, apt reads all its indexes first, which takes ten times as long.
    settings = ("State::Lists=/nonexistent", "State::status=/dev/null", "Cache::pkgcache=", "Cache::srcpkgcache=")
    command += ["Component: main", *(f"--option=Dir::{setting}" for setting in settings)]
    listed = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    found: dict[str, set[str]] = {}
    for written, suite in re.findall(r"^(\S+) (\S+)$", listed, re.MULTILINE):
        # GitHub's runners name a file that lists mirrors, one on each line.
        file = written.removeprefix("mirror+file:").rstrip("/")
        text = _text(Path(file)) if written.startswith("mirror+file:") else written
        for uri in re.findall(r"^https?://\S+", text, re.MULTILINE):
            found.setdefault(uri.rstrip("/"), set()).add(suite)
    return found


def _public(archive: str) -> list[str]:
    """The distribution's main server: from its own list if this machine has that, else from packageurl."""
    from packageurl.contrib.purl2url import get_download_url

    family = archive.partition("-")[0]
    uris = re.findall(r"^BaseURI\S*: (\S+?)/?$", _text(_PUBLISHED / f"{family.title()}.info"), re.MULTILINE)
    package = get_download_url(f"pkg:deb/{family}/any@1")  # type: ignore[no-untyped-call]
    uris.append(package.partition("/pool/")[0])
    return [uri for uri in uris if uri.endswith(f"/{archive}")][:1]


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""
