"""The sections of a Windows run's plan, for `--dry-run`."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence

from labs.engines.windows import scripts
from labs.engines.windows.options import host_options
from labs.inputs.locker import Locker
from labs.model.plan import Plan
from labs.model.recipe import Step
from labs.platforms.backend import Sections, listed, step_title
from labs.tools.windows.images import SERVER_CORE, image_chain
from labs.tools.windows.toolchain import WindowsToolchain


def adopt_known(chain: WindowsToolchain, locker: Locker) -> None:
    for tool in chain.tools.values():
        if entry := locker.known.get(tool.request):
            tool.adopt(entry)


def downloads(files: Iterable[tuple[str, str | None]]) -> str:
    return "\n".join(f"{name}\n  sha256: {sha256 or 'UNRESOLVED'}" for name, sha256 in files)


def tools(chain: WindowsToolchain, licences: Sequence[str], warnings: Sequence[str]) -> Sections:
    files = [(f"{tool}: {name}", sha256) for tool in chain.tools.values() for name, sha256 in tool.downloads()]
    return [
        ("Tools", "\n".join([downloads(files), *(f"warning: {text}" for text in (*chain.warnings(), *warnings))])),
        ("Licences to accept", " ".join(f"--accept-licence {name}" for name in licences)),
    ]


def container(chain: WindowsToolchain, tag: str | None, plan: Plan) -> Sections:
    base = f"{SERVER_CORE}:{tag or 'UNRESOLVED (ltsc2022 or ltsc2019, by the build of the host)'}"
    sections: Sections = []
    shown: dict[str, str] = {}
    for number, image in enumerate(image_chain(base, chain.tools.values()), 1):
        arguments = {**image.arguments, **({"PARENT": f"(image {number - 1})"} if number > 1 else {})}
        lines = [f"--build-arg {name}={value}" for name, value in arguments.items()]
        sections.append((f"Image {number}, {image}", "\n".join([*lines, image.files["Dockerfile"]])))
        shown |= {name: text for name, text in image.files.items() if name != "Dockerfile"}
    sections += [(f"Install script {name}", text) for name, text in shown.items()]
    options = {name: json.dumps(value) for name, value in host_options(plan, {}).items()}
    options.setdefault("Isolation", "UNRESOLVED (process or hyperv, by the host)")
    return [*sections, ("Container", listed(options, ": "))]


def steps(plan: Plan, written: Sequence[Step]) -> Sections:
    sections, files = [("Environment", listed(plan.env, "="))], dict(plan.files)
    for step, planned in zip(written, plan.steps, strict=True):
        sections.append((step_title(step, step.shell or "cmd"), files.pop(planned.argv[-1].rpartition("\\")[2])))
    files[f"{scripts.NEXT}, for the first step"] = scripts.next_script(plan.steps[0].argv)
    sections += [(f"Script {name}", text) for name, text in files.items()]
    return [(title, body.replace("\r\n", "\n")) for title, body in sections]
