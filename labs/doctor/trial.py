"""`lab doctor --try`: tiny ordinary runs on each engine and host, each asking a little more than the last."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from labs.doctor.checks import configured_hosts
from labs.engines import choice
from labs.jobs.job import Job, RunOptions
from labs.jobs.loading import load_job, read_job, with_overrides
from labs.model.errors import LabError
from labs.model.keys import full_key
from labs.model.settings import shown_host
from labs.model.snapshot import Snapshot, SourceRecord
from labs.runner.run import run
from labs.store import trees
from labs.store.context import Context
from labs.store.runs import run_folder
from labs.tools.windows import licences

# Each stage is a variant in stages/OS.toml, but for the first, and is tried only if the one named here passed.
_NEEDS = {
    "linux": {
        "container": None,
        "failure": "container",
        "memory": "container",
        "compiler": "container",
        "gpu": "container",
        "cuda": "gpu",
    },
    "windows": {
        "container": None,
        "failure": "container",
        "powershell": "container",
        "compiler": "container",
        "cuda": "compiler",
        "msbuild": "cuda",
    },
    "wine": {"container": None, "failure": "container", "compiler": "container", "cuda": "compiler"},
}
_STAGES = Path(__file__).with_name("stages")
_LOG_LINES = 30


class TrialStage(Struct, frozen=True, kw_only=True):
    target: str
    """The engine or host."""
    name: str
    description: str
    status: Literal["passed", "failed", "skipped"]
    detail: str = ""
    """Why it failed or was skipped."""
    seconds: float = 0
    run: str | None = None
    host: dict[str, str] = {}


class _Target(Struct, frozen=True):
    name: str
    options: RunOptions
    os: str
    has_gpu: bool


def try_everything(ctx: Context, options: RunOptions, sets: Sequence[str]) -> list[TrialStage]:
    """Try each engine and host, or the one in `options`. A local engine that does not start is left out."""
    return [stage for found in _targets(ctx, options) for stage in _try(ctx, found, sets)]


def _targets(ctx: Context, options: RunOptions) -> Iterator[_Target | TrialStage]:
    from labs.engines.docker.daemon import Daemon

    if options.engine == choice.WINE:  # only when asked, since it downloads much that Linux recipes never use
        yield _Target(choice.WINE, options, choice.WINE, False)
        return
    asked, has_gpu = choice.engine_name(ctx, options.engine or "auto", options.host), choice.has_gpu()
    places: dict[str, str | None] = {name: None for name in choice.ENGINES[1:] if asked in ("auto", name)}
    hosts = configured_hosts(ctx, options.host)
    if options.host:
        places = {f"host {shown_host(options.host)}": options.host}
    elif asked != "sandbox":
        places |= {f"host {name}": name for name in hosts}
    for name, host in places.items():
        try:
            if name == "sandbox":
                choice.sandbox_engine(ctx)
            os = "linux" if name == "sandbox" else Daemon(ctx, hosts[host] if host else None).os
        except LabError as error:
            if host or asked == name:
                yield TrialStage(
                    target=name, name="connect", description="It answers", status="failed", detail=str(error)
                )
            continue
        chosen = replace(options, engine="docker" if host else name, host=host)
        yield _Target(name, chosen, os, hosts[host].gpu if host else has_gpu)


def _try(ctx: Context, target: _Target | TrialStage, sets: Sequence[str]) -> Iterator[TrialStage]:
    if isinstance(target, TrialStage):
        yield target
        return
    passed: set[str | None] = {None}
    for name, needs in _NEEDS[target.os].items():
        if target.os == "linux" and name in ("gpu", "cuda") and not target.has_gpu:
            continue
        job = _job(ctx, "linux" if target.os == "linux" else "windows", name, sets)
        stage = TrialStage(target=target.name, name=name, description=job.recipe.description, status="skipped")
        terms = [] if target.os == "linux" else licences.missing(ctx, job.recipe, for_wine=target.os == "wine")
        if terms:
            yield replace(stage, detail=f"It needs {' '.join(f'--accept-licence {term}' for term in terms)}.")
        elif needs not in passed:
            yield replace(stage, detail=f"It needs the stage {needs}.")
        else:
            ctx.observer.note(f"Trying {target.name}: {name}")
            stage = _run(ctx, job, target.options, stage)
            passed |= {name} if stage.status == "passed" else set()
            yield stage


def _job(ctx: Context, os: str, stage: str, sets: Sequence[str]) -> Job:
    """A tool's `--set` reaches only the stages that have that tool."""
    job = read_job(_STAGES / f"{os}.toml", None if stage == "container" else stage)
    # Not read as a recipe's source is: lab may be installed in a folder that the user's repository ignores.
    tree = trees.save_tree(ctx.store, trees.ingest(ctx.store, _STAGES / "hello", trees.walk(_STAGES / "hello")))
    stored = (SourceRecord(dest="", base=tree, tree=tree),)
    job = replace(job, name=f"doctor:{stage}", lock=load_job("zfp-cuda-win").lock, lock_path=None, stored=stored)

    def applies(assignment: str) -> bool:
        table, _, rest = full_key(assignment.partition("=")[0]).partition(".")
        return table != "toolchain" or rest.partition(".")[0] in job.recipe.tools

    return with_overrides(job, list(filter(applies, sets)))


def _run(ctx: Context, job: Job, options: RunOptions, stage: TrialStage) -> TrialStage:
    try:
        snapshot = run(ctx, job, options)
    except LabError as error:
        return replace(stage, status="failed", detail=str(error))
    ctx.check_cancel()
    detail = _what_went_wrong(ctx, snapshot)
    stage = replace(stage, seconds=snapshot.seconds, run=snapshot.id, host=snapshot.host, detail=detail)
    return replace(stage, status="failed" if detail else "passed")


def _what_went_wrong(ctx: Context, snapshot: Snapshot) -> str:
    expect = snapshot.recipe.expect
    if snapshot.verdict == "reproduced" if expect else snapshot.status == "passed":
        is_missing = snapshot.recipe.collect.artifacts and not snapshot.artifacts
        return (
            f"{snapshot.recipe.collect.artifacts[0]} did not come back from the container." if is_missing else ""
        )
    lines = [snapshot.reason] if snapshot.reason else []
    if snapshot.steps:
        step, wanted = snapshot.steps[-1], expect.status if expect else "passed"
        code = "" if step.exit_code is None else f" with exit status {step.exit_code}"
        lines.append(f"The step {step.name!r} ended as {step.status}{code}. Expected: {wanted}.")
        log = (run_folder(ctx.store, snapshot) / step.log).read_text(encoding="utf-8", errors="replace")
        lines += log.splitlines()[-_LOG_LINES:]
    return "\n".join(lines) or f"The run ended as {snapshot.status}."
