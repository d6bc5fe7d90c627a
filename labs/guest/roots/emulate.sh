# shellcheck shell=bash
# Runs its arguments under PRoot, whose command line is $PROOT. PRoot ends only with the last process, so a server
# that a step leaves running would hold it up for ever: the status comes through a pipe instead.
exec 7<&0 8>&1
# shellcheck disable=SC2016,SC2086
read -r status < <(exec $PROOT -q "$QEMU" /bin/bash -pc '"$@" <&7 >&8 7<&- 8>&-; echo $?' lab "$@")
exit "${status:-125}"
