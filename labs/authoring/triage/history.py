"""Which revision of a repository a report is about. The repository is only read."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator

from msgspec import Struct

from labs.authoring.draft import origin
from labs.authoring.draft.report import DATE, Report
from labs.authoring.draft.ways import source_file
from labs.inputs.git import GitError, Repository
from labs.model.findings import Diagnostic
from labs.model.text import file_name

_MOST_VERSIONS = 300
_MOST_ERRORS = 4
_RELEASES_BACK = (0, 1, 3, 7)
_VERSION = r"\d+(?:[._]\d+)+(?:-?(?:rc|alpha|beta)\.?\d*|[a-z]\b)?"


class Revision(Struct, frozen=True):
    commit: str | None = None
    """None for the folder as it is, with any edits."""
    why: str = "the source as it is"
    line: int = 0
    """Where the report names it."""


class Revisions:
    def __init__(self, repository: Repository, report: Report, name: str) -> None:
        """`repository` is opened at the project's folder, and `name` is the project's."""
        self.repository, self.report, self.name = repository, report, re.sub(r"[\W_]", "", name.lower())
        self.head = repository.resolve("HEAD")
        self.errors = [error for error in report.findings.errors if error.file and error.line][:_MOST_ERRORS]

    def likely(self) -> list[Revision]:
        """The revisions that the report names, and the newest. One that has the quoted lines comes first."""
        newest = Revision(self.head, "the newest commit") if self.repository.url else Revision()
        named, possible = self._tags()
        # One that is named after the error may be the fix, in a later comment.
        error = self.report.error_line or 0
        commits = [each if each.line <= error else self._before(each) for each in self._commits()]

        def is_aside(revision: Revision) -> bool:
            return revision.line > error or (revision not in named and self._is_history(revision))

        early = sorted([*filter(None, commits), *named], key=is_aside)
        place = sum(not is_aside(each) for each in early)
        ranked = [*early[:place], *self._of_the_day(), *early[place:], newest]
        found = {each.commit: each for each in reversed(ranked)}
        fits = {each: self._fit(each.commit or self.head) for each in ranked if found[each.commit] is each}
        if max(fits.values()) <= 0:
            fits |= {each: fit for each in (*possible, *self._by_line()) if (fit := self._fit(each.commit)) > 0}
        return [*sorted(fits, key=lambda each: -fits[each]), *(each for each in possible[:2] if each not in fits)]

    def earlier(self) -> Iterator[Revision]:
        """Guesses for a failure that may have been fixed since, in a report that does not say where it was."""
        for named in self._commits():
            yield from filter(None, [self._before(named), named])
        for name in _names(self.report.error)[:1]:
            for commit in self._git("log", "-n2", "--format=%H", f"-G{name}", self.head).split():
                if parent := self.repository.commit_of(f"{commit}^"):
                    yield Revision(parent, f"before {commit[:12]} changed a line with {name}")
        # A commit may be broken for a while, where the day's last one and a release are not.
        yield from self._of_the_day("23:59:59")
        yield from self.releases()

    def releases(self) -> list[Revision]:
        """The last release by the report's date, and a few before it."""
        then = next(self._of_the_day("23:59:59"), None)
        tags = self._git("tag", "--merged", (then and then.commit) or self.head, "--sort=-creatordate").split()
        commits = {
            tag: self.repository.commit_of(f"refs/tags/{tag}")
            for at, tag in enumerate(tags)
            if at in _RELEASES_BACK
        }
        return [Revision(commit, f"the release {tag}") for tag, commit in commits.items() if commit != self.head]

    def _is_history(self, revision: Revision) -> bool:
        """Whether a commit is years older than the report, which then cites it as the origin of a line."""
        day = next(iter(self.report.find_all(DATE)), None)
        year = self._git("log", "-n1", "--format=%cs", str(revision.commit))[:4] if day else ""
        return bool(day and year.isdecimal() and int(day.value[:4]) - int(year) > 1)

    def _before(self, named: Revision) -> Revision | None:
        parent = self.repository.commit_of(f"{named.commit}^")
        return (
            Revision(parent, f"before the commit that may be the fix ({named.why})", named.line)
            if parent
            else None
        )

    def _of_the_day(self, time: str = "00:00:00") -> Iterator[Revision]:
        """What was newest at that time of the first date that the report has."""
        if day := next(iter(self.report.find_all(DATE)), None):
            commit = self._git("rev-list", "-n1", "--first-parent", f"--before={day.value}T{time}Z", self.head)
            if commit and commit != self.head:
                yield Revision(commit, f"the newest commit before {day.value} {time[:5]}".removesuffix(" 00:00"))

    def _commits(self) -> list[Revision]:
        named = origin.revision(self.report)
        hashes = self.report.find_all(r"(?<![\w.-])(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,40}(?![\w-])")
        return [
            Revision(commit, str(cited), cited.line)
            for cited in (*filter(None, [named]), *hashes[:20])
            if (commit := self.repository.commit_of(cited.value))
        ]

    def _tags(self) -> tuple[list[Revision], list[Revision]]:
        """The tags whose version the report gives as the project's, and those whose version it merely holds."""
        tags: dict[str, str] = {}
        for tag in self._git("tag", "--sort=creatordate").split():
            if ending := re.search(rf"(?<!\d)(?<!\d\.){_VERSION}$", tag):
                tags.setdefault(ending[0].replace("_", "."), tag)
        named, possible = list[Revision](), list[Revision]()
        paths = " ".join(error.file or "" for error in self.errors)
        for found in self.report.matches(
            rf"(?:([A-Za-z][\w+]*?)[-_ /])?(v?)\.?(?<!\d)(?<!\d\.)({_VERSION})(?!\.?\d)"
        ):
            word, has_v, version = re.sub(r"[\W_]", "", (found[1] or "").lower()), found[2], found[3]
            if tag := tags.get(version) or tags.get(f"{version}.0", ""):
                is_ours = len(word) > 2 and (word in self.name or self.name in word or word in tag.lower())
                cited = self.report.cite(found)
                revision = Revision(self.repository.commit_of(f"refs/tags/{tag}"), f"{tag}; {cited}", cited.line)
                (named if is_ours or has_v or f"{version}/" in paths else possible).append(revision)
        return _distinct(named), _distinct(possible)

    def _by_line(self) -> Iterator[Revision]:
        """The last commit in which the failing file had the quoted line in its place."""
        for error in self.errors[:1]:
            name = file_name(error.file or "")
            if not re.fullmatch(r"[\w.+-]+", name):
                return
            log = ("log", f"-n{_MOST_VERSIONS}", "--format=%H", "--name-only", "--relative", "--first-parent")
            commit = later = ""
            for line in filter(None, self._git(*log, self.head, "--", f":(glob)**/{name}").split("\n")):
                if re.fullmatch(r"[0-9a-f]{40,64}", line):
                    later, commit = commit, line
                elif _fit(self.report, error, self._show(commit, line)) > 0:
                    last = self.repository.commit_of(f"{later}^") if later else None
                    yield Revision(
                        last or commit, f"the last commit with the report's line {error.line} of {name}"
                    )
                    return

    def _fit(self, commit: str | None) -> int:
        """Positive if the commit's files have the lines that the report quotes, negative if they have others."""
        paths = self._git("ls-tree", "-r", "-z", "--name-only", str(commit)).split("\0") if self.errors else []
        return sum(
            max(_fit(self.report, error, self._show(str(commit), path)) for path in places[:5])
            for error in self.errors
            if (places := source_file(error.file, paths))
        )

    def _show(self, commit: str, path: str) -> str:
        return self._git("cat-file", "blob", f"{commit}:{'' if self.repository.url else './'}{path}")

    def _git(self, *arguments: str) -> str:
        with contextlib.suppress(GitError):
            return self.repository.git(*arguments)
        return ""


def later_commit(repository: Repository, commit: str) -> str | None:
    """The name of the newest commit, if the repository has any that `commit` lacks."""
    for name in ("HEAD", "origin/HEAD", "main", "master"):
        with contextlib.suppress(GitError):
            tip = repository.commit_of(name)
            if tip and repository.git("rev-list", "-n1", f"{commit}..{tip}"):
                if name != "HEAD":  # another branch counts only if it leads on from the commit
                    repository.git("merge-base", "--is-ancestor", commit, tip)
                return name
    return None


def _fit(report: Report, error: Diagnostic, text: str) -> int:
    line = "".join(text.split("\n")[(error.line or 1) - 1 :][:1])
    if quoted := _quoted_line(report, error):
        return 2 if "".join(quoted.split()) == "".join(line.split()) else -1
    names = _names(error)
    return 0 if not names else 1 if set(names) & set(re.findall(r"\w+", line)) else -1


def _quoted_line(report: Report, error: Diagnostic) -> str:
    """The source line that the compiler showed under the error, with its number or above a caret."""
    first, second, *_ = *report.text.split("\n")[error.log_line or 0 :][:2], "", ""
    if numbered := re.match(rf"\s*{error.line} \|(.*)", first):
        return numbered[1]
    return first if re.fullmatch(r"[\s~]*\^[\s~]*", second) else ""


def _names(error: Diagnostic | None) -> list[str]:
    return re.findall(r"'(?:\w+::)*([A-Za-z_]\w+)'", error.message) if error else []


def _distinct(revisions: list[Revision]) -> list[Revision]:
    return list({each.commit: each for each in reversed(revisions)}.values())[::-1]
