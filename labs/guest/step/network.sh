# shellcheck shell=bash
# Runs a command, and prints marks for lab: "tried" if it tried to reach a network, which the kernel's counters
# show; "retrying" when it tries again; and "stop" once the file $STOP is there, at which lab ends it.
# $0 is "names" to count name look-ups that found no server, or "loopback" to count refused connections too.
# Nothing counts once the command has served anything.
names='^Udp: 0 ([0-9]+)'
# shellcheck disable=SC2034
loopback='^Tcp: [0-9]+ [0-9]+ [0-9]+ -1 [0-9]+ 0 ([0-9]+)'

count() {
  local rows row
  tries=0
  mapfile rows </proc/net/snmp
  for row in "${rows[@]}"; do
    [[ $row == [UT][dc]p:* ]] && [[ $row =~ $names || $row =~ ${!0} ]] && ((tries += BASH_REMATCH[1]))
  done
}
tell() { printf '\36lab %s\36' "$1"; }

exec 4>&2 2>/dev/null
count
first=$tries
( (
  exec 9<> <(:)
  seen=$first times=0
  while read -r -t 0.5 -u 9; (($? > 128)); do
    if [[ -e $STOP ]]; then tell stop; break; fi
    ((times < 2)) || continue
    count
    ((tries > seen)) || continue
    seen=$tries
    if ((++times == 1)); then tell tried; else tell retrying; fi
  done
) &)
trap : HUP INT TERM USR1 USR2
SHLVL=$((SHLVL - 1)) "$@" 2>&4 4>&-
status=$?
count
((tries == first)) || tell tried
exit $status
