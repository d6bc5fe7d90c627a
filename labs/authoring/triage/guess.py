"""One reading of a report, as the outline of a recipe."""

from __future__ import annotations

import contextlib
import functools

from msgspec import Struct
from msgspec.structs import replace

from labs.authoring.draft import environment, platform
from labs.authoring.draft.expectation import is_compile_error
from labs.authoring.draft.report import DATE, Cited, Report
from labs.authoring.draft.ways import Way
from labs.authoring.draft.writer import Choices, lay_out, setup_of
from labs.authoring.editing import Change, with_changes
from labs.authoring.nearest import NEWEST_STABLE, gcc_of, glibc_of, glibc_on
from labs.authoring.setup import Fact, Setup
from labs.authoring.toml_writer import MARK, Draft, TomlWriter
from labs.authoring.triage.history import Revision
from labs.authoring.triage.sources import Sources
from labs.buildsystems.files import Files
from labs.compilers import DRIVERS
from labs.diagnostics.identity import is_linker_error
from labs.model.distros import DEFAULT_DISTRO, DISTROS
from labs.model.errors import LabError
from labs.model.versions import matches, version_key
from labs.store.context import Context
from labs.tools.catalog import tool_versions

# These accept most code of any age, which a failure that comes after compiling needs.
_LENIENT = {"gcc": gcc_of(DEFAULT_DISTRO), "clang": "14"}
_RELEASES = {"gcc": (2010, 1), "clang": (2015, 2), "lld": (2015, 2)}
"""The year in which each tool's series would have been 0, and how many it has had each year since."""


class Guess(Struct, frozen=True, kw_only=True, dict=True, eq=False):
    report: Report
    sources: Sources
    revision: Revision
    way: Way
    compiler: str | None = None
    """In the place of the one that the report suggests."""
    has_their_processor: bool = False
    """An emulated processor is slow, and most failures do not need it."""
    has_their_libraries: bool = True

    @property
    def files(self) -> Files:
        return self.sources.files(self.revision)

    @functools.cached_property
    def compiler_name(self) -> str | None:
        tools = setup_of(self.report, self.way, self.compiler).tools
        return next((name for name in DRIVERS if name in tools), None)

    def text(self) -> str:
        return self.draft.toml

    @functools.cached_property
    def draft(self) -> Draft:
        revision, toml = self.revision, TomlWriter()
        choices = Choices(
            way=self.way,
            path=self.sources.path,
            revision=Fact(revision.commit, revision.why) if revision.commit else None,
            exclude=self.sources.exclude,
            submodules=self.sources.skipped.get(revision.commit, {}),
            leaves_room=True,
        )
        toml.comment("Written by `lab triage`. Line numbers are the report's.")
        draft = lay_out(toml, self.report, self.sources.tries.ctx, choices, self._setup())
        # The error is expected word for word, but which step meets it is only a guess.
        text = with_changes(draft.toml.replace(f"# {MARK}: ", "# "), [Change("expect.step", None)])
        return replace(draft, toml=text)

    def _setup(self) -> Setup:
        setup = setup_of(self.report, self.way, self.compiler)
        setup.needs_distro = True
        setup.libraries += self.sources.libraries(self.revision) if not self.way.build.windows else []
        if not self.has_their_processor and (arch := setup.facts.pop("arch", None)):
            setup.others["arch"] = arch.value
        if not self.has_their_libraries:
            setup.libraries = [replace(library, version=None) for library in setup.libraries]
        for tool in list(setup.undecided):
            if chosen := self._version(tool, setup):
                setup.tools[tool] = chosen
                del setup.undecided[tool]
        distro = platform.distro(self.report)
        is_first = distro and distro.line < (self.report.error_line or 0)
        if distro and is_first and "gcc" in setup.tools and environment.is_only_said_later(self.report, "gcc"):
            setup.tools["gcc"] = (
                Fact(series, str(distro)) if (series := gcc_of(distro.value)) else setup.tools["gcc"]
            )
        if self.way.project and self.way.project.distro_compiler and "gcc" in setup.tools:
            _take_distro_gcc(setup, self.way.project.distro_compiler)
        tool = self.way.system.tool if self.way.system and self.way.failing == "configure" else ""
        if tool in setup.tools and not environment.versions(self.report, tool):
            setup.tools[tool] = Fact(newest_series(self.sources.tries.ctx, tool), "the report gives no version")
        is_compilers = self.report.error is not None and self.report.error.kind == "build"
        for name in (tool,) if tool else DRIVERS if is_compilers else ():
            if name in setup.tools and "apt" not in setup.options.get(name, {}) and not self.way.build.windows:
                setup.others.setdefault(name, setup.tools[name].value)
                setup.tools[name] = _first_release(self.sources.tries.ctx, name, setup.tools[name])
        if distro and not (glibc_of(distro.value) or setup.fact("libc")) and (day := self.day):
            _as_it_was(setup, day)
        return setup

    @property
    def day(self) -> Cited | None:
        return next(iter(self.report.find_all(DATE)), None)

    def _version(self, tool: str, setup: Setup) -> Fact | None:
        """The likeliest version of a tool whose version the report leaves open."""
        if environment.versions(self.report, tool):
            named = environment.all_versions(self.report, tool)[0]
            return Fact(named.value, str(named))
        if tool not in _RELEASES or self.way.build.windows:
            return None
        if tool == "gcc" and (own := gcc_of(setup.fact("distro") or "")):
            return Fact(own, f"the series of {setup.fact('distro')}")
        error = self.report.error
        is_compilers = error and error.kind == "build" and not is_linker_error(error)
        if tool in _LENIENT and not (is_compilers or is_compile_error(self.report)):
            return Fact(str(_LENIENT[tool]), "the report gives no version")
        if day := self.day:
            first_year, each_year = _RELEASES[tool]
            is_autumns = each_year == 2 and int(day.value[5:7]) >= 8
            series = max(int(day.value[:4]) - first_year, 1) * each_year + is_autumns
            return Fact(str(series), f"the series of the report's date ({day})")
        return Fact(newest_series(self.sources.tries.ctx, tool), "the report gives no version")


def _as_it_was(setup: Setup, day: Cited) -> None:
    """Take for a distribution that keeps changing the root that is most like it on that day."""
    glibc = glibc_on(day.value)
    if setup.fact("distro") in DISTROS:
        if version_key(glibc) > version_key(str(glibc_of(NEWEST_STABLE))):
            return
        setup.facts["distro"] = Fact(f"{setup.fact('distro')} of {day.value}", setup.facts["distro"].why)
    setup.facts.setdefault("glibc", Fact(glibc, f"the glibc of the report's date ({day})"))


def _take_distro_gcc(setup: Setup, why: str) -> None:
    """Take the Debian whose own GCC is the nearest to the reporter's."""
    series = setup.tools["gcc"].value.partition(".")[0]
    releases = [each for each in DISTROS.values() if each.family == "debian" and each.gcc]
    if series.isdecimal():
        nearest = next((each for each in releases if int(str(each.gcc)) >= int(series)), DISTROS["debian:sid"])
        setup.facts["distro"] = Fact(nearest.name, f"for its GCC: {setup.tools['gcc'].why}")
    setup.undecided.pop("gcc", None)
    setup.tools["gcc"], setup.options["gcc"] = Fact(setup.tools["gcc"].value, why), {"apt": "g++"}


def _first_release(ctx: Context, tool: str, fact: Fact) -> Fact:
    """Most failures come with a series. Its first release is then one side of the cause, and has been run."""
    with contextlib.suppress(LabError):
        if fact.value.isdecimal() and (own := [v for v in tool_versions(ctx, tool) if matches(fact.value, v)]):
            return replace(fact, value=own[0])
    return fact


def newest_series(ctx: Context, tool: str) -> str:
    try:
        return tool_versions(ctx, tool)[-1].partition(".")[0]
    except LabError:
        return "*"
