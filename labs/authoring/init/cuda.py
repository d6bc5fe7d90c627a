"""Giving a project with CUDA sources the toolkit, a named architecture and, where its tests need one, a GPU."""

from __future__ import annotations

import re

from msgspec.structs import replace

from labs.buildsystems.files import Files
from labs.buildsystems.known import is_build_file
from labs.buildsystems.system import Build, Project
from labs.model.snapshot import Snapshot

ARCHITECTURE = "75"
"""The oldest that CUDA 12 and 13 both compile for. Its PTX runs on every later card."""

_FOREIGN = re.compile(r"(?i)(?:^|/)(?:third.?party|3rd.?party|extern(?:al)?|vendor|deps|contrib|cmake|docs?)/")


def sources(files: Files) -> list[str]:
    """The project's own CUDA files."""
    return [path for path in files.matching(r"\.cu$") if not _FOREIGN.search(path)]


def with_cuda(project: Project, files: Files) -> Project:
    """A build file may skip its CUDA files in silence where there is no nvcc, so the files themselves decide."""
    if "cuda" not in project.tools and not sources(files):
        return project
    options = (*project.build.options, *project.cuda_options, *project.system.cuda_architecture(ARCHITECTURE))
    project = replace(project, tools={**project.tools}, build=replace(project.build, options=options))
    project.use_cuda()
    if any(re.search(r"arch\w*[= ]+native", files.code(path)) for path in files.paths if is_build_file(path)):
        project.env = {"NVCC_APPEND_FLAGS": (f"-arch=sm_{ARCHITECTURE}", "`native` needs a GPU to build")}
    return project


def without_cuda(project: Project) -> Build:
    """The project's build without the options that `with_cuda` added."""
    added = (*project.cuda_options, *project.system.cuda_architecture(ARCHITECTURE))
    return replace(project.build, options=tuple(each for each in project.build.options if each not in added))


def was_used(run: Snapshot) -> bool:
    """Whether more than a feature check used the toolkit. True if compilers were not watched."""
    return run.programs is None or any(
        use.uses_cuda or (use.tool == "cuda" and use.runs > use.checks) for use in run.programs
    )
