# shellcheck shell=bash
# Makes Wine's prefix in $LAB_PREFIX, small enough to be copied for each run.
PATH=/opt/lab/wine/bin:$PATH
export WINEPREFIX=$LAB_PREFIX/prefix
mkdir "$WINEPREFIX"
timeout 10m wine wineboot --init
wineserver --wait

cd "$WINEPREFIX" || exit
echo disable > .update-timestamp
rm -f wineserver # it names a folder in this container's /tmp
# Wine has copied each of its own programs and DLLs, some 700 MB.
find drive_c -type f -print0 | while IFS= read -r -d '' copy; do
  own=/opt/lab/wine/lib/x86_64-linux-gnu/wine/x86_64-windows/${copy##*/}
  if cmp -s "$own" "$copy"; then ln -sf "$own" "$copy"; fi
done
