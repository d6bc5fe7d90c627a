"""A project's recipe, table by table."""

from __future__ import annotations

from labs.authoring.toml_writer import TomlWriter
from labs.buildsystems.system import Project


def recipe_text(project: Project) -> str:
    toml = TomlWriter()
    toml.value("name", project.name)
    toml.value("description", f"{project.name} builds with {project.system}")
    toml.table("source")
    toml.value("path", ".")
    apt = dict(project.apt)
    if project.asks_git:
        toml.value("git_metadata", True, "the build asks git for its version")
        apt["git"] = "the build asks git for its version"
    if project.distro_compiler and project.fortran:
        apt["gfortran"] = "the project has Fortran sources"
    toml.table("container")
    toml.value("distro", project.distro)
    if apt:
        toml.items("apt", apt)
    toml.table("toolchain")
    for tool, (version, why) in project.tools.items():
        if tool == "gcc" and project.distro_compiler:
            toml.value(tool, {"apt": "g++"}, project.distro_compiler)
        elif tool == "gcc" and project.fortran:
            toml.value(tool, {"version": version, "components": ["gfortran"]}, "the project has Fortran sources")
        else:
            toml.value(tool, version, why)
    if project.env:
        toml.table("env")
    for name, (value, why) in project.env.items():
        toml.value(name, value, why)
    for name, script in {**({"dependencies": project.fetch} if project.fetch else {}), **project.steps}.items():
        toml.table("step", repeated=True)
        toml.value("name", name)
        toml.script("run", script)
        if name == "test" and project.tests_need_gpu:
            toml.value("gpu", True, "the tests do not run without one")
    toml.table("collect")
    if len(", ".join(project.artifacts)) > 80:
        toml.items("artifacts", dict.fromkeys(project.artifacts, ""))
    else:
        why = "" if project.artifacts else "what `lab diff` and `lab verify` compare"
        toml.value("artifacts", project.artifacts or ["**/*.so"], why, disabled=not project.artifacts)
    if project.junit:
        toml.value("junit", project.junit)
    return toml.text()
