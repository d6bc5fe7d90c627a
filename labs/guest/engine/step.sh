# shellcheck shell=bash
# Runs its arguments in a process group of their own, so that a step's `kill 0` spares this shell.
exec 4>&1 2>/dev/null
set -m
"$@" </dev/null 2>&4 3<&- 4>&- &
set +m
wait $!
