"""The parts of a project that its recipe does not build or test, and why."""

from __future__ import annotations

import posixpath

from labs.authoring.init import cuda
from labs.authoring.init.progress import InitSearch, ProjectOutline, Stage
from labs.authoring.init.proposers import test_files
from labs.authoring.search.candidates import Tried
from labs.buildsystems.system import TEST_FOLDERS

_MOST_NAMED = 5


def left_out(search: InitSearch, tried: Tried[ProjectOutline]) -> dict[str, str]:
    """Each part that a try does not build or test, with the reason. The try's build step must have passed."""
    way, result, files = tried.candidate.outline, tried.result, search.files
    project, parts = way.project, dict[str, str]()
    missed = list(dict.fromkeys(need.name for need in search.facts(result, "configure").missed))
    hint = f" The configure step did not find {', '.join(missed[-_MOST_NAMED:])}." if missed else ""
    if search.stage(result) <= Stage.BUILDS:
        if found := test_files(files):
            first = min(found, key=lambda path: (path.partition("/")[0] not in TEST_FOLDERS, path.count("/")))
            place = posixpath.dirname(first) or first
            parts["tests"] = f"No option or target that lab tried runs those in {place}.{hint}"
        elif project.build.tests:
            parts["tests"] = f"The build files have some, but no option that lab tried brings them.{hint}"
        else:
            parts["tests"] = "The project seems to have none."
    if (found := cuda.sources(files)) and not cuda.was_used(result.snapshot):
        parts["CUDA"] = f"The build does not compile {found[0]}, even with nvcc at hand."
    made = {posixpath.basename(path) for path in search.products(result).binaries}
    if dropped := sorted(set(project.system.installed_programs(files)) - made):
        parts[f"the program {', '.join(dropped[:_MOST_NAMED])}"] = f"The build does not make it.{hint}"
    for error in search.facts(result, "build").error_places[:_MOST_NAMED]:
        if own := [path for path in files.paths if f"/{path}".endswith(f"/{error.file}")]:
            parts[min(own, key=len)] = "It does not compile, and the build goes on without it."
    return parts | dict(way.left_out)
