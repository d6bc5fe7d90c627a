"""A base with Debian packages added. Its own apt chooses and installs them, in containers with no network."""

from __future__ import annotations

import posixpath
import re
import shlex
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

import msgspec

from labs.inputs.locker import DAY, Locker
from labs.model.errors import LabError, UsageError
from labs.model.lock import Entry, LockedFile
from labs.model.plan import PREFIX_DIR, Layer
from labs.model.platform import LINUX
from labs.model.recipe import Container
from labs.store.context import Context
from labs.store.home import digest
from labs.store.layers import ensure_layer
from labs.store.parallel import in_parallel
from labs.tools import layer_edit
from labs.tools.builder import ToolBuilder
from labs.tools.environment import ToolEnvironment
from labs.tools.roots.base_image import BaseImage, image_environment
from labs.tools.roots.root import Root, settle_root

if TYPE_CHECKING:
    from labs.inputs.apt_sources import Source

_REVISION = 1
_HELPER = "helper:"
"""Before the name of a locked package that helps to install the others, and is not installed itself."""

# The image's keyring and pins hold. Its apt.conf does not, as that could turn the signature check off.
_CONFIG = """
Dir::Etc::Main "/dev/null";
Dir::Etc::Parts "/tmp/none";
Dir::Etc::SourceList "/dev/null";
Dir::Etc::SourceParts "/src/sources";
Dir::State::Lists "/tmp/lists";
Dir::Cache "/tmp/cache";
Dir::Log "/tmp/log";
Acquire::AllowInsecureRepositories "false";
Acquire::By-Hash "no";
Acquire::ForceHash "SHA256";
Acquire::Languages "none";
APT::Architectures { "amd64"; };
APT::Cmd::Pattern-Only "true";
APT::Get::allow-downgrades "true";
APT::Install-Recommends "false";
APT::Sandbox::User "root";
APT::Update::Error-Mode "any";
Debug::NoLocking "true";
Dpkg::Options { "--force-confold"; "--force-unsafe-io"; };
Dpkg::Use-Pty "false";
"""
_PREPARE = f"""
mkdir -p /tmp/none /tmp/lists/partial /tmp/cache/archives/partial /tmp/log /src/sources
export APT_CONFIG=/tmp/apt.conf DEBIAN_FRONTEND=noninteractive
cat > $APT_CONFIG <<'END'{_CONFIG}END
"""
_SOLVE = """
apt-get -qq update
apt-get -qq --print-uris install {requests} > $LAB_PREFIX/packages
apt-get -qq --print-uris download fakeroot libfakeroot > $LAB_PREFIX/helpers || true
"""
# A sandbox has one user, so giving a file to another fails. fakeroot pretends, on both engines alike.
_INSTALL = """
mkdir /tmp/helper
for deb in /src/helpers/*.deb; do
  if [ -f $deb ]; then dpkg-deb --fsys-tarfile $deb | tar -x --no-same-owner -C /tmp/helper; fi
done
pretend=()
if [ -d /src/helpers ]; then
  export FAKEROOTDONTTRYCHOWN=1
  pretend=(/tmp/helper/usr/bin/fakeroot-sysv --faked /tmp/helper/usr/bin/faked-sysv
    --lib "$(find /tmp/helper -name libfakeroot-sysv.so -path '*x86_64*')" --)
fi
rm -f /usr/sbin/policy-rc.d
printf '#!/bin/sh\\nexit 101\\n' > /usr/sbin/policy-rc.d  # start no service
chmod +x /usr/sbin/policy-rc.d
"${pretend[@]}" apt-get -qq install /src/packages/*.deb
"""
_LEFT_BEHIND = (".dockerenv", "var/log/dpkg.log", "var/log/alternatives.log", "var/cache/ldconfig/aux-cache")


class AptRoot(Root):
    def __init__(self, base: BaseImage, container: Container, by_tool: Mapping[str, Sequence[str]]) -> None:
        self.base, self.users = base, list(by_tool)
        self.requests = sorted(
            {*container.apt, *(request for requests in by_tool.values() for request in requests)}
        )
        self.components, self.snapshot = sorted(container.apt_components), container.apt_snapshot

    def resolve(self, ctx: Context, locker: Locker, builder: ToolBuilder) -> None:
        self.base.resolve(ctx, locker, builder)
        words = [
            *(LINUX.conda, "apt", *self.requests),
            *(f"+{name}" for name in self.components),
            *([f"@{self.snapshot}"] if self.snapshot else []),
            f"base={self.base.needs[0][:16]}",
        ]
        key = " ".join(words)

        def solve() -> Entry:
            found, before = self._solve(ctx, builder), locker.known.get(key)
            return before if before and before.files == found.files else found

        self.entry = locker.entry(key, solve, names=["apt", *self.users], fresh_for=DAY)

    def version_of(self, package: str) -> str | None:
        return self.entry.version_of(package)

    def _sources(self, ctx: Context, base: Layer) -> list[Source]:
        from labs.inputs import apt_sources

        if layer_edit.locate(base.path, "/usr/bin/apt-get") is None:
            raise LabError(f"There is no apt in {self.base.label}.", "`apt` needs a Debian or Ubuntu base.")
        parts = layer_edit.locate(base.path, "/etc/apt/sources.list.d")
        names = sorted(path.name for path in parts.iterdir()) if parts and parts.is_dir() else []
        texts = {}
        for name in ("sources.list", *(f"sources.list.d/{name}" for name in names)):
            path = layer_edit.locate(base.path, f"/etc/apt/{name}")
            if path and path.is_file() and name.endswith((".list", ".sources")):
                texts[name] = path.read_text(encoding="utf-8", errors="replace")
        return apt_sources.reachable(ctx, apt_sources.parse_sources(texts), self.snapshot)

    def _solve(self, ctx: Context, builder: ToolBuilder) -> Entry:
        from labs.inputs.apt_sources import fetch_index

        asked = " ".join(self.requests)
        ctx.require_network(f"a solution for {asked}")
        builder.require_containers(f"Resolving {asked}")
        base = self.base.install(ctx, builder)
        ctx.observer.note(f"Resolving {asked}")
        sources = list(enumerate(self._sources(ctx, base[0])))
        with ctx.store.scratch() as scratch:
            indexes = in_parallel(
                ctx, lambda item: fetch_index(ctx, item[1], self.components, scratch / str(item[0])), sources
            )
            for name in self.components:
                if not any(name in source.components for source, _ in indexes):
                    raise UsageError(f"None of the image's apt sources has the component {name!r}.")
            inputs, stanzas = {"sources/all.sources": scratch / "sources"}, []
            for number, (source, files) in enumerate(indexes):
                stanzas.append(source.stanza(f"copy:/src/archive/{number}"))
                inputs |= {f"archive/{number}/{path}": file for path, file in files.items()}
            (scratch / "sources").write_bytes("\n".join(stanzas).encode())
            answer, script = scratch / "answer", _PREPARE + _SOLVE.format(requests=shlex.join(self.requests))
            answer.mkdir()
            builder.run_script(
                f"resolve {asked}", script, root=base, inputs=inputs, into=answer, prefix=PREFIX_DIR
            )
            packages = _listed(layer_edit.read(answer, "packages"), "")
            helpers = _listed(layer_edit.read(answer, "helpers"), _HELPER) if packages else []
        now = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        return Entry(channel=f"apt:{self.snapshot or now}", files=(*packages, *helpers))

    def install(self, ctx: Context, builder: ToolBuilder) -> tuple[Layer, ...]:
        label = " ".join(self.requests)

        def build(tree: Path) -> None:
            from labs.inputs.apt_sources import fetch_package

            base = self.base.install(ctx, builder)
            sources, locked_at = self._sources(ctx, base[0]), (self.entry.channel or "").partition(":")[2]
            debs = in_parallel(ctx, lambda file: fetch_package(ctx, sources, file, locked_at), self.entry.files)
            inputs = {
                f"{'helpers' if file.name.startswith(_HELPER) else 'packages'}/{file.sha256}.deb": deb
                for file, deb in zip(self.entry.files, debs, strict=True)
            }
            ctx.observer.note(f"Installing {label}")
            builder.run_script(f"install {label}", _PREPARE + _INSTALL, root=base, inputs=inputs, into=tree)
            for path in _LEFT_BEHIND:
                if layer_edit.locate(tree, path) == tree / path:
                    layer_edit.remove(tree, path)
            settle_root(tree)

        if self.entry.files:
            key = digest("apt", self.base.key, self.entry.files, _REVISION)
            needs = (*self.base.needs, *(file.sha256 for file in self.entry.files))
            self.layer = ensure_layer(ctx.store, key, "/", f"{self.base.label} with {label}", build, needs)
        else:
            (self.layer,) = self.base.install(ctx, builder)
        return (self.layer,)

    def environment(self) -> ToolEnvironment:
        return image_environment(self.layer.path)


def _listed(printed: str, mark: str) -> list[LockedFile]:
    """From the lines of `apt-get --print-uris`: URI, NAME_VERSION_ARCH.deb, size and hash."""
    files = []
    for line in printed.splitlines():
        if line.startswith("'"):
            found = re.fullmatch(r"'copy:/src/archive/\d+/(\S+)' ([^_]+)_([^_]+)_\S+ \d+ SHA256:(\S+)", line)
            path, name, version, sha256 = map(unquote, found.groups()) if found else ("",) * 4
            fields = {"name": mark + name, "version": version, "file": posixpath.normpath(path), "sha256": sha256}
            try:
                files.append(msgspec.convert(fields, LockedFile))
            except msgspec.ValidationError as error:
                raise LabError(f"apt lists a package without a sha256, or with an odd name: {line}") from error
    return sorted(files, key=lambda file: file.name)
