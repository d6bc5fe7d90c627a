#!/bin/bash
# Installed as `wine` and as `wineserver`. The first call copies the read-only prefix, since Wine writes to it.
top=/opt/lab/wine
export WINEPREFIX=${WINEPREFIX:-$HOME/.wine} WINEDEBUG=${WINEDEBUG:--all}
# Without the debugger, a crash is a failure and not a wait. Nothing offers to download Mono or Gecko.
export WINEDLLOVERRIDES="winedbg.exe,winemenubuilder.exe,mscoree,mshtml=d;${WINEDLLOVERRIDES:-}"
export LD_LIBRARY_PATH=$top/lib/x86_64-linux-gnu${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}

if [[ ! -e $WINEPREFIX ]]; then
  cp -R "$top-prefix/prefix" "$WINEPREFIX.$$"
  mv -T "$WINEPREFIX.$$" "$WINEPREFIX" 2>/dev/null || rm -rf "$WINEPREFIX.$$" # another call came first
fi
# Wine's services start here, or they would hold the program's output open and keep ctest waiting.
if [[ $0 == */wine && ${1:-} != --version && -e $WINEPREFIX/system.reg ]] && ! "$top/lib/wine/wineserver" -k0; then
  { "$top/lib/wine/wineserver" --persistent && "$top/lib/wine/wine64" cmd /c exit; } < /dev/null &> /dev/null
fi
exec "$top/lib/wine/${0##*/}64" "$@"
