# shellcheck shell=bash
# Runs the batch file $1 under Wine. $2 is "terminal" for a shell.
# It exits with 0 only if the step passed. Otherwise lab reads status.txt and gap.txt.
export WINEPREFIX=/home/lab/.wine WINEDEBUG=-all,err+module,err+mscoree WINEDLLOVERRIDES=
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
touch "$run/began"
$wine cmd /d /c "C:\\lab\\run\\$1" 2> "$said"
while grep -qsixE '(msbuild|devenv|powershell|pwsh)\.exe' /proc/[0-9]*/comm; do sleep 0.05; done # see trap.sh
${wine}server --kill # which saves the registry for the next step

if [[ $(tr -d ' \r' 2> /dev/null < "$run/status.txt") != 0 ]]; then
  grep -aE '^wine: |:err:module:import_dll Library' "$said" | sed -E 's/^[0-9a-f]+:err:module:import_dll/wine:/'
  {
    sed -nE 's/.*unimplemented function ([^ ,]+).*/a program that calls \1/p' "$said"
    sed -nE 's/.*(:err:mscoree:|Library mscoree\.dll).*/a .NET program/Ip' "$said"
    sed -nE 's/.*(syswow64|wow64).*/a 32-bit program/Ip' "$said"
    find "$drive" -name CMakeCache.txt -newer "$run/began" | while IFS= read -r cache; do
      if grep -qaE '^CMAKE_GENERATOR(:\w+=Visual Studio|_(PLATFORM|TOOLSET):\w+=\w)' "$cache"; then
        echo "CMake's Visual Studio generator, which needs MSBuild"
      elif grep -qa '^CMAKE_GENERATOR:.*Multi-Config' "$cache" && grep -qa '^CUDA_VERSION:' "$cache"; then
        echo "CMake's FindCUDA with --config (plain Ninja can: -G Ninja -DCMAKE_BUILD_TYPE=...)"
      fi
    done
  } >> "$run/gap.txt"
  exit 1
fi
[[ ! -s $run/gap.txt ]]
