# shellcheck shell=bash
# Runs a step, whose programs add the files that they do not find to $LOG. If it fails, the latest go to $RECORD.
mkdir -p "${LOG%/*}"
earlier=$(grep -s ^/usr/bin/ "$LOG") # a build may run a program that an earlier step did not find
echo "$earlier" >"$LOG"
export PYTHONUNBUFFERED=1 # or a Meson that is stopped at a download leaves no log
"$@" && exit
status=$?
tac "$LOG" | awk '!seen[$0]++' | head -n 5000 | tac >"$RECORD"
exit $status
