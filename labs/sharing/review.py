"""Looking over the files that would be sent. They are never altered: a private one stops everything."""

from __future__ import annotations

import fnmatch
import os
import posixpath
import re
from collections.abc import Sequence

from msgspec import Struct

from labs.inputs.access import Access
from labs.model.errors import MayBePrivate, UsageError
from labs.model.recipe import Source
from labs.model.snapshot import SourceRecord
from labs.model.text import first_names
from labs.privacy import files
from labs.privacy.rule import Rule
from labs.sharing.provenance import Provenance
from labs.store import objects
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


def shown(record: SourceRecord, entry: TreeEntry) -> str:
    """A file's path in the work tree, which is how the user names it."""
    return posixpath.join(posixpath.dirname(record.dest) if record.is_file else record.dest, entry.path)


class Review(Struct):
    """Gathers what would leave, and what about it is private."""

    ctx: Context
    rules: Sequence[Rule]
    allow: Patterns
    findings: dict[str, str] = {}
    """For a path or a key of the recipe, what is wrong."""
    untracked: list[str] = []

    def add(self, name: str, problem: str | None) -> None:
        if problem and not self.allow.match(name):
            self.findings.setdefault(name, problem)

    def source(self, access: Access, source: Source, record: SourceRecord, entries: Sequence[TreeEntry]) -> None:
        provenance = Provenance(self.ctx, access, source, record, entries)
        # `dest` may give a plain file another name.
        own_name = os.fsencode(os.path.basename(source.path or "")) if record.is_file else b""
        for entry in entries:
            self.ctx.check_cancel()
            name, content = shown(record, entry), objects.checked_path(self.ctx.store, entry.sha256)
            is_upstream = provenance.is_upstream(entry)
            problem = files.concern(own_name or entry.name, content, self.rules, is_upstream=is_upstream)
            self.add(name, problem or provenance.concern(entry))
            self.untracked += [name] if provenance.is_untracked(entry) else []

    def patch(self, name: str, sha256: str) -> None:
        text = objects.read_object(self.ctx.store, sha256)
        paths = re.findall(rb"(?m)^(?:\+\+\+|---) (\S+)", text)
        if any(map(files.is_secret_file, paths)):
            self.add(name, "is a patch to a file of secrets")
        content = objects.object_path(self.ctx.store, sha256)
        if problem := files.concern(os.fsencode(name), content, self.rules, is_upstream=False, patched=paths):
            self.add(name, f"is a patch that {problem}")

    def require_clean(self, outcome: str, remedy: str) -> None:
        """Raise if anything may be private. `outcome` is as in "Nothing was shared"; `remedy` is the advice."""
        if not self.findings:
            return
        groups: dict[str, list[str]] = {}
        for name, problem in self.findings.items():
            groups.setdefault(problem, []).append(name)
        lines = []
        # By kind and the rarest first, so that one real key is not lost among a release's generated files.
        for problem, names in sorted(groups.items(), key=lambda group: len(group[1])):
            lines += [f"\n  {name} {problem}" for name in names[:_MOST_LISTED]]
            lines += [f"\n  and {len(names) - _MOST_LISTED} more like it"] if len(names) > _MOST_LISTED else []
        raise MayBePrivate(
            f"{outcome}, because this may be private:" + "".join(lines),
            f"{remedy} --allow PATTERN lets one through as it is, and --allow-all lets them all through.",
        )

    def warnings(self) -> list[str]:
        """Names are for a person to judge, and lab's own files need no judging."""
        names = [name for name in self.untracked if posixpath.basename(name) not in ("lab.toml", "lab.lock")]
        return [f"These are not committed, and go too: {first_names(names, _MOST_LISTED)}."] if names else []
