"""Projects with a configure script, or with the Autoconf sources of one."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from labs.buildsystems.files import Files, read_text
from labs.buildsystems.make import make_command, tests_of
from labs.buildsystems.switches import CUDA, TESTS, may_be_for_tests, value_for
from labs.buildsystems.system import Action, Build, BuildSystem, Configured, Project, Tests, below, inside
from labs.model.needs import Need, pkg_config_needs
from labs.model.plan import SOURCE_DIR

_SOURCES = ("configure.ac", "configure.in")
_SCRIPTS = ("autogen.sh", "bootstrap.sh", "bootstrap", "buildconf", "autogen")
_PACKAGES = (
    (r"LT_INIT|PROG_LIBTOOL", "libtool"),
    (r"LTDL_\w+|LIBLTDL_\w+|WITH_LTDL", "libltdl-dev"),
    (r"\bPKG_(?:CHECK|PROG|INSTALLDIR)", "pkgconf"),
    (r"AM_GNU_GETTEXT|AM_ICONV|AM_GLIB_GNU_GETTEXT", "gettext"),
    (r"AM_GNU_GETTEXT_(?:REQUIRE_)?VERSION", "autopoint"),
    (r"IT_PROG_INTLTOOL", "intltool"),
    (r"A[CM]_PROG_LEX", "flex"),
    (r"AC_PROG_YACC", "bison"),
    (r"GTK_DOC_CHECK", "gtk-doc-tools"),
)
_TOKEN = re.compile(r"[\[\](),]|\w+|#.*")


class Autotools(BuildSystem):
    name, title = "autotools", "Autotools"
    top_files, other_files = ("configure.ac", "configure", "configure.in", "configure.sh"), ("Makefile.am",)
    checked_files = (*_SOURCES, "Makefile.am")
    programs = ("configure", "autoreconf", "autogen.sh")
    signs = r"^checking for [\w. -]+\.\.\. |\./configure\b|^configure: error"
    call = r"\./configure\b"
    option = r"--(?!help|version|host|build|target|no-create)[\w-]+(?:=.*)?|(?:C|CXX|CPP|LD)FLAGS=.*"
    marks, own_folders = ("config.status",), (".deps", ".libs", "autom4te.cache")
    probes = probe_arguments = ("* conftest*",)
    logs = ("config.log",)

    def read(self, files: Files, folder: str) -> Iterator[Project]:
        """A release's own configure script comes first, then the ways to make one."""
        code, name = _source(files, folder)

        def project(apt: dict[str, str], file: str = "./configure", bootstrap: str = "") -> Project:
            return Project(
                name=name,
                system=self,
                build=Build(
                    folder=folder,
                    file=file,
                    bootstrap=bootstrap,
                    tests=_tests(files, folder),
                    parallel=True,
                    rebuild=below(folder, "config.status") in files,
                ),
                apt=apt,
                fortran=bool(re.search(r"(?m)^AC_PROG_(?:FC|F77)", code)),
                needs=list(_required(code)),
                test_options=self.switches(files, folder, TESTS),
                cuda_options=self.switches(files, folder, CUDA),
            )

        if script := files.first(folder, "configure", "configure.sh"):
            # Without pkg-config, a configure script passes over libraries that are there.
            uses_it = "pkg-config" in files.code(folder, script)
            apt = {"pkgconf": "configure finds libraries with it"} if uses_it else {}
            yield project(apt, files.command(folder, script))
        if files.first(folder, *_SOURCES):
            yield project(_makers(files, code), bootstrap="autoreconf --force --install")
        if code and (script := files.first(folder, *_SCRIPTS)):
            yield project(_makers(files, code), bootstrap=f"NOCONFIGURE=1 {files.command(folder, script)}")

    def switches(self, files: Files, folder: str, part: str) -> tuple[str, ...]:
        code, project = _source(files, folder)
        declared = re.findall(r"AC_ARG_(ENABLE|WITH)\(\s*\[?([\w-]+)", code)
        return tuple(f"--{verb.lower()}-{name}" for verb, name in declared if value_for(part, name, project))

    def steps(self, build: Build) -> dict[str, str]:
        out, options = build.build_folder or build.folder, build.join(*build.options)
        if out != build.folder:
            script = shlex.quote(below(SOURCE_DIR, f"{build.folder}/configure"))
            configure = f"mkdir -p {shlex.quote(out)} && " + inside(out, f"{script} {options}")
        elif build.file or build.bootstrap or build.windows:
            configure = inside(out, f"{build.file or './configure'} {options}")
        else:  # nothing says whether the source holds the script
            configure = inside(out, f"{{ [ -x configure ] || autoreconf -fi; }} && ./configure {options}")
        steps = {"bootstrap": inside(build.folder, build.bootstrap)} if build.bootstrap else {}
        steps["configure"] = configure.rstrip()
        steps["build"] = inside(out, "make clean && " * build.rebuild + make_command(build, build.targets))
        if tests := build.tests:
            command = f"make {tests.target}" if tests.target else "make check VERBOSE=1"
            steps["test"] = inside(out, command)
        return steps

    def tools(self, build: Build) -> dict[str, tuple[str, str]]:
        makers = ("autoconf", "automake", "libtool", "pkg-config")
        return dict.fromkeys(makers, ("*", "makes ./configure in a checkout"))

    def action(self, words: Sequence[str]) -> Action:
        return "configure"

    def configured(self, folder: Path) -> Configured | None:
        if not (folder / "config.status").is_file():
            return None
        values = dict(re.findall(r"(?m)^(ac_cs_config|srcdir)=(.*)$", read_text(folder / "config.status")))
        source, options = (shlex.split(values[key]) for key in ("srcdir", "ac_cs_config"))
        return Configured(self, folder, (folder / source[0]).resolve(), shlex.split("".join(options)))

    def tests_made(self, build: Build, made: Files) -> Tests | None:
        if build.tests and build.tests.target:
            return build.tests
        return (
            Tests() if any(map(_has_automake_tests, map(made.text, made.matching(r"(?:^|/)Makefile$")))) else None
        )

    def other_tests(self, project: Project, files: Files, made: Files) -> Iterator[tuple[str, Build]]:
        build = project.build
        script = made.text(build.folder, "configure") or files.text(build.folder, "configure")
        for option, description in re.findall(r"(?m)^  (--(?:enable|with)-[\w-]+)\s+(\w.*)", script):  # its help
            if option not in build.options and may_be_for_tests(option, description):
                yield option, replace(build, options=(*build.options, option), tests=build.tests or Tests())

    def installed_programs(self, files: Files) -> Iterator[str]:
        for code in map(files.code, files.matching(r"^(?:[^/]+/)?Makefile\.am$")):
            listed = re.findall(r"(?m)^\s*s?bin_PROGRAMS\s*\+?=(.*)", code.replace("\\\n", " "))
            yield from (
                word.rpartition("/")[2] for word in " ".join(listed).split() if not re.search(r"[$@]", word)
            )

    def result_files(self, build: Build, tests: Tests) -> tuple[str, ...]:
        return ("**/*.trs",)


def _tests(files: Files, folder: str) -> Tests | None:
    if any(re.search(r"\bTESTS\b|check-local", files.code(each)) for each in files.matching(r"\.am$")):
        return Tests()
    return tests_of(files.code(folder, files.first(folder, "Makefile.am", "Makefile.in", "Makefile")))


def _has_automake_tests(makefile: str) -> bool:
    """Tests that the configuration leaves out become comments, or variables that are set only in comments."""
    variables = dict(re.findall(r"(?m)^(\w+) = ?(.*)", makefile.replace("\\\n", " ")))
    tests = variables.get("TESTS", "")
    for _ in range(4):
        tests = re.sub(r"\$\((\w+)\)", lambda found: variables.get(found[1], ""), tests)[:10_000]
    return bool(tests.strip() or re.search(r"(?m)^check-local:", makefile))


def _source(files: Files, folder: str) -> tuple[str, str]:
    """The text of configure.ac, or of the parts from which a script makes that, and the project's name in it."""
    parts = files.matching(rf"^{re.escape(below(folder, 'configure'))}\.(?:ac|in)\.\w+$")
    code = files.code(folder, files.first(folder, *_SOURCES)) or "\n".join(map(files.code, parts))
    named = re.search(r"AC_INIT\(\s*\[?([\w.+ -]+)\]?\s*,", code)
    return code, named[1].strip() if named else ""


def _makers(files: Files, code: str) -> dict[str, str]:
    """The packages that it takes to make the configure script, with the reason for each."""
    apt = {"autoconf": "makes the configure script", "automake": "makes the configure script"}
    for pattern, package in _PACKAGES:
        if macro := re.search(rf"\w*(?:{pattern})\w*", code):
            apt[package] = f"for {macro[0]}"
    own = "".join(map(files.text, files.matching(r"\.m4$|configure\.(?:ac|in)$")))
    used, defined = re.findall(r"(?m)^[ \t]*(AX_[A-Z0-9_]+)", code), re.findall(r"(?i)defun\w*\(\s*\[?(\w+)", own)
    if lacking := set(used) - set(defined):
        apt["autoconf-archive"] = f"for {min(lacking)}"
    return apt


def _required(code: str) -> Iterator[Need]:
    for macro, given in _unconditional(code):
        first, second, _, fourth = (*given, "", "", "", "")[:4]
        if macro == "PKG_CHECK_MODULES" and (not fourth or _stops(fourth)):
            yield from pkg_config_needs(second)
        elif macro == "AC_CHECK_LIB" and _stops(fourth) and "$" not in first:
            yield Need("library", first)
        elif macro in ("AC_CHECK_HEADER", "AC_CHECK_HEADERS") and _stops("".join(given[2:3])):
            yield from (Need("header", name) for name in first.split() if re.fullmatch(r"[\w/.+-]+", name))


def _stops(action: str) -> bool:
    return bool(re.match(r"AC_(?:MSG_)?(?:ERROR|FAILURE)", action))


def _unconditional(code: str) -> Iterator[tuple[str, list[str]]]:
    """The macro calls that are in no other call and no shell condition, with their arguments."""
    quotes = brackets = conditions = start = 0
    macro = ""
    arguments: list[str] = []
    for found in _TOKEN.finditer(re.sub(r"\bdnl\b.*", "", code)):
        token, text = found[0], found.string
        quotes += (token == "[") - (token == "]")
        if quotes:
            continue
        if not brackets:
            if token in ("if", "case", "fi", "esac") and text[found.start() - 1] in " \t\n;":
                conditions += 1 if token in ("if", "case") else -1
            elif token == "(":
                brackets, start, arguments = 1, found.end(), []
            else:
                macro = token
            continue
        brackets += (token == "(") - (token == ")")
        if not brackets or (brackets == 1 and token == ","):
            arguments.append(text[start : found.start()].strip("[] \t\n\\"))
            start = found.end()
        if not brackets and not conditions:
            yield macro, arguments
