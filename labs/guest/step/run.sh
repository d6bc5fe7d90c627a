# shellcheck shell=bash
# Runs the script $1 under `bash -e -o pipefail`, with watch.sh looking on, and notes the line at which it failed.
# The step fails if bash fails, or if watch.sh left a failure that bash went past.
notes=$EVIDENCE/step.$RANDOM$RANDOM
exec 4>&2 2>/dev/null
command -p mkdir -p "$notes"
echo step >>"$EVIDENCE/log"
[[ ! -s $EVIDENCE/state ]] || : >"$EVIDENCE/state"

trap : HUP INT TERM USR1 USR2 # the step may signal its whole process group
export _lab_notes=$notes _lab_script=$1 _lab_users_env=$BASH_ENV
BASH_ENV=${1%/*}/prelude SHLVL=$((SHLVL - 1)) "$BASH" -e -o pipefail "$1" 2>&4 4>&-
status=$?

read -r line <"$notes/line"
for failure in "$notes/stopped" "$notes/retry"; do
  if ((status == 0)) && [[ -s $failure ]]; then read -r status line _ <"$failure"; fi
done
((status == 0)) || echo "line $line" >>"$EVIDENCE/log"
exit "$status"
