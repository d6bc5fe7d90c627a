"""A reduction, for the terminal and for a compiler's bug tracker."""

from __future__ import annotations

import shlex

from labs.experiments.reduce.run import RECIPE_NAME, Reduction
from labs.model.text import printable
from labs.model.units import format_size
from labs.privacy.redact import redact
from labs.report.markdown import code_block, inline_code
from labs.store.home import Store
from labs.store.runs import log_path

REPORT_NAME = "report.md"
_LONGEST_SHOWN = 4000


def reduce_text(found: Reduction) -> str:
    reproducer, recipe = found.reproducer, shlex.quote(str(found.folder / RECIPE_NAME))
    lines = [printable(reproducer.text).rstrip(), ""] if reproducer.size <= _LONGEST_SHOWN else []
    lines += [
        f"source    {found.folder / found.failure.file_name}"
        f" ({format_size(reproducer.size)}, from {format_size(found.first_size)})",
        f"command   {shlex.join(found.command)}",
        f"error     {found.failure.message}",
        f"report    {found.folder / REPORT_NAME}",
        "",
    ]
    if not found.bad_run:
        lines.append(f"Interrupted: this is the smallest so far. `lab run {recipe}` checks it.")
    elif found.holds:
        accepted = f", and passes with {' '.join(found.good)}" if found.good else ""
        lines.append(f"Reduced. `lab run {recipe}` reproduces it{accepted}.")
    else:
        odd = found.good_run if found.good_run and found.bad_run.verdict == "reproduced" else found.bad_run
        lines.append(f"The reduced file does not behave as the project did: see `lab show {odd.id}`.")
    return "\n".join(lines)


def reduce_markdown(store: Store, found: Reduction) -> str:
    failure, run = found.failure, found.bad_run or found.failed
    tool = failure.command.tool
    compiler = f"{tool} {run.tools[tool]}" if tool in run.tools else failure.command.argv[0]
    container = run.recipe.container
    root = container.distro or container.image
    language = {"c": "c", "cu": "cuda"}.get(failure.file_name.rpartition(".")[2], "cpp")
    output = ""
    if found.bad_run and (step := found.bad_run.failed_step):
        with log_path(store, found.bad_run, step).open(errors="replace", encoding="utf-8") as log:
            output = log.read(_LONGEST_SHOWN)
    parts = [
        f"### {inline_code(compiler)} {'crashes' if failure.is_crash else 'rejects this code'}:"
        f" {inline_code(failure.message)}",
        f"{inline_code(failure.file_name)}:",
        code_block(found.reproducer.text, language),
        code_block(f"$ {shlex.join(found.command)}\n{output}", "console"),
        f"- Known to fail: {inline_code(compiler)}, for {run.recipe.platform.cpu.machine} Linux"
        + (f" on {inline_code(root)}" if root else ""),
    ]
    if found.good_run and found.good_run.status == "passed":
        tools = found.good_run.tools
        good = ", ".join(f"{name} {tools[name]}" for name in tools if tools[name] != run.tools.get(name))
        good = good or " ".join(found.good)
        parts[-1] += f"\n- Known to work: {inline_code(good)}"
    parts[-1] += f"\n- Reduced with C-Vise from {inline_code(failure.source.rpartition('/')[2])}"
    return redact("\n\n".join(parts) + "\n", [found.failed.recipe])
