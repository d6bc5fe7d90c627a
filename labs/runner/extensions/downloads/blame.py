"""Whether a step failed for want of a download, and what to tell the user then."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Collection, Mapping

from labs.inputs.download import without_credentials
from labs.jobs.job import Job
from labs.model.errors import MissingDownload
from labs.store.context import Context

KEPT_OUTPUT = 2**16
_MOST_LISTED = 5
_MISSING = re.compile(r"No such file|not found|cannot find|cannot open")
_ABOUT_FETCHING = re.compile(
    r"(?i)https?://|\b(download|fetch|clon(e|ing)|resolv|network|curl|wget|checksum|recorded|by lab)"
    r"|gzip|tar:|unzip|failed to (get|load source)"
)
# What git, pip and cargo say when a recorded repository or index is older than what the project now asks for.
_OUTDATED = re.compile(
    rb"Failed to checkout tag|Remote branch \S+ not found|couldn't find remote ref|not our ref"
    rb"|No matching distribution found|failed to select a version for the requirement|revspec '.*' not found"
)
_UNRESOLVED = re.compile(
    rb"(?i)could(n't| not) resolve (host|hostname)|failure in name resolution|unable to resolve host"
)


def may_be_for_a_download(ctx: Context, job: Job, output: bytes) -> bool:
    """False if the output shows a failure of the project's own: a test, a crash, or wrong code.

    A build may well try a download, go on without it, and fail for another reason.
    """
    from labs.diagnostics.reader import read_log

    expect = job.recipe.expect
    if expect and expect.error and expect.error.encode() in output:
        return False
    with ctx.store.scratch() as scratch:
        (scratch / "log").write_bytes(output)
        findings = read_log(scratch / "log")
    own = [
        error
        for error in findings.errors
        if error.kind in ("test", "crash", "signal")
        or (error.kind == "build" and not _MISSING.search(error.message))
    ]
    if own or findings.failed_tests:
        return not findings.failed_tests and not own[0].file and bool(_ABOUT_FETCHING.search(own[0].message))
    last = output.rstrip().rpartition(b"\n")[2].decode(errors="replace")
    return bool(findings.errors or not last or _MISSING.search(last) or _ABOUT_FETCHING.search(last))


def is_outdated(output: bytes) -> bool:
    return bool(_OUTDATED.search(output))


def unreachable_urls(output: bytes) -> list[str]:
    """The URLs that the output names on, or just before, a line that complains of an unknown host."""
    lines = output.splitlines()
    near = [
        line
        for at, said in enumerate(lines)
        if _UNRESOLVED.search(said)
        for line in lines[max(0, at - 1) : at + 1]
    ]
    found = re.findall(r"https?://[\w.-]+(?::\d+)?/[^\s'\"`<>()]*[\w]", b"\n".join(near).decode(errors="replace"))
    return list(dict.fromkeys(found))


def not_recorded(job: Job, step: str, urls: Collection[str]) -> MissingDownload:
    cause = f"The step {step!r} downloads {_listed(urls)}\nSteps have no network, and the lock does not hold that."
    if not urls:
        cause = f"The step {step!r} asks for a revision or a version that is not among the recorded downloads."
    return MissingDownload(cause, f"To fetch it once and lock it: {_command(job)}", urls)


def refused(step: str, problems: Mapping[str, str]) -> MissingDownload:
    lines = [f"{url}: {problem.removesuffix('.')}" for url, problem in problems.items()]
    return MissingDownload(f"The step {step!r} could not download {_listed(lines)}", "", problems)


def _listed(lines: Collection[str]) -> str:
    shown = [without_credentials(line) for line in list(lines)[:_MOST_LISTED]]
    shown += [f"and {len(lines) - _MOST_LISTED} more"] if len(lines) > _MOST_LISTED else []
    return shown[0] if len(shown) == 1 else "these:" + "".join(f"\n  {line}" for line in shown)


def _command(job: Job) -> str:
    """With the recipe's file, if that is still where it was."""
    files = sorted(job.folder.glob("*.toml")) if job.folder else []
    own = [file for file in files if file.read_text("utf-8-sig", "replace").split() == job.text.split()]
    return f"lab lock {shlex.quote(os.path.relpath(own[0])) if own else 'RECIPE'} --record"
