"""Choosing packages from an index."""

import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from labs.inputs.deb_index import PackageIndex, parse_packages, relations
from labs.model.errors import LabError


def index_of(*packages):
    """Each is "NAME VERSION; Field: value; ..."."""
    paragraphs = []
    for package in packages:
        head, *fields = package.split("; ")
        name, version = head.split()
        paragraphs.append("\n".join([f"Package: {name}", f"Version: {version}", "SHA256: 0", *fields]))
    return PackageIndex("test:1", parse_packages("\n\n".join(paragraphs)))


def solved(index, *requests):
    return " ".join(f"{package.name}={package.version}" for package in index.solve(requests))


def test_the_newest_version_and_the_first_alternative_win():
    index = index_of("a 1; Depends: b | c, d:any (>= 1.2~)", "b 1", "c 1", "d 1.9", "d 1.10", "d 1.2~rc1")
    assert solved(index, "a") == "a=1 b=1 d=1.10"


def test_an_alternative_that_is_there_anyway_is_enough():
    index = index_of("a 1; Pre-Depends: b | c", "b 1", "c 1", "e 1; Depends: f", "f 1; Depends: c")
    assert solved(index, "a", "e") == "a=1 c=1 e=1 f=1"


def test_a_virtual_package_comes_from_its_most_important_provider():
    index = index_of("gawk 1; Provides: awk", "mawk 1; Provides: awk; Priority: required", "old 1; Provides: api")
    assert solved(index, "awk") == "mawk=1"
    index = index_of("a 1; Depends: api (>= 2)", "old 1; Provides: api", "new 1; Provides: api (= 2)")
    assert solved(index, "a") == "a=1 new=1"


def test_a_pinned_version_takes_its_own_libraries_along():
    versions = [f"dev {n}; Depends: lib (= {n})" for n in (1, 2)] + ["lib 1", "lib 2", "app 1; Depends: lib"]
    assert solved(index_of(*versions), "app", "dev=1") == "app=1 dev=1 lib=1"


def test_a_dead_end_leads_to_the_next_alternative():
    index = index_of("a 1; Depends: b | c", "b 1; Depends: gone", "c 1; Conflicts: c, a:x32")
    assert solved(index, "a") == "a=1 c=1"


@pytest.mark.parametrize(
    ("requests", "said"),
    [
        (["libsl-dev"], "test:1 has no package libsl-dev.\nDid you mean 'libssl-dev'?"),
        (["libssl-dev=2"], "test:1 has no libssl-dev 2. It has 3."),
        (["broken"], "broken needs gone (>= 2), which test:1 does not have."),
        (["libssl-dev", "rival"], "The recipe asks for rival, which cannot be installed with libssl-dev 3."),
    ],
)
def test_what_cannot_be_had_is_named(requests, said):
    index = index_of("libssl-dev 3", "broken 1; Depends: gone (>= 2)", "rival 1; Breaks: libssl-dev (<< 4)")
    with pytest.raises(LabError) as raised:
        index.solve(requests)
    assert str(raised.value).startswith(said)


NAMES = st.sampled_from("abcde")
CHOICES = st.lists(NAMES, min_size=1, max_size=2).map(" | ".join)


@hypothesis_settings(max_examples=150)
@given(st.lists(st.tuples(st.lists(CHOICES, max_size=2), st.lists(NAMES, max_size=1)), min_size=5, max_size=5))
def test_a_solution_is_found_whenever_there_is_one(fields):
    index = index_of(
        *(
            f"{name} 1; Depends: {', '.join(depends)}; Conflicts: {', '.join(conflicts)}"
            for name, (depends, conflicts) in zip("abcde", fields, strict=True)
        )
    )

    def is_consistent(names):
        return "a" in names and all(
            all({choice.name for choice in relations(need)} & names for need in package.depends.split(",") if need)
            and not {rule.name for rule in relations(package.conflicts)} & names - {package.name}
            for package in map(index.get, names)
        )

    subsets = ({name for bit, name in enumerate("abcde") if mask >> bit & 1} for mask in range(32))
    if any(map(is_consistent, subsets)):
        assert is_consistent({package.name for package in index.solve(["a"])})
    else:
        with pytest.raises(LabError):
            index.solve(["a"])
