"""A folder from which plain `docker build` repeats a run. It holds lab's own layers, so it needs no registry."""

from __future__ import annotations

import json
import math
import os
import re
import shlex
import tarfile
from collections.abc import Collection, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from labs import guest
from labs.engines.files import write_files
from labs.inputs.recorded.layer import recorded_contents
from labs.jobs.job import Job, RunOptions
from labs.model.errors import UsageError
from labs.model.plan import FILES_DIR, HOME_DIR, PREFIX_DIR, SOURCE_DATE_EPOCH, SOURCE_DIR, UID, Plan, PlannedStep
from labs.platforms.features import Feature, require
from labs.privacy import secrets
from labs.privacy.personal import personal_rules
from labs.privacy.redact import redact
from labs.privacy.scrub import first_match
from labs.runner.provision import provision, write_work_tree
from labs.runner.resolve import resolve
from labs.runner.stages import Resolved
from labs.sharing.bundle.origins import is_local, may_redistribute
from labs.sharing.downloads import review_downloads
from labs.sharing.review import Patterns, Review
from labs.store import trees
from labs.store.context import Context
from labs.store.folders import entries, remove_tree
from labs.store.layers import require_intact

_USERS_OWN = {path[1:] for path in (SOURCE_DIR, HOME_DIR, PREFIX_DIR, "/tmp")}


class Exported(Struct, frozen=True):
    options: list[str]
    """For `docker build`: what a Dockerfile cannot say itself."""
    warnings: list[str]


def export_dockerfile(
    ctx: Context,
    job: Job,
    options: RunOptions,
    folder: Path,
    allow: Sequence[str] = (),
    *,
    allow_all: bool = False,
) -> Exported:
    require(job.recipe, Feature.DOCKERFILE, "For Windows, use `lab export github`.")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{folder} is not an empty folder.", "Name a new one with -o.")
    resolved = resolve(ctx, job.without_ccache(), options)
    review = _review(ctx, resolved.job, Patterns("--allow", allow))
    if not allow_all:
        review.require_clean("Nothing was exported", "--set source.exclude=PATTERN leaves a file out,")
    plan = provision(ctx, resolved).plan
    require_intact(ctx.store, plan)
    steps = plan.steps[: next((at for at, step in enumerate(plan.steps) if step.gpu), None)]
    exported = Exported(_build_options(plan), _warnings(resolved, plan.steps[len(steps) :]))
    staged = folder.resolve().with_name(f".{folder.resolve().name}.{os.getpid()}")
    try:
        (staged / "layers").mkdir(parents=True)
        write_work_tree(ctx, resolved, staged / "src")
        write_files(
            replace(plan, files={**plan.files, "enter": _enter(plan), "offline": guest.text("engine/offline.sh")}),
            staged / "run",
        )
        additions = _write_layers(ctx, plan, staged)
        (staged / "Dockerfile").write_bytes(
            _dockerfile(
                job,
                tools=resolved.backend.versions,
                additions=additions,
                steps=steps,
                exported=exported,
                shell=plan.native("/bin/bash"),
            ).encode()
        )
        folder.mkdir(exist_ok=True)
        for entry in staged.iterdir():
            entry.rename(folder / entry.name)
    finally:
        remove_tree(staged)
    return Exported(exported.options, [*review.warnings(), *exported.warnings])


def _review(ctx: Context, job: Job, allow: Patterns) -> Review:
    """The folder is for other people, and what it holds is not altered, or it would be another run."""
    found, personal = secrets.recipe_secrets(job.recipe), personal_rules()
    values = {value for key in found if not allow.match(key) for value in found[key]}
    review = Review(ctx, [*secrets.value_rules(values), *secrets.RULES, *personal], allow)
    for key, text in secrets.recipe_texts(job.recipe).items():
        review.add(key, "holds a secret" if key in found else None)
        rule = first_match(personal, text.encode())
        review.add(key, f"holds {rule.what}" if rule else None)
    for record in job.stored:
        source = job.recipe.sources[record.dest]
        if is_local(source) or source.git:
            review.source(job.access(ctx), source, record, trees.load_tree(ctx.store, record.base))
        for patch in record.patches:
            review.patch(Path(patch.path).name, patch.sha256)
    recorded = job.lock.recorded
    review_downloads(review, recorded, recorded_contents(ctx, job.access(ctx), recorded))
    return review


def _build_options(plan: Plan) -> list[str]:
    # `RUN --network=none` is a syntax error to the builder that Docker falls back on without buildx.
    memory = ["--memory", str(plan.memory), "--memory-swap", str(plan.memory)] if plan.memory else []
    return ["--network", "none", *memory]


def _warnings(resolved: Resolved, left_out: Sequence[PlannedStep]) -> list[str]:
    recipe, locked = resolved.job.recipe, resolved.job.lock.entries.values()
    found = [f"A build has no GPU, so it stops before the step {step.name!r}." for step in left_out[:1]]
    if resolved.job.lock.recorded:
        found.append("The folder holds what the steps download, repositories with their history.")
    if recipe.container.image or recipe.container.rootfs:
        found.append("The root file system is exported as it is. lab does not look for secrets or licences in it.")
    if recipe.collect.junit:
        found.append("A build goes by the steps' exit statuses alone, and does not read their JUnit results.")
    if recipe.container.memory or recipe.container.cpus:
        found.append("A Dockerfile cannot hold the recipe's limits on memory and processors.")
    if names := sorted(
        {f.name for entry in locked for f in entry.files if not may_redistribute(recipe, entry, f)}
    ):
        found.append(f"The folder holds {', '.join(names)}, which may not be redistributed.")
    return found


def _enter(plan: Plan) -> str:
    """The recipe's text is kept out of the Dockerfile, whose own quoting and variables would change it."""
    variables = "".join(f"  {shlex.quote(f'{name}={value}')} \\\n" for name, value in plan.env.items())
    head = "#!/bin/bash\n# Runs a command as a step is run.\n" + guest.code("engine/limits.sh")
    command = " ".join((*plan.launcher, '"$@"'))
    return f"{head}exec {plan.native('/usr/bin/env')} -i \\\n{variables}  {command} 2>&1\n"


def _write_layers(ctx: Context, plan: Plan, folder: Path) -> list[str]:
    """Write the layers as tar archives, which keep links and modes anywhere. Gives the lines that add them."""
    lines = []
    for number, layer in enumerate(plan.all_layers, 1):
        ctx.observer.doing(f"Packing {layer.mount_point}")
        name = f"layers/{number}-{re.sub(r'[^a-z0-9]+', '-', layer.mount_point.rpartition('/')[2]) or 'root'}.tar"
        _pack(layer.path, folder / name, _USERS_OWN if layer is plan.root else ())
        lines.append(f"ADD {name} {layer.mount_point.rstrip('/')}/")
    return lines


def _pack(tree: Path, target: Path, users_own: Collection[str]) -> None:
    def owned(member: tarfile.TarInfo) -> tarfile.TarInfo:
        member.uid = member.gid = UID if member.name in users_own else 0
        member.uname = member.gname = ""
        member.mtime = int(member.mtime) if member.isfile() else SOURCE_DATE_EPOCH
        return member

    with tarfile.open(target, "w") as archive:
        for path, name in entries(tree):
            archive.add(path, name, recursive=False, filter=owned)


def _dockerfile(
    job: Job,
    *,
    tools: dict[str, str],
    additions: list[str],
    steps: Sequence[PlannedStep],
    exported: Exported,
    shell: str,
) -> str:
    expect = job.recipe.expect
    head = [
        f"Exported by lab from {job.name}. {job.recipe.description}",
        ", ".join(f"{name} {version}" for name, version in tools.items()),
        f"Build it with: docker build {' '.join(exported.options)} .",
        f"Expected error: {expect.error}" if expect and expect.error else "",
        *exported.warnings,
    ]
    lines = [
        *(_comment(redact(text, [job.recipe])) for text in head if text),
        "FROM scratch",
        additions[0],
        f"USER {UID}:{UID}",
        f"WORKDIR {SOURCE_DIR}",
        f'ENTRYPOINT ["{shell}", "{FILES_DIR}/enter"]',
        'CMD ["/bin/bash"]',
        *additions[1:],
        f"COPY run/ {FILES_DIR}/",
        f"COPY --chown={UID}:{UID} src/ {SOURCE_DIR}/",
    ]
    for step in steps:
        limit = ["/usr/bin/timeout", "-k", "5", str(math.ceil(step.timeout))] if step.timeout else []
        words = json.dumps([shell, f"{FILES_DIR}/offline", *limit, *step.argv])
        lines += ["", _comment(f"Step: {step.name}"), f"RUN {words}"]
    return "\n".join(lines) + "\n"


def _comment(text: str) -> str:
    return "# " + " ".join("".join(letter if letter.isprintable() else " " for letter in text).split()).rstrip(
        "\\"
    )
