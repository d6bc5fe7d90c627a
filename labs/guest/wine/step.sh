# shellcheck shell=bash
# Runs the batch file $1 under Wine. $2 is "terminal" for a shell.
# It exits with 0 only if the step passed. Otherwise lab reads status.txt and gap.txt.
export WINEPREFIX=/home/lab/.wine WINEDEBUG=-all,err+module,err+mscoree WINEDLLOVERRIDES=
# Wine counts the processors in /sys, which the sandbox lacks, so Ninja would run two jobs on any machine.
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
drive=/src run=/src/lab/run
wine=/opt/lab/wine/bin/wine said=/home/lab/.wine-messages

if [[ ! -e $WINEPREFIX ]]; then
  mkdir "$WINEPREFIX"
  cp -R /opt/lab/wine-prefix/prefix/{dosdevices,*.reg,.update-timestamp} "$WINEPREFIX"
  cp -R /opt/lab/wine-prefix/prefix/drive_c/. "$drive"
  ln -s "$drive" "$WINEPREFIX/drive_c"
  cp -R --remove-destination /opt/lab/run/drive/. "$drive" || exit
fi
cp -R /opt/lab/run/drive/lab/run/. "$run" || exit
cd "$drive" || exit
rm -f "$run/status.txt" "$run/gap.txt"

if [[ ${2:-} == terminal ]]; then
  $wine cmd /d /c "C:\\lab\\run\\$1"
  status=$?
  if [[ -s $run/gap.txt ]]; then echo "Wine cannot run $(< "$run/gap.txt")" >&2; fi
  exit $status
fi

# The batch file sends the programs' errors to their output, so only Wine's own messages come on standard error.
WINEDEBUG+=$(printf ',fixme+%s' certutil fc file find findstr robocopy sort subst where wmic),trace+findstr
touch "$run/began"
$wine cmd /d /c "C:\\lab\\run\\$1" 2> "$said"
while grep -qsaE '^/bin/bash./[^ ]*\.exe' /proc/[0-9]*/cmdline; do sleep 0.05; done # see trap.sh
${wine}server --kill # which saves the registry for the next step

# shellcheck source=wine/gaps.sh
source /opt/lab/run/gaps.sh
gaps_in_any_step "$said" >> "$run/gap.txt"
if [[ $(tr -d ' \r' 2> /dev/null < "$run/status.txt") != 0 ]]; then
  grep -aE '^wine: |:err:module:import_dll Library' "$said" | sed -E 's/^[0-9a-f]+:err:module:import_dll/wine:/'
  gaps_in_failed_step "$said" "$run/began" >> "$run/gap.txt"
  exit 1
fi
[[ ! -s $run/gap.txt ]]
