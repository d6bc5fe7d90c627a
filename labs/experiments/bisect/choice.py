"""Which axis a word on the command line means."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence

from labs.experiments.bisect.axis import Axis, Ends
from labs.experiments.bisect.commits import CommitAxis, repositories
from labs.experiments.bisect.flags import FLAGS, FlagAxis
from labs.experiments.bisect.platforms import PLATFORM_KEYS, CompilerAxis, DistroAxis, unordered_axis
from labs.experiments.bisect.versions import GlibcAxis, ToolAxis
from labs.inputs.access import repository_around
from labs.inputs.git import Repository
from labs.jobs.job import Job, RunOptions
from labs.model.errors import UsageError, did_you_mean
from labs.model.keys import ANY_TOOL, full_key
from labs.store.context import Context
from labs.tools.wired import WIRED


def choose_axis(
    ctx: Context,
    job: Job,
    options: RunOptions,
    word: str,
    ends: Ends,
    listed: Sequence[str] = (),
    first_parent: bool = False,
) -> Axis:
    """The recipe's own tools come first, then its inputs and submodules, then any other package or key."""
    if listed:
        ends = Ends(listed[0] if ends.good is None else ends.good, listed[-1] if ends.bad is None else ends.bad)
    path = posixpath.normpath(word.replace("\\", "/"))
    key, recipe = full_key(word), job.recipe
    tool = key.removeprefix("toolchain.") if key.startswith("toolchain.") else None

    if tool not in (*recipe.tools, *WIRED) and not key.startswith(f"toolchain.{ANY_TOOL}."):
        places = {"source": "", "source.rev": ""}
        places |= {name: extra.dest for extra in recipe.inputs for name in (extra.dest, f"input.{extra.dest}.rev")}
        if path in places:
            repository = _repository(ctx, job, places[path])
            return CommitAxis(ctx, job, repository, listed, ends, dest=places[path], first_parent=first_parent)
        if (tool and not word.startswith("toolchain.")) or key.startswith("source.submodules."):
            path, found = path.removeprefix("source.submodules."), repositories(ctx, job)
            if path in found:
                return CommitAxis(ctx, job, found[path], listed, ends, submodule=path, first_parent=first_parent)
            if "/" in path or not tool:
                raise UsageError(f"The source has no submodule {path!r}.", did_you_mean(path, filter(None, found)))
    if first_parent:
        raise UsageError("--first-parent is for the commits of a source or a submodule.")
    if word == FLAGS:
        if listed or ends != Ends():
            raise UsageError("The axis `flags` leaves out the recipe's own flags, and takes no values.")
        return FlagAxis(ctx, job)
    if tool == "compiler" and not listed:
        return CompilerAxis(ctx, job, options)
    if key == full_key("glibc"):
        return GlibcAxis(ctx, job, options, listed, ends)
    if tool and tool != "compiler" and re.fullmatch(r"[a-z0-9_][a-z0-9_+-]*", tool):
        return ToolAxis(ctx, job, options, tool, listed, ends)
    name = next((name for name in PLATFORM_KEYS if key == full_key(name)), None)
    if name == "distro":
        return DistroAxis(ctx, job, listed, ends)
    if name and not listed:
        return unordered_axis(ctx, job, name, ends)
    if not listed:
        raise UsageError(f"lab has no list of the values of {word}.", "Give them, oldest first: --versions A,B,C")
    if key == "container.image" and recipe.container.image:
        image = re.sub(r"(:[^:/@]*)?(@.*)?$", "", recipe.container.image, count=1)
        listed = [_tagged(image, value) for value in listed]
        ends = Ends(*(end and _tagged(image, end) for end in ends))
    return Axis(ctx, job, word, list(dict.fromkeys(listed)), ends)


def _tagged(image: str, value: str) -> str:
    return value if re.search("[:/@]", value) else f"{image}:{value}"


def _repository(ctx: Context, job: Job, dest: str) -> Repository:
    source, what = job.recipe.sources.get(dest), f"The input {dest}" if dest else "The recipe's source"
    fix = "Name a repository: --source DIR, or --set source.git=URL --set source.rev=HEAD." if not dest else ""
    if source is None:
        raise UsageError("The recipe has no [source].", fix)
    if source.git is not None:
        return Repository.at(ctx, source.git, job.access(ctx))
    if source.path is not None and (top := repository_around(job.access(ctx).path(source.path))):
        return Repository(ctx, top)
    kind = "an archive" if source.is_archive else "a folder outside git"
    raise UsageError(f"{what} is {kind}, which has no commits.", fix)
