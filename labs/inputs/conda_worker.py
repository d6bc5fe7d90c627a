"""The only place that imports py-rattler, which can crash an interpreter at exit and cannot be cancelled.

It runs as a process of its own, and answers each line of JSON with one.
"""

from __future__ import annotations

import asyncio
import json
import os
import queue
import re
import sys
import threading
from pathlib import Path
from typing import Any
from urllib.parse import quote

import rattler
from rattler.exceptions import SolverError
from rattler.networking.middleware import MirrorMiddleware, RetryMiddleware
from rattler.package_streaming import extract


class Channel:
    def __init__(self, mirror: str | None, relay: str | None, cache: str, timeout: float, attempts: int) -> None:
        self.channel = rattler.Channel(mirror or "conda-forge")
        client = rattler.Client.default_client(max_retries=attempts - 1, timeout=max(1, round(timeout)))
        if relay:  # as a mirror, so that the cached index is still filed under the channel's own URL
            base = re.sub(r"(?<=://)[^/]*@", "", str(self.channel.base_url))
            through = MirrorMiddleware({base: [f"{relay}/{quote(base, safe='')}/"]})
            client = rattler.Client([RetryMiddleware(attempts - 1), through], timeout=max(1, round(timeout)))
        self.gateway = rattler.Gateway(cache_dir=Path(cache, "repodata"), client=client)

    async def url(self) -> str:
        return str(self.channel.base_url)

    async def versions(self, package: str, subdir: Any) -> list[str]:
        found = await self.gateway.query([self.channel], [subdir, "noarch"], [package], recursive=False)
        return [str(version) for version in sorted({record.version for part in found for record in part})]

    async def solve(
        self, specs: list[str], wishes: list[list[str]], subdir: Any, glibc: str, is_holding: bool
    ) -> Any:
        """Meet `specs` and then, in order, each group of `wishes` that can be met too.

        A wish limits a package if it is there at all; one that starts with "+" also asks for it. Wishes that are
        only holding packages at their versions may not bring in any other.
        """
        # Fixed, so that the answer does not depend on the host.
        system = [
            rattler.GenericVirtualPackage(
                rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
            )
            for name, version in (("__glibc", glibc), ("__unix", "0"), ("__linux", "5.10"))
        ]

        async def attempt(wished: list[str]) -> list[rattler.RepoDataRecord]:
            return await rattler.solve(
                [self.channel],
                [*specs, *(wish[1:] for wish in wished if wish[0] == "+")],
                gateway=self.gateway,
                platforms=[subdir, "noarch"],
                virtual_packages=system,
                constraints=[wish for wish in wished if wish[0] != "+"],
            )

        free: list[rattler.RepoDataRecord] = []

        async def granting(wished: list[str]) -> list[rattler.RepoDataRecord] | None:
            try:
                found = await attempt(wished)
            except SolverError:
                return None
            # To meet a wish, the solver may swap one package for another, such as CPython for GraalPy.
            strangers = {record.name.normalized for record in found}.difference(
                (wish.partition("=")[0] for group in wishes for wish in group),
                (record.name.normalized for record in free),
            )
            return None if is_holding and strangers else found

        if is_holding and wishes:
            free = await attempt([])
        records = await granting([wish for group in wishes for wish in group]) if wishes else None
        if records is None:
            records, granted = free or await attempt([]), list[str]()
            for group in wishes:
                if found := await granting(granted + group):
                    records, granted = found, granted + group
        return [
            {
                "name": record.name.normalized,
                "version": str(record.version),
                "file": f"{record.subdir}/{record.file_name}",
                "sha256": (record.sha256 or b"").hex(),
            }
            for record in records
        ]

    async def extract(self, path: str, into: str) -> None:
        extract(Path(path), Path(into))

    async def install(self, files: list[dict[str, str]], cache: str, tree: str, prefix: str, subdir: Any) -> None:
        """rattler holds one lock on its cache throughout, so each install has a `cache` of links of its own."""
        records = []
        for file in files:
            build = file["sha256"][:32]
            package = rattler.PackageRecord(
                file["name"], file["version"], rattler.BuildString(build), 0, file["file"].partition("/")[0]
            )
            found = Path(cache, f"{package.name.normalized}-{package.version}-{build}")
            found.symlink_to(file["folder"])
            name = f"{found.name}.conda"
            records.append(rattler.RepoDataRecord(package, name, Path(cache, name).as_uri(), Path(cache).as_uri()))
        await rattler.install(
            records,
            tree,
            cache_dir=Path(cache),
            platform=rattler.Subdir(subdir),
            execute_link_scripts=False,
            show_progress=False,
            alternative_target_prefix=prefix,
        )


def _read_requests(requests: queue.Queue[str]) -> None:
    for line in sys.stdin:
        requests.put(line)
    os._exit(0)  # lab has finished, or was killed


async def _serve(requests: queue.Queue[str]) -> None:
    channel = Channel(**json.loads(requests.get()))
    while True:
        method, arguments = json.loads(requests.get())
        try:
            answer = {"result": await getattr(channel, method)(**arguments)}
        except Exception as error:
            answer = {"error": str(error) or type(error).__name__}
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    os.umask(0o022)
    _requests: queue.Queue[str] = queue.Queue()
    threading.Thread(target=_read_requests, args=(_requests,), daemon=True).start()
    asyncio.run(_serve(_requests))
