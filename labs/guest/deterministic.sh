#!/bin/bash
# Runs ar or ranlib with -D. That has no times to compare, so `u` goes, as Debian's ignores it. Older ones refuse it.
words=() has_operation=''
[[ $PROGRAM != *ranlib ]] || has_operation=yes
for word; do
  if [[ $word =~ ^-[a-zA-Z]+$ || (! $has_operation && $word =~ ^[a-zA-Z]+$) ]]; then
    has_operation=yes
    [[ $* =~ (^| )-?[a-zA-Z]*U[a-zA-Z]*\  ]] || word=${word//u/}
    [[ $word != - ]] || continue
  fi
  words+=("$word")
done
exec -a "$0" "$PROGRAM" -D "${words[@]}"
