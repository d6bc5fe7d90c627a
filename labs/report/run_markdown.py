"""A run, for pasting into an issue."""

from __future__ import annotations

from labs.model.snapshot import Snapshot
from labs.model.units import format_duration, format_size
from labs.privacy.redact import redact
from labs.report.explain import explain_markdown
from labs.report.markdown import code_block, inline_code, table
from labs.report.run import count_tests, findings_of, outcome, title
from labs.store.home import Store

_MOST_LISTED = 20


def environment_rows(snapshot: Snapshot) -> list[tuple[str, str]]:
    """What a maintainer asks for first: the tools, the source, the container, the variables and the machine."""
    container, host = snapshot.recipe.container, dict(snapshot.host)
    rows = list(snapshot.tools.items())
    for source in snapshot.sources:
        given = snapshot.recipe.sources.get(source.dest)
        archive = f"archive {given.sha256[:12]}" if given and given.sha256 else None
        parts = [source.commit and f"commit {source.commit[:12]}", archive, f"tree {source.tree[:12]}"]
        parts += [f"patch {patch.path.replace(chr(92), '/').rpartition('/')[2]}" for patch in source.patches]
        rows.append((f"input {source.dest}" if source.dest else "source", ", ".join(filter(None, parts))))
        rows += [(f"submodule {path}", commit[:12]) for path, commit in source.submodules.items()]
    root = container.image or (container.rootfs and container.rootfs.rpartition("/")[2])
    rows.append(("container", ", ".join(filter(None, [container.os, root, *container.apt]))))
    rows += [(f"${name}", value) for name, value in snapshot.recipe.env.items()]
    version = host.pop("lab", "")
    if host.get("memory", "").isdecimal():
        host["memory"] = format_size(int(host["memory"]))
    rows += [("host", ", ".join(f"{name} {value}" for name, value in host.items())), ("lab", version)]
    return [(name, value) for name, value in rows if value]


def environment_table(snapshot: Snapshot) -> str:
    return table(("Environment", ""), (_code(*row) for row in environment_rows(snapshot)))


def _code(*cells: str) -> list[str]:
    return [inline_code(cell) for cell in cells]


def run_markdown(store: Store, snapshot: Snapshot) -> str:
    step, findings = snapshot.failed_step, findings_of(store, snapshot)
    where = f" in step {inline_code(step.name)}" if step else ""
    result = f"{outcome(snapshot)} ({snapshot.status}{where})" if snapshot.verdict else snapshot.status + where
    parts = [f"### {inline_code(title(snapshot))}: {result}"]
    parts += [code_block(snapshot.reason, "text")] if snapshot.reason else []
    if findings and step and (step.status != "passed" or findings.errors):
        parts.append(explain_markdown(findings))
    parts.append(environment_table(snapshot))
    if snapshot.steps:
        rows = [(inline_code(step.name), step.status, format_duration(step.seconds)) for step in snapshot.steps]
        parts.append(table(("Step", "Status", "Took"), rows))
    if step and (planned := next((p for p in snapshot.recipe.steps if p.name == step.name), None)):
        parts += [f"{inline_code(step.name)} ran:", code_block(planned.run)]
    if snapshot.tests:
        parts.append("Tests: " + ", ".join(f"{count} {status}" for status, count in count_tests(snapshot).items()))
    if failed := snapshot.failed_tests:
        parts += ["\n".join(f"- {inline_code(name)} failed" for name in failed[:_MOST_LISTED]), _more(len(failed))]
    if files := snapshot.artifacts:
        cells = [_code(file.path, format_size(file.size), file.sha256[:12]) for file in files[:_MOST_LISTED]]
        parts += [table(("Artifact", "Size", "sha256"), cells), _more(len(files))]
    parts += [*map(inline_code, snapshot.notes), f"Run `{snapshot.id}`"]
    return redact("\n\n".join(filter(None, parts)), [snapshot.recipe])


def _more(count: int) -> str:
    return f"and {count - _MOST_LISTED} more" if count > _MOST_LISTED else ""
