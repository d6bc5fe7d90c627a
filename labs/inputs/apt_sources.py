"""An image's apt sources, and their files fetched on its behalf, since no container has a network."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from urllib.parse import quote, urlsplit

from debian import deb822
from msgspec import Struct
from msgspec.structs import replace

from labs.inputs.download import Absent, fetch, transfer, without_credentials
from labs.model.errors import LabError, UsageError
from labs.model.lock import LockedFile
from labs.model.platform import LINUX
from labs.model.recipe import is_inside
from labs.store.context import Context

_ONE_LINE = re.compile(r"^[ \t]*deb[ \t]+(?:\[([^\]\n]*)\][ \t]*)?([^\s#]+)[ \t]+([^\s#]+)([^#\n]*)", re.M)
_KEPT_OPTIONS = ("signed-by", "check-valid-until")
"""Not `trusted`, nor any other that would let apt do without a signature."""
_SNAPSHOT_PATHS = {"ubuntu.com": "ubuntu/{time}", "debian.org": "archive/{archive}/{time}"}
"""Where each distribution's snapshot service keeps an archive's past."""


class AptSource(Struct, frozen=True, kw_only=True):
    uri: str
    suite: str
    components: tuple[str, ...] = ()
    options: dict[str, str] = {}

    @property
    def folder(self) -> str:
        """The folder of its Release file. A suite that ends in a slash is a flat repository."""
        return self.suite.lstrip("/").removeprefix("./") if self.suite.endswith("/") else f"dists/{self.suite}/"

    @property
    def domain(self) -> str:
        return ".".join((urlsplit(self.uri).hostname or "").split(".")[-2:])

    def at(self, time: str) -> AptSource | None:
        """The source as it was at that time, if it has a snapshot service."""
        if self.domain not in _SNAPSHOT_PATHS:
            return None
        path = urlsplit(self.uri).path.split("/")
        archive = path[-2] if re.fullmatch(r"\d{8}T\d{6}Z", path[-1]) else path[-1]
        uri = snapshot_uri(self.domain.partition(".")[0], archive, time)
        return replace(self, uri=uri, options={**self.options, "check-valid-until": "no"})

    def stanza(self, uri: str) -> str:
        fields = {"Types": "deb", "URIs": uri, "Suites": self.suite, "Components": " ".join(self.components)}
        return "".join(f"{name}: {value}\n" for name, value in {**fields, **self.options}.items() if value)


def snapshot_uri(family: str, archive: str, time: str) -> str:
    """Where one of Debian's or Ubuntu's archives is kept as it was at that time."""
    domain = next(domain for domain in _SNAPSHOT_PATHS if domain.startswith(family))
    return f"https://snapshot.{domain}/{_SNAPSHOT_PATHS[domain].format(time=time, archive=archive)}"


def parse_sources(files: Mapping[str, str]) -> list[AptSource]:
    """Read the texts of .list and .sources files. Lines for the same suite become one source."""
    found: dict[tuple[str, str], AptSource] = {}
    for name, text in files.items():
        for uri, suite, components, options in _stanzas(text) if name.endswith(".sources") else _lines(text):
            architectures = options.get("architectures", options.get("arch", LINUX.cpu.debian))
            if LINUX.cpu.debian not in re.split(r"[,\s]", architectures):
                continue
            uri = uri.rstrip("/")
            kept = {option: options[option] for option in _KEPT_OPTIONS if option in options}
            first = found.get(
                (uri, suite), AptSource(uri=uri, suite=suite.replace("$(ARCH)", LINUX.cpu.debian), options=kept)
            )
            found[uri, suite] = replace(first, components=tuple(dict.fromkeys((*first.components, *components))))
    return list(found.values())


_Listed = tuple[str, str, list[str], dict[str, str]]


def _lines(text: str) -> Iterator[_Listed]:
    for options, uri, suite, components in _ONE_LINE.findall(text):
        yield uri, suite, components.split(), dict(re.findall(r"([\w-]+)=(\S+)", options))


def _stanzas(text: str) -> Iterator[_Listed]:
    for stanza in deb822.Deb822.iter_paragraphs(text.splitlines(), use_apt_pkg=False):
        fields = {name.lower(): value for name, value in stanza.items()}
        if "deb" in fields.get("types", "").split() and fields.get("enabled", "yes").lower() not in (
            "no",
            "false",
        ):
            for uri in fields.get("uris", "").split():
                for suite in fields.get("suites", "").split():
                    yield uri, suite, fields.get("components", "").split(), fields


def reachable(ctx: Context, sources: Sequence[AptSource], snapshot: str | None) -> list[AptSource]:
    """The sources that are on the web, at the snapshot's time if there is one."""
    web = [source for source in sources if urlsplit(source.uri).scheme in ("http", "https")]
    for uri in sorted({source.uri for source in sources if source not in web}):
        ctx.observer.warn(f"Passing over the image's apt source {without_credentials(uri)}, which is not http.")
    if not web:
        raise LabError("The image lists no apt source on the web.", "`apt` needs a Debian or Ubuntu base.")
    if snapshot and not any(source.at(snapshot) for source in web):
        raise UsageError("`apt_snapshot` needs a base whose sources are Ubuntu's or Debian's own archives.")
    return [source.at(snapshot) or source for source in web] if snapshot else web


def url_in(ctx: Context, source: AptSource, path: str) -> str:
    is_debian = source.domain == "debian.org" and urlsplit(source.uri).path == "/debian"
    uri = (ctx.settings.mirrors.debian if is_debian else None) or source.uri
    return f"{uri.rstrip('/')}/{quote(path, safe='/+~')}"


def listed_hashes(release: str) -> dict[str, str]:
    """The sha256 of each index file that a Release file lists, by its path."""
    return {name: sha256 for sha256, name in re.findall(r"^ ([0-9a-f]{64}) +\d+ (\S+)", release, re.M)}


def fetch_listed(ctx: Context, source: AptSource, name: str, sha256: str) -> Path:
    """Fetch a file that a Release file lists. By hash first, as the one under its name may have changed since."""
    paths = (posixpath.join(posixpath.dirname(name), "by-hash/SHA256", sha256), name)
    urls = [url_in(ctx, source, source.folder + path) for path in paths]
    return fetch(ctx, sha256, f"{posixpath.basename(name)} of {source.suite}", urls.copy)


def fetch_index(
    ctx: Context, source: AptSource, more: Sequence[str], into: Path
) -> tuple[AptSource, dict[str, Path]]:
    """The source with those of the `more` components that it has, and its index files by their paths in it.

    Nothing here is believed: apt checks the signature, and each list against the hash that was signed.
    """
    if not is_inside(source.folder):
        raise LabError(f"The image's apt sources name the suite {source.suite!r}, which leaves its archive.")
    label = f"the index of {source.suite}"
    ctx.require_network(label)
    into.mkdir()
    signed = ["InRelease"]
    try:
        transfer(ctx, url_in(ctx, source, f"{source.folder}InRelease"), into / "InRelease", label)
    except Absent:
        signed = ["Release", "Release.gpg"]
        for name in signed:
            transfer(ctx, url_in(ctx, source, source.folder + name), into / name, label)
    files = {source.folder + name: into / name for name in signed}
    release = (into / signed[0]).read_text(encoding="utf-8", errors="replace")
    hashes = listed_hashes(release)
    added = [name for name in more if source.components and any(path.startswith(f"{name}/") for path in hashes)]
    source = replace(source, components=tuple(dict.fromkeys((*source.components, *added))))
    has_all = (
        re.search(r"^Architectures:.* all\b", release, re.M) and "No-Support-for-Architecture-all" not in release
    )
    kinds = [LINUX.cpu.debian, "all"] if has_all else [LINUX.cpu.debian]
    for folder in [f"{name}/binary-{kind}/" for name in source.components for kind in kinds] or [""]:
        forms = (f"{folder}Packages{end}" for end in (".xz", ".bz2", ".gz", ""))
        if (name := next((form for form in forms if form in hashes), "")) and is_inside(name):
            files[source.folder + name] = fetch_listed(ctx, source, name, hashes[name])
    return source, files


def fetch_package(ctx: Context, sources: Sequence[AptSource], file: LockedFile, time: str) -> Path:
    """Archives drop a package once it is superseded. Their snapshots of the `time` of locking still have it."""
    past = [then for source in sources if time and (then := source.at(time))]
    urls = dict.fromkeys(url_in(ctx, source, file.file) for source in (*sources, *past))
    return fetch(ctx, file.sha256, file.file.rpartition("/")[2], urls.keys)
