"""A GitHub Actions workflow that runs a recipe, or each cell of its matrix, and uploads the run as a bundle."""

from __future__ import annotations

import json
import posixpath
import re
import shlex
from collections.abc import Sequence
from importlib import metadata, resources
from pathlib import Path

import jinja2
from msgspec import Struct

from labs.inputs.access import local_path, repository_around
from labs.inputs.download import without_credentials
from labs.inputs.git import GitError, git
from labs.inputs.locker import Locker
from labs.jobs.job import Job, RunOptions
from labs.model.errors import LabError, MayBePrivate, UsageError
from labs.model.keys import full_key
from labs.model.recipe import Source
from labs.privacy import secrets
from labs.privacy.personal import personal_rules
from labs.privacy.scrub import first_match
from labs.runner.dry_run import describe
from labs.runner.extensions.chosen import extensions_of
from labs.sharing.review import Patterns
from labs.store.context import Context
from labs.store.home import digest

_RUNNERS = {"linux": "ubuntu-24.04", "windows": "windows-2022"}
_MOST_JOBS = 256
_PATH_KEYS = ("source.path", "source.git", "source.url", "source.patches", "container.rootfs")


class Workflow(Struct, frozen=True):
    text: str
    warnings: list[str]


class Request(Struct, frozen=True, kw_only=True):
    """What the user asked of every job."""

    reference: str
    """The recipe or bundle as a checkout names it, without a variant."""
    sets: Sequence[str] = ()
    until: str | None = None
    options: Sequence[str] = ()
    """Further ones for `lab run`."""
    requirement: str | None = None
    runner: str | None = None
    allow: Sequence[str] = ()


class WorkflowJob(Struct, frozen=True):
    """One job of the workflow."""

    label: str
    job: Job
    variant: str = ""
    settings: Sequence[str] = ()
    """Its values of the axes of [matrix]."""
    swept: Sequence[str] = ()
    """The tools among those axes."""


def github_workflow(ctx: Context, job: Job, cells: Sequence[WorkflowJob], request: Request) -> Workflow:
    """The workflow for a job. `cells` are those of the recipe's [matrix], or one with no label."""
    if len(cells) > _MOST_JOBS:
        raise UsageError(f"The matrix has {len(cells)} combinations, and GitHub runs at most {_MOST_JOBS} jobs.")
    _require_public(request)
    warnings: list[str] = []
    requirement = request.requirement or installed_from()
    if not requirement:
        warnings.append(
            "lab is on no package index. Give --lab-from, or set the repository variable LAB_REQUIREMENT, "
            "to what pip should install: git+URL@COMMIT, or a wheel's URL or path."
        )
    lock = posixpath.splitext(request.reference)[0] + ".lock" if job.folder else ""
    is_bundled = "." not in request.reference and "/" not in request.reference
    has_lock = _is_committed(ctx, job.folder, lock, warnings) if job.folder and not is_bundled else True
    jobs = [
        {
            "name": _scalar(cell.label),
            "runner": _scalar(request.runner or _RUNNERS[_runner_system(cell.job)]),
            "words": (words := shlex.join(_arguments(ctx, cell, request, has_lock, warnings))),
            "arguments": _scalar(words),
        }
        for cell in cells
    ]
    is_matrix, recipes = bool(cells[0].label), [cell.job.recipe for cell in cells]
    sources = [source for recipe in recipes for source in recipe.sources.values()]
    hashed = ", ".join(map(_literal_pattern, filter(None, [request.reference, lock])))
    key = "lab-${{ runner.os }}-" + digest([each["words"] for each in jobs], job.lock if is_bundled else "")[:8]
    key += "" if is_bundled else f"-${{{{ hashFiles({hashed}) }}}}"
    run = "lab run " + ("${{ matrix.arguments }}" if is_matrix else jobs[0]["words"])
    text = _template().render(
        name=_scalar(f"lab {job.name}"),
        cells=jobs if is_matrix else [],
        runner="${{ matrix.runner }}" if is_matrix else jobs[0]["runner"],
        requirement=_scalar(requirement) if requirement else "${{ vars.LAB_REQUIREMENT }}",
        history=any(_reads_history(source) for source in sources),
        lfs=_uses_lfs(job.folder) and not is_bundled,
        windows=any(_runner_system(cell.job) == "windows" for cell in cells),
        key=_quoted(key + ("-${{ strategy.job-index }}" if is_matrix else "")),
        # Layers are quicker to unpack again than to restore, unless a recipe built one.
        cached=["downloads", *(["layers"] if any(s.recipe for r in recipes for s in r.tools.values()) else [])],
        run=_quoted(run + ' --junit "$RUNNER_TEMP/junit.xml" --json > "$RUNNER_TEMP/run.json"'),
    )
    return Workflow(text, list(dict.fromkeys(warnings)))


def _runner_system(job: Job) -> str:
    return "linux" if job.is_for_wine else job.recipe.container.os


def _template() -> jinja2.Template:
    """The workflow's template. It has delimiters of its own, since a workflow is full of double braces."""
    text = (resources.files(__package__) / "github.yml").read_text(encoding="utf-8")
    return jinja2.Environment("<%", "%>", "<<", ">>", trim_blocks=True, keep_trailing_newline=True).from_string(
        text
    )


def _arguments(
    ctx: Context, cell: WorkflowJob, request: Request, has_lock: bool, warnings: list[str]
) -> list[str]:
    until, steps = request.until, cell.job.recipe.steps
    first_gpu = next((at for at, step in enumerate(steps) if step.gpu), None)
    if first_gpu is not None and request.runner is None and until is None:
        if first_gpu == 0:
            raise UsageError("The first step needs a GPU.", "Name a runner that has one with --runs-on LABEL.")
        until = steps[first_gpu - 1].name
        warnings.append(
            f"The usual runners have no GPU, so it stops before {steps[first_gpu].name!r}. See --runs-on."
        )
    is_locked = has_lock and _is_whole(ctx, cell.job, until)
    if not is_locked:
        warnings.append(
            "The lock does not cover all that the workflow runs, so tools may change from one run to the next. "
            "Run `lab lock`, commit the lock, and export again."
        )
    settings = [_from_the_top(setting, posixpath.dirname(request.reference)) for setting in cell.settings]
    return [
        request.reference + (f":{cell.variant}" if cell.variant else ""),
        *(f"--set={text}" for text in (*request.sets, *settings)),
        *([f"--until={until}"] if until else []),
        *(f"--must-use={tool}" for tool in cell.swept if tool in cell.job.recipe.tools),
        *request.options,
        *(["--locked"] if is_locked else []),
    ]


def _from_the_top(setting: str, folder: str) -> str:
    """A path in [matrix] starts at the recipe's folder, and one in --set where the command runs."""
    key, _, value = setting.partition("=")
    if folder and value and full_key(key) in _PATH_KEYS and local_path(value) == value:
        paths = json.loads(value) if value.startswith("[") else value.split(",")
        return f"{key}={','.join(posixpath.normpath(posixpath.join(folder, path)) for path in paths)}"
    return setting


def _is_whole(ctx: Context, job: Job, until: str | None) -> bool:
    options = RunOptions(engine="docker" if _runner_system(job) == "windows" else None, locked=True, until=until)
    try:
        describe(ctx, job, options)
        for extension in extensions_of(job, options):
            extension.resolve(ctx, job, Locker(ctx, job.lock, frozen=True))
    except LabError:
        return False
    return True


def _is_committed(ctx: Context, folder: Path, lock: str, warnings: list[str]) -> bool:
    """Whether a checkout can be expected to have the lock."""
    name = posixpath.basename(lock)
    if not (folder / name).exists() or not repository_around(folder):
        return True  # a missing lock is simply not whole
    try:
        if git(ctx, folder, "ls-files", "--others", "--ignored", "--exclude-standard", "--", f":(literal){name}"):
            warnings.append(f"git ignores {lock}, so the workflow cannot use it.")
            return False
        if git(ctx, folder, "status", "--porcelain", "--", f":(literal){name}"):
            warnings.append(f"Commit {lock} with the workflow.")
    except GitError:
        pass
    return True


def _require_public(request: Request) -> None:
    """A workflow is committed. What the recipe holds is there already, but not what the command line adds."""
    requirement, allow = request.requirement or "", Patterns("--allow", request.allow)
    if secrets.secrets_in(requirement) or (
        "://" in requirement and without_credentials(requirement) != requirement
    ):
        raise UsageError("--lab-from holds credentials or a query, and a workflow is committed.")
    for key, _, value in (text.partition("=") for text in request.sets):
        rule = first_match(personal_rules(), value.encode(errors="replace"))
        what = "a secret" if secrets.holds_secret(key.removeprefix("env."), value) else rule and rule.what
        if what and not allow.match(key):
            raise MayBePrivate(
                f"Nothing was exported, because --set {key} holds {what}, and a workflow is committed.",
                f"Leave it out, or add --allow {shlex.quote(key)} to write it as it is.",
            )


def _reads_history(source: Source) -> bool:
    is_local = source.path is not None or (source.git is not None and local_path(source.git) is not None)
    return is_local and bool(source.rev or source.git_metadata)


def _uses_lfs(folder: Path | None) -> bool:
    top = folder and repository_around(folder)
    return bool(
        top and (top / ".gitattributes").is_file() and b"filter=lfs" in (top / ".gitattributes").read_bytes()
    )


def _literal_pattern(path: str) -> str:
    """A file's name as an argument of hashFiles."""
    _scalar(path)
    return "'" + re.sub(r"[\[*?]", r"[\g<0>]", path).replace("'", "''") + "'"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=not text.isprintable())


def _scalar(text: str) -> str:
    """Actions evaluates an expression wherever it stands, whatever the quotes."""
    if "${{" in text:
        raise UsageError(f"{text!r} holds '${{{{', which GitHub would take for an expression.")
    return _quoted(text)


def installed_from() -> str | None:
    """Where pip got this lab, if a runner can get it there too."""
    try:
        origin = json.loads(metadata.distribution("toolchain-lab").read_text("direct_url.json") or "{}")
    except metadata.PackageNotFoundError:
        return None
    url = without_credentials(origin.get("url", ""))
    if not url.startswith("https://"):
        return None
    if vcs := origin.get("vcs_info"):
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    return url + (f"#subdirectory={origin['subdirectory']}" if origin.get("subdirectory") else "")


def path_in_repository(path: Path) -> str:
    """A path as a workflow names it: from the top of its repository or, in none, from the current folder."""
    top = repository_around(path.resolve().parent) or Path.cwd().resolve()
    if not path.resolve().is_relative_to(top):
        raise UsageError(f"{path} is in no git repository, so a workflow cannot find it.", "Commit it to one.")
    relative = path.resolve().relative_to(top).as_posix()
    return relative if re.match(r"\w", relative) else f"./{relative}"
