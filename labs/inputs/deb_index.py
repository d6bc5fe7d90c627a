"""The packages of a Debian or Ubuntu archive, and which of them a request needs."""

from __future__ import annotations

import functools
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence

from debian.debian_support import NativeVersion
from msgspec import Struct

from labs.model.errors import LabError, did_you_mean

_FIELD = re.compile(
    r"^(Package|Version|Source|Section|Priority|Essential|Size|Pre-Depends|Depends|Provides"
    r"|Conflicts|Breaks|Filename|SHA256): (.*(?:\n .*)*)",
    re.MULTILINE,
)
# A name that keeps its qualifier, as in libc6:x32, is of another processor and matches nothing.
_RELATION = re.compile(
    r"\s*([^\s:(]+(?::(?!any|native)\w+)?)(?::any|:native)?\s*(?:\(\s*([<=>]+)\s*([^\s)]+)\s*\))?"
)
_PRIORITIES = ("required", "important", "standard")
_MOST_ATTEMPTS = 200


class Package(Struct, frozen=True, array_like=True, gc=False):
    name: str
    version: str
    source: str
    section: str
    priority: str
    is_essential: bool
    size: int
    depends: str
    """With its pre-dependencies, as the index writes them."""
    provides: str
    conflicts: str
    """With what it breaks."""
    file: str
    sha256: str


class Relation(Struct, frozen=True):
    name: str
    operator: str = ""
    version: str = ""

    def __str__(self) -> str:
        return f"{self.name} ({self.operator} {self.version})" if self.operator else self.name

    def allows(self, version: str) -> bool:
        if not (self.operator and version):
            return not self.operator
        ours, theirs = NativeVersion(self.version), NativeVersion(version)
        return ("=" if theirs == ours else "<" if theirs < ours else ">") in self.operator

    def is_met_by(self, package: Package) -> bool:
        offers = [Relation(package.name, "=", package.version), *relations(package.provides)]
        return any(offer.name == self.name and self.allows(offer.version) for offer in offers)


@functools.lru_cache(maxsize=4096)
def relations(text: str) -> tuple[Relation, ...]:
    """Each relation in a field, whether commas or bars stand between them."""
    return tuple(
        Relation(*found.groups("")) for part in re.split("[,|]", text) if (found := _RELATION.match(part))
    )


def parse_packages(text: str) -> list[Package]:
    """Read a `Packages` file. python-debian's parser takes ten times as long over its 60,000 paragraphs."""
    packages = []
    for paragraph in text.split("\n\n"):
        field = dict(_FIELD.findall(paragraph)).get
        if field("Package") and field("SHA256"):
            packages.append(
                Package(
                    field("Package", ""),
                    field("Version", ""),
                    field("Source", field("Package", "")).partition(" ")[0],
                    field("Section", ""),
                    field("Priority", ""),
                    field("Essential") == "yes",
                    int(field("Size", 0)),
                    ", ".join(filter(None, (field("Pre-Depends"), field("Depends")))),
                    field("Provides", ""),
                    ", ".join(filter(None, (field("Conflicts"), field("Breaks")))),
                    field("Filename", ""),
                    field("SHA256", ""),
                )
            )
    return packages


class _Need(Struct, frozen=True):
    choices: tuple[Relation, ...]
    of: Package | None
    """None for a request."""


class _Unmet(Exception):
    def __init__(self, need: _Need, blockers: list[Package]) -> None:
        self.need, self.blockers = need, blockers


class PackageIndex:
    def __init__(self, label: str, packages: Iterable[Package]) -> None:
        self.label = label
        self._versions: dict[str, list[Package]] = {}
        self._providers: dict[str, list[Package]] = {}
        for package in packages:
            self._versions.setdefault(package.name, []).append(package)
            for offer in package.provides.split(",") if package.provides else ():
                self._providers.setdefault(offer.split()[0], []).append(package)

    def names(self) -> Iterable[str]:
        return self._versions.keys()

    def versions(self, name: str) -> list[Package]:
        """Newest first."""
        found = self._versions.get(name, [])
        return sorted(found, key=lambda one: NativeVersion(one.version), reverse=True) if found[1:] else found

    def get(self, name: str) -> Package | None:
        return next(iter(self.versions(name)), None)

    def providers(self, name: str) -> list[Package]:
        """The packages that provide a virtual one, in the order in which to try them."""

        def rank(package: Package) -> tuple[int, str]:
            return (*_PRIORITIES, package.priority).index(package.priority), package.name

        found = self._providers.get(name, [])
        return sorted(sorted(found, key=lambda one: NativeVersion(one.version), reverse=True), key=rank)

    def essential(self) -> list[str]:
        """The packages that every other one takes for granted."""
        return sorted(name for name, found in self._versions.items() if any(one.is_essential for one in found))

    def solve(self, requests: Sequence[str]) -> list[Package]:
        """The requests, each NAME or NAME=VERSION, with all that they depend on. Recommendations are left out.

        As in apt, the newest version and the first alternative win. A choice that leads to a dead end is ruled
        out, and the search starts again.
        """
        needs = [_Need((Relation(*request.partition("=")),), None) for request in requests]
        for need in needs:
            self._require_listed(need.choices[0])
        attempts, first = deque([frozenset[Package]()]), None
        for _ in range(_MOST_ATTEMPTS):
            if not attempts:
                break
            ruled_out = attempts.pop()
            try:
                return self._closure(needs, ruled_out)
            except _Unmet as unmet:
                first = first or unmet
                attempts.extend(ruled_out | {one} for one in (unmet.need.of, *unmet.blockers) if one)
        assert first
        wanted_text = " or ".join(map(str, first.need.choices))
        asker = f"{first.need.of.name} needs" if first.need.of else "The recipe asks for"
        others = ", ".join(f"{package.name} {package.version}" for package in first.blockers)
        why = f"which cannot be installed with {others}" if others else f"which {self.label} does not have"
        raise LabError(f"{asker} {wanted_text}, {why}.", "Change `apt`, or try another `distro`.")

    def _require_listed(self, wanted: Relation) -> None:
        if next(self._candidates([wanted]), None):
            return
        if known := self.versions(wanted.name):
            versions = ", ".join(dict.fromkeys(package.version for package in known))
            raise LabError(f"{self.label} has no {wanted.name} {wanted.version}. It has {versions}.")
        alike = [name for name in self._versions if name[:4] == wanted.name[:4]]
        raise LabError(
            f"{self.label} has no package {wanted.name}.",
            did_you_mean(wanted.name, alike if len(alike) > 10 else self._versions),
        )

    def _candidates(self, choices: Iterable[Relation]) -> Iterator[Package]:
        for choice in choices:
            yield from filter(choice.is_met_by, (*self.versions(choice.name), *self.providers(choice.name)))

    def _closure(self, requests: Sequence[_Need], ruled_out: frozenset[Package]) -> list[Package]:
        chosen: dict[str, Package] = {}
        offered: dict[str, list[Package]] = {}
        refused: dict[str, list[tuple[Relation, Package]]] = {}

        def names_of(package: Package) -> list[str]:
            return [package.name, *(offer.name for offer in relations(package.provides))]

        def meeting(some: Iterable[Relation]) -> list[Package]:
            return [one for relation in some for one in offered.get(relation.name, ()) if relation.is_met_by(one)]

        def blockers(package: Package) -> list[Package]:
            if package.name in chosen:
                return [chosen[package.name]]
            against = (pair for name in names_of(package) for pair in refused.get(name, ()))
            return [one for rule, one in against if rule.is_met_by(package)] + meeting(
                relations(package.conflicts)
            )

        # Needs that leave a choice wait for those that do not, which may settle it.
        plain, open_choices = deque(requests), deque[_Need]()
        while plain or open_choices:
            need = (plain or open_choices).popleft()
            is_real_request = need.of is None and need.choices[0].name in self._versions
            if any(not is_real_request or one.name == need.choices[0].name for one in meeting(need.choices)):
                continue
            candidates = [one for one in self._candidates(need.choices) if one not in ruled_out]
            if is_real_request:
                candidates = [one for one in candidates if one.name == need.choices[0].name]
            package = next((one for one in candidates if not blockers(one)), None)
            if package is None:
                raise _Unmet(need, list(dict.fromkeys(other for one in candidates for other in blockers(one))))
            chosen[package.name] = package
            for name in names_of(package):
                offered.setdefault(name, []).append(package)
            for rule in relations(package.conflicts):
                refused.setdefault(rule.name, []).append((rule, package))
            for choices in filter(None, map(relations, package.depends.split(","))):
                is_plain = len(choices) == 1 and choices[0].name in self._versions
                (plain if is_plain else open_choices).append(_Need(choices, package))
        return sorted(chosen.values(), key=lambda package: package.name)
