"""Package managers and Bazel: their own errors, as against their news that the build inside them failed."""

from __future__ import annotations

import re

from labs.diagnostics.cursor import Cursor
from labs.diagnostics.formats.common import ERROR_CUE, FOLLOW_UP
from labs.model.findings import Diagnostic, Kind

CUES = (
    ERROR_CUE,
    r"\n(?:ERROR: |E: |No match|(?:Problem.{0,4}: |- )?nothing provides)",
    r": Depends: ",
)

_WRAPPER = re.compile(
    r"(?:dh_\w+|dpkg-buildpackage): error: .*(?:returned exit|subprocess)|error: Bad exit status from"
    r"|ERROR: (?:Exception\(|Command failed|Command errored out|Failed building wheel|Could not build wheels"
    r"|(?:ERROR: )?Failed to build|\S+: Error in \w+\(\) method|Build did NOT complete|Task \(|oe_runmake failed"
    r"|failed to solve|compilation failed for package|\S+ (?:do_\w+: |failed \(\w+ phase\)))"
    r"|ConanException: Error -?\d+ while executing|FAILED: Build did NOT"
    r"|\S+: ERROR: (?:Package '\w+' build failed|$)"
    r"|error: (?:metadata-generation-failed|failed-wheel-build|legacy-install-failure|builder for '"
    r"|building \S+ failed with|failed to run custom build command|\d+ dependencies of derivation)"
    r"|E: (?:Build killed|Build failure|Unable to correct problems)|Error: (?:Command failed|Failed to build)"
)
_UNMET = re.compile(
    r"No match(?: for argument|ing package to install): |(?:Problem.{0,4}: |- )?nothing provides "
    r"|E: (?:Unable to locate package|Package '.+' has no installation candidate)|\S+ : Depends: "
    r"|dpkg-checkbuilddeps: error: |error: (?:target not found|File not found|Installed \(but unpackaged\))"
    r"|error: Failed build dependencies:|dh_(?:install|missing)\w*: error: "
    r"|ERROR: (?:Could not find a version that|Missing prebuilt package|Package '.+' not resolved"
    r"|Version conflict)"
)
_BAZEL = re.compile(r"ERROR: (\S*(?:BUILD|WORKSPACE|\.bazel|\.bzl)):(\d{1,9}):\d+:? (.+)")
_ACTION_FAILED = re.compile(r" failed:? \((?:Exit|Segmentation|Aborted|Killed)")


def parse(at: Cursor) -> Diagnostic | None:
    line = at.line
    if found := _BAZEL.match(line):
        kind: Kind = "message" if _ACTION_FAILED.search(found[3]) else "script"
        return Diagnostic(message=found[3].rstrip(":"), file=found[1], line=int(found[2]), kind=kind)
    if _UNMET.match(line):
        return Diagnostic(message=f"{line} {at.next_line().strip()}" if line[-1] == ":" else line, kind="script")
    return FOLLOW_UP if _WRAPPER.match(line) else None
