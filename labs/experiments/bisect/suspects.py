"""Which axes could make a failure go away, and how likely each one is."""

from __future__ import annotations

from labs.buildsystems.known import PROGRAMS
from labs.compilers import DRIVERS, compiler_of
from labs.dependencies.libraries import KNOWN
from labs.diagnostics.leads import Leads, read_leads
from labs.diagnostics.signature import is_build_error, is_link_error
from labs.experiments.bisect.flags import FLAGS, flags_of
from labs.experiments.bisect.platforms import platform_value
from labs.experiments.bisect.versions import DEVEL, settings_for_sysroot
from labs.model.recipe import Recipe
from labs.model.snapshot import Snapshot
from labs.model.versions import version_key
from labs.runner.verdict import signature
from labs.store import layers, runs
from labs.store.home import Store
from labs.trials.failure import is_deterministic

PLAUSIBLE, INVOLVED, POINTED_TO = 2, 4, 16
"""The weights of an axis that is worth a few runs, that may be a second cause, and that the log points to."""

_STAGES = ("configure", "compile", "link", "run")
# The weight of each kind of input, by the stage at which the failure shows.
_WEIGHTS = {
    "compiler": (2, 8, 6, 8),
    "make of compiler": (2, 2, 2, 2),
    "platform": (7, 10, 10, 10),
    "flags": (1, 4, 4, 5),
    "distro": (3, 4, 3, 2),
    "glibc": (1, 4, 3, 2),
    "library": (3, 4, 3, 2),
    "stand-in": (1, 2, 2, 1),
    "linker": (0.5, 0.5, 6, 1),
    "tool": (2, 1, 1, 0.5),
}
_SIGN, _NO_DOWNLOAD = 8, 1.2
_LINKERS = ("lld", "mold")
_DEFAULT_PLATFORM = {"arch": "amd64", "libc": "glibc", "stdlib": "libstdc++"}


def suspects(store: Store, run: Snapshot) -> dict[str, float]:
    """The weight of each axis, most likely first."""
    leads, stage = leads_of(store, run), _stage(store, run)
    kinds, weights = _kinds(run), dict[str, float]()
    if leads.point_to("make") and run.recipe.platform.has_conda and run.recipe.container.os == "linux":
        kinds.setdefault("make", "tool")
    stored = [info.label.split() for folder in layers.layer_folders(store) if (info := layers.layer_info(folder))]
    for name, kind in kinds.items():
        weight = float(_WEIGHTS[kind][_STAGES.index(stage)])
        if _has_sign(name, run, leads):
            weight *= _SIGN
        elif leads.lacks_a_name and (kind == "library" or (name == "distro" and _libraries(run))):
            weight *= 3 if stage == "link" else 1.5
        elif leads.flag == "-fsanitize=" and kind == "compiler":  # a sanitizer reports the program's own fault
            weight /= 3
        own = version_key(run.tools.get(name, "0"))
        has_older = any(len(label) > 1 and label[0] == name and version_key(label[1]) < own for label in stored)
        weights[name] = weight * (_NO_DOWNLOAD if has_older or kind == "flags" else 1)
    return dict(sorted(weights.items(), key=lambda item: -item[1]))


def leads_of(store: Store, run: Snapshot) -> Leads:
    return read_leads(runs.log_path(store, run, run.failed_step)) if run.failed_step else Leads("")


def _stage(store: Store, run: Snapshot) -> str:
    found = signature(store, run)
    if found and is_build_error(found):
        return "link" if is_link_error(found) else "compile"
    is_configuring = found is not None and found.step in ("bootstrap", "configure")
    return "configure" if is_configuring or is_deterministic(found) else "run"


def _kinds(run: Snapshot) -> dict[str, str]:
    """Each axis that the run has, with its key in `_WEIGHTS`."""
    recipe, kinds = run.recipe, {}
    for name in recipe.tools:
        kind = "linker" if name in _LINKERS else "tool" if name in (*PROGRAMS, "pkg-config") else "library"
        kinds[name.removesuffix(DEVEL)] = "compiler" if name in (*DRIVERS, "msvc") else kind
    used = [program for program in run.programs or () if program.runs]
    for program in used:  # also the root's own, and companions such as CUDA's host compiler
        compiler = compiler_of(program.path) if program.is_compiler else None
        if compiler and (tool := program.tool or compiler.tool):
            kinds[tool] = "compiler"
        elif program.path.endswith("/cmake"):
            kinds.setdefault("cmake", "tool")
    kinds |= {name: "compiler" for name in DRIVERS if name in run.tools and name not in kinds}
    if any(program.is_compiler for program in used):
        idle = DRIVERS.keys() - {program.tool for program in used} - {recipe.compiler}
        kinds |= {name: "tool" for name in idle if name in recipe.tools}
    if recipe.container.os == "linux" and not DRIVERS.keys().isdisjoint(kinds):
        kinds["binutils"] = "tool" if kinds.keys() & _LINKERS else "linker"
        if settings_for_sysroot(recipe) is not None:
            kinds["glibc"] = "glibc"
    if recipe.compiler == "clang" and recipe.container.os == "linux":
        kinds["compiler"] = "make of compiler"
    if recipe.container.distro:
        kinds |= {"distro": "distro", **dict.fromkeys(stand_ins(recipe), "stand-in")}
    if recipe.container.sanitizers:
        kinds["sanitize"] = "flags"
    if flags_of(recipe):
        kinds[FLAGS] = "flags"
    return kinds | {
        name: "platform" for name, usual in _DEFAULT_PLATFORM.items() if platform_value(recipe, name) != usual
    }


def stand_ins(recipe: Recipe) -> list[str]:
    """conda-forge's names for the recipe's libraries from apt. It has more versions than the distributions."""
    packages = {request.partition("=")[0] for request in recipe.container.apt} - {"pkgconf"}
    has_conda = recipe.platform.has_conda and recipe.container.libc != "musl"
    return [
        each.conda for each in KNOWN if has_conda and each.debian in packages and each.conda not in recipe.tools
    ]


def _has_sign(name: str, run: Snapshot, leads: Leads) -> bool:
    if name == FLAGS:  # a warning that is an error points to the compiler that has begun to give it
        return leads.flag == "-fsanitize=" and any(flag.startswith(leads.flag) for flag in flags_of(run.recipe))
    if name == "sanitize":
        return leads.flag == "-fsanitize="
    if name == "distro":
        return leads.in_system_header or any(map(leads.point_to, ("glibc", *_libraries(run))))
    return name not in (*_DEFAULT_PLATFORM, "compiler") and leads.point_to(name)


def _libraries(run: Snapshot) -> list[str]:
    return [request.partition("=")[0] for request in run.recipe.container.apt if "-dev" in request]
