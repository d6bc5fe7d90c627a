"""What is known of each build system, and the values that it is asked with."""

from __future__ import annotations

import posixpath
import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct

from labs.buildsystems.files import Files
from labs.model.distros import DEFAULT_DISTRO
from labs.model.needs import Need

JOBS = '"$(nproc)"'
TEST_FOLDERS = ("tests", "test", "testing", "unittests", "unittest", "t")

Action = Literal["configure", "build", "test", "other"]


class Tests(Struct, frozen=True, kw_only=True):
    """How a project's tests are started. The defaults are the build system's usual way."""

    folder: str = ""
    """Where they are run, if that is not where the project is built."""
    source: str = ""
    """The folder of the tests, if they are a project of their own."""
    prepare: tuple[str, ...] = ()
    """Targets that they need and the default target does not build."""
    target: str = ""
    """The target that runs them."""
    program: str = ""
    """The program to run, if that target only builds it."""
    command: str = ""
    """The whole script, for tests that are not the build system's own."""
    has_results: bool = False
    """Whether they are known to leave files of results. A run fails if it is told of such files and finds none."""


class Build(Struct, frozen=True, kw_only=True):
    """The choices from which a build system writes its steps."""

    folder: str = "."
    """The folder of the top build file."""
    build_folder: str = ""
    """Where the output goes. Empty for the build system's usual place."""
    file: str = ""
    """The build file, or the command that configures, where it is not the usual one."""
    bootstrap: str = ""
    """The command that makes the build files."""
    options: tuple[str, ...] = ()
    """Words for the command that configures or, if there is none, for the one that builds."""
    targets: tuple[str, ...] = ()
    tests: Tests | None = None
    preset: str = ""
    release: bool = False
    parallel: bool = False
    ninja: bool = False
    rebuild: bool = False
    """Whether the source holds objects of an earlier build, which must not pass for up to date."""
    configuration: str = ""
    """As in `--config Release`."""
    windows: bool = False

    def join(self, *words: str) -> str:
        """Quotes words for the step's shell. For cmd they must hold nothing that it expands between quotes."""
        if self.windows:
            return " ".join(word if shlex.quote(word) == word else f'"{word}"' for word in words)
        return shlex.join(words)


class Project(Struct, kw_only=True):
    """One way to build a project, with the tools and packages that it takes."""

    name: str = ""
    system: BuildSystem
    build: Build
    distro: str = DEFAULT_DISTRO
    tools: dict[str, tuple[str, str]] = {}
    """For [toolchain]: each tool's version, and the reason for it."""
    fortran: bool = False
    distro_compiler: str = ""
    """Why GCC is the distribution's own, if it is."""
    apt: dict[str, str] = {}
    """The build system's own packages, with the reason for each."""
    needs: list[Need] = []
    """What the build files require whatever the options are."""
    test_options: tuple[str, ...] = ()
    """The options that switch its tests on."""
    cuda_options: tuple[str, ...] = ()
    """The options that switch its CUDA code on."""
    env: dict[str, tuple[str, str]] = {}
    """For [env]: each variable's value, and the reason for it."""
    fetch: str = ""
    """The script of a first step, in which a package manager gets its dependencies."""
    tests_need_gpu: bool = False
    artifacts: tuple[str, ...] = ()
    in_repository: bool = False
    asks_git: bool = False

    @property
    def steps(self) -> dict[str, str]:
        tests = self.build.tests
        return self.system.steps(self.build) | ({"test": tests.command} if tests and tests.command else {})

    @property
    def junit(self) -> tuple[str, ...]:
        tests = self.build.tests
        return self.system.result_files(self.build, tests) if tests and tests.has_results else ()

    def use_cuda(self) -> None:
        self.tools["cuda"] = ("12", "the project has CUDA sources")


class Configured(Struct, frozen=True):
    """A build folder on this machine, and how it was configured."""

    system: BuildSystem
    folder: Path
    source: Path
    options: list[str] = []
    programs: list[Path] = []
    """The compilers and tools that it uses, which a command that builds little may never start."""


class BuildSystem:
    """A build system. Patterns are regular expressions, unless they are called globs."""

    name: str
    title: str
    """Its name in a sentence."""
    top_files: tuple[str, ...] = ()
    """Globs of the names of the files that start a project."""
    other_files: tuple[str, ...] = ()
    """Globs of the names of its other build files."""
    checked_files: tuple[str, ...] = ()
    """Globs of the build files in which an error, once it is reported, is reported every time."""
    programs: tuple[str, ...] = ()
    tool: str = ""
    """The tool of [toolchain] that provides it, if its version is worth pinning."""
    signs: str
    """A pattern that shows, in a bug report, that it was used."""
    call: str = ""
    """A pattern for the start of a command line that takes its options."""
    option: str = ""
    """A pattern for one of those options that may mean the same on another machine."""
    folder_option: str = ""
    file_option: str = ""
    """The options of such a command line that name its folder and its build file."""
    no_build_type: str = ""
    """The option with which it adds no flags of its own for optimisation, as distributions build."""
    marks: tuple[str, ...] = ()
    """Names of files that only a build folder has."""
    own_folders: tuple[str, ...] = ()
    """Names of the folders in which it keeps its own state."""
    probes: tuple[str, ...] = ()
    """Globs for "FOLDER ARGUMENTS" of a compile that only probes the machine."""
    probe_arguments: tuple[str, ...] = ()
    """Globs that tell such a compile or link by its arguments alone."""
    logs: tuple[str, ...] = ()
    """Names of the files in which it records its probes."""
    keep_going: Mapping[str, str] = {}
    """Variables, and the word in each that makes a build go on after an error."""

    def read(self, files: Files, folder: str) -> Iterator[Project]:
        """The ways to build the project whose top build file is in `folder`, best first."""
        return iter(())

    def steps(self, build: Build) -> dict[str, str]:
        """Scripts by name, in order: bootstrap, configure, build, test. Only `build` is always there."""
        raise NotImplementedError

    def switches(self, files: Files, folder: str, part: str) -> tuple[str, ...]:
        """The options that switch a part of the project on. `part` is a pattern for its name, such as "tests?"."""
        return ()

    def without_tests(self, files: Files, folder: str) -> tuple[str, ...]:
        """The options that leave out tests which are built by default."""
        return ()

    def tools(self, build: Build) -> dict[str, tuple[str, str]]:
        """What its steps need in [toolchain] when the project's files are not at hand: versions and reasons."""
        return {}

    def apt(self, build: Build) -> dict[str, str]:
        """The distribution's packages that its steps need when the project's files are not at hand."""
        return {}

    def action(self, words: Sequence[str]) -> Action:
        """What a call of one of its programs does. The first word is the program's name."""
        return "build"

    def configured(self, folder: Path) -> Configured | None:
        """How a folder on this machine was configured, if this system did that."""
        return None

    def tests_made(self, build: Build, made: Files) -> Tests | None:
        """The tests that a build turned out to have, from the files that it made."""
        return build.tests

    def other_tests(self, project: Project, files: Files, made: Files) -> Iterator[tuple[str, Build]]:
        """Builds to try if no test ran, the likeliest first, each with words for the user."""
        return iter(())

    def stated_options(self, files: Files, project: Project) -> Iterator[tuple[str, tuple[str, ...]]]:
        """Sets of options that the project itself lists, each with its place."""
        return iter(())

    def installed_programs(self, files: Files) -> Iterator[str]:
        """The programs that the build files install, under whatever condition."""
        return iter(())

    def cuda_architecture(self, number: str) -> tuple[str, ...]:
        """The options that name the GPU architecture to compile for."""
        return ()

    def result_files(self, build: Build, tests: Tests) -> tuple[str, ...]:
        """Globs of the files in which its tests leave their results."""
        return ()

    def __repr__(self) -> str:
        return self.title

    def __deepcopy__(self, memo: object) -> BuildSystem:
        return self


def inside(folder: str, command: str) -> str:
    return command if folder == "." else f"cd {shlex.quote(folder)} && {command}"


def below(folder: str, name: str) -> str:
    return posixpath.normpath(posixpath.join(folder, name))
