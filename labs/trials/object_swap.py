"""Building a program from object files that two toolchains made."""

from __future__ import annotations

import posixpath
import shlex
from collections.abc import Iterable

from msgspec.structs import replace

from labs.jobs.job import Job, RunExtension
from labs.model.plan import FILES_DIR, SOURCE_DIR, Plan
from labs.model.snapshot import Snapshot, StoredFile
from labs.store import objects, trees
from labs.store.context import Context
from labs.store.home import Store
from labs.tools.compiler import DRIVERS

_FOLDER = ".lab-objects"
_BIN = f"{FILES_DIR}/object-swap"

# It stands in front of a compiler. Each source file's object is taken from the folder if it is there, and is
# otherwise compiled and left there. A command that also links is split, so that its objects exist.
_WRAPPER = r"""#!/bin/bash
PATH=${PATH//"@BIN@:"/}; driver=${0##*/}; kept=@FOLDER@; given=("$@")
options=() sources=() output= depfile= links=1
while [ $# -gt 0 ]; do
  case $1 in
    -E | -S | -M | -MM | -fsyntax-only | -x* | - | @* | -###) exec "$driver" "${given[@]}" ;;
    -c) links= ;;
    -o) output=$2; shift ;;
    -o*) output=${1#-o} ;;
    -MF) depfile=$2; options+=("$1" "$2"); shift ;;
    -Xlinker | -[lLTuz]) shift ;;
    -[lL]* | -Wl,* | -shared | -static* | -pie | -no-pie | -rdynamic | -s | -fuse-ld=*) ;;
    -M[TQ] | -[DUIB] | -i*[a-z] | -X[a-z]* | --param | -mllvm | -target)
      case $1 in -i*[/.]*) options+=("$1") ;; *) options+=("$1" "$2"); shift ;; esac ;;
    -*) options+=("$1") ;;
    *.c | *.cc | *.cpp | *.cxx | *.c++ | *.C) sources+=("$1") ;;
  esac
  shift
done
case "${#sources[@]} $PWD ${sources[*]}" in
  "0 "* | *conftest* | */CMakeTmp* | */CMakeScratch* | */CMakeFiles/[0-9]* | */meson-private/*)
    exec "$driver" "${given[@]}" ;;
esac
mkdir -p "$kept" /tmp/.lab-compiles || exit
declare -A made
for source in "${sources[@]}"; do
  path=$(realpath -m -- "$source"); key=$(sha256sum <<< "$PWD $path $output"); turn=1
  while ! mkdir /tmp/.lab-compiles/${key:0:24}-$turn 2>/dev/null; do turn=$((turn + 1)); done
  key=${key:0:24}-$turn; stem=${source##*/}; object=${output:-${stem%.*}.o}
  [ -z "$links" ] || object=/tmp/.lab-compiles/$key/${stem%.*}.o
  if [ -e "$kept/$key.o" ]; then
    cat "$kept/$key.o" > "$object" || exit
    [ -z "$depfile" ] || echo "$object: $source" > "$depfile"
  else
    "$driver" "${options[@]}" -c "$source" -o "$object" || exit
    cat "$object" > "$kept/$key.o"; printf %s "$path" > "$kept/$key.source"
  fi
  made[$source]=$object
done
[ -n "$links" ] || exit 0
for at in "${!given[@]}"; do [ -z "${given[at]}" ] || given[at]=${made[${given[at]}]:-${given[at]}}; done
exec "$driver" "${given[@]}"
"""

Objects = dict[str, tuple[StoredFile, ...]]
"""The object files of each source file, by its path in the work tree."""


class ObjectSwap(RunExtension, frozen=True, kw_only=True):
    note: str = "Object files were kept, or taken from another run, to find the source file that matters."

    def change_plan(self, ctx: Context, job: Job, plan: Plan) -> Plan:
        names = [name for tool, drivers in DRIVERS.items() if tool in job.recipe.toolchain for name in drivers]
        folder = shlex.quote(posixpath.join(SOURCE_DIR, _folder(job)))
        script = _WRAPPER.replace("@BIN@", _BIN).replace("@FOLDER@", folder)
        return replace(
            plan,
            files={**plan.files, **{f"object-swap/{name}": script for name in (*names, "cc", "c++")}},
            env={**plan.env, "PATH": f"{_BIN}:{plan.env['PATH']}"},
        )


def _folder(job: Job) -> str:
    return posixpath.join(min(job.recipe.sources), _FOLDER)


def keeping_objects(job: Job) -> Job:
    """The job whose run, with `ObjectSwap`, has its object files as artifacts."""
    collect = replace(job.recipe.collect, artifacts=(f"{_folder(job)}/*",))
    return replace(job, recipe=replace(job.recipe, collect=collect)).without_ccache()


def objects_of(store: Store, snapshot: Snapshot) -> Objects:
    files = {file.path: file for file in snapshot.artifacts}
    found: Objects = {}
    for path, file in files.items():
        if label := files.get(f"{path.removesuffix('.o')}.source"):
            source = objects.object_path(store, label.sha256).read_text("utf-8", "backslashreplace")
            source = source.removeprefix(f"{SOURCE_DIR}/")
            found[source] = (*found.get(source, ()), file)
    return found


def with_objects(store: Store, job: Job, files: Iterable[StoredFile]) -> Job:
    """The job whose run, with `ObjectSwap`, uses these object files. Its sources must be stored."""
    first, *others = sorted(job.stored, key=lambda record: record.dest)
    added = [trees.TreeEntry(posixpath.basename(f.path).encode(), "file", f.sha256, f.size) for f in files]
    base, tree = (
        trees.save_tree(store, trees.overlaid(trees.load_tree(store, name), _FOLDER, added))
        for name in (first.base, first.tree)
    )
    return replace(job, stored=(replace(first, base=base, tree=tree), *others)).without_ccache()
