"""The report of `lab doctor --try`, as Markdown for an issue."""

from __future__ import annotations

import platform
import re
from collections.abc import Iterable, Sequence
from urllib.parse import urlsplit

from labs.doctor.checks import Check
from labs.doctor.trial import TrialStage
from labs.privacy.redact import redact
from labs.report.markdown import code_block, inline_code, plain, table
from labs.version import __version__

# These name the user's own folders and mirrors, and say nothing of why a stage failed.
_LEFT_OUT = ("debian", "settings")
_NOT_SHOWN = ("lab", "client", "cpu_flags")


def trial_markdown(checks: Sequence[Check], stages: Sequence[TrialStage], host_urls: Iterable[str]) -> str:
    failed = [stage for stage in stages if stage.status == "failed"]
    passed = sum(stage.status == "passed" for stage in stages)
    system = f"{platform.system()} {platform.release()} {platform.machine()}"
    parts = [
        f"## lab doctor --try: {passed} of {len(stages)} stages passed",
        plain(f"lab {__version__}, Python {platform.python_version()}, {system}"),
        table(
            ("Check", "Works", "Found"),
            [
                (plain(c.name), "yes" if c.ok else "no", inline_code(c.detail))
                for c in checks
                if c.name not in _LEFT_OUT
            ],
        ),
    ]
    for target in dict.fromkeys(stage.target for stage in stages):
        own = [stage for stage in stages if stage.target == target]
        facts = {name: value for stage in own for name, value in stage.host.items() if name not in _NOT_SHOWN}
        parts += [
            f"### {plain(target)}",
            inline_code(", ".join(f"{name} {value}" for name, value in facts.items())),
        ]
        parts.append(table(("Stage", "Shows that", "Result", "Run"), map(_row, own)))
    for stage in failed:
        parts += [f"### Failed: {plain(stage.target)}, {stage.name}", code_block(stage.detail, "text")]
    text = "\n\n".join(filter(None, parts))
    for name in filter(None, (urlsplit(url).hostname for url in host_urls)):
        text = re.sub(rf"(?<![\w-]){re.escape(name)}(?![\w-])", "HOST", text, flags=re.IGNORECASE)
    return redact(text)


def _row(stage: TrialStage) -> tuple[str, ...]:
    results = {
        "passed": f"passed in {stage.seconds:.1f} s",
        "failed": "**failed**",
        "skipped": f"not tried. {plain(stage.detail)}",
    }
    return stage.name, plain(stage.description), results[stage.status], stage.run or ""
