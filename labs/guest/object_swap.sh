#!/bin/bash
# Stands in front of a compiler, in BIN. Each source file's object is taken from FOLDER if it is there, and is
# otherwise compiled and left there. A command that also links is split, so that its objects exist.
# PROBES has a pattern on each line, for the compiles that are a build system's checks.
PATH=${PATH//"$BIN:"/}; driver=${0##*/}; kept=$FOLDER; given=("$@")
options=() sources=() output='' depfile='' links=1
while [ $# -gt 0 ]; do
  case $1 in
    -E | -S | -M | -MM | -fsyntax-only | -x* | - | @* | -###) exec "$driver" "${given[@]}" ;;
    -c) links='' ;;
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
[ ${#sources[@]} != 0 ] || exec "$driver" "${given[@]}"
mapfile -t patterns <<< "$PROBES"
for probe in "${patterns[@]}"; do
  # shellcheck disable=SC2053 # it is a pattern
  [[ "$PWD/ ${given[*]} " != $probe ]] || exec "$driver" "${given[@]}"
done
mkdir -p "$kept" /tmp/.lab-compiles || exit
declare -A made
for source in "${sources[@]}"; do
  path=$(realpath -m -- "$source"); key=$(sha256sum <<< "$PWD $path $output"); turn=1
  while ! mkdir "/tmp/.lab-compiles/${key:0:24}-$turn" 2>/dev/null; do turn=$((turn + 1)); done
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
