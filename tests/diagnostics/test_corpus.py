"""Logs that real tools printed, and the typed values that each must give."""

import re
from pathlib import Path

import pytest
import tomli
from msgspec.structs import astuple, replace

from labs.diagnostics.facts import read_facts
from labs.diagnostics.identity import subject_of
from labs.diagnostics.signature import root_errors, same_failure, signature_of
from labs.diagnostics.test_counts import summaries_in, total_of

CORPUS = Path(__file__).parent / "corpus"
CASES = tomli.loads((CORPUS / "cases.toml").read_text(encoding="utf-8"))["case"]


def words(*parts):
    return " ".join(filter(None, parts))


def read(log, wanted):
    """What the log gives, under the keys of `yields`. `subject`, `scope` and `place` are the first error's.

    A wanted error is a part of its message. `missed` and `found` may hold more than is wanted.
    """
    failure, facts, counts = signature_of("step", "failed", 1, log), read_facts(log), total_of(summaries_in(log))
    errors = root_errors(failure) or failure.errors
    parts = wanted.get("errors", [])
    missed = {words(need.kind, need.name) for need in facts.missed}
    found = {words(each.need.kind, each.need.name, each.version) for each in facts.found}
    values = {
        "errors": [next((part for part in parts if part in error.message), error.message) for error in errors],
        "failed_tests": list(failure.failed_tests),
        "tests": counts and list(astuple(counts)),
        "lacks": [words(need.kind, need.name) for need in facts.lacks],
        "missed": [each for each in wanted.get("missed", []) if each in missed],
        "found": [each for each in wanted.get("found", []) if each in found],
        "gave_up": [each.target for each in facts.gave_up],
        "stopped_by": facts.stopped_by,
        "symptoms": sorted(facts.symptoms),
        "missing_system_compiler": facts.missing_system_compiler,
    }
    for first in errors[:1]:
        subject = subject_of(first)
        values |= {"subject": [subject.family, subject.name], "scope": first.scope}
        values["place"] = f"{first.file}:{first.line}"
    return {key: values.get(key) for key in wanted}


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if "yields" in case])
def test_a_log_yields_what_it_should(name):
    assert read(CORPUS / f"logs/{name}.log", CASES[name]["yields"]) == CASES[name]["yields"]


def faults(compiler):
    text = (CORPUS / f"logs/faults-{compiler}.log").read_text(encoding="utf-8")
    for kind, code, log in re.findall(r"(?m)^@ (\S+) (.*)\n((?:(?!@ ).*\n)+)", text):
        yield kind, code, replace(signature_of("step", "failed", 1, log.encode()), source="one")


def test_two_compilers_agree_on_one_fault_and_not_on_two_at_one_line():
    gcc, clang = list(faults("gcc")), list(faults("clang"))
    assert len(gcc) == len(clang) == len((CORPUS / "faults.txt").read_text().splitlines())
    split = [one[1] for one, other in zip(gcc, clang, strict=True) if not same_failure(one[2], other[2])]
    joined = [(a[1], b[1]) for a in gcc for b in clang if a[0] != b[0] and same_failure(a[2], b[2])]
    # Wording cannot settle every pair. These are today's misses, of 63 faults and 3,818 pairs, and may only fall.
    assert len(split) <= 4 and len(joined) <= 14, (split, joined)


def test_a_summary_is_counted_once_wherever_it_falls_in_a_long_log():
    log = (CORPUS / "logs/ctest-mixed.log").read_bytes()
    for before in range(0, len(log), len(log) // 7):
        assert astuple(total_of(summaries_in(b"." * (2**22 - before - 1) + b"\n" + log))) == (1, 1, 2)
