"""CMake, with CTest."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path

from msgspec.structs import replace

from labs.buildsystems.files import Files, read_text
from labs.buildsystems.presets import preset_options
from labs.buildsystems.switches import CUDA, TESTS, may_be_for_tests, value_for
from labs.buildsystems.system import (
    JOBS,
    TEST_FOLDERS,
    Action,
    Build,
    BuildSystem,
    Configured,
    Project,
    Tests,
    below,
)
from labs.model.needs import Need, pkg_config_needs
from labs.model.versions import version_key

_COMMAND = re.compile(r'(?m)^[ \t]*(\w+)[ \t]*\(((?:"[^"]*"|#.*|[^()"#])*)')
_BLOCKS = ("if", "foreach", "while", "function", "macro")
_KEYWORDS = ("REQUIRED", "QUIET", "EXACT", "CONFIG", "MODULE", "COMPONENTS", "IMPORTED_TARGET", "GLOBAL")
_OPTION = re.compile(r'(?i)option\s*\(\s*(\w+)\s+"(?:[^"\\]|\\.)*"\s*([^\s()]*)')
_LISTS = r"CMakeLists\.txt$|\.cmake$"
_PROGRAM_RULE = re.compile(r"(?m)^build ([^\s:]+)[^:\n]*: \w+?_EXECUTABLE_LINKER__")
_TEST_LIBRARY = re.compile(r"(?i)\bfind_package\s*\(\s*(CMocka|CUnit|CppUnit|GTest)\b")
_MOST_PREPARED = 6
_CACHE_ENTRY = re.compile(r"^([\w.+-]+):([A-Z]+)=(.*)$", re.MULTILINE)
_CHOICES = re.compile(
    r"CMAKE_(?:BUILD_TYPE|(?:C|CXX|CUDA|Fortran)_(?:FLAGS|STANDARD)|(?:EXE|SHARED)_LINKER_FLAGS|CUDA_ARCHITECTURES)"
)
_PROGRAMS = ("C_COMPILER", "CXX_COMPILER", "CUDA_COMPILER", "COMMAND", "MAKE_PROGRAM")


class CMake(BuildSystem):
    name, title, tool = "cmake", "CMake", "cmake"
    top_files, other_files = ("CMakeLists.txt",), ("*.cmake",)
    checked_files = (*top_files, *other_files)
    programs = ("cmake", "ctest", "cpack")
    signs = (
        r"compiler identification is|CMake (?:Error|Warning)|CMakeFiles[\\/]|CMAKE_INTDIR|Building CX*X? object"
        r"|Build files have been written|\bcmake(?:\.exe)? +(?:\.+|-[A-Z]|--build|--preset)|Test project "
    )
    call = (
        r"(?<![\w.-])cmake(?:\.exe)? +(?![A-Za-z]+ [A-Za-z\d]|--build|--version|--install|-[EP] )"
        r"(?!.*--(?:check-build-system|regenerate-during-build))"
    )
    option = r"-D[A-Za-z_][\w.+-]*(?::[A-Z]+)?=.*"
    folder_option = "-S"
    no_build_type = "-DCMAKE_BUILD_TYPE=None"
    marks, own_folders = ("CMakeCache.txt",), ("CMakeFiles",)
    probes = ("*/CMakeTmp*", "*/CMakeScratch*", "*/CMakeFiles/*/CompilerId*")
    probe_arguments = ("*cmTC_*", "*CompilerId*")
    logs = ("CMakeConfigureLog.yaml", "CMakeError.log")

    def read(self, files: Files, folder: str) -> Iterator[Project]:
        if not files.first(folder, "CMakeLists.txt"):
            return
        project = Project(
            system=self,
            build=Build(
                folder=folder, build_folder=files.new_folder("build"), release=True, parallel=True, ninja=True
            ),
            tools={"cmake": ("3", "CMake 4 refuses many older CMake files"), "ninja": ("*", "runs the build")},
        )
        for command, words in _unconditional(files, folder, set()):
            if command == "cmake_minimum_required" and (least := re.match(r"\d+", "".join(words[1:2]))):
                if version_key(least[0]) > version_key("3"):
                    project.tools["cmake"] = (least[0], "the project asks for it")
            elif command in ("project", "enable_language"):
                project.name = project.name or (words[0] if command == "project" else "")
                project.fortran |= "Fortran" in words
                if "CUDA" in words:
                    project.use_cuda()
            elif "REQUIRED" in words:
                project.needs += _required(files, command, words)
        # Without it, a Find module passes over libraries that are there.
        code = "\n".join(map(files.code, files.matching(_LISTS)))
        if re.search(r"(?i)pkg_(?:check_modules|search_module)", code):
            project.apt["pkgconf"] = "the CMake files find libraries with it"
        if re.search(r"(?i)\b(?:add_test|\w+_discover_tests|\w+_add_tests?)\s*\(", code):
            project.build = replace(project.build, tests=Tests(has_results=True))
            # A project that misses its test library often drops its tests in silence, which would cost a build.
            for name in dict.fromkeys(_TEST_LIBRARY.findall(code)):
                project.needs += [] if files.has(rf"(?i)(?:^|/){name}\.h$") else [Need("cmake", name)]
        project.test_options = self.switches(files, folder, TESTS)
        project.cuda_options = self.switches(files, folder, CUDA)
        yield project

    def switches(self, files: Files, folder: str, part: str) -> tuple[str, ...]:
        return _switches(part, *_declared(files.code(folder, "CMakeLists.txt")))

    def without_tests(self, files: Files, folder: str) -> tuple[str, ...]:
        return _switches(TESTS, *_declared(files.code(folder, "CMakeLists.txt")), builds=False)

    def steps(self, build: Build) -> dict[str, str]:
        out, tests = _out(build), build.tests
        settings = [
            *(["--preset", build.preset] if build.preset else []),
            *(["-G", "Ninja"] if build.ninja else []),
            *(["-DCMAKE_BUILD_TYPE=Release"] if build.release else []),
            *build.options,
        ]
        steps = {
            "configure": build.join("cmake", "-S", build.folder, "-B", out, *settings),
            "build": _build_command(build, out, build.targets),
        }
        if tests is None:
            return steps
        lines = []
        if tests.source:
            out = f"{out}-tests"
            lines += [build.join("cmake", "-S", tests.source, "-B", out, *settings), _build_command(build, out)]
        lines += [_build_command(build, out, tests.prepare)] if tests.prepare else []
        if tests.target:
            lines.append(_build_command(build, out, [tests.target]))
        else:
            results = ["--output-junit", "junit.xml"] if tests.has_results else []
            chosen = ["-C", build.configuration or "Debug"] if build.windows or build.configuration else []
            folder = _ctest_folder(build, tests)
            lines.append(build.join("ctest", "--test-dir", folder, "--output-on-failure", *results, *chosen))
        return {**steps, "test": "\n".join(lines) + "\n" * (len(lines) > 1)}

    def tools(self, build: Build) -> dict[str, tuple[str, str]]:
        return {"ninja": ("*", "runs the build")} if build.ninja else {}

    def action(self, words: Sequence[str]) -> Action:
        if words[0] == "ctest":
            return "test"
        if {"--build", "--workflow"} & {*words}:
            return "build"
        return "other" if words[0] == "cpack" or {"--install", "--version", "-E", "-P"} & {*words} else "configure"

    def configured(self, folder: Path) -> Configured | None:
        if not (folder / "CMakeCache.txt").is_file():
            return None
        entries = _CACHE_ENTRY.findall(read_text(folder / "CMakeCache.txt"))
        cache = {name: value for name, _, value in entries}
        source = Path(cache["CMAKE_HOME_DIRECTORY"])
        defaults = {
            name: value.upper() or "OFF" for name, value in _OPTION.findall(read_text(source / "CMakeLists.txt"))
        }
        options = ["-GNinja"] if cache["CMAKE_GENERATOR"] == "Ninja" else []
        for name, kind, value in entries:
            is_choice = kind in ("BOOL", "STRING") and not (
                name.startswith("CMAKE_") or f"{name}-ADVANCED" in cache
            )
            is_given = kind == "UNINITIALIZED" or is_choice or _CHOICES.fullmatch(name)
            if (
                is_given
                and value
                and value != defaults.get(name)
                and not name.endswith(("_COMPILER", "_LAUNCHER"))
            ):
                options.append(f"-D{name}={value}")
        programs = [Path(cache[f"CMAKE_{name}"]) for name in _PROGRAMS if f"CMAKE_{name}" in cache]
        return Configured(self, folder, source, options, programs)

    def tests_made(self, build: Build, made: Files) -> Tests | None:
        tests = build.tests or Tests()
        if tests.target:
            return tests
        out = _ctest_folder(build, replace(tests, folder=""))
        lists = list(made.matching(rf"^{re.escape(out)}/(?:.*/)?CTestTestfile\.cmake$"))
        if not any(re.search(r"(?m)^\s*(?:add_test|include)\(", made.text(path)) for path in lists):
            return None
        top = posixpath.dirname(min(lists, key=lambda path: path.count("/")))
        prepare = tests.prepare or _unbuilt(made, out, "\n".join(map(made.text, lists)))
        return replace(tests, folder="" if top == out else top, prepare=prepare, has_results=True)

    def other_tests(self, project: Project, files: Files, made: Files) -> Iterator[tuple[str, Build]]:
        build, out = project.build, _out(project.build)
        entries = _CACHE_ENTRY.findall(made.text(out, "CMakeCache.txt"))
        tested = re.findall(r"(?i)\bif\s*\(([^)]*)", files.code(build.folder, "CMakeLists.txt"))
        undeclared = dict.fromkeys(re.findall(r"\w+_\w+", " ".join(tested)), "")
        options = _switches(TESTS, undeclared | {name: value for name, _, value in entries}, project.name)
        if options := tuple(option for option in options if option not in build.options):
            tests = Tests(has_results=True)
            yield " ".join(options), replace(build, options=(*build.options, *options), tests=tests)
        for source in (below(build.folder, name) for name in TEST_FOLDERS):
            is_project = re.search(r"(?im)^\s*project\s*\(", files.code(source, "CMakeLists.txt"))
            if is_project and not made.has(rf"^{re.escape(out)}/{re.escape(posixpath.basename(source))}/"):
                yield f"the project in {source}", replace(build, tests=Tests(source=source, has_results=True))
        for description, name in re.findall(
            r"(?m)^((?://.*\n)*)(\w+):BOOL=OFF$", made.text(out, "CMakeCache.txt")
        ):
            if may_be_for_tests(name, description) and (option := f"-D{name}=ON") not in options:
                yield option, replace(build, options=(*build.options, option), tests=Tests(has_results=True))
        for target in (name for name in ("check", "run_tests", "run-tests") if name in _targets(made, out)):
            yield f"the target {target}", replace(build, tests=Tests(target=target))

    def stated_options(self, files: Files, project: Project) -> Iterator[tuple[str, tuple[str, ...]]]:
        return preset_options(files, project.build.folder)

    def installed_programs(self, files: Files) -> Iterator[str]:
        for code in map(files.code, files.matching(r"^(?:[^/]+/)?CMakeLists\.txt$")):
            installed = " ".join(re.findall(r"(?i)\binstall\s*\(\s*TARGETS([^)]*)", code)).split()
            programs = re.findall(r"(?i)\badd_executable\s*\(\s*([\w.+-]+)\s", code)
            yield from (name for name in programs if name in installed and "OUTPUT_NAME" not in code)

    def cuda_architecture(self, number: str) -> tuple[str, ...]:
        return (f"-DCMAKE_CUDA_ARCHITECTURES={number}",)

    def result_files(self, build: Build, tests: Tests) -> tuple[str, ...]:
        return (f"{_ctest_folder(build, tests)}/junit.xml",)


def _out(build: Build) -> str:
    return build.build_folder or "build"


def _ctest_folder(build: Build, tests: Tests) -> str:
    return tests.folder or _out(build) + "-tests" * bool(tests.source)


def _build_command(build: Build, folder: str, targets: Sequence[str] = ()) -> str:
    chosen = ["--config", build.configuration] if build.configuration else []
    command = build.join("cmake", "--build", folder, *chosen, *(["--target", *targets] if targets else []))
    return command + f" --parallel {JOBS}" * build.parallel


def _targets(made: Files, out: str) -> set[str]:
    rules = re.findall(r"(?m)^build ([\w.+-]+): (?:phony|\w+_LINKER__)", made.text(out, "build.ninja"))
    return {*rules, *re.findall(r"(?m)^([\w.+-]+): cmake_check_build_system", made.text(out, "Makefile"))}


def _unbuilt(made: Files, out: str, lists: str) -> tuple[str, ...]:
    """The targets that make the programs which the tests name and the build has not made."""
    targets, built = _targets(made, out), {posixpath.basename(path) for path in made.paths}
    named = set(re.findall(r"[\w.+-]+", lists))
    programs = {posixpath.basename(path) for path in _PROGRAM_RULE.findall(made.text(out, "build.ninja"))}
    unbuilt = sorted((programs or targets - {"all", "test"}) & targets & named - built)
    # A long list would go stale with the next new test, so a target that makes them all is better.
    whole = sorted(name for name in targets - programs if re.fullmatch(r"(?:\w+[_-])?(?:tests|check)", name))
    return tuple(whole[:1] if whole and len(unbuilt) > _MOST_PREPARED else unbuilt)


def _declared(top: str) -> tuple[dict[str, str], str]:
    """The options of a top CMakeLists.txt, with their defaults, and the project's name."""
    project = "".join(re.findall(r'(?im)^\s*project\s*\(\s*"?([\w.+-]+)', top)[:1])
    options = dict(_OPTION.findall(top.replace("${PROJECT_NAME}", project)))
    # CTest's module switches its own option on, but only from where it is included.
    if re.search(r"(?i:if)\s*\(\s*BUILD_TESTING\b", re.split(r"(?i)include\s*\(\s*CTest", top)[0]):
        options.setdefault("BUILD_TESTING", "OFF")
    elif re.search(r"\bBUILD_TESTING\b", top):
        options.setdefault("BUILD_TESTING", "ON")
    return options, project


def _switches(part: str, options: dict[str, str], project: str, *, builds: bool = True) -> tuple[str, ...]:
    """The definitions that switch a part on or off, but for options that are known to have that value."""
    wanted = {name: value_for(part, name, project) for name in options}
    values = {name: "ON" if value == builds else "OFF" for name, value in wanted.items() if value is not None}
    same = {"ON": ("ON", "TRUE", "YES", "1"), "OFF": ("OFF", "FALSE", "NO", "0", "")}
    return tuple(f"-D{name}={value}" for name, value in values.items() if options[name].upper() not in same[value])


def _required(files: Files, command: str, words: list[str]) -> list[Need]:
    rest = [word for word in words[1:] if word not in _KEYWORDS]
    if command == "pkg_check_modules":
        return pkg_config_needs(" ".join(rest))
    # The project's own module may find a copy that the project holds.
    if command == "find_package" and "$" not in words[0] and not files.has(rf"Find{re.escape(words[0])}\.cmake$"):
        parts = [word for word in rest if words[0] == "Boost" and re.fullmatch(r"[a-z_]+", word)]
        required = takewhile(lambda word: word != "OPTIONAL_COMPONENTS", rest)
        return [
            Need("cmake", words[0]),
            *(Need("library", f"boost_{part}") for part in parts),
            # A component may be a package of its own, as Qt5Svg is.
            *(
                Need("file", f"{words[0]}{part}Config.cmake")
                for part in required
                if re.fullmatch(r"[A-Z]\w+", part)
            ),
        ]
    return []


def _unconditional(files: Files, folder: str, seen: set[str]) -> Iterator[tuple[str, list[str]]]:
    """The commands that run whatever the options are, with their arguments."""
    seen.add(folder)
    code = re.sub(r"(?s)#\[(=*)\[.*?(?:\]\1\]|\Z)", "", files.text(folder, "CMakeLists.txt"))
    depth = 0
    for found in _COMMAND.finditer(code):
        command, words = found[1].lower(), re.sub(r'#.*|"', "", found[2]).split()
        if command == "return":
            return
        depth += (command in _BLOCKS) - (command.startswith("end") and command[3:] in _BLOCKS)
        if depth or not words:
            continue
        if command != "add_subdirectory":
            yield command, words
        elif (subfolder := below(folder, words[0])) not in seen:
            yield from _unconditional(files, subfolder, seen)
