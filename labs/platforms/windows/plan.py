"""From a toolchain and steps to the plan of a Windows container."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from labs.engines.windows import scripts
from labs.model.errors import UsageError
from labs.model.plan import SOURCE_DATE_EPOCH, Plan, PlannedStep
from labs.model.recipe import Step
from labs.tools.windows.toolchain import WindowsToolchain

FIXED_ENV = {
    "LAB_PREFIX": scripts.PREFIX_DIR,
    "MSBUILDDISABLENODEREUSE": "1",
    "SOURCE_DATE_EPOCH": str(SOURCE_DATE_EPOCH),
    "VSCMD_SKIP_SENDTELEMETRY": "1",
    "VSLANG": "1033",  # cl's messages in English
}


def windows_plan(image: str, chain: WindowsToolchain, steps: Sequence[Step], given: Mapping[str, str]) -> Plan:
    """The recipe's variables go in the container's settings, unread by any shell, unless a tool sets them too."""
    setup = chain.setup()
    # vcvarsall extends these. Windows ignores the case of a variable's name.
    ours = {"PATH", "INCLUDE", "LIB", "LIBPATH", *re.findall(r'set "(\w+)=', "\n".join(setup))}
    env = {name.upper(): (name, value) for name, value in {**FIXED_ENV, **chain.variables(), **given}.items()}
    if "ERRORLEVEL" in env:
        raise UsageError("env.ERRORLEVEL would hide each command's exit status from cmd.", "Give it another name.")
    if chain.for_wine:  # whose registry would override the container's variables, and which reads some itself
        ours |= {name for name, (_, value) in env.items() if re.fullmatch(r"[ !#$&-~]+", value)}
    setup += [_assignment(*env.pop(name)) for name in sorted(ours & env.keys())]
    files, planned = {scripts.ENVIRONMENT: scripts.environment_script(setup)}, []
    for number, step in enumerate(steps, 1):
        argv, needed = scripts.step_files(f"step-{number}", step.run, step.shell)
        files |= needed
        planned.append(PlannedStep(name=step.name, argv=argv, timeout=step.timeout_seconds, gpu=step.gpu))
    return Plan(root=image, files=files, env=dict(sorted(env.values())), steps=tuple(planned))


def _assignment(name: str, value: str) -> str:
    """The value is plain text, except that it may extend lab's own, as in PATH = 'C:\\src\\bin;%PATH%'."""
    if re.search(r'["\x00-\x1f]', value):
        raise UsageError(f"On Windows, env.{name} cannot hold a quotation mark or a line break.")
    parts = re.split(f"%{name}%", value, flags=re.IGNORECASE)
    text = f"%{name}%".join(part.replace("%", "%%") for part in parts)
    return f'set "{name}={text}"'
