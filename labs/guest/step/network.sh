# shellcheck shell=bash
# Runs a command, and prints a mark if it tried to reach a network, which the kernel's counters show.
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
has_tried() { count; ((tries > first)) && printf '\36lab tried\36'; }

exec 4>&2 2>/dev/null
count
first=$tries
# For a command that is killed at its time limit.
( (
  exec 9<> <(:)
  while read -r -t 0.5 -u 9; (($? > 128)); do ! has_tried || break; done
) & )
trap : HUP INT TERM USR1 USR2
SHLVL=$((SHLVL - 1)) "$@" 2>&4 4>&-
status=$?
has_tried
exit $status
