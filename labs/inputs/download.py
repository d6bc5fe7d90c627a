"""Downloads by sha256, with deadlines, retries and resumption."""

from __future__ import annotations

import contextlib
import os
import re
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar
from urllib.parse import urlsplit

from msgspec import Struct

from labs.model.errors import LabError, UsageError
from labs.store.context import Context
from labs.store.objects import hash_file

if TYPE_CHECKING:
    from labs.inputs.http_client import Guard

T = TypeVar("T")

BUSY_STATUSES = {429, 502, 503, 504}
_WORTH_RETRYING = {408, 425, 500}
_LONGEST_PAUSE = 15


class Absent(LabError):
    """The server says that it has no such file."""


class Busy(LabError):
    """The server is overloaded or limits its clients, so it may answer later."""

    retry_after: float | None = None
    """The seconds for which it asks to be left alone."""


def patiently(ctx: Context, attempt: Callable[[], T]) -> T:
    """Call `attempt` again while it raises `Busy`, with ever longer pauses, for up to `network.patience`."""
    patience, pause = ctx.settings.network.patience, 0.25
    deadline, has_said = time.monotonic() + patience, False
    while True:
        try:
            return attempt()
        except Busy as busy:
            wait, left = max(pause, busy.retry_after or 0), deadline - time.monotonic()
            if wait > left:
                raise Busy(busy.cause, "Try again later, or name another mirror in the settings.") from busy
            if wait >= 1 and not has_said:
                host = re.search(r"://([^/\s)]+)", busy.cause)
                ctx.observer.warn(f"{host[1] if host else 'A server'} is busy. Waiting for up to {patience:g} s.")
                has_said = True
        ctx.cancel.wait(wait)
        ctx.check_cancel()
        pause = min(2 * pause, _LONGEST_PAUSE)


def without_credentials(text: str) -> str:
    """The text, with no user, password or query in any URL."""
    return re.sub(r"(?<=://)[^/\s]*@|(?<=\w)\?[\w%-]+=[^\s'\"]*", "", text)


def download_path(ctx: Context, sha256: str) -> Path:
    path = ctx.store.downloads / sha256
    ctx.store.pin(path)
    return path


def fetch(ctx: Context, sha256: str, name: str, urls: Callable[[], Iterable[str]]) -> Path:
    """The file with this hash: from the store, else from the first of `urls` that has it."""
    path = download_path(ctx, sha256)
    with ctx.store.lock(f"download-{sha256[:32]}"):
        if path.exists() and hash_file(path) == sha256:
            return path
        ctx.require_network(name)
        path.parent.mkdir(exist_ok=True)
        partial = download_path(ctx, f"{sha256}.part")
        patiently(
            ctx,
            lambda: first_that_answers(
                urls(),
                lambda url: _transfer_verified(ctx, url, partial, name, sha256),
                f"Cannot fetch {name}",
                "Check the network, or name a mirror in the settings (`lab doctor` shows where they are).",
            ),
        )
        os.replace(partial, path)
        return path


def first_that_answers(urls: Iterable[str], ask: Callable[[str], T], failure: str, fix: str) -> T:
    """What `ask` gives for the first URL with which it works. Raises `Busy` if another try may go better."""
    errors: list[LabError] = []
    for url in urls:
        try:
            return ask(url)
        except LabError as error:
            if error.trouble:  # this machine's, which no other server mends
                raise
            errors.append(error)
    problems = [error.cause for error in errors] or ["no origin offers it"]
    cause = f"{failure}:" + "".join(f"\n  {problem}" for problem in problems)
    waits = [error.retry_after or 0 for error in errors if isinstance(error, Busy)]
    if not waits:
        raise LabError(cause, fix)
    busy = Busy(cause)
    busy.retry_after = min(waits)
    raise busy


def fetch_unhashed(ctx: Context, url: str, name: str) -> tuple[Path, str]:
    """Fetch a file for which no hash is known yet into the store, and give its sha256 for the lock."""
    ctx.require_network(name)
    with ctx.store.scratch() as scratch:
        transfer(ctx, url, scratch / "file", name)
        sha256 = hash_file(scratch / "file")
        path = download_path(ctx, sha256)
        path.parent.mkdir(exist_ok=True)
        os.replace(scratch / "file", path)
    return path, sha256


def _transfer_verified(ctx: Context, url: str, partial: Path, name: str, sha256: str) -> None:
    # What an earlier process left may be the wrong part, so a resumed transfer gets a second, whole try.
    for _ in range(2 if partial.exists() else 1):
        transfer_now(ctx, url, partial, name)
        found = hash_file(partial)
        if found == sha256:
            return
        partial.unlink()
    raise LabError(f"{without_credentials(url)} has sha256 {found}, not {sha256}")


def transfer(
    ctx: Context,
    url: str,
    target: Path,
    name: str,
    guard: Guard | None = None,
    headers: Mapping[str, str] | None = None,
) -> Mapping[str, str]:
    """Complete `target` from `url`, and give the reply's headers, by their names in lower case.

    Bytes that `target` already holds are kept unseen, so its caller must then check the hash.
    """
    return patiently(ctx, lambda: transfer_now(ctx, url, target, name, guard, headers))


def transfer_now(
    ctx: Context,
    url: str,
    target: Path,
    name: str,
    guard: Guard | None = None,
    headers: Mapping[str, str] | None = None,
) -> Mapping[str, str]:
    """Like `transfer`, but raises `Busy` at once, for a caller that has other servers to ask."""
    import httpx

    url = ctx.settings.mirrored(url)
    if urlsplit(url).scheme not in ("http", "https"):
        raise UsageError(f"{without_credentials(url)} is not an http or https URL")
    failures, furthest, download = 0, 0, _Download(ctx, url, target, name, guard, headers or {})
    while True:
        try:
            return download.attempt()
        except httpx.HTTPStatusError as error:
            status = error.response.status_code
            problem = f"{without_credentials(url)} answers {status} {error.response.reason_phrase}"
            if status == httpx.codes.REQUESTED_RANGE_NOT_SATISFIABLE:
                target.unlink(missing_ok=True)
            elif status == httpx.codes.UNAUTHORIZED:
                raise LabError(f"{problem}. Its password can go in ~/.netrc") from error
            elif status in BUSY_STATUSES:
                busy = Busy(problem)
                with contextlib.suppress(KeyError, ValueError):
                    busy.retry_after = int(error.response.headers["Retry-After"])
                if download.validator is not None:  # the next call could not tell that the file is the same
                    target.unlink(missing_ok=True)
                raise busy from error
            elif status not in _WORTH_RETRYING:
                raise (Absent if status in (403, 404, 410) else LabError)(problem) from error
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            problem = without_credentials(f"{url}: {error or type(error).__name__}")
            # Trying again mends neither an unknown host nor a bad certificate, and another origin may be waiting.
            if not isinstance(error, httpx.TransportError) or (isinstance(error, httpx.ConnectError) and failures):
                raise LabError(problem) from error
        size = target.stat().st_size if target.exists() else 0
        failures, furthest = (1 if size > furthest else failures + 1), max(size, furthest)
        if failures >= ctx.settings.network.attempts:
            raise LabError(f"{problem} ({failures} attempts)")
        ctx.cancel.wait(min(0.125 * 2**failures, _LONGEST_PAUSE))
        ctx.check_cancel()


class _Download(Struct):
    ctx: Context
    url: str
    target: Path
    name: str
    guard: Guard | None
    headers: Mapping[str, str]
    validator: str | None = None
    """The ETag or date of the file being received. Empty if its server gave neither; None before any reply."""

    def attempt(self) -> Mapping[str, str]:
        from labs.inputs.http_client import client

        ctx, target = self.ctx, self.target
        # With nothing to tell that the file is still the same, its second half may be another file's.
        done = target.stat().st_size if target.exists() and self.validator != "" else 0
        headers = {"Range": f"bytes={done}-", "If-Range": self.validator} if done else {}
        given = {name: value for name, value in {**self.headers, **headers}.items() if value}
        with client(ctx.settings.network, self.guard).stream("GET", self.url, headers=given) as reply:
            reply.raise_for_status()
            tag = reply.headers.get("ETag", "W/")
            before = self.validator
            self.validator = reply.headers.get("Last-Modified", "") if tag.startswith("W/") else tag
            if reply.status_code != 206:
                done = 0
            elif before and self.validator not in ("", before):  # a server that passes over If-Range
                target.unlink()
                return self.attempt()
            length = reply.headers.get("Content-Length", "")
            total = done + int(length) if length.isdigit() else None
            with open(target, "ab" if done else "wb") as file:
                # Raw: some servers label a .tar.gz as gzip-encoded, and its hash is of the compressed bytes.
                for chunk in reply.iter_raw():
                    ctx.check_cancel()
                    done += file.write(chunk)
                    if done != total:
                        ctx.observer.download(self.name, done, total)
            ctx.observer.download(self.name, done, done)
            return dict(reply.headers)
