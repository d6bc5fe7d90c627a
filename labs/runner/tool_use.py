"""Whether a run says anything about one of its tools."""

from __future__ import annotations

from labs.compilers import NVCC
from labs.model.plan import TOOLS_DIR
from labs.model.snapshot import Snapshot
from labs.store import runs
from labs.store.home import Store
from labs.tools.cuda.origins import COMPONENTS


def why_unused(snapshot: Snapshot, tool: str) -> str | None:
    """A sentence that says that the tool never ran. None if it did, or if it is a library, which never does."""
    programs = snapshot.programs or ()
    own = [program for program in programs if program.tool == tool]
    if not own or any(program.runs > program.checks for program in own) or _is_called_by_path(snapshot, tool):
        return None
    if tool == NVCC.tool and any(program.uses_cuda for program in programs):  # by Clang, or as a library
        return None
    instead = {one.tool or one.path for one in programs if one.is_compiler and one.runs > one.checks}
    if instead and own[0].is_compiler:
        return f"{tool} was not used: the steps compiled with {' and '.join(sorted(instead))}."
    # A program in /usr/bin may have been called by that path, from a file of the project's.
    if any(program.runs or not program.path.startswith(f"{TOOLS_DIR}/") for program in own):
        return None
    return f"{tool} was not used: no step ran it."


def why_refused(store: Store, snapshot: Snapshot) -> str | None:
    """A sentence that says that CUDA refused the host compiler, unless the recipe expects the run's error."""
    expect, step = snapshot.recipe.expect, snapshot.failed_step
    if not step or NVCC.tool not in snapshot.tools or (expect and expect.error and snapshot.as_expected):
        return None
    from labs.diagnostics.commands import refuses_host
    from labs.diagnostics.facts import end_of
    from labs.tools.cuda.support import host_of, refuses

    is_refused = refuses_host(end_of(runs.log_path(store, snapshot, step)))
    # Meson does not say why its first check of a compiler failed.
    if any(each.tool == NVCC.tool and each.runs == each.checks > 0 for each in snapshot.programs or ()):
        host = host_of(snapshot.recipe)
        is_refused |= refuses(snapshot.tools["cuda"], host, snapshot.tools.get(host, ""))
    return "CUDA refuses this version of the host compiler." if is_refused else None


def _is_called_by_path(snapshot: Snapshot, tool: str) -> bool:
    """Whether a tool may be called by its path, as nvcc calls its host compiler. Such calls are not seen."""
    values = [value for name, value in snapshot.env.items() if not name.endswith("PATH")]
    texts = [*values, *snapshot.recipe.env.values(), *(step.run for step in snapshot.recipe.steps)]
    if tool == NVCC.tool:  # nvcc is seen wherever it is called from, but the toolkit's other parts never are
        parts = ("CUDA_HOME", "CUDA_PATH", "/cuda", *NVCC.helpers, *COMPONENTS)
        return any(part in step.run for part in parts for step in snapshot.recipe.steps)
    return any(f"{TOOLS_DIR}/{tool}/bin" in text for text in texts)
