# shellcheck shell=bash
# Runs a step, and fails it if a sanitizer reported anything. Reports go to files in $REPORTS, since a test runner
# hides what a passing test prints. They are shown under $HEADING when the step ends.

command -p mkdir -p "$REPORTS"
options="log_path=$REPORTS/$$:print_summary=1"
export ASAN_OPTIONS=$ADDRESS_OPTIONS${ASAN_OPTIONS:+:$ASAN_OPTIONS}:$options
# Under GCC it has a run time of its own, which would overwrite another's file.
export UBSAN_OPTIONS=print_stacktrace=1${UBSAN_OPTIONS:+:$UBSAN_OPTIONS}:${options/:/-undefined:}
export LSAN_OPTIONS=${LSAN_OPTIONS:+$LSAN_OPTIONS:}$options
export MSAN_OPTIONS=${MSAN_OPTIONS:+$MSAN_OPTIONS:}$options
export TSAN_OPTIONS=${TSAN_OPTIONS:+$TSAN_OPTIONS:}$options

# This shell's own news of a signal is kept out of the log.
exec 4>&2 2>/dev/null
trap : HUP INT TERM USR1 USR2
SHLVL=$((SHLVL - 1)) "$@" 2>&4 4>&-
status=$?

shown=0 room=50000
while read -r file; do
  read -r -N 20000 text <"$REPORTS/$file"
  # A file without a report holds a warning, or says that the sanitizer itself gave up.
  if [[ $text == *"SUMMARY: "* || $text == *"ERROR: "* || $text == *"runtime error: "* ]]; then
    ((shown++)) || printf '\n%s\n' "$HEADING"
    ((status)) || status=1
  fi
  ((room < 0)) || printf '%s\n' "$text"
  ((room -= ${#text}))
done < <(command -p ls -tr "$REPORTS")
command -p rm -rf "$REPORTS"
exit "$status"
