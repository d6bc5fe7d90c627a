# shellcheck shell=bash
# Usage: preload.sh LIBRARY SOURCE [COMMAND...]
# Builds the library from the C text SOURCE, unless it is there, and runs the command with it preloaded.
# Where it cannot be built or loaded, the command runs without it. With no command, the status says which it was.
library=$1 source=$2
shift 2

if [[ ! -e $library ]]; then
  command -p mkdir -p "${library%/*}"
  for compiler in cc gcc clang; do
    # Not through the shims, which would count it and add the recipe's flags. Unoptimised, as glibc's headers
    # promise the compiler that `closedir` never gets a null pointer, and it does.
    PATH=${PATH//"$SHIM_DIR:"/} $compiler -x c - -w -shared -fPIC -static-libgcc -Wl,-Bsymbolic -ldl \
      -o "$library" <<<"$source" && break
  done
fi &>/dev/null

if [[ -e $library && -z $(LC_ALL=C LD_PRELOAD=$library "$BASH" -pc : 2>&1) ]]; then
  export LD_PRELOAD=${LD_PRELOAD:+$LD_PRELOAD:}$library
  export ASAN_OPTIONS=${ASAN_OPTIONS:+$ASAN_OPTIONS:}verify_asan_link_order=0
elif (($# == 0)); then
  echo "No C compiler here makes a library that loads."
  exit 1
fi
exec "$@"
