# shellcheck shell=bash
# Runs a step's failed command again, with the variables, functions and folder that watch.sh saved in $STATE.
# The bash code in $1 comes first. What this process was given to preload is added to the step's own.
_lab_first=$1 _lab_preload=$LD_PRELOAD
set -- "exit 99" # no command was saved
# shellcheck source=/dev/null
. "$STATE" &>/dev/null # sets $1 to the command
if [[ $LD_PRELOAD != "$_lab_preload" ]]; then export LD_PRELOAD=$LD_PRELOAD:$_lab_preload; fi
eval "$_lab_first"
eval "$1"
