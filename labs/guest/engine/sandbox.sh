# shellcheck shell=bash
# Standard input is a pipe from lab, at whose end everything is killed: --die-with-parent alone misses a kill in
# bubblewrap's first milliseconds.
ulimit -u "$MAX_PROCESSES" 2>/dev/null
exec 3<&0 </dev/null
( (read -r -u 3; kill -9 -1) >/dev/null 2>&1 & )
