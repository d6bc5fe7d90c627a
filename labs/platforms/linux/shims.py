"""Scripts that stand in front of the compilers and build tools on PATH, and note each call."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Collection, Mapping, Sequence

from msgspec.structs import replace

from labs.model.evidence import ProgramUse
from labs.model.plan import EVIDENCE_DIR, FILES_DIR, TOOLS_DIR, Plan
from labs.platforms.linux.container_files import ContainerFiles
from labs.tools.compiler import DRIVERS, PACKAGES_DIR

SHIM_DIR = f"{FILES_DIR}/shims"
LAUNCHER_FILE = "launcher"
"""If the plan has this script, each compile reads it first. It may set `_launcher` to a program to go through."""

_COMPILER = re.compile(r"(?:[\w.]+-)*(?:cc|c\+\+|gcc|g\+\+|gfortran|clang|clang\+\+)(?:-[\d.]+)?")
_BUILD_TOOLS = {"cmake": ("cmake", "ctest", "cpack"), "ninja": ("ninja",), "make": ("make",), "meson": ("meson",)}
_READ_BY_COMPILERS = (
    "CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH LIBRARY_PATH LD_LIBRARY_PATH LD_RUN_PATH "
    "COMPILER_PATH GCC_EXEC_PREFIX"
)

# It forks nothing but the program, as a build may call it thousands of times. Bash's own report of a child's
# death by signal is kept out of the log.
_WATCH = f"""\
_kind=run
case " $* " in
  " -v " | " -V " | *" --version "* | *" --help "* | *" -dump"*"version "* | *" -dumpmachine "* | \\
  *" -print-"* | *" --print-"*) _kind=check ;;
esac
case "$PWD/ $* " in
  */CMakeTmp/* | */CMakeScratch/* | */CMakeFiles/*/CompilerId* | */meson-private/* | *" conftest"* | *" - "* | \\
  *" /dev/null -o "* | *[c+E]" /dev/null "*) _kind=check ;;
esac
{{
  [[ -d {EVIDENCE_DIR} ]] || command -p mkdir -p {EVIDENCE_DIR}
  echo "$_kind $_name" >>{EVIDENCE_DIR}/log
}} 2>/dev/null
[[ $_is_compiler && $_kind == run ]] || exec "$_program" "$@"
_launcher=
if [[ " $* " == *"=native "* ]]; then
  {{ echo "native $_name" >>{EVIDENCE_DIR}/log; }} 2>/dev/null
elif [[ -f {FILES_DIR}/{LAUNCHER_FILE} ]]; then
  . {FILES_DIR}/{LAUNCHER_FILE}
fi
{{ $_launcher "$_program" "$@" 2>&$_errors {{_errors}}>&- && exit; _status=$?; }} {{_errors}}>&2 2>/dev/null
{{
  _record=failed.$$.$RANDOM _settings=()
  for _variable in {_READ_BY_COMPILERS}; do
    [[ -z ${{!_variable}} ]] || _settings+=("$_variable=${{!_variable}}")
  done
  printf '%s\\0' $_status "$PWD" "${{_settings[@]}}" "" "$_name" "$@" >{EVIDENCE_DIR}/$_record
  echo "failed $_record" >>{EVIDENCE_DIR}/log
  ((_status <= 128)) || kill -$((_status - 128)) $$
}} 2>/dev/null
exit $_status
"""


def with_shims(plan: Plan, path: Sequence[str], tools: Collection[str]) -> Plan:
    """`path` holds the tools' and the root's folders, and `tools` the names of the recipe's tools."""
    files = ContainerFiles(plan)
    build_tools = {name: tool for tool, names in _BUILD_TOOLS.items() if tool in tools for name in names}
    found: dict[str, tuple[str, str]] = {}
    for folder in path:
        for name in sorted(files.names_in(folder)):
            is_watched = name not in found and (name in build_tools or _COMPILER.fullmatch(name))
            if is_watched and (real := files.program(f"{folder}/{name}")):
                found[name] = f"{folder}/{name}", real
    drivers = {
        found[name][1]: tool for tool in DRIVERS if tool in tools for name in DRIVERS[tool] if name in found
    }
    watched = {
        name: ProgramUse(
            path=real,
            tool=build_tools.get(name) or drivers.get(real) or _provider(real, tools),
            is_compiler=name not in build_tools,
        )
        for name, (_, real) in found.items()
    }
    # With -p, bash reads no BASH_ENV and inherits no options.
    shims = {
        f"shims/{name}": f"#!/bin/bash -p\n_name={name} _program={shlex.quote(program)} "
        f"_is_compiler={'yes' * watched[name].is_compiler}\n. {FILES_DIR}/watch\n"
        for name, (program, _) in found.items()
    }
    return replace(plan, files={**plan.files, **shims, **({"watch": _WATCH} if shims else {})}, watched=watched)


def without_shims(env: Mapping[str, str]) -> dict[str, str]:
    return {name: value.replace(f"{SHIM_DIR}:", "") for name, value in env.items()}


def _provider(compiler: str, tools: Collection[str]) -> str | None:
    """For one that is not a main driver, such as gfortran or gcc under its target's name."""
    tool = "clang" if "clang" in posixpath.basename(compiler) else "gcc"
    is_in_layer = compiler.startswith(f"{TOOLS_DIR}/") and not compiler.startswith(f"{PACKAGES_DIR}/")
    return tool if is_in_layer and tool in tools else None
