"""Looking over the files that would be sent. They are never altered: one that is private stops the share."""

from __future__ import annotations

import fnmatch
import os
import shlex
from collections.abc import Iterable, Sequence

from labs.inputs.git import git, start_git
from labs.model.errors import UsageError
from labs.store import trees
from labs.store.context import Context
from labs.store.trees import TreeEntry

_MOST_LISTED = 20


class Patterns:
    """The values of --exclude or --allow. One without a slash matches a name at any depth."""

    def __init__(self, option: str, patterns: Sequence[str]) -> None:
        self.option = option
        self.patterns = [pattern.replace("\\", "/").removeprefix("./").rstrip("/") for pattern in patterns]
        self.unused = set(self.patterns)

    def match(self, path: str) -> bool:
        if not self.patterns:
            return False
        parts = path.split("/")
        folders = ["/".join(parts[:count]) for count in range(1, len(parts) + 1)]
        matching = {
            pattern
            for pattern in self.patterns
            for name in (folders if "/" in pattern else parts)
            if name == pattern or fnmatch.fnmatchcase(name, pattern)
        }
        self.unused -= matching
        return bool(matching)

    def require_all_used(self) -> None:
        """A misspelt pattern must not let a file through that the user believes is left out."""
        if self.unused:
            raise UsageError(
                f"{self.option} {min(self.unused)} matches no file that the bundle would hold.",
                "Give its path from the top of the source. --dry-run lists them.",
            )


def ignored_paths(ctx: Context, entries: Sequence[TreeEntry]) -> set[bytes]:
    """What the .gitignore files of a folder name, where that folder is no repository and so has kept them."""
    lists = [entry for entry in entries if entry.kind != "link" and os.path.basename(entry.name) == b".gitignore"]
    if not lists:
        return set()
    with ctx.store.scratch() as scratch:
        trees.materialise(ctx.store, lists, scratch)
        git(ctx, scratch, "init", "--quiet", "--template=")
        arguments = ("-c", f"core.excludesFile={os.devnull}", "check-ignore", "--no-index", "--stdin", "-z")
        with start_git(ctx, scratch, *arguments) as process:
            said, _ = process.communicate(b"".join(b"./%s\0" % entry.name for entry in entries))
    return {path[2:] for path in said.split(b"\0") if path}


def refusal(findings: Iterable[tuple[str, str]]) -> UsageError:
    """`findings` are a path, or a key of the recipe, with what is wrong."""
    found = list(findings)
    lines = [f"\n  {path} {problem}" for path, problem in found[:_MOST_LISTED]]
    lines += [f"\n  and {len(found) - _MOST_LISTED} more"] if len(found) > _MOST_LISTED else []
    example = shlex.quote(found[0][0])
    return UsageError(
        "Nothing was shared, because this may be private:" + "".join(lines),
        f"Add --exclude {example} to leave a file out, or --allow {example} to send it as it is. "
        "Both take patterns, and may be repeated.",
    )
