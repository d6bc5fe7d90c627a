"""A recipe, after its variant and overrides have been applied."""

from __future__ import annotations

import re
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from labs.model.distros import distro_named
from labs.model.errors import UsageError, did_you_mean
from labs.model.platform import Cpu, Platform
from labs.model.units import parse_duration, parse_size

RECIPE_FORMAT = 1
SANITIZERS = ("address", "undefined", "thread", "leak", "memory")

Sha256 = Annotated[str, Meta(pattern=r"^[0-9a-f]{64}$(?!\n)", description="64 hexadecimal digits")]
Version = Annotated[
    str,
    Meta(
        pattern=r"^(\*|(==)?[A-Za-z0-9][\w.+!~:-]*(\.\*)?)$(?!\n)",
        description='a version such as "11", "11.4.0" or "*"',
    ),
]
PackageName = Annotated[str, Meta(pattern=r"^[a-z0-9_][a-z0-9_.+-]*$(?!\n)", description="a lower-case name")]
AptRequest = Annotated[
    str, Meta(pattern=r"^[a-z0-9][a-z0-9.+-]*(=[\w.+~:-]+)?$(?!\n)", description="a package name, or NAME=VERSION")
]
Variable = Annotated[
    str, Meta(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$(?!\n)", description="a name of letters, digits and underscores")
]
RecipeName = Annotated[
    str, Meta(pattern=r"^\w[\w.+-]{0,99}$(?!\n)", description="a name of letters, digits and . _ + -")
]
Timestamp = Annotated[str, Meta(pattern=r"^\d{8}T\d{6}Z$(?!\n)", description="a time such as 20241114T000000Z")]
Text = Annotated[str, Meta(pattern=r"^\s*[^\s\x00][^\x00]*$")]


class Table(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """A TOML table in which a misspelt key is an error."""


def is_inside(path: str) -> bool:
    """Whether a relative path stays under its root, by Unix rules and by Windows rules."""
    parts = re.split(r"[/\\]", path)
    return ".." not in parts and not re.match(r"[/\\]|[A-Za-z]:", path) and "\0" not in path


def _require_inside(key: str, path: str) -> None:
    if not is_inside(path):
        raise ValueError(f"{key} {path!r} must be a relative path without '..'")


class Source(Table, frozen=True, kw_only=True):
    """A folder, a git revision, or an archive or plain file by sha256 with the origins to try."""

    path: str | None = None
    git: str | None = None
    rev: str | None = None
    submodules: dict[str, str] = {}
    sha256: Sha256 | None = None
    url: str | None = None
    debian: str | None = None
    pypi: str | None = None
    origins: tuple[Literal["url", "debian", "pypi"], ...] = ()
    subdir: str = ""
    exclude: tuple[Text, ...] = ()
    patches: tuple[str, ...] = ()
    unpack: bool = True
    git_metadata: bool = False
    lfs: bool = True

    @property
    def is_archive(self) -> bool:
        """Or a plain file, which is fetched in the same way."""
        return bool(self.sha256 or self.url)

    def __post_init__(self) -> None:
        has_origin = bool(self.url or self.debian or self.pypi)
        if (self.debian or self.pypi) and not self.sha256:
            raise ValueError("an archive from `debian` or `pypi` needs its `sha256`")
        if (self.path is not None) + (self.git is not None) + self.is_archive != 1:
            raise ValueError(
                "give exactly one of `path`, `git` (with `rev`), `url` or `sha256` (with its origins)"
            )
        if self.sha256 and not has_origin:
            raise ValueError("an archive needs an origin: `url`, `debian` or `pypi`")
        if self.git is not None and not self.rev:
            raise ValueError("`git` needs a `rev`: a branch, tag, commit or refs/pull/N/head")
        if self.is_archive and (self.rev or self.submodules):
            raise ValueError("an archive has no `rev` or `submodules`")
        if self.exclude and self.path is None:
            raise ValueError("`exclude` is for a `path`")
        for word in (self.git, self.rev, *self.submodules.values()):
            if word and word.startswith("-"):
                raise ValueError(f"{word!r} must not start with '-'")
        _require_inside("subdir", self.subdir)


class Input(Source, frozen=True, kw_only=True):
    """A further source, placed at `dest` under the work tree."""

    dest: Text

    def __post_init__(self) -> None:
        super().__post_init__()
        _require_inside("dest", self.dest)


ROOT_KEYS = ("distro", "image", "rootfs", "rootfs_sha256")
"""The keys of [container] that say what the root is."""


class Container(Table, frozen=True, kw_only=True):
    """The root file system and its limits."""

    os: Literal["linux", "windows"] = "linux"
    arch: Literal["amd64", "arm64", "i386", "s390x"] = "amd64"
    libc: Literal["glibc", "musl"] = "glibc"
    distro: str | None = None
    image: str | None = None
    rootfs: str | None = None
    rootfs_sha256: Sha256 | None = None
    apt: tuple[AptRequest, ...] = ()
    apt_components: tuple[PackageName, ...] = ()
    apt_snapshot: Timestamp | None = None
    isolation: Literal["process", "hyperv"] | None = None
    memory: str | None = None
    cpus: Annotated[int, Meta(ge=1)] | None = None
    ccache: bool = False
    sanitize: str = ""

    def __post_init__(self) -> None:
        if self.image and self.rootfs:
            raise ValueError("give `image` or `rootfs`, not both")
        if self.distro is not None:
            distro_named(self.distro)
            if self.image or self.rootfs or self.os != "linux":
                raise ValueError("`distro` is a Linux root, in the place of an `image` or a `rootfs`")
        if self.arch != "amd64" and (self.image or self.rootfs or self.os != "linux"):
            raise ValueError("`arch` needs the default Linux root, or a `distro`")
        if self.libc != "glibc" and self.os != "linux":
            raise ValueError("`libc` is for Linux containers")
        if self.isolation and self.os != "windows":
            raise ValueError('`isolation` needs os = "windows"')
        if self.ccache and self.os != "linux":
            raise ValueError("`ccache` is for Linux containers")
        self._check_sanitizers()
        if self.memory and parse_size(self.memory) < parse_size("16M"):
            raise ValueError('`memory` must be at least "16M"')

    def _check_sanitizers(self) -> None:
        for name in self.sanitizers:
            if name not in SANITIZERS:
                raise ValueError(f"there is no sanitizer {name!r}. {did_you_mean(name, SANITIZERS)}")
        names = {*self.sanitizers} - {"undefined"}
        if len(names) > 1 and names != {"address", "leak"}:
            raise ValueError(f"the sanitizers {' and '.join(sorted(names))} cannot be in one program")
        if self.sanitizers and self.os != "linux":
            raise ValueError("`sanitize` is for Linux containers")

    @property
    def names_root(self) -> bool:
        """Whether it names a root in the place of lab's default one, which has no apt."""
        return bool(self.distro or self.image or self.rootfs)

    @property
    def sanitizers(self) -> tuple[str, ...]:
        names = (name.strip() for name in self.sanitize.split(","))
        return tuple(dict.fromkeys(name for name in names if name not in ("", "none")))

    @property
    def memory_bytes(self) -> int | None:
        return parse_size(self.memory) if self.memory else None


class ToolSpec(Table, frozen=True, kw_only=True):
    """A tool's version or other origin, and its options. `--set OPTION=VALUE` reaches the `tools` it names."""

    version: Version = "*"
    apt: AptRequest | None = None
    recipe: str | None = None
    host: Literal["gcc", "clang"] | None = None
    components: tuple[PackageName, ...] = ()
    stdlib: Annotated[Version | None, Meta(extra={"tools": ("clang",)})] = None
    sysroot: Annotated[Version | None, Meta(extra={"tools": ("gcc", "clang")})] = None
    vs: Annotated[Version | None, Meta(extra={"tools": ("msvc",)})] = None
    winsdk: Annotated[Version | None, Meta(extra={"tools": ("msvc",)})] = None

    def __post_init__(self) -> None:
        if self.apt and self.recipe:
            raise ValueError("give `apt` or `recipe`, not both")


class Step(Table, frozen=True, kw_only=True):
    """A script that runs in the work tree."""

    name: Annotated[str, Meta(pattern=r"^[^\x00-\x1f\x7f]{1,100}$(?!\n)")]
    run: Text
    timeout: str | None = None
    gpu: bool = False
    shell: Literal["bash", "cmd", "powershell"] | None = None

    def __post_init__(self) -> None:
        if self.timeout_seconds == 0:
            raise ValueError("`timeout` must be more than zero")

    @property
    def timeout_seconds(self) -> float | None:
        return parse_duration(self.timeout) if self.timeout else None


class Collect(Table, frozen=True, kw_only=True):
    """Patterns, relative to the work tree, of the files to keep."""

    artifacts: tuple[Text, ...] = ()
    junit: tuple[Text, ...] = ()

    def __post_init__(self) -> None:
        for pattern in (*self.artifacts, *self.junit):
            _require_inside("pattern", pattern)


class Expect(Table, frozen=True, kw_only=True):
    """The failure that the recipe exists to show. All that is given must hold."""

    step: str | None = None
    error: Text | None = None
    status: Literal["failed", "timeout", "out-of-memory"] = "failed"
    test: Text | None = None


class Recipe(Table, frozen=True, kw_only=True):
    """A toolchain, a source and the steps that build and test it."""

    format: int = RECIPE_FORMAT
    name: RecipeName | None = None
    description: str = ""
    report: str | None = None
    source: Source | None = None
    inputs: tuple[Input, ...] = field(default=(), name="input")
    container: Container = Container()
    toolchain: dict[PackageName, Version | ToolSpec] = {}
    env: dict[Variable, Annotated[str, Meta(pattern=r"^[^\x00]*$")]] = {}
    steps: Annotated[tuple[Step, ...], Meta(min_length=1)] = field(name="step")
    collect: Collect = Collect()
    expect: Expect | None = None
    reporter: dict[str, str] = {}

    def __post_init__(self) -> None:
        names = [step.name for step in self.steps]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise ValueError(f"two steps are named {twice!r}")
        if self.expect and self.expect.step and self.expect.step not in names:
            raise ValueError(f"[expect] names no step of this recipe. {did_you_mean(self.expect.step, names)}")
        for step in self.steps:
            if step.shell and (step.shell == "bash") != (not self.platform.is_windows):
                raise ValueError(f"step {step.name!r}: there is no {step.shell} on {self.container.os}")
        compiler = self.toolchain.get("compiler")
        if compiler is not None and (not isinstance(compiler, str) or compiler not in self.tools):
            raise ValueError(f"`compiler` must name a tool in [toolchain], not {compiler!r}")

    @property
    def platform(self) -> Platform:
        return Platform(self.container.os, Cpu[self.container.arch.upper()])

    def mentions(self, flag: str) -> bool:
        """Whether a step or a variable passes this compiler flag."""
        texts = (*self.env.values(), *(step.run for step in self.steps))
        return any(re.search(rf"(?m)^[^#\n]*?(?<![\w-]){re.escape(flag)}(?![\w-])", text) for text in texts)

    @property
    def tools(self) -> dict[str, ToolSpec]:
        """Every tool, in table form."""
        return {
            name: ToolSpec(version=spec) if isinstance(spec, str) else spec
            for name, spec in self.toolchain.items()
            if name != "compiler"
        }

    @property
    def compiler(self) -> str | None:
        """The tool that is $CC: the one chosen, else the first compiler in [toolchain]."""
        chosen = self.toolchain.get("compiler")
        if isinstance(chosen, str):
            return chosen
        return next((name for name in self.toolchain if name in ("gcc", "clang", "msvc")), None)

    @property
    def sources(self) -> dict[str, Source]:
        """The source and the inputs, by their place under the work tree; the source's is ""."""
        main = {"": self.source} if self.source else {}
        return {**main, **{extra.dest: extra for extra in self.inputs}}

    def steps_until(self, last: str | None) -> tuple[Step, ...]:
        names = [step.name for step in self.steps]
        if last is None:
            return self.steps
        if last not in names:
            raise UsageError(f"The recipe has no step named {last!r}.", did_you_mean(last, names))
        return self.steps[: names.index(last) + 1]
