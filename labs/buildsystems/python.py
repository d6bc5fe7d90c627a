"""Python packages with compiled extensions: setuptools, scikit-build-core, meson-python and the like."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any

import tomli

from labs.buildsystems.cmake import CMake
from labs.buildsystems.files import Files
from labs.buildsystems.meson import Meson
from labs.buildsystems.system import Action, Build, BuildSystem, Project, Tests

_OLDEST_MINOR = 11  # the last with distutils, which many a setup.py imports
_WRAPPING = r"scikit.build|skbuild|mesonpy|py.build.cmake"
_CONDA_NAMES = {"build": "python-build", "torch": "pytorch", "oldest-supported-numpy": "numpy", "yaml": "pyyaml"}


class Python(BuildSystem):
    name, title, tool = "python", "Python", "python"
    top_files = ("setup.py", "pyproject.toml")
    programs = ("pytest",)
    signs = r"Building (?:wheel|editable) for |running build_ext|setup\.py (?:build|install|bdist|develop)"
    call = r"\bpip3? (?:install|wheel)\b"
    own_folders = ("__pycache__",)

    def read(self, files: Files, folder: str) -> Iterator[Project]:
        settings = _pyproject(files) if folder == "." else {}
        if folder != "." or not ("setup.py" in files or "build-system" in settings):
            return
        about, wheels = _table(settings, "project"), files.new_folder("dist")
        named = re.search(r"""\bname\s*=\s*['"]([\w.-]+)['"]""", files.code("setup.py"))
        least = re.search(r">=\s*3\.(\d+)", str(about.get("requires-python", "")))
        minor = max(int(least[1]) if least else 0, _OLDEST_MINOR)
        tests = next((name for name in ("tests", "test") if files.has(rf"^{name}/(?:.*/)?test_\w+\.py$")), None)
        project = Project(
            name=str(about.get("name") or (named[1] if named else "")),
            system=self,
            build=Build(build_folder=wheels, tests=Tests(folder=tests, has_results=True) if tests else None),
            tools={"python": (f"3.{minor}", "the extension is built for it"), **self.tools(Build())},
            artifacts=(f"{wheels}/*.whl",),
        )
        backend = _table(settings, "build-system")
        for name, version in _requirements(backend.get("requires", ["setuptools", "wheel"])):
            version = "3" if (name, version) == ("cmake", "*") else version
            project.tools.setdefault(name, (version, "the build backend requires it"))
        for wrapped in (
            (*CMake().read(files, "."), *Meson().read(files, ".")) if drives_other_system(files) else ()
        ):
            project.needs += wrapped.needs
            project.fortran |= wrapped.fortran
            project.tools = {**wrapped.tools, **project.tools, "ninja": ("*", "runs the build")}
            project.apt |= {name: why for name, why in wrapped.apt.items() if name != "meson"}
        if tests:
            project.tools.setdefault("pytest", ("*", "runs the tests"))
            for name, version in _requirements(about.get("dependencies")):
                project.tools.setdefault(name, (version, "the package imports it"))
        yield project

    def steps(self, build: Build) -> dict[str, str]:
        wheels = build.build_folder or "/tmp/wheels"
        wheel = "python -m pip wheel --verbose --no-build-isolation --no-deps --wheel-dir"
        steps = {"build": f"{wheel} {build.join(wheels, '.' if build.folder == '.' else f'./{build.folder}')}"}
        if build.tests and build.tests.folder:
            # Not `python -m pytest`, which would import the source folder in place of the built package.
            steps["test"] = (
                f"python -m pip install --no-index --no-deps --target /tmp/site {wheels}/*.whl\n"
                f"PYTHONPATH=/tmp/site pytest --import-mode=importlib --junitxml=junit.xml {build.tests.folder}\n"
            )
        return steps

    def tools(self, build: Build) -> dict[str, tuple[str, str]]:
        return {"pip": ("*", "builds the wheel")}

    def action(self, words: Sequence[str]) -> Action:
        return "test"

    def result_files(self, build: Build, tests: Tests) -> tuple[str, ...]:
        return ("junit.xml",)


def conda_name(python_name: str) -> str:
    """conda-forge's name for a Python distribution, or for a module that is named after one."""
    name = python_name.lower()
    return _CONDA_NAMES.get(name) or (name if name == "setuptools_scm" else name.replace("_", "-"))


def drives_other_system(files: Files) -> bool:
    """Whether the package's build runs CMake or Meson, whose files may then not work without it."""
    backend = str(_table(_pyproject(files), "build-system").get("build-backend", ""))
    return bool(
        re.search(_WRAPPING, backend) or re.search(rf"{_WRAPPING}|['\"]cmake['\"]", files.code("setup.py"))
    )


def _pyproject(files: Files) -> dict[str, Any]:
    try:
        return tomli.loads(files.text("pyproject.toml"))
    except tomli.TOMLDecodeError:
        return {}  # the build will say what is wrong with it


def _table(settings: dict[str, Any], name: str) -> dict[str, Any]:
    return settings[name] if isinstance(settings.get(name), dict) else {}


def _requirements(listed: object) -> Iterator[tuple[str, str]]:
    """The conda-forge name and version for each requirement that holds on Linux."""
    from packaging.requirements import InvalidRequirement, Requirement

    linux = {"sys_platform": "linux", "platform_system": "Linux", "os_name": "posix", "platform_machine": "x86_64"}
    python = {"python_version": f"3.{_OLDEST_MINOR}", "python_full_version": f"3.{_OLDEST_MINOR}.0"}
    for text in listed if isinstance(listed, list) else ():
        try:
            wanted = Requirement(str(text))
        except InvalidRequirement:
            continue
        if wanted.marker is None or wanted.marker.evaluate({**linux, **python}):
            yield conda_name(wanted.name), _version(str(wanted.specifier))


def _version(specifier: str) -> str:
    """A recipe has no ranges, so an upper bound becomes the series below it."""
    if exact := re.search(r"(?:==|<=)(\d+(?:\.\d+)*)", specifier):
        return exact[1]
    if (below := re.search(r"<(\d+)(?:\.0)*(?:,|$)", specifier)) and (above := re.search(r">=?(\d+)", specifier)):
        return above[1] if int(above[1]) == int(below[1]) - 1 else "*"
    return "*"
